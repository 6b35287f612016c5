//! Running Cursor's CLI without a person. It takes no schema, so the result is found in its text.

use crate::host::run::{
    Adapter, FinishedProcess, HostCommand, HostProfile, HostTurn, Outbox, RawResult, ReportedUsage,
    Session, has_option, proposal, sum_fields, text_of,
};
use crate::kernel::turn::hosted::{Fault, HostFailure};
use crate::model::{Access, Usage};
use crate::ops::Result;

pub struct Cursor;

impl Adapter for Cursor {
    fn profile(&self) -> HostProfile {
        HostProfile {
            programs: &["cursor-agent", "agent"],
            ..HostProfile::default()
        }
    }

    fn start<'a>(&self, turn: &'a HostTurn<'a>) -> Result<(HostCommand, Box<dyn Session + 'a>)> {
        let mut words = vec!["-p", "--output-format", "json"];
        // In a folder that it has not seen, it would wait for a person to trust that.
        if !has_option(turn.options, &["--trust"]) {
            words.push("--trust");
        }
        if turn.input.is_read_only() {
            if !has_option(turn.options, &["--mode"]) {
                words.extend(["--mode", "ask"]);
            }
        } else if !has_option(turn.options, &["--force", "-f", "--sandbox"]) {
            match turn.access() {
                Access::Edits => {}
                Access::Sandbox => words.extend(["--sandbox", "enabled"]),
                Access::Full => words.extend(["--force", "--sandbox", "disabled"]),
            }
        }
        if let Some(id) = turn.resume_id {
            words.extend(["--resume", id]);
        }
        words.extend(turn.options.iter().map(String::as_str));
        words.push(&turn.input.packet);
        let command = HostCommand {
            arguments: words.into_iter().map(str::to_owned).collect(),
            stdin: Some(String::new()),
            ..HostCommand::default()
        };
        Ok((command, Box::new(CursorSession)))
    }
}

/// It prints one object, at its end.
pub(in crate::host) struct CursorSession;

impl Session for CursorSession {
    fn read(&mut self, _: &str, _: &mut Outbox) {}

    fn end(&mut self, finished: &FinishedProcess, out: &mut Outbox) -> RawResult {
        if let Some(failure) = finished
            .exit_failure()
            .filter(|_| finished.cut_off.is_none())
        {
            return Err(failure);
        }
        let event = proposal::find(&finished.stdout)?;
        let text = text_of(&event["result"]);
        let tokens = sum_fields(&event["usage"], &["inputTokens", "outputTokens"]);
        out.said(text);
        out.conversation(&event["session_id"]);
        out.used(ReportedUsage::OfTurn(Usage::reported(tokens, None)));
        if event["is_error"] == true {
            return Err(HostFailure::new(Fault::Crashed, text));
        }
        proposal::find(text)
    }
}
