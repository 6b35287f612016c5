//! One hosted turn: claim, run the host, read its result, validate, and write back in one commit.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};

use crate::host::run::{self, Control, Reply, Request, proposal};
use crate::kernel::Refusal;
use crate::kernel::decide::{Action, RunState};
use crate::kernel::goal::quota;
use crate::kernel::turn::hosted::{Fault, HostFailure, Phase};
use crate::kernel::turn::lease;
use crate::model::{GoalId, Receipt, ReceiptKind, ResultKind, Run, Text, Todo, Usage, listed};
use crate::ops::turn::claim::ClaimRequest;
use crate::ops::turn::hosted::{self, Turn};
use crate::ops::turn::lease::renew::RenewRequest;
use crate::ops::{self, Context, Error, Result, TodoTarget};
use crate::runner::Runner;
use crate::runner::journal::Journal;
pub use crate::runner::outcome::TurnResult;
use crate::runner::outcome::{Phases, Planned, Route};
use crate::store::Snapshot;
use crate::sys::{fault, process};
use crate::workspace::WorkspaceError;

/// Told of a turn as its host starts.
pub type Announce<'a> = &'a mut dyn FnMut(&GoalId, &Todo);

impl Runner {
    /// Rehearses the claim, so that the packet is the one that a host would get. The runner must be a dry run's.
    pub fn plan(&self) -> Result<Planned> {
        let ctx = self.open(None)?;
        let snapshot = ctx.read()?;
        let answer = ctx.view(&snapshot).should_run(ctx.goal(&snapshot)?);
        let route = match answer.decision {
            Action::Run | Action::Plan => Route::Ready,
            Action::Repair => Route::Repair,
            Action::Replan => Route::Replan,
            Action::Audit => Route::Audit,
            Action::Ask => Route::UserAction,
            Action::Stop if answer.state == RunState::Paused => Route::Blocked,
            Action::Wait | Action::Stop => Route::Wait,
        };
        let would_invoke_host = answer.should_run && route != Route::Audit;
        let packet =
            |written: ops::Written<crate::kernel::turn::claim::Claimed>| -> Result<String> {
                let (goal, todo) = written
                    .snapshot
                    .state
                    .find_todo(None, written.value.todo_id.into())?;
                Ok(ctx
                    .view(&written.snapshot)
                    .packet(goal, todo, self.setup.host.finish())?)
            };
        let packet = would_invoke_host
            .then(|| {
                packet(ctx.write(&ClaimRequest {
                    ttl: self.setup.ttl,
                    ..ClaimRequest::default()
                })?)
            })
            .transpose()?;
        Ok(Planned {
            route,
            would_invoke_host,
            todo_id: answer.selected_todo.as_ref().map(|todo| todo.todo_id),
            answer,
            packet,
        })
    }

    /// The turn that an earlier runner in this worktree left, if any: still open, or closed but not cleared up.
    pub(super) fn unfinished(&self, ctx: &Context, snapshot: &Snapshot) -> Option<Journal> {
        let mut claims = snapshot.state.goals.iter().flat_map(|goal| goal.claims());
        let open = claims
            .find(|(_, claim)| claim.hosted && claim.place.worktree == ctx.caller.place.worktree);
        let blank = open.map(|(todo, claim)| Journal::new(todo.id, claim.turn));
        let is_current = |journal: &Journal| match &blank {
            Some(open) => open.turn == journal.turn,
            None => snapshot.state.find_todo(None, journal.todo.into()).is_ok(),
        };
        Journal::load(ctx)
            .inspect(|journal| process::end_marked(journal.marker))
            .filter(is_current)
            .or(blank)
    }

