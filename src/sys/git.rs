//! The `git` program.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::model::{ErrorCode, Explain, Explanation, NextStep, Text};
use crate::sys::{Env, process};

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git, which loopx needs in version 2.39 or later: {0}")]
    Spawn(#[from] io::Error),
    #[error("git {verb} failed: {stderr}")]
    Failed { verb: String, stderr: Text },
    #[error("git {verb} was killed")]
    Killed { verb: String },
}

impl Explain for GitError {
    fn explain(&self) -> Explanation {
        ErrorCode::GitFailed.next(NextStep::Doctor)
    }
}

/// One call of git. It runs no hook, takes no optional lock, and speaks English, since some of its errors are read.
pub struct Git {
    pub command: Command,
    verb: String,
}

pub struct Running {
    child: Child,
    verb: String,
}

impl Git {
    pub fn new<S: AsRef<OsStr>>(
        env: &Env,
        folder: &Path,
        args: impl IntoIterator<Item = S>,
    ) -> Self {
        let mut command = env.command("git", folder);
        command.args(["-c", "core.hooksPath=/dev/null"]).args(args);
        command.envs([
            ("LC_ALL", "C"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
        ]);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let words = command.get_args().map(OsStr::to_string_lossy);
        let verb = words
            .into_iter()
            .find(|word| !word.starts_with('-') && !word.contains('='))
            .unwrap_or_default()
            .into_owned();
        Self { command, verb }
    }

    /// Starts a git that prints nothing and waits for its input. It finishes even if loopx's process group is killed,
    /// and keeps `lock` held until it has.
    pub fn spawn_holding(mut self, lock: &std::fs::File) -> Result<Running, GitError> {
        process::own_group(&mut self.command)
            .stdin(Stdio::piped())
            .stdout(lock.try_clone()?);
        self.spawn()
    }

    pub fn spawn(mut self) -> Result<Running, GitError> {
        tracing::debug!(args = ?self.command.get_args().skip(2).collect::<Vec<_>>(), "git");
        Ok(Running {
            child: self.command.spawn()?,
            verb: self.verb,
        })
    }

    pub fn output(self) -> Result<Vec<u8>, GitError> {
        self.spawn()?.output()
    }

    pub fn text(self) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.output()?)
            .trim_end()
            .to_owned())
    }

    pub fn output_for(mut self, input: &[u8]) -> Result<Vec<u8>, GitError> {
        self.command.stdin(Stdio::piped());
        let mut running = self.spawn()?;
        let stdin = running.child.stdin.take();
        std::thread::scope(|scope| {
            // If git stops reading, its exit says why.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            running.output()
        })
    }
}

impl Running {
    /// For one short line, which a pipe takes whole or not at all.
    pub fn finish_with(mut self, line: &str) -> Result<(), GitError> {
        // If git has stopped reading, its exit says why.
        let _ = self
            .child
            .stdin
            .take()
            .map(|mut stdin| stdin.write_all(line.as_bytes()));
        self.output().map(drop)
    }

    pub fn output(self) -> Result<Vec<u8>, GitError> {
        let output = self.child.wait_with_output()?;
        if output.status.success() {
            return Ok(output.stdout);
        } else if output.status.code().is_none() {
            return Err(GitError::Killed { verb: self.verb });
        }
        Err(GitError::Failed {
            verb: self.verb,
            stderr: Text::tail(&String::from_utf8_lossy(&output.stderr), 1000),
        })
    }
}
