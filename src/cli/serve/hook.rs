//! `hook`: the command that a host runs at each of its events. The work is in `crate::hook`.

use clap::Args;

use crate::cli::{ExitStatus, Outcome, Session};
use crate::hook;
use crate::host::InteractiveHost;
use crate::host::hooks::HookEvent;
use crate::model::{Invalid, printable};

#[derive(Debug, Args)]
pub struct HookArgs {
    /// claude-code, codex or cursor
    host: InteractiveHost,
    /// session-start, pre-tool or stop
    event: HookEvent,
}

pub fn hook(session: &mut Session, HookArgs { host, event }: HookArgs) -> Outcome {
    if session.env.terminal {
        let problem =
            format!("a host runs this, with its event on stdin; `loopx setup {host}` installs it");
        return Err(Invalid(problem).into());
    }
    match hook::answer(&session.env, host, event, std::io::stdin()) {
        Ok(answer) => session.ui.print(&answer.unwrap_or_default()),
        // A hook that fails must not get in the agent's way, so the exit code stays 0.
        Err(error) => {
            let problem = error.to_string();
            let line = format!("loopx hook: {}\n", printable(&problem));
            session.ui.aside(&line);
            Ok(ExitStatus::Success)
        }
    }
}
