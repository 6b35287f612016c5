//! The one place where a failure becomes a message, a hint and an exit code.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use serde::Serialize;

use crate::cli::Exit;
use crate::cli::ui::object;
use crate::compat::Pointer;
use crate::kernel::Refusal;
use crate::kernel::decide::RunState;
use crate::model::{ErrorCode, Hint, Invalid, Oid, clip, scrub, shell_word};
use crate::ops;
use crate::store::StoreError;

#[derive(Debug)]
pub enum Failure {
    Op(ops::Error),
    /// Also `--help` and `--version`, which clap reports this way.
    Usage(clap::Error),
    Output(std::io::Error),
    /// A command or an option of the original LoopX.
    NotOffered(String, Pointer),
}

macro_rules! from_op_errors {
    ($($error:ty),+) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::Op(error.into())
            }
        }
    )+};
}

from_op_errors!(
    ops::Error,
    Refusal,
    Invalid,
    StoreError,
    crate::view::ViewError,
    crate::view::render::TemplateError
);

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Self::Usage(error)
    }
}

/// The command line as it was typed, for hints that repeat it.
pub struct Invocation {
    words: Vec<String>,
    /// The subcommands, once they are known.
    pub path: Vec<String>,
    pub flags: crate::view::next_step::CallFlags,
    /// Whether the line showed itself as the original LoopX's.
    pub is_original: bool,
}

impl Invocation {
    pub fn new(args: &[OsString]) -> Self {
        Self {
            words: args
                .iter()
                .map(|arg| arg.to_string_lossy().into_owned())
                .collect(),
            path: vec![],
            flags: Default::default(),
            is_original: false,
        }
    }

    /// For failures that come before the parser's answer.
    pub fn wants_json(&self) -> bool {
        let words = || {
            self.words
                .iter()
                .map(String::as_str)
                .take_while(|word| *word != "--")
        };
        words().any(|word| word == "--json" || word.eq_ignore_ascii_case("--format=json"))
            || words()
                .zip(words().skip(1))
                .any(|(option, value)| option == "--format" && value.eq_ignore_ascii_case("json"))
    }

    /// The same line, less some options. A long text in it is cut, so that a hint stays small.
    fn again(&self, without: &[(&str, bool)]) -> String {
        let mut kept = vec!["loopx".to_owned()];
        let mut words = self.words.iter();
        while let Some(word) = words.next() {
            match without
                .iter()
                .find(|(name, _)| word.split('=').next() == Some(name))
            {
                Some((_, true)) if !word.contains('=') => drop(words.next()),
                Some(_) => {}
                None => kept.push(shell_word(&clip(&scrub(word), 1000))),
            }
        }
        kept.join(" ")
    }

    pub fn help(&self) -> String {
        let path = if self.path.is_empty() {
            crate::cli::manual::reference::known_path(&self.words)
        } else {
            self.path.clone()
        };
        ["loopx".to_owned()]
            .into_iter()
            .chain(path)
            .chain(["--help".to_owned()])
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn spell(&self, hint: Hint) -> String {
        match hint {
            Hint::Help => self.help(),
            Hint::Retry => self.again(&[]),
            Hint::AskOwner => self.again(&[
                ("--agent-id", true),
                ("--as-owner", false),
                ("--relayed", false),
                ("--json", false),
                ("--format", true),
            ]),
            Hint::Run(next) => self.flags.command_line(&next),
        }
    }
}

#[derive(Serialize)]
struct Refused<'a> {
    error_code: ErrorCode,
    error: String,
    hint: String,
    #[serde(flatten)]
    facts: Option<&'a Refusal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<&'a Oid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<RunState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bad_commit: Option<&'a Oid>,
}

const MIGRATING: &str = "see docs/migrating.md";

/// clap's message without its usage block. A value is not repeated in full: it may be huge, or a secret.
fn usage_message(error: &clap::Error) -> String {
    if let (Some(cause), Some(option)) = (
        std::error::Error::source(error),
        error.get(ContextKind::InvalidArg),
    ) {
        return format!("{option}: {cause}");
    }
    let text = error.render().to_string();
    let lines = text
        .lines()
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"))
        .filter(|line| !line.trim().is_empty());
    let message = clip(
        lines
            .collect::<Vec<_>>()
            .join("\n")
            .trim_start_matches("error: "),
        600,
    )
    .into_owned();
    if error.kind() == ErrorKind::InvalidSubcommand {
        return format!(
            "{message}\nIf it is a command of the original LoopX, it is not offered: {MIGRATING}"
        );
    }
    message
}

impl Failure {
    pub fn report(self, invocation: &Invocation, session: &mut crate::cli::Session) -> Exit {
        let ui = &mut session.ui;
        let (error_code, hint, error, exit) = match &self {
            Self::Usage(shown)
                if !shown.use_stderr()
                    || (shown.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
                        && !ui.is_json()) =>
            {
                let text = if ui.screen.colour {
                    shown.render().ansi().to_string()
                } else {
                    shown.render().to_string()
                };
                if shown.use_stderr() {
                    ui.aside(&text);
                    return Exit::Usage;
                }
                return ui.print(&text).unwrap_or(Exit::Failure);
            }
            Self::Usage(error) => (
                ErrorCode::Usage,
                Hint::Help,
                usage_message(error),
                Exit::Usage,
            ),
            Self::Op(error) => {
                let explanation = ops::explain(error, &session.env, &session.options);
                (
                    explanation.code,
                    explanation.hint,
                    error.to_string(),
                    Exit::Failure,
                )
            }
            Self::NotOffered(what, Pointer(advice, next)) => {
                let error = format!("{what} is not offered: {advice}; {MIGRATING}");
                (
                    ErrorCode::NotOffered,
                    next.clone().into(),
                    error,
                    Exit::Failure,
                )
            }
            Self::Output(error) => {
                ui.aside(&format!(
                    "error: the output could not be written: {error}\n"
                ));
                return Exit::Failure;
            }
        };
        let (error, hint) = (scrub(&error).into_owned(), invocation.spell(hint));
        let mut refused = Refused {
            error_code,
            error,
            hint,
            facts: None,
            next_command: None,
            commit: None,
            state: None,
            bad_commit: None,
        };
        match &self {
            Self::Op(ops::Error::Refused { refusal, commit }) => {
                (refused.facts, refused.commit) = (Some(&**refusal), commit.as_ref());
                if let Refusal::NothingToClaim { next, .. } = &**refusal {
                    refused.next_command = Some(crate::view::next_step::command_line(next));
                }
            }
            Self::Op(ops::Error::Store(fault)) => {
                refused.state = fault.blocks_health().then_some(RunState::BlockedHealth);
                refused.bad_commit = fault.bad_commit();
            }
            _ => {}
        }
        if ui.is_json() && invocation.is_original {
            let failed = (error_code == ErrorCode::ValidationFailed)
                .then(|| object!({ "validation_blocked_completion": true }));
            let theirs = object!({ "reason": refused.error, "reason_code": error_code }, failed);
            let _ = ui.verdict(false, &object!({}, theirs, refused), String::new());
        } else if ui.is_json() {
            let _ = ui.verdict(false, &refused, String::new());
        } else {
            ui.aside(&crate::view::render::failure_text(
                ui.screen,
                error_code,
                &refused.error,
                &refused.hint,
            ));
        }
        exit
    }
}
