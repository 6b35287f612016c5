//! Printing one result, as text or as one JSON object.

use std::cell::OnceCell;
use std::io::{ErrorKind, Write};

use serde::Serialize;

use crate::cli::args::Format;
use crate::cli::{Exit, Failure, Outcome};
use crate::model::is_harmful;
use crate::ops::{Response, WriteStatus, Written};
use crate::sys::Env;
use crate::view::render::overrides::Overrides;
use crate::view::render::{Renderer, Screen, Wording, Words};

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

/// A response as `--json` prints it.
#[derive(Serialize)]
struct Envelope<'a, T> {
    #[serde(flatten)]
    response: &'a Response<T>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dry_run: bool,
}

// SHIM: each command goes over to a typed response and `Ui::respond`.
#[derive(Serialize)]
struct Untyped<'a, T> {
    #[serde(flatten)]
    value: &'a T,
    #[serde(skip)]
    words: Words,
}

impl<T: Serialize> Wording for Untyped<'_, T> {
    fn words(&self) -> Words {
        self.words.clone()
    }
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

    /// Prints a use case's response, and gives the exit code for it.
    pub fn respond<T: Wording>(&mut self, response: &Response<T>) -> Outcome {
        let envelope = Envelope {
            response,
            dry_run: self.dry_run,
        };
        if let Some(kept) = &mut self.kept {
            *kept =
                serde_json::to_value(&envelope).map_err(|error| Failure::Output(error.into()))?;
        }
        if !self.is_json() {
            let renderer = Renderer {
                screen: self.screen,
                overrides: self.overrides.get(),
            };
            let rendered = response.to_text(renderer)?;
            if let Some(warning) = &rendered.warning {
                self.aside(warning);
            }
            self.print(&rendered.text)?;
        } else if self.kept.is_none() {
            self.print_json(&envelope)?;
        }
        Ok(if response.ok {
            Exit::Success
        } else {
            Exit::Failure
        })
    }

    // SHIM
    pub fn show(&mut self, value: &impl Serialize, words: impl Into<Words>) -> Outcome {
        self.verdict(true, value, words)
    }

    // SHIM
    pub fn verdict(
        &mut self,
        ok: bool,
        value: &impl Serialize,
        words: impl Into<Words>,
    ) -> Outcome {
        self.respond(
            &Response::read(Untyped {
                value,
                words: words.into(),
            })
            .with_verdict(ok),
        )
    }

    // SHIM
    pub fn wrote<T>(
        &mut self,
        written: &Written<T>,
        value: &impl Serialize,
        words: impl Into<Words>,
    ) -> Outcome {
        self.wrote_verdict(true, written, value, words)
    }

    // SHIM
    pub fn wrote_verdict<T>(
        &mut self,
        ok: bool,
        written: &Written<T>,
        value: &impl Serialize,
        words: impl Into<Words>,
    ) -> Outcome {
        let write = Some(WriteStatus::of(written, self.dry_run));
        self.respond(&Response {
            ok,
            body: Untyped {
                value,
                words: words.into(),
            },
            write,
        })
    }
}

// SHIM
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
pub(crate) use object;
