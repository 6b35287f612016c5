//! Ending a turn that was not settled: it was given back, it expired, or its host failed.
//!
//! No check runs and no change is refused here. What the turn changed is recorded all the same, so
//! that an agent cannot get a change past the write-scope guard by releasing the todo and claiming
//! it again.

use crate::kernel::code::scope::{self, TurnDiff};
use crate::kernel::turn::ending::{self, Closed, Ending};
use crate::kernel::turn::lease::Lease;
use crate::kernel::turn::settle::evidence::{self, GradedFact};
use crate::kernel::turn::{Strike, holder, planning};
use crate::kernel::{Refusal, Tx};
use crate::model::{
    Link, NoteKind, OutOfScopeChange, Prefix, ResultKind, RunOutcome, Text, TodoId, TurnId,
};

/// Why a turn is given back, and what it leaves behind.
#[derive(Default)]
pub struct Release<'a> {
    pub reason: Option<Text>,
    /// Approaches that failed.
    pub tried: Vec<Text>,
    /// None if the turn's worktree is not the caller's.
    pub turn_diff: Option<&'a TurnDiff>,
}

/// Gives a todo back. That is a strike, unless the holder was made to wait or the owner did it.
pub fn release(
    tx: &mut Tx,
    id: TodoId,
    turn: Option<Prefix<TurnId>>,
    release: &Release,
) -> Result<Closed, Refusal> {
    holder::require_holder(tx, id, turn)?;
    tx.add_notes(id, NoteKind::Tried, &release.tried)?;
    tx.describe_todo("release", id)?.detail = release.reason.clone();
    give_back(tx, id, release, Strike::Add)
}

/// Ends any turn on a todo that is being blocked, deferred or superseded. Anybody may end a turn
/// whose lease has lapsed, but only its holder or the owner may end a live one.
pub fn end_open_turn(
    tx: &mut Tx,
    id: TodoId,
    release: &Release,
    strike: Strike,
) -> Result<(), Refusal> {
    let Some(lease) = Lease::of(tx.goal(), tx.goal().todo(id)?, tx.now) else {
        return Ok(());
    };
    if lease.keeps_out(&tx.caller) {
        holder::require_holder(tx, id, None)?;
    }
    give_back(tx, id, release, strike)?;
    Ok(())
}

/// `strike` applies only if nothing excuses the holder.
fn give_back(
    tx: &mut Tx,
    id: TodoId,
    release: &Release,
    strike: Strike,
) -> Result<Closed, Refusal> {
    let todo = tx.goal().todo(id)?;
    let claim = todo.state.claim.as_ref();
    let by_holder = claim.is_some_and(|claim| claim.agent == tx.caller.agent);
    let mut ending = if tx.board().gate_on(todo).is_some() {
        Ending::new(ResultKind::UserActionRequired, Strike::Keep)
    } else if todo.state.last_check == Some(RunOutcome::NotYet) {
        Ending::new(ResultKind::Wait, Strike::Keep)
    } else if tx.caller.is_owner && !by_holder {
        Ending::new(ResultKind::Released, Strike::Keep)
    } else {
        Ending::new(ResultKind::Released, strike)
    };
    ending.summary = release.reason.clone();
    close_unsettled(tx, id, ending, release.turn_diff)
}

/// Records what a turn changed, if that is known, and closes the turn.
pub fn close_unsettled(
    tx: &mut Tx,
    id: TodoId,
    mut ending: Ending,
    turn_diff: Option<&TurnDiff>,
) -> Result<Closed, Refusal> {
    let todo = tx.goal().todo(id)?;
    if planning::has_planned(tx.goal(), todo) {
        ending.result = ResultKind::ValidatedCompletion;
        ending.strike = Strike::Clear;
    }
    if let Some(turn_diff) = turn_diff {
        ending.evidence.extend(record_changes(tx, id, turn_diff)?);
        ending.code = Some(turn_diff.code.at.clone());
    }
    ending::close(tx, id, ending)
}

/// Records what an open turn has changed. What is in its scope becomes evidence, which is returned.
/// The rest stays with the todo, for a later turn to undo or the owner to accept.
pub fn record_changes(tx: &mut Tx, id: TodoId, turn_diff: &TurnDiff) -> Result<Vec<Link>, Refusal> {
    let todo = tx.goal().todo(id)?;
    let claim = match &todo.state.claim {
        Some(claim) if claim.turn == turn_diff.turn => claim.clone(),
        _ => return Err(Refusal::Outdated {}),
    };
    let judged = scope::judge(&tx.board(), todo, turn_diff)?;
    let code = tx.add_code(&turn_diff.code);
    let mut links = vec![];
    if !judged.in_scope.is_empty() {
        links = evidence::add(tx, id, &code, vec![GradedFact::diff(judged.in_scope)])?;
    }
    // The diff has judged anew all that the todo had left in this worktree.
    let left_behind = &mut tx.edit(id)?.state.out_of_scope;
    left_behind.retain(|earlier| earlier.worktree != claim.place.worktree);
    for change in judged.out_of_scope {
        left_behind.push(OutOfScopeChange {
            change,
            agent: claim.agent.clone(),
            worktree: claim.place.worktree.clone(),
        });
    }
    Ok(links)
}