    /// Finishes a turn that was cut off; or else runs the next one, or the audit, if the goal allows.
    pub fn run_once(&self, goal: Option<&GoalId>, announce: Announce) -> Result<TurnResult> {
        let mut ctx = self.open(goal)?;
        let snapshot = ctx.read_fresh()?;
        if let Some(journal) = self.unfinished(&ctx, &snapshot) {
            let (_, todo) = snapshot.state.find_todo(None, journal.todo.into())?;
            // The turn is the worktree's, whatever this runner is called and whichever goal it was asked for.
            let holder = todo
                .state
                .claim
                .as_ref()
                .filter(|claim| claim.turn == journal.turn)
                .map(|claim| claim.agent.clone());
            (ctx.caller.agent, ctx.options.goal) = (holder.unwrap_or(ctx.caller.agent), None);
            return Ok(TurnResult {
                resumed: true,
                ..self.carry_out(&ctx, snapshot, journal, announce)?
            });
        }
        let goal = ctx.goal(&snapshot)?;
        let (goal_id, answer) = (
            Some(goal.goal.id.clone()),
            ctx.view(&snapshot).should_run(goal),
        );
        if answer.decision == Action::Audit {
            return audit(&ctx, goal_id);
        } else if !answer.should_run {
            return Ok(TurnResult::not_run(answer));
        } else if let Err(failure) = self.setup.program(&ctx) {
            let receipt = Phases::until(Some(Phase::HostExecute));
            return Ok(TurnResult {
                failure: Some(failure.fault),
                receipt,
                ..TurnResult::new(ResultKind::HostFailure, goal_id, failure)
            });
        }
        let claimed = match ctx.write(&ClaimRequest {
            ttl: self.setup.ttl,
            ..ClaimRequest::default()
        }) {
            Ok(claimed) => claimed,
            // The fetch showed a claim of this worktree's, whose push had landed unseen.
            Err(Error::Refused { .. }) if self.unfinished(&ctx, &ctx.read()?).is_some() => {
                return self.run_once(goal_id.as_ref(), announce);
            }
            // Another runner was quicker, or closing a lapsed turn raised a gate.
            Err(Error::Refused { refusal, commit })
                if !matches!(*refusal, Refusal::Invalid { .. }) =>
            {
                let kind = if matches!(*refusal, Refusal::Gated { .. }) {
                    ResultKind::UserActionRequired
                } else {
                    ResultKind::Wait
                };
                return Ok(TurnResult {
                    commit,
                    ..TurnResult::new(kind, goal_id, refusal)
                });
            }
            Err(error) => return Err(error),
        };
        fault::point(ctx.env(), "claimed");
        let journal = Journal::new(claimed.value.todo_id, claimed.value.turn_id);
        self.carry_out(&ctx, claimed.snapshot, journal, announce)
    }

