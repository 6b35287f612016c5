//! One hosted turn: claim a todo, run the host, read its result, validate it, and write it back.
//!
//! The use cases are `run_once` and `plan`. This file chooses what a run does, and opens the turn.
//! `execute` takes an open turn through its states, while `keep_alive` renews its lease and
//! `watch` sees when its host must stop.
//! `pooled` does the same in a pooled worktree, for a goal with a branch.
//! `write_back` closes it, and `result` is what all of them report.
//!
//! A runner can be killed at any point. Its claim is in the state, and what it had learned is in
//! the `journal`, so the next runner in the worktree finishes that turn before it opens another.

mod audit;
mod event;
mod execute;
pub(super) mod journal;
mod keep_alive;
pub mod plan;
pub(super) mod pooled;
mod result;
pub mod run_once;
mod watch;
mod write_back;

pub(super) use self::event::TODO_TEXT_CHARS;
pub use self::event::{OnTurnEvent, TurnEvent};
use self::journal::Journal;
pub use self::result::TurnResult;
pub(super) use self::result::bad_news;
use crate::kernel::decide::Action;
use crate::kernel::turn::hosted::Blame;
use crate::kernel::turn::next::{self, NextTurn};
use crate::kernel::turn::review;
use crate::kernel::{GoalState, Refusal};
use crate::model::{GateId, GoalId, Oid, ResultKind, Todo, TodoId};
use crate::ops::turn::claim::ClaimRequest;
use crate::ops::turn::handoff::adopt::AdoptHandoffRequest;
use crate::ops::turn::hosted::baseline::{self, CheckWrites, RecordCheckWrites, Tried};
use crate::ops::{Context, Error, Result, Written};
use crate::runner::Runner;
use crate::runner::hosts::KnownHost;
use crate::store::Snapshot;
use crate::sys::fault;

impl Runner {
    /// Finishes a turn that was cut off. If there is none, it runs the goal's next turn or its
    /// audit, as far as the goal allows.
    pub(super) fn run_turn(
        &self,
        goal: Option<&GoalId>,
        report: OnTurnEvent,
    ) -> Result<TurnResult> {
        let ctx = self.open_goal_or_default(goal)?;
        let snapshot = ctx.read_fresh()?;
        journal::end_leftover_processes(&ctx);
        if let Some(journal) = Journal::of_unfinished_turn(&ctx, &snapshot) {
            return self.resume_turn(ctx, &snapshot, journal, report);
        }

        let goal = ctx.goal(&snapshot)?;
        let goal_id = &goal.goal.id;
        if goal.goal.branch.is_some() {
            return self.run_once_on_branch(goal_id, report);
        }
        let decision = ctx.view(&snapshot).should_run(goal);
        if decision.decision == Action::Audit {
            return self.run_audit(goal_id);
        }
        if !decision.should_run {
            return Ok(TurnResult::not_run(decision));
        }
        let board = ctx.board(&snapshot, goal);
        let host = match self.host_with_a_program(&ctx, board.frontier().next())? {
            Ok(host) => host,
            Err(missing) => return Ok(missing.in_goal(goal_id)),
        };
        ctx.workspace()?.require_room()?;
        let chosen = host
            .health
            .todo_to_try(board.frontier().map(|todo| todo.id));
        let todo = board
            .frontier()
            .find(|todo| chosen.is_none_or(|id| id == todo.id));
        let writes = match try_goals_check(&ctx, goal, todo, None, report)? {
            Tried::Ran(writes) => writes,
            Tried::Broken(asked) => return Ok(result_of_broken_check(*asked).in_goal(goal_id)),
        };
        let handoffs = ctx.view(&snapshot).handoffs(goal)?;
        match next::choose(&board, None, handoffs) {
            NextTurn::AdoptOwn => self.take_up_handoff(goal_id, report),
            _ => self.start_turn(&ctx, goal_id, chosen, writes.as_ref(), report),
        }
    }

    pub(super) fn run_audit(&self, goal: &GoalId) -> Result<TurnResult> {
        Ok(audit::run(&self.open_goal(goal)?)?.in_goal(goal))
    }

