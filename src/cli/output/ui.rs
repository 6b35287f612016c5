//! Prints a response, as text or as one JSON object.

use std::cell::OnceCell;
use std::io::{ErrorKind, Write};

use serde::Serialize;
use serde_json::Value;

use crate::cli::args::Format;
use crate::cli::{ExitStatus, Failure, Outcome};
use crate::model::{is_default, is_harmful};
use crate::ops::Response;
use crate::sys::Env;
use crate::view::render::overrides::Overrides;
use crate::view::render::{Renderer, Screen, Wording};

/// Text is laid out for a terminal of at least this many columns.
const MIN_WIDTH: usize = 60;
const MAX_WIDTH: usize = 200;

/// Standard output and standard error, and how to print to them.
pub struct Ui<'a> {
    out: &'a mut dyn Write,
    err: &'a mut dyn Write,
    /// None unless the caller chose one.
    pub format: Option<Format>,
    pub screen: Screen,
    /// The project's own wording. It is known once a command has found its repository.
    pub overrides: OnceCell<Overrides>,
    dry_run: bool,
    /// Whether a response's JSON goes to `held`, and is not printed.
    is_holding: bool,
    held: Option<Value>,
}

/// A response as `--json` prints it.
#[derive(Serialize)]
struct Envelope<'a, T> {
    #[serde(flatten)]
    response: &'a Response<T>,
    #[serde(skip_serializing_if = "is_default")]
    dry_run: bool,
}

impl<'a> Ui<'a> {
    pub fn new(env: &Env, out: &'a mut dyn Write, err: &'a mut dyn Write, json: bool) -> Self {
        let width = match env.columns() {
            Some(columns) => columns.clamp(MIN_WIDTH, MAX_WIDTH),
            None => Screen::PLAIN.width,
        };
        Self {
            out,
            err,
            format: if json { Some(Format::Json) } else { None },
            screen: Screen {
                colour: wants_colour(env),
                width,
            },
            overrides: OnceCell::new(),
            dry_run: false,
            is_holding: false,
            held: None,
        }
    }

    pub fn set_format(&mut self, format: Option<Format>, dry_run: bool) {
        self.format = format;
        self.dry_run = dry_run;
        if matches!(format, Some(Format::Markdown | Format::Json)) {
            self.screen = Screen::PLAIN;
        }
    }

    pub fn is_json(&self) -> bool {
        self.format == Some(Format::Json)
    }

    /// Prints a use case's response, and gives the exit code for it.
    pub fn respond<T: Wording>(&mut self, response: &Response<T>) -> Outcome {
        if self.is_holding {
            self.held = Some(self.to_json(response)?);
        }
        if !self.is_json() {
            self.print_text(response)?;
        } else if !self.is_holding {
            self.print_json(&self.envelope(response))?;
        }
        if response.ok {
            Ok(ExitStatus::Success)
        } else {
            Ok(ExitStatus::Failure)
        }
    }

    /// Keeps the JSON of the next response unprinted, so that keys can be added to it. Text is
    /// printed as always.
    pub fn hold_json(&mut self) {
        self.is_holding = true;
    }

    /// Ends `hold_json`, and returns the JSON of the response if there was one.
    pub fn release_json(&mut self) -> Option<Value> {
        self.is_holding = false;
        self.held.take()
    }

    /// A response as `--json` would print it.
    pub fn to_json<T: Serialize>(&self, response: &Response<T>) -> Result<Value, Failure> {
        serde_json::to_value(self.envelope(response)).map_err(|error| Failure::Output(error.into()))
    }

    fn envelope<'r, T>(&self, response: &'r Response<T>) -> Envelope<'r, T> {
        Envelope {
            response,
            dry_run: self.dry_run,
        }
    }

    fn print_text<T: Wording>(&mut self, response: &Response<T>) -> Outcome {
        let renderer = Renderer {
            screen: self.screen,
            overrides: self.overrides.get(),
        };
        let rendered = response.to_text(renderer)?;
        if let Some(warning) = &rendered.warning {
            self.aside(warning);
        }
        self.print(&rendered.text)
    }

    pub fn print_json(&mut self, value: &impl Serialize) -> Outcome {
        let json = serde_json::to_string(value).map_err(|error| Failure::Output(error.into()))?;
        self.print(&(escape_for_terminal(&json) + "\n"))
    }

    /// Writes to standard output. A reader that has gone away is not an error.
    pub fn print(&mut self, text: &str) -> Outcome {
        let written = self.out.write_all(text.as_bytes());
        match written.and_then(|()| self.out.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::Output(error)),
            _ => Ok(ExitStatus::Success),
        }
    }

    /// Writes to standard error. If that fails, there is nowhere left to say so.
    pub fn aside(&mut self, text: &str) {
        let _ = self.err.write_all(text.as_bytes());
    }
}

fn wants_colour(env: &Env) -> bool {
    if env.var("NO_COLOR").is_some() {
        return false;
    }
    let is_forced = env.var("CLICOLOR_FORCE").is_some_and(|value| value != "0");
    is_forced || (env.stdout_is_terminal && env.var("TERM") != Some("dumb"))
}

/// JSON leaves some characters unescaped that a terminal would obey. This escapes them too.
fn escape_for_terminal(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_harmful(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
