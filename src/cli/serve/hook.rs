//! `hook`.

use clap::Args;

use crate::cli::{Exit, Outcome, Session};
use crate::hook::{self, Event};
use crate::host::setup::Host;
use crate::model::{Invalid, printable};

#[derive(Debug, Args)]
pub struct HookArgs {
    /// claude-code, codex or cursor
    host: Host,
    /// session-start, pre-tool or stop
    event: Event,
}

pub fn hook(session: &mut Session, HookArgs { host, event }: HookArgs) -> Outcome {
    if session.env.terminal {
        return Err(Invalid(format!(
            "a host runs this, with its event on stdin; `loopx setup {host}` installs it"
        ))
        .into());
    }
    match hook::answer(&session.env, host, event, std::io::stdin()) {
        Ok(answer) => session.ui.print(&answer.unwrap_or_default()),
        Err(error) => {
            session
                .ui
                .aside(&format!("loopx hook: {}\n", printable(&error.to_string())));
            Ok(Exit::Success)
        }
    }
}
