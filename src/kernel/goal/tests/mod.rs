//! Table tests of a goal's rules, and the receipts that they and the scheduling tests start from.

mod charge;
mod quota;
mod terms;

use crate::kernel::GoalState;
use crate::kernel::testing::parsed;
use crate::model::{
    Id, LocationHash, Receipt, ReceiptId, ReceiptKind, Time, TodoId, TurnId, Usage, WorkRecord,
};

/// A receipt of ann's for the turn with this number, which names one slot and no usage.
fn receipt(turn: u64, kind: ReceiptKind, at: Time) -> Receipt {
    Receipt {
        id: ReceiptId::from_bits(turn),
        kind,
        turn: TurnId::from_bits(turn),
        todo: TodoId::from_bits(turn),
        agent: parsed("ann"),
        result: None,
        summary: None,
        slots: 1,
        usage: Usage::default(),
        charged_at: None,
        evidence: vec![],
        write_scope: vec![],
        worktree: LocationHash::of(b"main"),
        code: None,
        work: WorkRecord::default(),
        at,
    }
}

/// Adds a turn that closed at `at` and cost one slot. Returns its receipt, for a test to change.
pub fn add_closed_turn(goal: &mut GoalState, at: Time) -> &mut Receipt {
    let turn = goal.receipts.len() as u64;
    goal.receipts.push(receipt(turn, ReceiptKind::Closed, at));
    goal.receipts.last_mut().unwrap()
}
