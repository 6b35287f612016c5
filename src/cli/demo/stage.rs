//! Where the demo plays: a scratch repository, with an environment and a clock of its own.

use std::ffi::OsString;

use crate::cli::output::ui::Ui;
use crate::cli::{self, ExitStatus, Failure};
use crate::model::{Invalid, Span};
use crate::store::StoreError;
use crate::sys::git::Git;
use crate::sys::{Clock, Env, files};

/// The name under which a command runs as the owner. Any other name is an agent's.
pub const OWNER: &str = "owner";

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

    pub fn wait(&mut self, span: Span) {
        self.env.clock = Clock::Fixed(self.env.now() + span);
    }

    pub fn read(&self, path: &str) -> Result<String, Failure> {
        let text = fs_err::read_to_string(self.env.cwd.join(path));
        Ok(text.map_err(StoreError::Io)?)
    }

    pub fn write(&self, path: &str, content: &str) -> Result<(), Failure> {
        files::replace(&self.env.cwd.join(path), content.as_bytes()).map_err(StoreError::Io)?;
        Ok(())
    }

    /// Runs git at the demo's time, and returns what it printed.
    pub fn git(&self, line: &str) -> Result<String, Failure> {
        let mut env = self.env.clone();
        for name in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
            env.set(name, format!("{} +0000", env.now().seconds()));
        }
        let git = Git::new(&env, &env.cwd, words(line));
        Ok(git.text().map_err(StoreError::Git)?)
    }

    pub fn commit(&self, subject: &str) -> Result<(), Failure> {
        self.git("add -A")?;
        self.git(&format!("commit -q -m '{subject}'"))?;
        Ok(())
    }

    /// Runs and shows a command that must succeed, and returns what it printed.
    pub fn run(&mut self, who: &str, line: &str) -> Result<String, Failure> {
        self.run_shown(who, line, ExitStatus::Success)
    }

    /// Runs and shows a command that must be refused.
    pub fn run_refused(&mut self, who: &str, line: &str) -> Result<(), Failure> {
        self.run_shown(who, line, ExitStatus::Failure)?;
        Ok(())
    }

    /// Claims the next todo and returns its id. The packet is not shown, as one is like another.
    pub fn claim(&mut self, who: &str) -> Result<String, Failure> {
        let packet = self.run_unseen(who, "todo claim", ExitStatus::Success)?;
        let todo = packet.lines().find_map(|line| line.strip_prefix("Todo: "));
        let heading = format!("{who}$ loopx todo claim   # {}", todo.unwrap_or_default());
        self.show_heading(&heading, "cyan")?;
        Ok(first_id(&packet, "todo_"))
    }

    /// Lets a long turn go by. Its lease is renewed first, so that it does not run out.
    pub fn work(&mut self, who: &str, minutes: u64) -> Result<(), Failure> {
        let renew = format!("task-lease renew --ttl-seconds {}", (minutes + 45) * 60);
        self.run_unseen(who, &renew, ExitStatus::Success)?;
        self.wait(Span::minutes(minutes));
        Ok(())
    }

    fn run_shown(
        &mut self,
        who: &str,
        line: &str,
        expected: ExitStatus,
    ) -> Result<String, Failure> {
        let output = self.run_unseen(who, line, expected)?;
        self.show_heading(&format!("{who}$ loopx {line}"), "cyan")?;
        for line in output.lines() {
            self.show_line(format!("  {line}").trim_end())?;
        }
        Ok(output)
    }

    /// Runs a command in this process. The demo stops if it does not end as expected.
    fn run_unseen(
        &mut self,
        who: &str,
        line: &str,
        expected: ExitStatus,
    ) -> Result<String, Failure> {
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
        self.wait(Span::seconds(5));
        self.commands += 1;
        if status != expected {
            let problem = format!("the demo's `loopx {line}` did not go as scripted:\n{output}");
            return Err(Invalid::new(problem).into());
        }
        Ok(output)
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
