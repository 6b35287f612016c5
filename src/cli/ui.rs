//! Printing one result, as text or as one JSON object.

use std::cell::OnceCell;
use std::io::{ErrorKind, Write};

use serde::Serialize;

use super::args::Format;
use super::{Exit, Failure, Outcome};
use crate::model::{Oid, is_harmful, printable};
use crate::ops::Written;
use crate::sys::Env;
use crate::view::overrides::Overrides;
use crate::view::render::{Screen, Template, render};

pub struct Ui<'a> {
    out: &'a mut dyn Write,
    err: &'a mut dyn Write,
    pub format: Option<Format>,
    pub screen: Screen,
    /// Known once a command has found its repository.
    pub overrides: OnceCell<Overrides>,
    dry_run: bool,
    /// Null until the result comes, if it is to be kept.
    kept: Option<serde_json::Value>,
}

/// The text form of a result.
pub enum Words {
    Template(Template),
    Line(String),
}

impl From<Template> for Words {
    fn from(template: Template) -> Self {
        Self::Template(template)
    }
}

impl From<String> for Words {
    fn from(line: String) -> Self {
        Self::Line(line)
    }
}

#[derive(Serialize)]
struct Envelope<'a, T> {
    ok: bool,
    #[serde(flatten)]
    value: &'a T,
    #[serde(flatten)]
    write: Option<WriteKeys<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dry_run: bool,
}

#[derive(Serialize)]
struct WriteKeys<'a> {
    /// The commit that holds the result: the tip, if nothing had to change.
    commit: Option<&'a Oid>,
    changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    replayed: bool,
    /// In a shared store: whether the remote has it, and if not, why.
    #[serde(skip_serializing_if = "Option::is_none")]
    synced: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sync_error: Option<&'a str>,
}

/// JSON lets some characters stand that a terminal would obey.
fn escaped(json: &str) -> String {
    json.chars()
        .fold(String::with_capacity(json.len()), |mut out, c| {
            if is_harmful(c) {
                out += &format!("\\u{:04x}", u32::from(c))
            } else {
                out.push(c)
            }
            out
        })
}

impl<'a> Ui<'a> {
    pub fn new(env: &Env, out: &'a mut dyn Write, err: &'a mut dyn Write, json: bool) -> Self {
        let colour = env.var("NO_COLOR").is_none()
            && ((env.screen && env.var("TERM") != Some("dumb"))
                || env.var("CLICOLOR_FORCE").is_some_and(|on| on != "0"));
        let screen = Screen {
            colour,
            width: env
                .columns()
                .map_or(Screen::PLAIN.width, |columns| columns.clamp(60, 200)),
        };
        Self {
            out,
            err,
            format: json.then_some(Format::Json),
            screen,
            overrides: OnceCell::new(),
            dry_run: false,
            kept: None,
        }
    }

    pub fn set_format(&mut self, format: Option<Format>, dry_run: bool) {
        (self.format, self.dry_run) = (format, dry_run);
        if matches!(format, Some(Format::Markdown | Format::Json)) {
            self.screen = Screen::PLAIN;
        }
    }

    pub fn is_json(&self) -> bool {
        self.format == Some(Format::Json)
    }

