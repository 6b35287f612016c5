//! Keeping a lease alive, and passing a turn to another agent.
//!
//! An agent seldom has to renew a lease by name, since each of its writes does that. Renewing also
//! brings back a lease that has expired, as long as no claim has replaced the turn and no other
//! turn has begun to write in its scope.

use crate::kernel::turn::{holder, lease};
use crate::kernel::{Board, Hold, Refusal, Tx};
use crate::model::{AgentId, Prefix, Span, Todo, TodoId, TurnId};

/// Extends a lease from now, by `ttl` or else by the length that it had.
pub fn renew(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
    ttl: Option<Span>,
) -> Result<(), Refusal> {
    extend_held(tx, id, turn, ttl)?;
    tx.describe_todo("renew", id)?;
    Ok(())
}

/// Makes another agent the holder of a turn, and renews its lease.
pub fn transfer(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
    to: &AgentId,
    ttl: Option<Span>,
) -> Result<(), Refusal> {
    extend_held(tx, id, turn, ttl)?;
    pass_to(tx, id, to)?;
    tx.describe_todo(&format!("pass to {to}"), id)?;
    Ok(())
}

/// Renews the lease on a todo that the caller writes to, if the caller holds it.
pub fn renew_if_holder(tx: &mut Tx, id: TodoId) -> Result<(), Refusal> {
    let board = tx.board();
    let held = board.callers_claims().find(|todo| todo.id == id);
    if held.is_some_and(|todo| scope_taken_since_expiry(&board, todo).is_none()) {
        extend(tx, id, None)?;
    }
    Ok(())
}

/// Renews the caller's live leases, for a write that is about some other todo or about none. Such a
/// write brings back no expired lease.
pub fn renew_live(tx: &mut Tx) -> Result<(), Refusal> {
    let board = tx.board();
    let live: Vec<TodoId> = board
        .callers_claims()
        .filter(|todo| board.lease(todo).is_some_and(|lease| lease.is_live()))
        .map(|todo| todo.id)
        .collect();
    for id in live {
        extend(tx, id, None)?;
    }
    Ok(())
}

/// As [`renew`], as one part of a larger transition. It leaves the commit message alone.
pub(super) fn extend_held(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
    ttl: Option<Span>,
) -> Result<(), Refusal> {
    holder::require_holder(tx, id, turn)?;
    let todo = tx.goal().todo(id)?;
    if let Some(hold) = scope_taken_since_expiry(&tx.board(), todo) {
        return Err(hold.refusal(todo, &tx.caller));
    }
    let ttl = ttl.map(lease::checked_ttl).transpose()?;
    extend(tx, id, ttl)
}

/// Changes the holder of a turn that the caller may act on. The turn keeps its used time and its
/// starting code, so that nothing done so far escapes the charge or the write-scope guard.
pub(super) fn pass_to(tx: &mut Tx, id: TodoId, to: &AgentId) -> Result<(), Refusal> {
    holder::refuse_if_barred(&tx.board(), id, to)?;
    let todo = tx.edit(id)?;
    holder::record_worker(todo, to);
    if let Some(claim) = &mut todo.state.claim {
        claim.agent = to.clone();
        claim.handed_over = true;
        claim.hosted = false;
        claim.proposal = None;
    }
    Ok(())
}

/// The hold by another turn that is writing in this todo's scope, if this todo's lease has lapsed.
fn scope_taken_since_expiry<'a>(board: &Board<'a>, todo: &'a Todo) -> Option<Hold<'a>> {
    if board.lease(todo)?.keeps_out(board.caller) {
        return None;
    }
    board.scope_busy(todo)
}

/// Starts the lease's clock again, whoever the caller is.
fn extend(tx: &mut Tx, id: TodoId, ttl: Option<Span>) -> Result<(), Refusal> {
    let now = tx.now;
    let Some(lease) = lease::Lease::of(tx.goal(), tx.goal().todo(id)?, now) else {
        return Ok(());
    };
    let used = lease.used;
    let ttl = ttl.unwrap_or(lease.claim.ttl());
    let callers_place = tx.caller.place.clone();
    if let Some(claim) = &mut tx.edit(id)?.state.claim {
        claim.used = used;
        claim.renewed_at = now;
        claim.expires_at = now + ttl;
        // A write from the turn's worktree shows that its holder has outlived any reboot.
        if claim.place.worktree == callers_place.worktree {
            claim.place.boot = callers_place.boot;
        }
    }
    Ok(())
}
