//! Running a command from the state: at the top of the worktree, within a time limit, in bounded memory.

use std::io::Write;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Instant;

use regex_lite::Regex;
use sha2::{Digest as _, Sha256};

use crate::model::{
    CommandLine, Digest, NOT_YET, REDACTED, Run, RunOutcome, Span, Text, printable,
};
use crate::store::{Local, StoreError};
use crate::sys::files;
use crate::sys::process::{Exit, Supervised, Tail};
use crate::workspace::{Result, Workspace, WorkspaceError};

const MAX_LOG_BYTES: usize = 16 << 20;
/// More than the tail that is kept, so that a secret which starts before the tail is still recognised.
const TAIL_WINDOW: usize = 16 << 10;
const TAIL_CHARS: usize = 1500;

pub struct Launch<'a> {
    pub command: &'a CommandLine,
    /// Run these in its place, with no shell.
    pub argv: Option<Vec<String>>,
    pub limit: Span,
    /// Its input, or a lock that must stay held for as long as it lives, even if loopx does not.
    pub stdin: Option<&'a std::fs::File>,
    pub variables: &'a [(&'static str, String)],
}

impl<'a> Launch<'a> {
    pub fn new(command: &'a CommandLine, limit: Span) -> Self {
        Self {
            command,
            argv: None,
            limit,
            stdin: None,
            variables: &[],
        }
    }
}

impl Workspace<'_> {
    /// A child at the top of the worktree. It runs an agent's code, so it must not pass for the owner or see a key.
    pub fn child(&self, program: impl AsRef<std::ffi::OsStr>) -> std::process::Command {
        let mut command = self.repo.env.command(program, self.top);
        command.envs([("LOOPX_CHILD", "1"), ("GIT_TERMINAL_PROMPT", "0")]);
        for name in ["LOOPX_AS_OWNER", "LOOPX_OWNER_KEY", "LOOPX_SIGNING_KEY"] {
            command.env_remove(name);
        }
        command
    }

    pub fn run(&self, launch: Launch, local: &Local) -> Result<Run> {
        let argv = launch
            .argv
            .unwrap_or_else(|| ["sh", "-c", launch.command].map(str::to_owned).into());
        let mut command = self.child(argv.first().map_or("", String::as_str));
        let stdin = launch
            .stdin
            .map_or(Ok(Stdio::null()), |file| file.try_clone().map(Stdio::from));
        command
            .args(argv.iter().skip(1))
            .envs(launch.variables.iter().cloned())
            .stdin(stdin.map_err(StoreError::Io)?);

        let mut log =
            files::staged(&local.logs(), "running_", 0o600, b"").map_err(StoreError::from)?;
        let (mut hasher, mut tail, mut length) = (Sha256::new(), Tail::new(TAIL_WINDOW), 0usize);
        let started = Instant::now();
        let exit = match Supervised::spawn(command) {
            Ok(child) => child.wait(launch.limit.duration(), |_, chunk| {
                hasher.update(chunk);
                tail.push(chunk);
                // A full disk may cost the log, but not the result.
                let _ =
                    log.write_all(&chunk[..chunk.len().min(MAX_LOG_BYTES.saturating_sub(length))]);
                length = length.saturating_add(chunk.len());
            }),
            // As a shell would report it.
            Err(error) => {
                tail.push(
                    format!(
                        "cannot run {}: {error}",
                        argv.first().map_or("", String::as_str)
                    )
                    .as_bytes(),
                );
                Ok(Exit::Code(127))
            }
        };
        let (outcome, exit_code) = match exit.map_err(StoreError::Io)? {
            Exit::Code(0) => (RunOutcome::Passed, Some(0)),
            Exit::Code(NOT_YET) => (RunOutcome::NotYet, Some(NOT_YET)),
            Exit::Code(code) => (RunOutcome::Failed, Some(code)),
            Exit::Signal => (RunOutcome::Failed, None),
            Exit::TimedOut => (RunOutcome::TimedOut, None),
            Exit::Interrupted | Exit::Stopped => return Err(WorkspaceError::Interrupted),
        };
        let digest = Digest::from(hasher);
        if length > 0 && log.persist(local.log_file(&digest)).is_ok() {
            local.trim_logs();
        }
        let tail =
            Some(Text::tail(&self.tidy(&tail.text()), TAIL_CHARS)).filter(|tail| !tail.is_empty());
        Ok(Run {
            command: launch.command.clone(),
            outcome,
            exit_code,
            duration_ms: started.elapsed().as_millis() as u64,
            digest: Some(digest),
            tail,
        })
    }

    /// Output as it is fit to commit: no colours, no paths of this machine, no secret from the environment.
    pub fn tidy(&self, output: &str) -> String {
        static ESCAPES: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]").expect("the pattern is valid"));
        let mut text = if output.contains('\x1b') {
            ESCAPES.replace_all(output, "").into_owned()
        } else {
            output.to_owned()
        };
        let env = &self.repo.env;
        for (folder, name) in [(Some(self.top.to_owned()), "."), (env.home(), "~")] {
            if let Some(folder) = folder.filter(|folder| folder.parent().is_some()) {
                text = text.replace(&*folder.to_string_lossy(), name);
            }
        }
        let is_secret = |name: &str| {
            ["TOKEN", "SECRET", "PASSW", "_KEY", "CREDENTIAL"]
                .iter()
                .any(|word| name.to_uppercase().contains(word))
        };
        let secrets = env
            .vars
            .iter()
            .filter(|(name, value)| value.len() >= 8 && is_secret(&name.to_string_lossy()));
        let text = secrets.fold(text, |text, (_, value)| {
            text.replace(&*value.to_string_lossy(), REDACTED)
        });
        let lines = text
            .lines()
            .map(|line| printable(line.trim_end().rsplit('\r').next().unwrap_or("")).into_owned());
        lines.collect::<Vec<_>>().join("\n")
    }
}
