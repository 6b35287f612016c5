//! The audit that a runner makes in place of a turn, once all of a goal's work is closed.
//!
//! It needs no host and costs no slot, but it is reported as a turn is.

use crate::kernel::Refusal;
use crate::kernel::goal::pull_request;
use crate::kernel::turn::hosted::Phase;
use crate::model::{Oid, ResultKind, Run, listed};
use crate::ops::goal::audit::AuditRequest;
use crate::ops::turn::unseen;
use crate::ops::{Context, Error, Result};
use crate::runner::turn::result::{PhaseReport, TurnResult};

const MAX_FAILURES_LISTED: usize = 3;

pub fn run(ctx: &Context) -> Result<TurnResult> {
    unseen::judge_worktree(ctx)?;
    let written = match ctx.write(&AuditRequest::default()) {
        Ok(written) => written,
        Err(Error::Refused { refusal, commit }) => {
            if let Refusal::WorkMissing {
                gate_id: Some(gate_id),
                ..
            } = *refusal
            {
                return Ok(TurnResult {
                    gate_id: Some(gate_id),
                    commit,
                    ..TurnResult::new(ResultKind::UserActionRequired, refusal)
                });
            }
            if let Refusal::Branch { .. } = *refusal {
                return Err(Error::Refused { refusal, commit });
            }
            // A refusal that went on record is a failure. Any other only means "not yet".
            if commit.is_some() {
                return Ok(failed(&refusal.to_string(), commit));
            }
            return Ok(TurnResult::new(ResultKind::Wait, refusal));
        }
        Err(error) => return Err(error),
    };

    let audited = written.value;
    let mut result = if audited.passed {
        let reason = match pull_request::driver(ctx.goal(&written.snapshot)?) {
            Some(_) => "the audit passed, and the work can be pushed",
            None => "the audit passed, and the goal is finished",
        };
        TurnResult::new(ResultKind::ValidatedCompletion, reason)
    } else if audited.gate_id.is_some() {
        let reason = "the owner must judge whether the goal is done";
        TurnResult::new(ResultKind::UserActionRequired, reason)
    } else {
        let failures = audited.checks.iter().filter(|run| !run.passed());
        let why = listed(failures.map(Run::describe), MAX_FAILURES_LISTED);
        return Ok(failed(&why, written.commit));
    };
    result.gate_id = audited.gate_id;
    result.commit = written.commit;
    Ok(result)
}

fn failed(why: &str, commit: Option<Oid>) -> TurnResult {
    let reason = format!("the audit failed: {why}");
    TurnResult {
        phases: PhaseReport {
            completed_phases: vec![],
            failed_phase: Some(Phase::TerminalCloseout),
        },
        commit,
        ..TurnResult::new(ResultKind::TerminalCloseoutFailed, reason)
    }
}
