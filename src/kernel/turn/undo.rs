//! The owner's undo of a turn.
//!
//! It is recorded as a turn of the same todo, whose change takes the other's out. So it shows in the
//! list of turns, accounts for its change in a review, and can be undone in its turn.

use serde::{Deserialize, Serialize};

use crate::kernel::branch::landing;
use crate::kernel::goal::tell;
use crate::kernel::turn::settle::evidence::{self, GradedFact};
use crate::kernel::turn::{review, stall};
use crate::kernel::tx::keep_link;
use crate::kernel::{Refusal, Tx};
use crate::model::{
    Change, Code, Id, Landed, Link, Oid, Receipt, ReceiptKind, Record, ResultKind, Status, Text,
    Todo, TodoId, TurnId, Undone, Usage, WorkRecord,
};

pub const UNDO_A_TURN: &str = "undo a turn";

/// A turn to undo, and what taking it out does to the caller's worktree.
pub struct Undo {
    /// The receipt that closed it.
    pub closing: Receipt,
    pub changes: Vec<Change>,
    /// The code that the worktree is left with.
    pub code: Code,
    /// In a goal with a branch: the commit with which the branch was left at that code.
    pub commit: Option<Oid>,
}

/// It is stored under idempotency keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedUndo {
    pub todo_id: TodoId,
    /// The undo's own id.
    pub turn_id: TurnId,
    pub undone_turn_id: TurnId,
    pub receipt: Link,
}

impl RecordedUndo {
    pub fn of(receipt: &Receipt, undone_turn_id: TurnId) -> Self {
        Self {
            todo_id: receipt.todo,
            turn_id: receipt.turn,
            undone_turn_id,
            receipt: receipt.link(),
        }
    }
}

/// Records an undo. A todo that was done is opened again, and the reason is told to its next turn.
pub fn undo(tx: &mut Tx, undo: &Undo, reason: Option<&Text>) -> Result<RecordedUndo, Refusal> {
    tx.require_owner(UNDO_A_TURN)?;
    let id = undo.closing.todo;
    let undone_turn = undo.closing.turn;
    let was_in_review = review::withdraw(tx, id)?;
    let todo = tx.goal().todo(id)?;
    let reopens = todo.state.status == Status::Done && !todo.is_plan();
    let closes = closes_again(todo, &undo.closing);
    let has_branch = tx.goal().goal.branch.is_some();
    let has_unlanded_work = has_branch && !todo.is_closed() && todo.state.claim.is_none();
    if undo.changes.is_empty() && !reopens && !closes && !has_unlanded_work && !was_in_review {
        return Err(Refusal::CannotUndo {
            turn_id: undone_turn,
            paths: vec![],
            problem: format!(
                "this worktree holds no change of {}, so there is nothing to undo",
                undone_turn.short()
            ),
        });
    }

    let turn = tx.id();
    let code = tx.add_code(&undo.code);
    let mut facts = vec![];
    if !undo.changes.is_empty() {
        facts.push(GradedFact::diff(undo.changes.clone()));
    }
    let mut summary = format!("Undid {}", undone_turn.short());
    if let Some(reason) = reason {
        summary += &format!(": {reason}");
    }
    let receipt = Receipt {
        id: tx.id(),
        kind: ReceiptKind::Closed,
        turn,
        todo: id,
        agent: tx.caller.agent.clone(),
        result: Some(if closes {
            ResultKind::ValidatedCompletion
        } else {
            ResultKind::Released
        }),
        summary: Some(Text::clipped(&summary)),
        slots: 0,
        usage: Usage::default(),
        charged_at: None,
        evidence: evidence::add(tx, id, turn, &code, facts)?,
        write_scope: vec![],
        worktree: tx.caller.place.worktree.clone(),
        code: Some(code),
        work: WorkRecord {
            undoes: Some(Undone {
                turn: undone_turn,
                reopened: reopens,
            }),
            commit: undo.commit.clone(),
            ..WorkRecord::default()
        },
        at: tx.now,
    };
    let recorded = RecordedUndo::of(&receipt, undone_turn);
    tx.add(receipt);

    let now = tx.now;
    let todo = tx.edit(id)?;
    if reopens {
        todo.state.status = Status::Open;
        todo.state.closed_at = None;
        stall::clear_stall(todo);
    } else if closes {
        todo.state.status = Status::Done;
        todo.state.closed_at = Some(now);
    }
    if has_branch && todo.state.claim.is_none() {
        landing::start_afresh(todo);
        let restored = undo.commit.clone().filter(|_| closes);
        todo.state.branch.landed = restored.map(|commit| Landed { turn, commit });
    }
    keep_link(&mut todo.state.turns, recorded.receipt);
    if reason.is_some() && !todo.is_closed() {
        tell::tell(tx, &Text::clipped(&summary), Some(id))?;
    }
    let message = tx.describe_todo("undo a turn of", id)?;
    message.turn_id = Some(turn);
    message.detail = Some(Text::clipped(&summary));
    Ok(recorded)
}

/// Whether this is the undo that opened the todo again, and nobody has worked on the todo since.
fn closes_again(todo: &Todo, closing: &Receipt) -> bool {
    closing.work.undoes.is_some_and(|undone| undone.reopened)
        && is_latest(todo, closing)
        && !todo.is_closed()
}

/// Whether the todo has had no turn since this one.
pub fn is_latest(todo: &Todo, closing: &Receipt) -> bool {
    todo.state.claim.is_none() && todo.state.turns.last() == Some(&closing.link())
}
