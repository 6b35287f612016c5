//! Leaving work for another agent, and taking it up.
//!
//! [`prepare`] records a [`Handoff`]: what the agent that leaves has to say, its exact code, and
//! its open turn if it has one. [`adopt`] gives that turn to the next agent, once its worktree has
//! the code. The turn stays one turn throughout, so it is charged once, and nothing that it changed
//! escapes the write-scope guard.

mod adopt;
mod missing_code;
mod prepare;

use serde::{Deserialize, Serialize};

pub use self::adopt::{Adopted, IfCodeIsMissing, TargetWorktree, adopt};
pub use self::missing_code::{describe, remedy};
pub use self::prepare::{NewHandoff, SourceWorktree, TurnToPass, prepare};
use crate::kernel::turn::OpenTurn;
use crate::kernel::{Board, GoalState};
use crate::model::{GoalId, Handoff, HandoffId, TodoId, TurnId};

/// The handoff that was prepared or adopted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HandoffOutcome {
    pub goal_id: GoalId,
    pub handoff_id: HandoffId,
    /// The todo of the turn that changed hands, or is on offer.
    pub todo_id: Option<TodoId>,
    pub turn_id: Option<TurnId>,
}

/// The handoff's turn, while that is open.
pub fn open_turn<'a>(goal: &'a GoalState, handoff: &Handoff) -> Option<OpenTurn<'a>> {
    let todo = goal.todo(handoff.todo?).ok()?;
    let claim = todo.state.claim.as_deref()?;
    if Some(claim.turn) != handoff.turn {
        return None;
    }
    Some(OpenTurn { goal, todo, claim })
}

/// Whether the handoff's turn is yet to be taken up. A handoff that names no agent is open to any,
/// until its author writes again and so shows that it has gone on with the turn.
pub fn is_waiting(goal: &GoalState, handoff: &Handoff) -> bool {
    let Some(OpenTurn { claim, .. }) = open_turn(goal, handoff) else {
        return false;
    };
    match &handoff.to {
        Some(to) => claim.agent == *to && claim.handed_over,
        None => claim.agent == handoff.by && claim.renewed_at <= handoff.at,
    }
}

/// The handoff that concerns the caller: one whose turn it holds, else one that any agent may take,
/// else the latest.
pub fn current(board: &Board, handoffs: Vec<Handoff>) -> Option<Handoff> {
    handoffs.into_iter().max_by_key(|handoff| {
        let open = open_turn(board.goal, handoff);
        let caller_holds_it = open.is_some_and(|open| open.claim.agent == board.caller.agent);
        let any_may_take_it = handoff.to.is_none() && is_waiting(board.goal, handoff);
        let age = (handoff.rank, handoff.at, handoff.id);
        (caller_holds_it, any_may_take_it, age)
    })
}

/// Whether the work has moved on since the handoff was prepared: its turn has ended, or, if it had
/// no turn, some todo has been closed.
pub fn is_outdated(goal: &GoalState, handoff: &Handoff) -> bool {
    if handoff.todo.is_some() {
        return open_turn(goal, handoff).is_none_or(|open| open.todo.is_closed());
    }
    let mut todos = goal.todos.summaries();
    todos.any(|todo| todo.closed_at > handoff.at)
}