    /// The program is looked for before the claim, so that a missing one costs no turn. Gives the
    /// result to report if no host is left.
    fn host_with_a_program(
        &self,
        ctx: &Context,
        todo: Option<&Todo>,
    ) -> Result<Result<KnownHost<'_>, TurnResult>> {
        loop {
            let mut host = self.settings.host_for(ctx, todo);
            let Err(failure) = host.settings.find_program(ctx.env()) else {
                return Ok(Ok(host));
            };
            host.update(ctx, |health| {
                health.record_failure(None, &failure, &Blame::Host(vec![]), ctx.now())
            })?;
            if self.settings.host_for(ctx, todo).is_out(ctx.now()) {
                return Ok(Err(TurnResult::host_not_started(&failure)));
            }
        }
    }

    /// Adopting makes the turn a hosted one of this worktree's, which the runner then resumes.
    fn take_up_handoff(&self, goal_id: &GoalId, report: OnTurnEvent) -> Result<TurnResult> {
        let ctx = self.open_goal(goal_id)?;
        let adopted = match ctx.write(&AdoptHandoffRequest {
            accept_missing: false,
        }) {
            Ok(adopted) => adopted,
            Err(Error::Refused { refusal, commit }) => {
                return Ok(result_of_refused_claim(refusal, commit)?.in_goal(goal_id));
            }
            Err(error) => return Err(error),
        };
        match Journal::of_unfinished_turn(&ctx, &adopted.snapshot) {
            Some(journal) => self.execute(&ctx, &adopted.snapshot, journal, report),
            // The turn ended meanwhile.
            None => self.start_turn(&ctx, goal_id, None, None, report),
        }
    }

    /// The turn belongs to the worktree. So the runner acts as the turn's agent and in its goal,
    /// whatever name and goal it was given itself.
    fn resume_turn(
        &self,
        mut ctx: Context,
        snapshot: &Snapshot,
        journal: Journal,
        report: OnTurnEvent,
    ) -> Result<TurnResult> {
        let (_, todo) = snapshot.state.find_todo(None, journal.todo.into())?;
        if let Some(claim) = &todo.state.claim
            && claim.turn == journal.turn
        {
            ctx.caller.agent = claim.agent.clone();
        }
        ctx.options.goal = None;
        let mut result = self.execute(&ctx, snapshot, journal, report)?;
        result.resumed = true;
        Ok(result)
    }

    fn start_turn(
        &self,
        ctx: &Context,
        goal_id: &GoalId,
        todo: Option<TodoId>,
        writes: Option<&CheckWrites>,
        report: OnTurnEvent,
    ) -> Result<TurnResult> {
        let request = ClaimRequest {
            todo: todo.map(Into::into),
            code: writes.map(|writes| writes.before.clone()),
            ..self.claim_request()
        };
        let claimed = match ctx.write(&request) {
            Ok(claimed) => claimed,
            Err(Error::Refused { refusal, commit }) => {
                // The claim's fetch can bring an earlier claim of this worktree's, whose push had
                // landed although its runner never heard so.
                let snapshot = ctx.read()?;
                journal::end_leftover_processes(ctx);
                if Journal::of_unfinished_turn(ctx, &snapshot).is_some() {
                    return self.run_turn(Some(goal_id), report);
                }
                return Ok(result_of_refused_claim(refusal, commit)?.in_goal(goal_id));
            }
            Err(error) => return Err(error),
        };
        fault::point(ctx.env(), "claimed");
        let journal = Journal::new(claimed.value.todo_id, claimed.value.turn_id);
        let mut snapshot = claimed.snapshot;
        if let Some(writes) = writes {
            let turn = journal.hosted_turn();
            snapshot = ctx.write(&RecordCheckWrites { turn, writes })?.snapshot;
        }
        let mut result = self.execute(ctx, &snapshot, journal, report)?;
        if let Some(warning) = claimed.clock_warning {
            result.add_warning(warning);
        }
        Ok(result)
    }

    fn claim_request(&self) -> ClaimRequest {
        ClaimRequest {
            ttl: self.settings.ttl,
            ..ClaimRequest::default()
        }
    }
}

/// Tries the goal's check, if that is due before a turn on this todo.
fn try_goals_check(
    ctx: &Context,
    goal: &GoalState,
    todo: Option<&Todo>,
    tip: Option<&Oid>,
    report: OnTurnEvent,
) -> Result<Tried> {
    if todo.is_some_and(review::is_awaited) {
        return Ok(Tried::Ran(None));
    }
    let Some(check) = baseline::check_to_try(ctx, goal, todo, tip) else {
        return Ok(Tried::Ran(None));
    };
    report(TurnEvent::TryingCheck {
        goal: &goal.goal.id,
        check,
    });
    baseline::try_check(ctx, goal, check, |run| {
        report(TurnEvent::CheckIsRed {
            goal: &goal.goal.id,
            run,
        });
    })
}

fn result_of_broken_check(asked: Written<Option<GateId>>) -> TurnResult {
    TurnResult {
        gate_id: asked.value,
        commit: asked.commit,
        ..TurnResult::new(
            ResultKind::UserActionRequired,
            "the goal's check cannot run",
        )
    }
}

/// A refused claim is an ordinary result, unless the request itself was wrong.
fn result_of_refused_claim(refusal: Box<Refusal>, commit: Option<Oid>) -> Result<TurnResult> {
    let kind = match *refusal {
        Refusal::Invalid { .. } => return Err(Error::Refused { refusal, commit }),
        // Closing a turn whose lease had run out has raised a gate.
        Refusal::Gated { .. } => ResultKind::UserActionRequired,
        // Another runner was quicker.
        _ => ResultKind::Wait,
    };
    Ok(TurnResult {
        commit,
        ..TurnResult::new(kind, refusal)
    })
}
