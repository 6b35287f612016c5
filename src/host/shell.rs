//! The shell host: any program that reads the packet as text and answers with its exit code.
//!
//! Exit 0 proposes completion, and exit 75 asks to wait. The end of its output is its summary. In a
//! planning turn, a Markdown checklist in its output is its plan. A line `NO CHANGE: reason` says
//! that the todo needed none.

use serde_json::json;

use crate::host::run::{FinishedProcess, HostCommand, HostInput, ParsedOutput};
use crate::import;
use crate::model::{NOT_YET, ResultKind, Text};

const SUMMARY_CHARS: usize = 1000;
const NO_CHANGE: &str = "NO CHANGE:";

pub fn command(input: &HostInput, user_options: &[String]) -> HostCommand {
    HostCommand {
        arguments: user_options.to_vec(),
        stdin: input.packet.clone(),
    }
}

/// Builds the result that a host with a JSON format would have given.
pub fn parse_output(finished: &FinishedProcess, input: &HostInput) -> ParsedOutput {
    let kind = if finished.exit_code == Some(NOT_YET) {
        ResultKind::Wait
    } else if let Some(failure) = finished.exit_failure() {
        return ParsedOutput::only(Err(failure));
    } else {
        ResultKind::ValidatedCompletion
    };
    let new_todos = if input.todo.is_plan() {
        import::plan::boxes_in(&finished.stdout)
    } else {
        vec![]
    };
    let mut lines = finished.stdout.lines();
    let no_change = lines.rfind(|line| line.starts_with(NO_CHANGE));
    ParsedOutput::only(Ok(json!({
        "no_change": no_change.map(|line| &line[NO_CHANGE.len()..]),
        "result_kind": kind,
        "summary": Text::tail(&finished.stdout, SUMMARY_CHARS),
        "new_todos": new_todos,
    })))
}
