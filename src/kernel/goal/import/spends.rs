//! Taking in what another tool charged for its turns, so that an import does not reset the budget.
//!
//! Only charges inside the quota window come over. Older receipts are not loaded with the state,
//! so importing again could not tell that it had brought them.

use std::collections::HashSet;

use crate::kernel::Tx;
use crate::kernel::goal::import::{ImportSummary, ImportedSpend, id_of};
use crate::model::{
    LocationHash, Receipt, ReceiptId, ReceiptKind, ResultKind, Status, Text, Todo, TodoId,
    TodoKind, Usage, WorkRecord,
};

pub(super) fn add(tx: &mut Tx, spends: &[ImportedSpend], summary: &mut ImportSummary) {
    let window = tx.goal().goal.quota.window();
    let receipts = tx.goal().receipts.iter();
    let mut known: HashSet<ReceiptId> = receipts.map(|receipt| receipt.id).collect();
    for spend in spends {
        if spend.at + window <= tx.now {
            summary.skip(&spend.key, "a spend from before this goal's quota window");
            continue;
        }
        let id = id_of(&tx.goal_id(), &spend.key);
        let is_new = known.insert(id);
        if is_new {
            add_receipt(tx, id, spend);
            summary.spent_slots = summary.spent_slots.saturating_add(spend.slots);
        }
    }
}

fn add_receipt(tx: &mut Tx, id: ReceiptId, spend: &ImportedSpend) {
    let todo = match spend.todo {
        Some(todo) if tx.goal().todo(todo).is_ok() => todo,
        _ => ensure_placeholder_todo(tx),
    };
    let receipt = Receipt {
        id,
        kind: ReceiptKind::Closed,
        turn: id_of(&tx.goal_id(), &spend.key),
        todo,
        agent: spend.agent.clone(),
        result: Some(ResultKind::Released),
        summary: Some(Text::clipped("Charged before the import")),
        slots: spend.slots,
        usage: Usage::default(),
        charged_at: None,
        evidence: vec![],
        write_scope: vec![],
        worktree: LocationHash::imported(),
        code: None,
        work: WorkRecord::default(),
        at: spend.at,
    };
    tx.add(receipt);
}

/// A receipt needs a todo. Those that name none get this one, which is closed and is not work.
fn ensure_placeholder_todo(tx: &mut Tx) -> TodoId {
    let id = id_of(&tx.goal_id(), "turns with no todo");
    if tx.goal().todo(id).is_err() {
        let text = Text::clipped("Turns from before the import");
        let mut todo = Todo::new(id, text, 0, tx.caller.agent.clone(), tx.now);
        todo.kind = TodoKind::Plan;
        todo.state.status = Status::Superseded;
        todo.state.closed_at = Some(tx.now);
        tx.insert(vec![todo]);
    }
    id
}