    /// Keeps the lease alive for as long as the turn's phases take.
    fn carry_out(
        &self,
        ctx: &Context,
        snapshot: Snapshot,
        journal: Journal,
        announce: Announce,
    ) -> Result<TurnResult> {
        let _interrupts = process::Interrupts::catch();
        let target = TodoTarget {
            todo: Some(journal.todo.into()),
            turn: Some(journal.turn.into()),
        };
        let (goal, todo) = snapshot.state.find_todo(None, journal.todo.into())?;
        let ttl = todo
            .state
            .claim
            .as_ref()
            .map_or(lease::DEFAULT_TTL, |claim| claim.ttl());
        // A turn that is resumed may have little of its lease left.
        let left = lease::Lease::of(goal, todo, ctx.now())
            .map_or(ttl, |lease| lease.expires_at.since(ctx.now()));
        let (cancelled, agent) = (AtomicBool::new(false), ctx.caller.agent.clone());
        let (running, ended) = channel::<()>();
        std::thread::scope(|scope| {
            let cancelled = &cancelled;
            scope.spawn(move || {
                let mut pause = left.duration().max(std::time::Duration::from_secs(1)) / 2;
                while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    let renewed = self.open(None).and_then(|mut ctx| {
                        (ctx.caller.agent, ctx.options.goal) = (agent.clone(), None);
                        ctx.write(&RenewRequest { target, ttl: None })
                    });
                    let is_lost = |error: &Error| matches!(error, Error::Refused { refusal, .. } if matches!(**refusal, Refusal::LeaseLost { .. }));
                    cancelled.fetch_or(renewed.as_ref().is_err_and(is_lost), Ordering::SeqCst);
                    pause = ttl.duration() / if renewed.is_ok() { 2 } else { 10 };
                }
            });
            let result = self.phases(ctx, &snapshot, journal, cancelled, announce);
            drop(running);
            result
        })
    }

    fn phases(
        &self,
        ctx: &Context,
        snapshot: &Snapshot,
        mut journal: Journal,
        cancelled: &AtomicBool,
        announce: Announce,
    ) -> Result<TurnResult> {
        let (goal, todo) = snapshot.state.find_todo(None, journal.todo.into())?;
        let turn = Turn {
            todo: journal.todo,
            turn: journal.turn,
        };
        let host_invoked = journal.reply.is_none()
            && todo
                .state
                .claim
                .as_ref()
                .is_some_and(|claim| claim.turn == turn.turn);
        if host_invoked {
            journal.save(ctx)?;
            announce(&goal.goal.id, todo);
            let budget = quota::budget(&snapshot.state, goal, ctx.now());
            let packet = ctx
                .view(snapshot)
                .packet(goal, todo, self.setup.host.finish())?;
            let request = Request {
                goal,
                todo,
                turn: turn.turn,
                packet,
                cost_left: budget
                    .allowed_cost
                    .map(|allowed| allowed - budget.spent_cost),
            };
            journal.reply = Some(run::call(
                ctx,
                &self.setup,
                &request,
                &Control {
                    marker: journal.marker,
                    cancelled,
                },
            )?);
            journal.save(ctx)?;
        }
        fault::point(ctx.env(), "host_execute");
        let cut_off = || Reply {
            result: Err(HostFailure::new(
                Fault::Interrupted,
                "the runner was cut off",
            )),
            usage: Usage::default(),
        };
        let Reply { result, usage } = journal.reply.clone().unwrap_or_else(cut_off);
        let answer = result.and_then(|result| proposal::parse(&result, turn.turn));
        fault::point(ctx.env(), "typed_result");

        let mut result = TurnResult {
            todo_id: Some(turn.todo),
            turn_id: Some(turn.turn),
            todo_text: Some(todo.spec.text.clone()),
            host_invoked,
            usage,
            ..TurnResult::new(ResultKind::WritebackFailed, Some(goal.goal.id.clone()), "")
        };
        if let Err(error) = write_back(ctx, &journal, &answer, &mut result) {
            // The journal stays, so that the next run need not ask the host again.
            let phase = match error {
                Error::Workspace(WorkspaceError::Interrupted) => return Err(error),
                Error::Workspace(_) => Phase::Validation,
                _ => Phase::DurableWriteback,
            };
            return Ok(TurnResult {
                result_kind: ResultKind::WritebackFailed,
                reason: error.to_string(),
                receipt: Phases::until(Some(phase)),
                ..result
            });
        }
        fault::point(ctx.env(), "durable_writeback");
        let settled = matches!(
            result.result_kind,
            ResultKind::ValidatedCompletion | ResultKind::ValidatedProgress
        );
        if settled && (self.setup.commit_turns || goal.goal.commit_turns) {
            match hosted::commit_work(
                ctx,
                turn,
                answer
                    .as_ref()
                    .ok()
                    .and_then(|proposal| proposal.report.summary.as_ref()),
            ) {
                Ok(commit) => result.code_commit = commit,
                Err(error) => {
                    let earlier = result
                        .warning
                        .map(|warning| warning + "; ")
                        .unwrap_or_default();
                    result.warning = Some(format!(
                        "{earlier}the turn's changes were not committed: {error}"
                    ));
                }
            }
        }
        Journal::clear(ctx)?;
        Ok(result)
    }
}

type Answer = std::result::Result<crate::kernel::turn::hosted::HostProposal, HostFailure>;

