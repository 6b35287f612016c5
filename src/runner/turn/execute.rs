//! The phases of an open turn, in order: run the host, read its result, write it back, and commit
//! the code. A phase that the journal shows as done is skipped.
//!
//! Each `fault::point` is a place between two phases at which the tests kill the runner.

use std::sync::atomic::AtomicBool;
use std::sync::mpsc;

use crate::host::run::{self, HostControl, HostInput, HostReply, proposal};
use crate::kernel::GoalState;
use crate::kernel::goal::quota;
use crate::kernel::turn::hosted::{Fault, HostFailure, HostProposal, Phase};
use crate::model::{ResultKind, Todo, Usage};
use crate::ops::turn::hosted::{self, HostedTurn};
use crate::ops::{Context, Error, Result};
use crate::runner::Runner;
use crate::runner::turn::OnHostStart;
use crate::runner::turn::journal::Journal;
use crate::runner::turn::keep_alive::KeepAlive;
use crate::runner::turn::result::{PhaseReport, TurnResult};
use crate::runner::turn::write_back::WriteBack;
use crate::store::Snapshot;
use crate::sys::fault;
use crate::sys::process::Interrupts;
use crate::workspace::WorkspaceError;

/// A turn, with the state as it was when the runner took it up.
struct RunningTurn<'a> {
    runner: &'a Runner,
    ctx: &'a Context,
    snapshot: &'a Snapshot,
    goal: &'a GoalState,
    todo: &'a Todo,
    journal: Journal,
    /// Set by the renewing thread. It stops the host.
    lease_lost: &'a AtomicBool,
}

impl Runner {
    /// Takes the journal's turn to its end, and keeps its lease alive meanwhile.
    pub(super) fn execute(
        &self,
        ctx: &Context,
        snapshot: &Snapshot,
        journal: Journal,
        on_host_start: OnHostStart,
    ) -> Result<TurnResult> {
        // From here on Ctrl-C ends the host or the check, and not the runner.
        let _interrupts = Interrupts::catch();
        let (goal, todo) = snapshot.state.find_todo(None, journal.todo.into())?;
        let keep_alive = KeepAlive::new(ctx, goal, todo, journal.hosted_turn());
        let lease_lost = &AtomicBool::new(false);
        let turn = RunningTurn {
            runner: self,
            ctx,
            snapshot,
            goal,
            todo,
            journal,
            lease_lost,
        };
        let (turn_running, turn_ended) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(move || keep_alive.run(self, &turn_ended, lease_lost));
            let result = turn.run_phases(on_host_start);
            drop(turn_running);
            result
        })
    }
}

impl RunningTurn<'_> {
    fn run_phases(mut self, on_host_start: OnHostStart) -> Result<TurnResult> {
        let ctx = self.ctx;
        let settings = &self.runner.settings;
        let turn = self.journal.hosted_turn();

        let host_invoked = self.needs_host();
        if host_invoked {
            // The marker is saved first, so that the next runner can end a host that outlives us.
            self.journal.save(ctx)?;
            on_host_start(&self.goal.goal.id, self.todo);
            self.journal.reply = Some(self.call_host()?);
            self.journal.save(ctx)?;
        }
        fault::point(ctx.env(), "host_execute");

        let reply = self.journal.reply.clone().unwrap_or_else(lost_reply);
        let answer = match &reply.result {
            Ok(result) => proposal::parse(result, turn.turn_id, settings.host.extension),
            Err(failure) => Err(failure.clone()),
        };
        fault::point(ctx.env(), "typed_result");

        let write_back = WriteBack {
            journal: &self.journal,
            reply: &reply,
            answer: answer.as_ref(),
            judge: settings.judge.as_deref(),
        };
        let result = match write_back.run(ctx) {
            Ok(mut result) => {
                fault::point(ctx.env(), "durable_writeback");
                if result.is_settled() && (settings.commit_turns || self.goal.goal.commit_turns) {
                    commit_code(ctx, turn, answer.as_ref().ok(), &mut result);
                }
                Journal::remove(ctx)?;
                result
            }
            // The journal stays, so that the next runner need not ask the host again.
            Err(error) => result_of_failed_write_back(error)?,
        };
        Ok(TurnResult {
            goal_id: Some(self.goal.goal.id.clone()),
            todo_id: Some(turn.todo_id),
            turn_id: Some(turn.turn_id),
            todo_text: Some(self.todo.spec.text.clone()),
            host_invoked,
            usage: reply.usage,
            ..result
        })
    }

    /// Whether the turn is still open, and its host has not replied.
    fn needs_host(&self) -> bool {
        let claim = self.todo.state.claim.as_ref();
        let is_open = claim.is_some_and(|claim| claim.turn == self.journal.turn);
        is_open && self.journal.reply.is_none()
    }

    fn call_host(&self) -> Result<HostReply> {
        let ctx = self.ctx;
        let host = &self.runner.settings.host;
        let budget = quota::budget(&self.snapshot.state, self.goal, ctx.now());
        let cost_left = budget
            .allowed_cost
            .map(|allowed| allowed - budget.spent_cost);
        let view = ctx.view(self.snapshot);
        let input = HostInput {
            goal: self.goal,
            todo: self.todo,
            turn: self.journal.turn,
            packet: view.packet(self.goal, self.todo, host.finish())?,
            cost_left,
        };
        let control = HostControl {
            marker: self.journal.marker,
            cancelled: self.lease_lost,
        };
        run::call(ctx, host, &input, &control)
    }
}

/// Stands in for the reply of a host whose runner was killed, in a turn that was closed since.
fn lost_reply() -> HostReply {
    let failure = HostFailure::new(Fault::Interrupted, "the runner was cut off");
    HostReply {
        result: Err(failure),
        usage: Usage::default(),
    }
}

/// The turn is settled already, so a commit that fails is only a warning.
fn commit_code(
    ctx: &Context,
    turn: HostedTurn,
    proposal: Option<&HostProposal>,
    result: &mut TurnResult,
) {
    let summary = proposal.and_then(|proposal| proposal.report.summary.as_ref());
    match hosted::commit_work(ctx, turn, summary) {
        Ok(commit) => result.code_commit = commit,
        Err(error) => result.add_warning(format!("the turn's changes were not committed: {error}")),
    }
}

/// An interruption stays an error. Anything else is reported as the turn's result.
fn result_of_failed_write_back(error: Error) -> Result<TurnResult> {
    let phase = match error {
        Error::Workspace(WorkspaceError::Interrupted) => return Err(error),
        Error::Workspace(_) => Phase::Validation,
        _ => Phase::DurableWriteback,
    };
    Ok(TurnResult {
        phases: PhaseReport::up_to(Some(phase)),
        ..TurnResult::new(ResultKind::WritebackFailed, error)
    })
}
