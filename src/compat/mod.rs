//! The original LoopX's command lines, JSON keys and host protocol, so that its scripts still work.
//!
//! A line in the original's dialect is rewritten into one of ours before the parser sees it, and
//! so meets the same use cases and rules as any other. What no line of ours can say is left in an
//! [`OriginalCall`], which the command line carries out around the command. Only `cli` uses this
//! room, and nothing below it knows of the original.
//!
//! Read `table` first, then `rewrite`, `steps` and `keys`.

pub mod host_protocol;
mod keys;
mod line;
mod rewrite;
mod steps;
mod table;
mod validator;

use std::ffi::OsString;
use std::sync::Arc;

pub use self::keys::with_refusal_keys;
use self::line::ArgumentLine;
use self::steps::ExtraStep;
use self::validator::Validator;
use crate::model::{CommandLine, Invalid, NextStep};
use crate::runner::ResultJudge;
use crate::sys::Env;

/// Where the differences from the original are explained.
pub const MIGRATION_GUIDE: &str = "docs/migrating.md";

/// The arguments for our parser.
pub struct Translation {
    pub args: Vec<OsString>,
    /// None if the line was one of ours.
    pub original: Option<OriginalCall>,
}

/// What is left to do for a line in the original's dialect, beside running our command.
#[derive(Default)]
pub struct OriginalCall {
    /// Our name for the command, such as `todo add`.
    command: String,
    step: ExtraStep,
    /// The caller's `--turn-instance-id`, which the result repeats.
    turn_instance: Option<String>,
    validator: Option<CommandLine>,
    /// A line for each option that was ignored.
    pub remarks: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum TranslateError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    NotOffered(#[from] NotOffered),
}

/// The line asks for a command or an option of the original that loopx does not have.
#[derive(Debug, thiserror::Error)]
#[error("{what} is not offered: {advice}; see {MIGRATION_GUIDE}")]
pub struct NotOffered {
    what: String,
    advice: &'static str,
    pub next: NextStep,
}

/// Rewrites a line of the original's. A line that has nothing of the original's stays as it is.
pub fn translate(args: Vec<OsString>, env: &Env) -> Result<Translation, TranslateError> {
    let typed = match ArgumentLine::read(&args) {
        // `import` has a `--runtime-root` of its own.
        Some(line) if line.command != "import" => line,
        _ => {
            return Ok(Translation {
                args,
                original: None,
            });
        }
    };
    let mut call = OriginalCall {
        turn_instance: typed.get("--turn-instance-id").map(str::to_owned),
        ..OriginalCall::default()
    };
    let mut line = typed.clone();
    rewrite::rewrite(&mut line, env, &mut call)?;
    call.command = line.command.clone();
    if line != typed {
        return Ok(Translation {
            args: line.into_args(),
            original: Some(call),
        });
    }
    // Such a line is valid in both dialects, and gets the keys of both.
    let is_in_its_style = typed.get("--format") == Some("json")
        || (typed.has("--goal-id") && typed.has("--agent-id"));
    let original = if is_in_its_style { Some(call) } else { None };
    Ok(Translation { args, original })
}

impl OriginalCall {
    /// The caller's own judge of a hosted turn, if it gave one.
    pub fn result_judge(&self) -> Option<Arc<dyn ResultJudge>> {
        let command = self.validator.clone()?;
        Some(Arc::new(Validator(command)))
    }

    /// Whether the command prints as it goes, so that its result cannot be held back for more keys.
    pub fn prints_as_it_goes(&self) -> bool {
        matches!(&*self.command, "dashboard" | "demo")
    }
}