/// Closes the turn, unless it is closed already: by a run that was cut off just after, or by the host itself.
fn write_back(
    ctx: &Context,
    journal: &Journal,
    answer: &Answer,
    result: &mut TurnResult,
) -> Result<()> {
    let turn = Turn {
        todo: journal.todo,
        turn: journal.turn,
    };
    let snapshot = ctx.read()?;
    let (goal, _) = snapshot.state.find_todo(None, turn.todo.into())?;
    let closing = goal
        .receipts
        .iter()
        .find(|receipt| receipt.turn == turn.turn && receipt.kind == ReceiptKind::Closed);
    if let Some(Receipt {
        result: Some(kind),
        summary,
        slots,
        ..
    }) = closing.filter(|receipt| receipt.result != Some(ResultKind::LeaseLost))
    {
        let charged = hosted::charge_usage(ctx, turn, result.usage)?;
        let failure = answer
            .as_ref()
            .err()
            .map(|failure| failure.fault)
            .filter(|_| *kind == ResultKind::HostFailure);
        let failed_phase = failure
            .map(Fault::phase)
            .or((*kind == ResultKind::ValidationFailed).then_some(Phase::Validation));
        (
            result.result_kind,
            result.slots,
            result.failure,
            result.receipt,
        ) = (*kind, *slots, failure, Phases::until(failed_phase));
        (result.reason, result.commit) = (
            summary.as_deref().unwrap_or("").to_owned(),
            Some(charged.snapshot.version.commit.clone()),
        );
        return Ok(());
    }
    let validated = |validated| {
        Journal {
            validated: Some(validated),
            ..journal.clone()
        }
        .save(ctx)?;
        fault::point(ctx.env(), "validation");
        Ok(())
    };
    let said = journal
        .reply
        .as_ref()
        .and_then(|reply| reply.result.as_ref().ok());
    let judged = said.filter(|_| answer.as_ref().is_ok_and(|proposal| proposal.settles()));
    let veto = judged.map_or(Ok(None), |said| {
        hosted::veto(ctx, turn, &format!("{said}\n"), goal.goal.time_limit())
    })?;
    match hosted::conclude(
        ctx,
        turn,
        answer.as_ref(),
        result.usage,
        veto.as_ref(),
        journal.validated.as_ref(),
        validated,
    ) {
        Ok(ops::Written {
            value,
            commit,
            unsynced,
            ..
        }) => {
            result.warning = unsynced
                .map(|why| format!("the turn is only on this machine until `loopx sync`: {why}"));
            let summary = answer
                .as_ref()
                .ok()
                .and_then(|proposal| proposal.report.summary.as_ref());
            result.reason = value
                .reason
                .as_ref()
                .or(summary)
                .map(Text::to_string)
                .unwrap_or_default();
            (result.result_kind, result.slots, result.gate_id) = (
                value.closed.result_kind,
                value.closed.slots,
                value.closed.gate_id,
            );
            (result.receipt, result.new_todo_ids, result.commit) = (
                Phases::until(value.failed_phase),
                value.new_todo_ids,
                commit,
            );
            result.failure = answer.as_ref().err().map(|failure| failure.fault);
        }
        Err(Error::Refused { refusal, commit }) => {
            hosted::charge_usage(ctx, turn, result.usage)?;
            (result.result_kind, result.reason, result.commit) =
                (ResultKind::LeaseLost, refusal.to_string(), commit);
            result.receipt = Phases::until(Some(Phase::DurableWriteback));
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

/// The audit needs no host and no slot.
fn audit(ctx: &Context, goal_id: Option<GoalId>) -> Result<TurnResult> {
    let failed = |reason: String, commit| TurnResult {
        receipt: Phases {
            completed_phases: vec![],
            failed_phase: Some(Phase::TerminalCloseout),
        },
        commit,
        ..TurnResult::new(ResultKind::TerminalCloseoutFailed, goal_id.clone(), reason)
    };
    let (kind, reason, written) = match ctx.write(&ops::goal::audit::AuditRequest::default()) {
        Ok(written) if written.value.passed => (
            ResultKind::ValidatedCompletion,
            "the audit passed, and the goal is finished",
            written,
        ),
        Ok(written) if written.value.gate_id.is_some() => (
            ResultKind::UserActionRequired,
            "the owner must judge whether the goal is done",
            written,
        ),
        Ok(written) => {
            let failures = written
                .value
                .checks
                .iter()
                .filter(|run| !run.passed())
                .map(Run::describe);
            return Ok(failed(
                format!("the audit failed: {}", listed(failures, 3)),
                written.commit,
            ));
        }
        Err(Error::Refused {
            refusal,
            commit: Some(commit),
        }) => {
            return Ok(failed(format!("the audit failed: {refusal}"), Some(commit)));
        }
        Err(Error::Refused {
            refusal,
            commit: None,
        }) => {
            return Ok(TurnResult::new(ResultKind::Wait, goal_id, refusal));
        }
        Err(error) => return Err(error),
    };
    Ok(TurnResult {
        gate_id: written.value.gate_id,
        commit: written.commit,
        ..TurnResult::new(kind, goal_id, reason)
    })
}
