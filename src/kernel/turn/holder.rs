//! Who may act on an open turn.
//!
//! Its holder may, however long ago the lease expired, until another claim replaces the turn. The
//! owner may act on anybody's. A caller that names a turn by its id is refused once that turn is
//! over, so a slow agent cannot touch the turn of the one that replaced it.

use crate::kernel::turn::review;
use crate::kernel::{Board, Hold, Refusal, Tx};
use crate::model::{AgentId, Claim, Prefix, Receipt, ResultKind, Todo, TodoId, TurnId};

/// The todo's claim, if the caller may act on it. `turn` is the turn that the caller named, if any.
pub fn held_claim<'a>(
    board: &Board<'a>,
    todo: &'a Todo,
    turn: Option<Prefix<TurnId>>,
) -> Result<&'a Claim, Refusal> {
    let Some(lease) = board.lease(todo) else {
        return Err(why_not_held(board, todo, turn));
    };
    let claim = lease.claim;
    if turn.is_some_and(|turn| !turn.matches(claim.turn)) {
        return Err(Refusal::LeaseLost { todo_id: todo.id });
    }
    // Two worktrees can use one agent name, so the name alone does not make a caller the holder.
    let caller = board.caller;
    let means_this_turn =
        claim.place.worktree == caller.place.worktree || claim.handed_over || turn.is_some();
    let is_holder = claim.agent == caller.agent && means_this_turn;
    if is_holder || caller.is_owner {
        return Ok(claim);
    }
    Err(why_not_held(board, todo, turn))
}

/// The refusal for a caller that does not hold the todo.
fn why_not_held(board: &Board, todo: &Todo, turn: Option<Prefix<TurnId>>) -> Refusal {
    if was_replaced(board, todo, turn) {
        return Refusal::LeaseLost { todo_id: todo.id };
    }
    match board.lease(todo) {
        Some(lease) if lease.keeps_out(board.caller) => {
            Hold::Held(lease).refusal(todo, board.caller)
        }
        None if todo.is_closed() => Refusal::TodoClosed {
            todo_id: todo.id,
            status: todo.state.status,
        },
        _ => Refusal::NotClaimed {
            agent_id: board.caller.agent.clone(),
            todo_id: Some(todo.id),
        },
    }
}

/// Whether the caller once held the todo, and then lost it or was followed by another agent.
fn was_replaced(board: &Board, todo: &Todo, turn: Option<Prefix<TurnId>>) -> bool {
    let caller = board.caller;
    let workers = &todo.state.worked_by;
    if workers.contains(&caller.agent) && workers.last() != Some(&caller.agent) {
        return true;
    }
    let is_callers_lost_turn = |receipt: &Receipt| {
        let is_the_turn_meant = match turn {
            Some(turn) => turn.matches(receipt.turn),
            None => receipt.worktree == caller.place.worktree,
        };
        receipt.todo == todo.id
            && receipt.result == Some(ResultKind::LeaseLost)
            && receipt.agent == caller.agent
            && is_the_turn_meant
    };
    board.goal.receipts.iter().any(is_callers_lost_turn)
}

/// Refuses as [`held_claim`] does. Acting on another agent's turn uses the owner's authority, so
/// the owner's key signs that commit.
pub fn require_holder(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
) -> Result<(), Refusal> {
    let claim = held_claim(&tx.board(), tx.goal().todo(id)?, turn)?;
    if claim.agent != tx.caller.agent {
        tx.require_owner("act on another agent's turn")?;
    }
    Ok(())
}

/// Refuses a call that names a turn which is over, or is not the caller's. A call that names no
/// turn always passes.
pub fn require_current_turn(
    tx: &Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
) -> Result<(), Refusal> {
    if turn.is_some() {
        held_claim(&tx.board(), tx.goal().todo(id)?, turn)?;
    }
    Ok(())
}

/// Refuses to make an agent the holder of a todo that is not for that agent.
pub fn refuse_if_barred(board: &Board, id: TodoId, agent: &AgentId) -> Result<(), Refusal> {
    let todo = board.goal.todo(id)?;
    match board.barred(todo, agent) {
        Some(hold) => Err(hold.refusal(todo, board.caller)),
        None => Ok(()),
    }
}

/// Lists an agent as the latest to have worked on the todo, unless it only reviews that work.
pub fn record_worker(todo: &mut Todo, agent: &AgentId) {
    if review::is_awaited(todo) {
        return;
    }
    todo.state.worked_by.retain(|name| name != agent);
    todo.state.worked_by.push(agent.clone());
}
