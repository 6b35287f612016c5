//! Closing a hosted turn in the state, with what its host replied.
//!
//! The turn can be closed already: by a runner that was cut off just after its write, or by the
//! host itself with `todo complete`. Or another agent can have taken it over. In each of these
//! cases the host's usage is still charged.

use crate::host::run::HostReply;
use crate::kernel::turn::hosted::{Concluded, Fault, HostFailure, HostProposal, Phase};
use crate::kernel::{GoalState, Refusal};
use crate::model::{Oid, Receipt, ReceiptKind, ResultKind};
use crate::ops::turn::hosted::{ChargeUsage, CheckResults, ConcludeTurn};
use crate::ops::{Context, Error, Result, Written};
use crate::runner::ResultJudge;
use crate::runner::turn::journal::Journal;
use crate::runner::turn::result::{PhaseReport, TurnResult};
use crate::sys::fault;

/// All that is known of a turn once its host has replied.
pub struct WriteBack<'a> {
    pub journal: &'a Journal,
    pub reply: &'a HostReply,
    /// The reply's result as it was read.
    pub answer: Result<&'a HostProposal, &'a HostFailure>,
    pub judge: Option<&'a dyn ResultJudge>,
}

impl WriteBack<'_> {
    /// Closes the turn. The result says how it ended, and does not yet say which turn it was.
    pub fn run(&self, ctx: &Context) -> Result<TurnResult> {
        let snapshot = ctx.read()?;
        let (goal, _) = snapshot.state.find_todo(None, self.journal.todo.into())?;
        if let Some(receipt) = self.closing_receipt(goal)
            && let Some(kind) = receipt.result
            && kind != ResultKind::LeaseLost
        {
            let charged = self.charge_usage(ctx)?;
            let tip = charged.snapshot.version.commit;
            return Ok(self.result_of_closed_turn(receipt, kind, tip));
        }

        let objection = self.ask_judge(ctx, goal)?;
        let request = ConcludeTurn {
            turn: self.journal.hosted_turn(),
            answer: self.answer,
            usage: self.reply.usage,
            objection,
            earlier_checks: self.journal.checks.as_ref(),
            save_checks: &|checks| self.save_checks(ctx, checks),
        };
        match ctx.write(&request) {
            Ok(written) => Ok(self.result_of_concluded_turn(written)),
            Err(Error::Refused { refusal, commit }) => {
                self.charge_usage(ctx)?;
                Ok(TurnResult {
                    phases: PhaseReport::up_to(Some(Phase::DurableWriteback)),
                    commit,
                    ..TurnResult::new(ResultKind::LeaseLost, refusal)
                })
            }
            Err(error) => Err(error),
        }
    }

    fn closing_receipt<'g>(&self, goal: &'g GoalState) -> Option<&'g Receipt> {
        let turn_id = self.journal.turn;
        goal.receipts
            .iter()
            .find(|receipt| receipt.turn == turn_id && receipt.kind == ReceiptKind::Closed)
    }

    fn charge_usage(&self, ctx: &Context) -> Result<Written<()>> {
        ctx.write(&ChargeUsage {
            turn: self.journal.hosted_turn(),
            usage: self.reply.usage,
        })
    }

    fn ask_judge(&self, ctx: &Context, goal: &GoalState) -> Result<Option<Refusal>> {
        if let Some(judge) = self.judge
            && let Ok(result) = &self.reply.result
            && self.answer.is_ok_and(HostProposal::settles)
        {
            return judge.judge(ctx, goal, self.journal.hosted_turn(), result);
        }
        Ok(None)
    }

    fn save_checks(&self, ctx: &Context, checks: CheckResults) -> Result<()> {
        let mut journal = self.journal.clone();
        journal.checks = Some(checks);
        journal.save(ctx)?;
        fault::point(ctx.env(), "validation");
        Ok(())
    }

    fn host_fault(&self) -> Option<Fault> {
        self.answer.err().map(|failure| failure.fault)
    }

    fn result_of_closed_turn(&self, receipt: &Receipt, kind: ResultKind, tip: Oid) -> TurnResult {
        let failure = match kind {
            ResultKind::HostFailure => self.host_fault(),
            _ => None,
        };
        let failed_phase = match kind {
            ResultKind::ValidationFailed => Some(Phase::Validation),
            _ => failure.map(Fault::phase),
        };
        TurnResult {
            failure,
            phases: PhaseReport::up_to(failed_phase),
            slots: receipt.slots,
            commit: Some(tip),
            ..TurnResult::new(kind, receipt.summary.as_deref().unwrap_or(""))
        }
    }

    fn result_of_concluded_turn(&self, written: Written<Concluded>) -> TurnResult {
        let concluded = written.value;
        let proposal = self.answer.ok();
        let summary = proposal.and_then(|proposal| proposal.report.summary.as_deref());
        let reason = concluded.reason.as_deref().or(summary).unwrap_or("");
        let mut result = TurnResult {
            failure: self.host_fault(),
            phases: PhaseReport::up_to(concluded.failed_phase),
            slots: concluded.closed.slots,
            gate_id: concluded.closed.gate_id,
            new_todo_ids: concluded.new_todo_ids,
            commit: written.commit,
            ..TurnResult::new(concluded.closed.result_kind, reason)
        };
        if let Some(why) = written.unsynced {
            result.add_warning(format!(
                "the turn is only on this machine until `loopx sync`: {why}"
            ));
        }
        result
    }
}
