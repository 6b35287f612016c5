//! Where the demo plays: a scratch repository, with an environment of its own.

use std::ffi::OsString;

use crate::cli::output::ui::Ui;
use crate::cli::{self, ExitStatus, Failure};
use crate::model::Invalid;
use crate::store::StoreError;
use crate::sys::git::Git;
use crate::sys::{Env, files};

/// The name under which a command runs as the owner. Any other name is an agent's.
pub const OWNER: &str = "owner";

/// A word to the audience, before the first line of a command's output that contains the cue.
pub struct Aside {
    pub cue: &'static str,
    pub text: &'static str,
}

pub struct Stage<'a, 'b> {
    pub env: Env,
    pub ui: &'a mut Ui<'b>,
    /// How many commands have run.
    pub commands: usize,
}

impl Stage<'_, '_> {
    /// Tells the audience what comes next.
    pub fn narrate(&mut self, text: &str) -> Result<(), Failure> {
        self.show_heading(text, "bold")
    }

    pub fn write(&self, path: &str, content: &str) -> Result<(), Failure> {
        files::replace(&self.env.cwd.join(path), content.as_bytes()).map_err(StoreError::Io)?;
        Ok(())
    }

    /// Runs git, and returns what it printed.
    pub fn git(&self, line: &str) -> Result<String, Failure> {
        let git = Git::new(&self.env, &self.env.cwd, words(line));
        Ok(git.text().map_err(StoreError::Git)?)
    }

    /// Runs and shows a git command of the owner's.
    pub fn show_git(&mut self, line: &str) -> Result<(), Failure> {
        self.show_heading(&format!("{OWNER}$ git {line}"), "cyan")?;
        self.show_output(&self.git(line)?, &[])
    }

    /// Runs and shows a command that must succeed, and returns what it printed.
    pub fn run(&mut self, who: &str, line: &str) -> Result<String, Failure> {
        self.run_with_asides(who, line, &[])
    }

    /// As `run`. The demo stops if the output does not bear out each aside.
    pub fn run_with_asides(
        &mut self,
        who: &str,
        line: &str,
        asides: &[Aside],
    ) -> Result<String, Failure> {
        let output = self.call(who, line, ExitStatus::Success)?;
        if !asides.iter().all(|aside| output.contains(aside.cue)) {
            return Err(off_script(line, &output));
        }
        self.show_output(&output, asides)?;
        Ok(output)
    }

    /// Runs and shows a command that must be refused.
    pub fn run_refused(&mut self, who: &str, line: &str) -> Result<(), Failure> {
        let output = self.call(who, line, ExitStatus::Failure)?;
        self.show_output(&output, &[])
    }

    /// Shows a command line, and runs it in this process. The demo stops if it does not end as
    /// expected.
    fn call(&mut self, who: &str, line: &str, expected: ExitStatus) -> Result<String, Failure> {
        self.show_heading(&format!("{who}$ loopx {line}"), "cyan")?;
        let mut env = self.env.clone();
        if who == OWNER {
            env.set("LOOPX_AS_OWNER", "1");
        } else {
            env.set("LOOPX_AGENT_ID", who);
        }
        let mut out = vec![];
        let mut err = vec![];
        let status = cli::run(env, words(line), &mut out, &mut err);
        let output = String::from_utf8_lossy(&[out, err].concat()).into_owned();
        self.commands += 1;
        if status != expected {
            return Err(off_script(line, &output));
        }
        Ok(output)
    }

    fn show_output(&mut self, output: &str, asides: &[Aside]) -> Result<(), Failure> {
        let mut unsaid: Vec<&Aside> = asides.iter().collect();
        for line in output.lines() {
            if let Some(index) = unsaid.iter().position(|aside| line.contains(aside.cue)) {
                self.narrate(unsaid.remove(index).text)?;
            }
            self.show_line(format!("  {line}").trim_end())?;
        }
        Ok(())
    }

    fn show_heading(&mut self, text: &str, style: &str) -> Result<(), Failure> {
        self.show_line(&format!("\n{}", self.ui.screen.paint(text, style)))
    }

    fn show_line(&mut self, line: &str) -> Result<(), Failure> {
        if !self.ui.is_json() {
            self.ui.print(&format!("{line}\n"))?;
        }
        Ok(())
    }
}

fn off_script(line: &str, output: &str) -> Failure {
    let problem = format!("the demo's `loopx {line}` did not go as scripted:\n{output}");
    Invalid::new(problem).into()
}

fn words(line: &str) -> Vec<OsString> {
    let words = shlex::split(line).unwrap_or_default();
    words.into_iter().map(Into::into).collect()
}

/// The first short id with this prefix in a command's output.
pub fn first_id(output: &str, prefix: &str) -> String {
    let Some(start) = output.find(prefix) else {
        return String::new();
    };
    output[start..].chars().take(prefix.len() + 8).collect()
}
