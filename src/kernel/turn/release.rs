//! Ending a turn that was not settled: it was given back, it expired, or its host failed.
//!
//! No check runs and no change is refused here. `ending` records the changes all the same.

use crate::kernel::turn::ending::{self, Closed, Ending, WorktreeEvidence};
use crate::kernel::turn::lease::Lease;
use crate::kernel::turn::{Strike, holder};
use crate::kernel::{Refusal, Tx};
use crate::model::{NoteKind, Prefix, ResultKind, RunOutcome, Text, TodoId, TurnId};

/// Why a turn is given back, and what it leaves behind.
#[derive(Default)]
pub struct Release<'a> {
    pub reason: Option<Text>,
    /// Approaches that failed.
    pub tried: Vec<Text>,
    pub worktree: WorktreeEvidence<'a>,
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
    ending::close(tx, id, ending, release.worktree)
}
