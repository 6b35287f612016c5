//! The state machine of a hosted turn.
//!
//! ```text
//! Claimed ──host exits──▶ HostAnswered ──checks──▶ Validated ──write──▶ Closed ──commit──▶ Ended
//! ```
//!
//! The first three states are saved in the journal, and the store shows the fourth. So a runner
//! that takes over from a killed one starts at the state that was reached, and repeats nothing.
//! Each `fault::point` is a place between two states at which the tests kill the runner.

use std::sync::atomic::AtomicBool;
use std::sync::mpsc;

use crate::host::run::{self, HostControl, HostInput, HostReply, proposal};
use crate::kernel::GoalState;
use crate::kernel::goal::quota;
use crate::kernel::turn::hosted::{Fault, HostFailure, Phase};
use crate::model::{ResultKind, Todo, Usage};
use crate::ops::turn::hosted::{CheckResults, commit};
use crate::ops::{Context, Error, Result};
use crate::runner::Runner;
use crate::runner::turn::OnHostStart;
use crate::runner::turn::journal::{Journal, Stage};
use crate::runner::turn::keep_alive::KeepAlive;
use crate::runner::turn::result::{PhaseReport, TurnResult};
use crate::runner::turn::write_back::WriteBack;
use crate::store::Snapshot;
use crate::sys::fault;
use crate::sys::process::Interrupts;
use crate::workspace::WorkspaceError;

/// Where a hosted turn stands.
enum TurnState {
    /// It is open, at this stage of the journal.
    Open(Stage),
    /// Its closing receipt is written. Its code is yet to be put on the branch.
    Closed(TurnResult),
    Ended(TurnResult),
}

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
            let result = turn.run_to_end(on_host_start);
            drop(turn_running);
            result
        })
    }
}

impl RunningTurn<'_> {
    fn run_to_end(&self, on_host_start: OnHostStart) -> Result<TurnResult> {
        let mut state = TurnState::Open(self.journal.stage.clone());
        let mut host_invoked = false;
        let result = loop {
            state = match state {
                TurnState::Open(Stage::Claimed) if self.needs_host() => {
                    host_invoked = true;
                    self.run_host(on_host_start)?
                }
                TurnState::Open(Stage::Claimed) => {
                    TurnState::Open(Stage::HostAnswered(lost_reply()))
                }
                TurnState::Open(Stage::HostAnswered(reply)) => self.close(&reply, None)?,
                TurnState::Open(Stage::Validated(reply, checks)) => {
                    self.close(&reply, Some(&checks))?
                }
                TurnState::Closed(result) => self.finish(result)?,
                TurnState::Ended(result) => break result,
            };
        };
        Ok(TurnResult {
            goal_id: Some(self.goal.goal.id.clone()),
            todo_id: Some(self.journal.todo),
            turn_id: Some(self.journal.turn),
            todo_text: Some(self.todo.spec.text.clone()),
            host_invoked,
            ..result
        })
    }

    /// False if an earlier runner's host has already proposed an ending, or the turn is over.
    fn needs_host(&self) -> bool {
        let claim = self.todo.state.claim.as_ref();
        claim.is_some_and(|claim| claim.turn == self.journal.turn && claim.proposal.is_none())
    }

    fn run_host(&self, on_host_start: OnHostStart) -> Result<TurnState> {
        // The marker is saved first, so that the next runner can end a host that outlives us.
        self.journal.save(self.ctx, Stage::Claimed)?;
        on_host_start(&self.goal.goal.id, self.todo);
        let answered = Stage::HostAnswered(self.call_host()?);
        self.journal.save(self.ctx, answered.clone())?;
        fault::point(self.ctx.env(), "host_execute");
        Ok(TurnState::Open(answered))
    }

    /// Validates the work, unless `checks` still hold for it, and writes the closing receipt.
    fn close(&self, reply: &HostReply, checks: Option<&CheckResults>) -> Result<TurnState> {
        let settings = &self.runner.settings;
        let answer = match &reply.result {
            Ok(result) => proposal::parse(result, self.journal.turn, settings.host.extension),
            Err(failure) => Err(failure.clone()),
        };
        fault::point(self.ctx.env(), "typed_result");
        let write_back = WriteBack {
            journal: &self.journal,
            reply,
            answer,
            earlier_checks: checks,
            commit: settings.commit_turns || self.goal.goal.commit_turns,
            judge: settings.judge.as_deref(),
        };
        let usage = reply.usage;
        Ok(match write_back.run(self.ctx) {
            Ok(result) => TurnState::Closed(TurnResult { usage, ..result }),
            // The journal stays, so that the next runner need not ask the host again.
            Err(error) => TurnState::Ended(TurnResult {
                usage,
                ..result_of_failed_write_back(error)?
            }),
        })
    }

    fn finish(&self, mut result: TurnResult) -> Result<TurnState> {
        fault::point(self.ctx.env(), "durable_writeback");
        // The turn is settled already, so a commit that fails is only a warning.
        if let Some(receipt) = result.receipt.take() {
            match commit::put_on_branch(self.ctx, &receipt)? {
                Some(Ok(commit)) => result.code_commit = Some(commit),
                Some(Err(why)) => {
                    result.add_warning(format!("the turn's changes were not committed: {why}"));
                }
                None => {}
            }
        }
        Journal::remove(self.ctx)?;
        Ok(TurnState::Ended(result))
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

/// Stands in for the reply of a host whose runner was killed before the host exited.
fn lost_reply() -> HostReply {
    let failure = HostFailure::new(Fault::Interrupted, "the runner was cut off");
    HostReply {
        result: Err(failure),
        usage: Usage::default(),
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