    /// A reader that has gone away is not an error.
    pub fn print(&mut self, text: &str) -> Outcome {
        match self
            .out
            .write_all(text.as_bytes())
            .and_then(|()| self.out.flush())
        {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::Output(error)),
            _ => Ok(Exit::Success),
        }
    }

    /// To stderr, where a failure to write can be reported to nobody.
    pub fn aside(&mut self, text: &str) {
        let _ = self.err.write_all(text.as_bytes());
    }

    /// A broken override fails no command, since the command's write may have landed.
    fn word(&mut self, template: Template, value: &impl Serialize) -> String {
        let own = self.overrides.get().map_or(Ok(None), |overrides| {
            overrides.try_render(template, value, self.screen)
        });
        let own = own
            .map_err(|broken| self.aside(&broken.warning()))
            .ok()
            .flatten();
        own.unwrap_or_else(|| render(template, value, self.screen))
    }

    /// Keeps the result for `take_result`. As JSON it is then not printed, so that keys can be added.
    pub fn keep_result(&mut self) {
        self.kept = Some(serde_json::Value::Null);
    }

    pub fn take_result(&mut self) -> Option<serde_json::Value> {
        self.kept.take().filter(|result| !result.is_null())
    }

    pub fn print_json(&mut self, value: &impl Serialize) -> Outcome {
        let json = serde_json::to_string(value).map_err(|error| Failure::Output(error.into()))?;
        self.print(&(escaped(&json) + "\n"))
    }

    fn emit<T: Serialize>(&mut self, envelope: Envelope<T>, words: Words) -> Outcome {
        if let Some(kept) = &mut self.kept {
            *kept =
                serde_json::to_value(&envelope).map_err(|error| Failure::Output(error.into()))?;
        }
        if self.is_json() {
            return if self.kept.is_some() {
                Ok(Exit::Success)
            } else {
                self.print_json(&envelope)
            };
        }
        let preface = match envelope.write {
            Some(_) if self.dry_run => {
                "Dry run: nothing was written, and no check was run. Otherwise:\n"
            }
            Some(WriteKeys { replayed: true, .. }) => "Done before, under this idempotency key:\n",
            _ => "",
        };
        let text = match words {
            Words::Template(template) => self.word(template, envelope.value),
            Words::Line(line) => format!("{}\n", printable(line.trim_end())),
        };
        let local = envelope
            .write
            .and_then(|write| write.sync_error)
            .map(|why| {
                format!(
                    "Only on this machine until `loopx sync`: {}\n",
                    printable(why)
                )
            });
        self.print(&format!("{preface}{text}{}", local.unwrap_or_default()))
    }

    /// The result of a read.
    pub fn show(&mut self, value: &impl Serialize, words: impl Into<Words>) -> Outcome {
        self.verdict(true, value, words)
    }

    /// A result that is shown in full whether or not it is good.
    pub fn verdict(
        &mut self,
        ok: bool,
        value: &impl Serialize,
        words: impl Into<Words>,
    ) -> Outcome {
        self.emit(
            Envelope {
                ok,
                value,
                write: None,
                dry_run: self.dry_run,
            },
            words.into(),
        )?;
        Ok(if ok { Exit::Success } else { Exit::Failure })
    }

    /// The result of a write.
    pub fn wrote<T>(
        &mut self,
        written: &Written<T>,
        value: &impl Serialize,
        words: impl Into<Words>,
    ) -> Outcome {
        self.wrote_verdict(true, written, value, words)
    }

    pub fn wrote_verdict<T>(
        &mut self,
        ok: bool,
        written: &Written<T>,
        value: &impl Serialize,
        words: impl Into<Words>,
    ) -> Outcome {
        let commit = written
            .commit
            .as_ref()
            .or(Some(&written.snapshot.version.commit).filter(|_| !self.dry_run));
        let write = WriteKeys {
            commit,
            changed: written.commit.is_some() && !written.replayed,
            replayed: written.replayed,
            synced: written
                .snapshot
                .state
                .settings
                .sharing
                .as_ref()
                .filter(|_| written.commit.is_some() && !self.dry_run)
                .map(|_| written.unsynced.is_none()),
            sync_error: written.unsynced.as_deref(),
        };
        self.emit(
            Envelope {
                ok,
                value,
                write: Some(write),
                dry_run: self.dry_run,
            },
            words.into(),
        )?;
        Ok(if ok { Exit::Success } else { Exit::Failure })
    }
}

/// Several values as one JSON object: `object!({ "key": value }, flattened, …)`.
macro_rules! object {
    ($fields:tt $(, $rest:expr)* $(,)?) => {{
        let mut all = serde_json::Map::new();
        for part in [$(serde_json::json!($rest),)* serde_json::json!($fields)] {
            if let serde_json::Value::Object(fields) = part {
                all.extend(fields);
            }
        }
        all
    }};
}
pub(super) use object;
