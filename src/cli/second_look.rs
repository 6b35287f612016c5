//! Gives a command a second try after a fetch, if it named something that this clone does not know.

use crate::cli::output::invocation::Invocation;
use crate::cli::{Failure, Outcome, Session};
use crate::model::printable;
use crate::ops::Fetched;
use crate::ops::share::unknown_id::fetch_if_unknown;

/// The commands that look an id up before they do anything else, and read no input, so that they
/// can be run again. Other writes fetch before they refuse.
const REPEATABLE: [&str; 29] = [
    "branch land",
    "branch update",
    "conflict list",
    "diagnose",
    "diff",
    "gate exec",
    "gate list",
    "gate show",
    "goal audit",
    "goal show",
    "handoff",
    "heartbeat-prompt",
    "history",
    "logs",
    "monitor list",
    "monitor poll",
    "quota plan",
    "quota should-run",
    "quota status",
    "review-packet",
    "status",
    "task-lease inspect",
    "todo list",
    "todo show",
    "turn diff",
    "turn list",
    "turn plan",
    "turn restore",
    "turn undo",
];

/// Whether the command failed for want of something that a fetch has now perhaps brought.
pub fn is_worthwhile(outcome: &Outcome, invocation: &Invocation, session: &mut Session) -> bool {
    let Err(Failure::Op(error)) = outcome else {
        return false;
    };
    if !REPEATABLE.contains(&invocation.path.join(" ").as_str()) {
        return false;
    }
    match fetch_if_unknown(error, &session.env, &session.options) {
        Fetched::News => true,
        Fetched::Nothing => false,
        Fetched::Failed(why) => {
            let why = why.to_string();
            let why = printable(&why);
            let note = format!("Another machine may have it, but the fetch failed: {why}\n");
            session.ui.aside(&note);
            false
        }
    }
}

#[cfg(test)]
mod tests {
    use super::REPEATABLE;
    use crate::cli::manual::help;

    #[test]
    fn every_repeatable_command_exists() {
        let mut top = help::parser();
        top.build();
        for path in REPEATABLE {
            let mut words = path.split(' ');
            let found = words.try_fold(&top, |command, word| command.find_subcommand(word));
            assert!(found.is_some(), "{path}");
        }
    }
}
