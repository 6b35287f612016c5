//! Which host runs turns, and the command line that the user gave for it.

use std::path::PathBuf;

use crate::host::run::ProtocolExtension;
use crate::host::{Host, claude_code, codex, cursor};
use crate::kernel::turn::hosted::{Fault, HostFailure};
use crate::model::{Invalid, Span};
use crate::sys::Env;
use crate::view::Finish;

/// How a host is to be run.
#[derive(Clone)]
pub struct HostSettings {
    pub kind: Host,
    /// The host's command line, or only further options for a host whose program loopx knows.
    pub argv: Vec<String>,
    /// The host is ended after this long.
    pub timeout: Span,
    /// Whether the host goes on in its last conversation.
    pub resume: bool,
    pub extension: Option<ProtocolExtension>,
}

/// What the user gave after the program's name.
pub(super) struct UserArguments<'a> {
    /// The words before the first option, such as the `some-host` of `npx some-host`. They must
    /// stay ahead of the arguments that loopx adds.
    pub leading: &'a [String],
    pub options: &'a [String],
}

impl HostSettings {
    /// Refuses settings with which no turn could run.
    pub fn validate(&self) -> Result<(), Invalid> {
        if self.usual_programs().is_empty() && self.named_program().is_none() {
            let host = self.kind;
            return Err(Invalid(format!(
                "--host {host} needs its command after `--`"
            )));
        }
        if !(Span::seconds(1)..=Span::hours(24)).contains(&self.timeout) {
            return Err(Invalid::new("--timeout-seconds is from 1 to 86400"));
        }
        Ok(())
    }

    /// How the packet tells this host to end its turn.
    pub fn finish(&self) -> Finish {
        if self.kind == Host::Shell {
            Finish::ExitCode
        } else {
            Finish::Result
        }
    }

    /// Looks for the host's program on PATH.
    pub fn find_program(&self, env: &Env) -> Result<PathBuf, HostFailure> {
        let names = match self.named_program() {
            Some(name) => &[name],
            None => self.usual_programs(),
        };
        if let Some(program) = names.iter().find_map(|name| env.locate(name)) {
            return Ok(program);
        }
        let name = names.first().unwrap_or(&"");
        let detail = format!("`{name}` is not a program on PATH");
        Err(HostFailure::new(Fault::Missing, detail))
    }

    pub(super) fn user_arguments(&self) -> UserArguments<'_> {
        let words = match self.named_program() {
            Some(_) => &self.argv[1..],
            None => &self.argv[..],
        };
        let first_option = words.iter().position(|word| word.starts_with('-'));
        let (leading, options) = words.split_at(first_option.unwrap_or(words.len()));
        UserArguments { leading, options }
    }

    /// The program that `argv` starts with. None if it is empty, or starts with an option.
    fn named_program(&self) -> Option<&str> {
        let first = self.argv.first().map(String::as_str);
        first.filter(|word| !word.starts_with('-'))
    }

    fn usual_programs(&self) -> &'static [&'static str] {
        match self.kind {
            Host::ClaudeCode => claude_code::run::PROGRAMS,
            Host::Codex => codex::run::PROGRAMS,
            Host::Cursor => cursor::run::PROGRAMS,
            Host::Generic | Host::Shell => &[],
        }
    }
}

/// Whether the user passed one of these options. If so, loopx leaves out its own choice.
pub fn has_option(user_options: &[String], names: &[&str]) -> bool {
    user_options.iter().any(|option| {
        let name = option.split('=').next().unwrap_or(option);
        names.contains(&name)
    })
}
