//! The shell host: any program that reads the packet as text and answers with its exit code.
//!
//! Exit 0 proposes completion, and exit 75 asks to wait. The end of its output is its summary. In a
//! planning turn, a Markdown checklist in its output is its plan. A line `NO CHANGE: reason` says
//! that the todo needed none. A review needs a line `VERDICT: approve` or `VERDICT: request_changes`,
//! since a program that says "do not merge" exits with 0 too.

use serde_json::json;

use crate::host::run::{
    Adapter, FinishedProcess, HostCommand, HostProfile, HostTurn, Outbox, RawResult, Session,
};
use crate::import;
use crate::kernel::turn::review;
use crate::model::{NOT_YET, ResultKind, Text};
use crate::ops::Result;

const SUMMARY_CHARS: usize = 1000;
const REASON_CHARS: usize = 4000;
const NO_CHANGE: &str = "NO CHANGE:";
const VERDICT: &str = "VERDICT:";

pub struct Shell;

impl Adapter for Shell {
    fn profile(&self) -> HostProfile {
        HostProfile {
            answers_by_exit_code: true,
            ..HostProfile::default()
        }
    }

    fn start<'a>(&self, turn: &'a HostTurn<'a>) -> Result<(HostCommand, Box<dyn Session + 'a>)> {
        let command = HostCommand {
            arguments: turn.options.to_vec(),
            stdin: Some(turn.input.packet.clone()),
            ..HostCommand::default()
        };
        let is_planning = turn.input.todo.is_plan();
        let is_review = review::asks_for_verdict(turn.input.todo);
        Ok((
            command,
            Box::new(ShellSession {
                is_planning,
                is_review,
            }),
        ))
    }
}

struct ShellSession {
    is_planning: bool,
    is_review: bool,
}

impl Session for ShellSession {
    fn read(&mut self, lines: &str, out: &mut Outbox) {
        out.said(lines);
    }

    /// Builds the result that a host with a JSON format would have given.
    fn end(&mut self, finished: &FinishedProcess, _: &mut Outbox) -> RawResult {
        let kind = if finished.exit_code == Some(NOT_YET) {
            ResultKind::Wait
        } else if let Some(failure) = finished.exit_failure() {
            return Err(failure);
        } else {
            ResultKind::ValidatedCompletion
        };
        let new_todos = if self.is_planning {
            import::plan::boxes_in(&finished.stdout)
        } else {
            vec![]
        };
        let mut lines = finished.stdout.lines();
        let no_change = lines.rfind(|line| line.starts_with(NO_CHANGE));
        let mut lines: Vec<&str> = finished.stdout.lines().collect();
        let verdict_at = lines.iter().rposition(|line| line.starts_with(VERDICT));
        let verdict = verdict_at
            .filter(|_| self.is_review)
            .map(|at| &lines.remove(at)[VERDICT.len()..]);
        let summary = match verdict {
            Some(_) => Text::tail(&lines.join("\n"), REASON_CHARS),
            None => Text::tail(&finished.stdout, SUMMARY_CHARS),
        };
        Ok(json!({
            "verdict": verdict.filter(|_| kind != ResultKind::Wait),
            "no_change": no_change.map(|line| &line[NO_CHANGE.len()..]),
            "result_kind": kind,
            "summary": summary,
            "new_todos": new_todos,
        }))
    }
}
