//! Closing a hosted turn in the state, with what its host replied.
//!
//! A host that has run `todo complete` itself has left a proposal, and that is judged in place of
//! its reply. The turn can also be closed already: by a runner that was cut off just after its
//! write, by the host, or by the owner. Or another agent can have taken it over. The host's usage and
//! time are then still charged, and what it went on to change is still judged.

use crate::host::run::HostReply;
use crate::kernel::turn::hosted::{Concluded, Fault, HostFailure, HostProposal, Phase};
use crate::kernel::{GoalState, Refusal};
use crate::model::{Oid, Receipt, ReceiptKind, ResultKind};
use crate::ops::turn::hosted::{ChargeHost, CheckResults, ConcludeTurn};
use crate::ops::turn::unseen;
use crate::ops::{Context, Error, Result, Written};
use crate::runner::ResultJudge;
use crate::runner::turn::journal::{Journal, Stage};
use crate::runner::turn::result::{PhaseReport, TurnResult};
use crate::sys::fault;

/// All that is known of a turn once its host has replied.
pub struct WriteBack<'a> {
    pub journal: &'a Journal,
    pub reply: &'a HostReply,
    /// The reply's result as it was read.
    pub answer: Result<HostProposal, HostFailure>,
    pub earlier_checks: Option<&'a CheckResults>,
    /// Make a commit of the work, if it is settled.
    pub commit: bool,
    pub judge: Option<&'a dyn ResultJudge>,
}

impl WriteBack<'_> {
    /// Closes the turn. The result says how it ended, and does not yet say which turn it was.
    pub fn run(mut self, ctx: &Context) -> Result<TurnResult> {
        let snapshot = ctx.read()?;
        let (goal, todo) = snapshot.state.find_todo(None, self.journal.todo.into())?;
        if let Some(receipt) = self.closing_receipt(goal)
            && let Some(kind) = receipt.result
            && kind != ResultKind::LeaseLost
        {
            let tip = self.account_for_closed_turn(ctx)?;
            let mut result = self.result_of_closed_turn(receipt, kind, tip);
            result.waits_to_land = todo.state.branch.landing.is_some();
            return Ok(result.with_receipt(Some(receipt)));
        }

        let mut run = self.reply.run.clone();
        if let Some(claim) = &todo.state.claim
            && claim.turn == self.journal.turn
            && let Some(proposal) = claim.proposal.as_deref()
        {
            self.answer = Ok(proposal.into());
            if !run.usage.has_figures() && proposal.usage.has_figures() {
                run.usage = proposal.usage;
            }
        }
        let request = ConcludeTurn {
            turn: self.journal.hosted_turn(),
            answer: self.answer.as_ref(),
            run,
            commit: self.commit,
            objection: self.ask_judge(ctx, goal)?,
            earlier_checks: self.earlier_checks,
            save_checks: &|checks| self.save_checks(ctx, checks),
        };
        match ctx.write(&request) {
            Ok(written) => Ok(self.result_of_concluded_turn(written)),
            Err(Error::Refused { refusal, commit }) => {
                self.account_for_closed_turn(ctx)?;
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

    /// Returns the state's tip.
    fn account_for_closed_turn(&self, ctx: &Context) -> Result<Oid> {
        unseen::judge_worktree(ctx)?;
        let charged = ctx.write(&ChargeHost {
            turn: self.journal.hosted_turn(),
            usage: self.reply.run.usage,
            time: self.reply.run.time.unwrap_or_default(),
        })?;
        Ok(charged.snapshot.version.commit)
    }

    fn ask_judge(&self, ctx: &Context, goal: &GoalState) -> Result<Option<Refusal>> {
        if let Some(judge) = self.judge
            && let Ok(result) = &self.reply.result
            && self.answer.as_ref().is_ok_and(HostProposal::settles)
        {
            return judge.judge(ctx, goal, self.journal.hosted_turn(), result);
        }
        Ok(None)
    }

    fn save_checks(&self, ctx: &Context, checks: CheckResults) -> Result<()> {
        self.journal
            .save(ctx, Stage::Validated(self.reply.clone(), checks))?;
        fault::point(ctx.env(), "validation");
        Ok(())
    }

    fn host_fault(&self) -> Option<Fault> {
        self.answer.as_ref().err().map(|failure| failure.fault)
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
        let proposal = self.answer.as_ref().ok();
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
        let state = &written.snapshot.state;
        if let Ok((_, todo)) = state.find_todo(None, self.journal.todo.into()) {
            result.waits_to_land = todo.state.branch.landing.is_some();
        }
        let mut goals = state.goals.iter();
        result.with_receipt(goals.find_map(|goal| self.closing_receipt(goal)))
    }
}
