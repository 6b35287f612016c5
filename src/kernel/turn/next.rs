//! What an agent goes on with, whatever has happened since it last looked.
//!
//! In order: a handoff that was addressed to it, the turn that it holds, a handoff that any agent
//! may take, and otherwise a new claim. A turn that waits at an open gate is passed over, so that
//! the agent does other work meanwhile.

use crate::kernel::turn::{OpenTurn, handoff, lease, planning};
use crate::kernel::{Board, Hold};
use crate::model::{Handoff, Todo, TodoId};

pub enum NextTurn<'a> {
    /// Take up the turn that was handed to the caller.
    AdoptOwn,
    Resume(OpenTurn<'a>),
    /// Take up a turn that was left for anybody. If the worktree lacks its code, claim instead.
    AdoptOffered,
    Claim,
}

/// `named` is the todo that the caller asked for, if any. `handoffs` are the goal's latest.
pub fn choose<'a>(
    board: &Board<'a>,
    named: Option<TodoId>,
    handoffs: Vec<Handoff>,
) -> NextTurn<'a> {
    let waiting = handoff::current(board, handoffs).filter(|it| may_adopt(board, it, named));
    if waiting.as_ref().is_some_and(|handoff| handoff.to.is_some()) {
        return NextTurn::AdoptOwn;
    }
    if let Some(open) = resumable(board, named) {
        return NextTurn::Resume(open);
    }
    match waiting {
        Some(_) => NextTurn::AdoptOffered,
        None => NextTurn::Claim,
    }
}

/// A turn of the caller's on which it can work now. One that the owner's rejection holds comes
/// last: the agent can only ask again, or release it.
pub fn resumable<'a>(board: &Board<'a>, named: Option<TodoId>) -> Option<OpenTurn<'a>> {
    let goal = board.goal;
    let todo = board
        .callers_claims()
        .filter(|todo| can_go_on(board, todo, named))
        .min_by_key(|todo| board.gate_on(todo).is_some())?;
    let claim = todo.state.claim.as_deref()?;
    Some(OpenTurn { goal, todo, claim })
}

fn may_adopt(board: &Board, handoff: &Handoff, named: Option<TodoId>) -> bool {
    let Some(OpenTurn { todo, .. }) = handoff::open_turn(board.goal, handoff) else {
        return false;
    };
    let agent = &board.caller.agent;
    let is_for_caller = match &handoff.to {
        Some(to) => to == agent,
        None => board.missing_capability(todo).is_none(),
    };
    is_for_caller
        && handoff::is_waiting(board.goal, handoff)
        && board.barred(todo, agent).is_none()
        && can_go_on(board, todo, named)
}

/// A planning turn that has done its job, and a dead runner's turn, are for a claim to close.
fn can_go_on(board: &Board, todo: &Todo, named: Option<TodoId>) -> bool {
    let is_orphaned = todo.state.claim.as_ref().is_some_and(|it| it.orphaned);
    named.is_none_or(|id| id == todo.id)
        && board.pause().is_none()
        && !is_orphaned
        && !planning::has_planned(board.goal, todo)
        && !waits_for_an_answer(board, todo)
}

/// `gate_on` names a rejection before an open gate, and a todo can have both.
fn waits_for_an_answer(board: &Board, todo: &Todo) -> bool {
    let mut open_gates = board.open_gates.iter();
    open_gates.any(|gate| lease::blocks(gate, todo))
        || matches!(board.gate_on(todo), Some(Hold::Gated(_)))
}
