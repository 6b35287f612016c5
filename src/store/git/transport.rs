//! Running a git command that talks to a remote.
//!
//! The transport is the `git` program, so any URL and credential that works for the user's git
//! works here. A command is stopped when it has been silent for too long, and it may prompt only if
//! there is a terminal.

use std::cell::Cell;
use std::io::{self, Write};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::model::{Text, excerpt};
use crate::store::{Repo, Result, StoreError};
use crate::sys::Env;
use crate::sys::process::{Exit, Limits, Stream, Supervised, Tail};

/// How long git may be silent, unless `LOOPX_REMOTE_TIMEOUT` gives other seconds.
const SILENCE: Duration = Duration::from_secs(20);
/// The same on a terminal, where a person may be typing a passphrase.
const SILENCE_ON_A_TERMINAL: Duration = Duration::from_secs(120);
/// How long a command may take in all.
const TIME_LIMIT: Duration = Duration::from_secs(3600);
/// On a terminal, git's progress is shown once it has run for this long.
const SHOW_PROGRESS_AFTER: Duration = Duration::from_secs(1);

/// Words that mark a line of git's output as progress or noise.
const PROGRESS_WORDS: [&str; 5] = [
    "objects:",
    "deltas:",
    "Delta compression",
    "Total ",
    "--negotiation-tip",
];

/// How a command ended, and the end of what it printed.
pub(super) struct RemoteOutput {
    pub succeeded: bool,
    pub timed_out: bool,
    pub stdout: String,
    pub stderr: String,
}

impl RemoteOutput {
    /// Why it failed, in git's own words but without the progress lines.
    pub fn problem(&self) -> Text {
        if self.timed_out {
            return Text::clipped("it did not answer in time");
        }
        let lines: Vec<&str> = self
            .stderr
            .split(['\n', '\r'])
            .map(str::trim)
            .filter(|line| !line.is_empty() && !contains_any(line, &PROGRESS_WORDS))
            .take(4)
            .collect();
        Text::clipped(&excerpt(&lines.join(" "), 400))
    }
}

pub(super) fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

impl Repo {
    /// Runs git to its end. It is an error only if git cannot be run, not if git fails.
    pub(super) fn run_remote_command(&self, args: &[&str]) -> Result<RemoteOutput> {
        let env = &self.env;
        let child = spawn(env, self.git_for_remotes(args).command);
        let child = child.map_err(|error| StoreError::Git(error.into()))?;

        let allowed_silence = allowed_silence(env);
        let started = Instant::now();
        let last_output = Cell::new(started);
        let limits = Limits {
            time: TIME_LIMIT,
            stop: &|| last_output.get().elapsed() > allowed_silence,
        };
        let mut stdout = Tail::new(64 << 10);
        let mut stderr = Tail::new(16 << 10);
        let exit = child.wait(limits, |stream, chunk| {
            last_output.set(Instant::now());
            if stream == Stream::Stdout {
                stdout.push(chunk);
                return;
            }
            stderr.push(chunk);
            if env.terminal && started.elapsed() > SHOW_PROGRESS_AFTER {
                show_progress(chunk);
            }
        });
        let exit = exit.map_err(StoreError::Io)?;
        tracing::debug!(?args, ?exit, "git");
        Ok(RemoteOutput {
            succeeded: exit == Exit::Code(0),
            timed_out: matches!(exit, Exit::TimedOut | Exit::Stopped),
            stdout: stdout.text(),
            stderr: stderr.text(),
        })
    }
}

fn spawn(env: &Env, mut command: Command) -> io::Result<Supervised> {
    if env.terminal {
        let may_prompt = env.var("GIT_TERMINAL_PROMPT").unwrap_or("1");
        command.env("GIT_TERMINAL_PROMPT", may_prompt);
        return Supervised::spawn_in_foreground(command);
    }
    command
        .env("GCM_INTERACTIVE", "never")
        .env("SSH_ASKPASS_REQUIRE", "force")
        .env("SSH_ASKPASS", "false");
    Supervised::spawn_marked(command, getrandom::u64().unwrap_or(0))
}

fn allowed_silence(env: &Env) -> Duration {
    if let Some(seconds) = env.var("LOOPX_REMOTE_TIMEOUT")
        && let Ok(seconds) = seconds.parse()
    {
        return Duration::from_secs(seconds);
    }
    if env.terminal {
        SILENCE_ON_A_TERMINAL
    } else {
        SILENCE
    }
}

/// Passes git's progress on. A remote chooses part of this text, so control characters are removed.
fn show_progress(chunk: &[u8]) {
    let is_unsafe = |c: char| c.is_control() && c != '\r' && c != '\n';
    let text = String::from_utf8_lossy(chunk).replace(is_unsafe, "");
    let _ = io::stderr().write_all(text.as_bytes());
}
