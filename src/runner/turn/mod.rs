//! One hosted turn: claim a todo, run the host, read its result, validate it, and write it back.
//!
//! The use cases are `run_once` and `plan`. This file chooses what a run does, and opens the turn.
//! `execute` takes an open turn through its states, while `keep_alive` renews its lease.
//! `write_back` closes it, and `result` is what all of them report.
//!
//! A runner can be killed at any point. Its claim is in the state, and what it had learned is in
//! the `journal`, so the next runner in the worktree finishes that turn before it opens another.

mod audit;
mod execute;
pub(super) mod journal;
mod keep_alive;
pub mod plan;
mod result;
pub mod run_once;
mod write_back;

use self::journal::Journal;
pub use self::result::TurnResult;
pub(super) use self::result::bad_news;
use crate::kernel::Refusal;
use crate::kernel::decide::Action;
use crate::kernel::turn::next::{self, NextTurn};
use crate::model::{GoalId, Oid, ResultKind, Todo};
use crate::ops::turn::claim::ClaimRequest;
use crate::ops::turn::handoff::adopt::AdoptHandoffRequest;
use crate::ops::{Context, Error, Result};
use crate::runner::Runner;
use crate::store::Snapshot;
use crate::sys::fault;

/// Called just before a host starts on a todo.
pub type OnHostStart<'a> = &'a mut dyn FnMut(&GoalId, &Todo);

impl Runner {
    /// Finishes a turn that was cut off. If there is none, it runs the goal's next turn or its
    /// audit, as far as the goal allows.
    pub(super) fn run_turn(
        &self,
        goal: Option<&GoalId>,
        on_host_start: OnHostStart,
    ) -> Result<TurnResult> {
        let ctx = self.open_goal_or_default(goal)?;
        let snapshot = ctx.read_fresh()?;
        journal::end_leftover_processes(&ctx);
        if let Some(journal) = Journal::of_unfinished_turn(&ctx, &snapshot) {
            return self.resume_turn(ctx, &snapshot, journal, on_host_start);
        }

        let goal = ctx.goal(&snapshot)?;
        let goal_id = &goal.goal.id;
        let decision = ctx.view(&snapshot).should_run(goal);
        if decision.decision == Action::Audit {
            return Ok(audit::run(&ctx)?.in_goal(goal_id));
        }
        if !decision.should_run {
            return Ok(TurnResult::not_run(decision));
        }
        // The program is looked for before the claim, so that a missing one costs no turn.
        if let Err(failure) = self.settings.host.find_program(ctx.env()) {
            return Ok(TurnResult::host_not_started(&failure).in_goal(goal_id));
        }
        let handoffs = ctx.view(&snapshot).handoffs(goal)?;
        match next::choose(&ctx.board(&snapshot, goal), None, handoffs) {
            NextTurn::AdoptOwn => self.take_up_handoff(goal_id, on_host_start),
            _ => self.start_turn(&ctx, goal_id, on_host_start),
        }
    }

    /// Adopting makes the turn a hosted one of this worktree's, which the runner then resumes.
    fn take_up_handoff(&self, goal_id: &GoalId, on_host_start: OnHostStart) -> Result<TurnResult> {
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
            Some(journal) => self.execute(&ctx, &adopted.snapshot, journal, on_host_start),
            // The turn ended meanwhile.
            None => self.start_turn(&ctx, goal_id, on_host_start),
        }
    }

    /// The turn belongs to the worktree. So the runner acts as the turn's agent and in its goal,
    /// whatever name and goal it was given itself.
    fn resume_turn(
        &self,
        mut ctx: Context,
        snapshot: &Snapshot,
        journal: Journal,
        on_host_start: OnHostStart,
    ) -> Result<TurnResult> {
        let (_, todo) = snapshot.state.find_todo(None, journal.todo.into())?;
        if let Some(claim) = &todo.state.claim
            && claim.turn == journal.turn
        {
            ctx.caller.agent = claim.agent.clone();
        }
        ctx.options.goal = None;
        let mut result = self.execute(&ctx, snapshot, journal, on_host_start)?;
        result.resumed = true;
        Ok(result)
    }

    fn start_turn(
        &self,
        ctx: &Context,
        goal_id: &GoalId,
        on_host_start: OnHostStart,
    ) -> Result<TurnResult> {
        let claimed = match ctx.write(&self.claim_request()) {
            Ok(claimed) => claimed,
            Err(Error::Refused { refusal, commit }) => {
                // The claim's fetch can bring an earlier claim of this worktree's, whose push had
                // landed although its runner never heard so.
                let snapshot = ctx.read()?;
                journal::end_leftover_processes(ctx);
                if Journal::of_unfinished_turn(ctx, &snapshot).is_some() {
                    return self.run_turn(Some(goal_id), on_host_start);
                }
                return Ok(result_of_refused_claim(refusal, commit)?.in_goal(goal_id));
            }
            Err(error) => return Err(error),
        };
        fault::point(ctx.env(), "claimed");
        let journal = Journal::new(claimed.value.todo_id, claimed.value.turn_id);
        self.execute(ctx, &claimed.snapshot, journal, on_host_start)
    }

    fn claim_request(&self) -> ClaimRequest {
        ClaimRequest {
            ttl: self.settings.ttl,
            ..ClaimRequest::default()
        }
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
