//! What must hold after every call that writes, whoever made it and whatever came before.

use std::collections::BTreeSet;

use crate::kernel::goal::quota;
use crate::kernel::properties::TURNS_AN_HOUR;
use crate::kernel::properties::calls::{Call, Verb};
use crate::kernel::testing::World;
use crate::kernel::{Board, GoalState, authority};
use crate::model::{Receipt, ReceiptKind, ResultKind, Role, Todo, TodoId, TodoKind, TurnId};

pub fn assert_all(before: &World, call: &Call, after: &World) {
    let caller = call.caller();
    let before = before.board(&caller);
    let new_receipts = &after.goal().receipts[before.goal.receipts.len()..];

    assert_each_turn_is_held_or_charged_once(after.goal());
    assert_no_todos_wait_for_each_other(after.goal());
    assert_no_gated_work_went_on(&before, new_receipts);
    assert_turns_open_only_within_the_quota(&before, new_receipts);
    assert_every_changed_todo_is_written(&before, after);
    if caller.is_owner {
        return;
    }
    assert_nothing_of_the_owners_changed(&before, after);
    if !matches!(call.verb, Verb::Claim { take_over, .. } if take_over) {
        assert_no_other_agents_live_turn_ended(&before, new_receipts);
    }
}

fn assert_each_turn_is_held_or_charged_once(goal: &GoalState) {
    let mut opened: Vec<TurnId> = vec![];
    let mut accounted_for: Vec<TurnId> = vec![];
    for receipt in &goal.receipts {
        match receipt.kind {
            ReceiptKind::Opened => opened.push(receipt.turn),
            ReceiptKind::Closed => {
                assert!(receipt.slots >= 1, "a turn was free");
                accounted_for.push(receipt.turn);
            }
            ReceiptKind::Raised => {}
        }
    }
    for (todo, claim) in goal.claims() {
        assert!(!todo.is_closed(), "a closed todo is held");
        accounted_for.push(claim.turn);
    }
    opened.sort();
    accounted_for.sort();
    assert_eq!(opened, accounted_for);
}

/// Takes away, one by one, todos that wait for none of the rest. Only a cycle can remain.
fn assert_no_todos_wait_for_each_other(goal: &GoalState) {
    let mut rest: BTreeSet<TodoId> = goal.todos.iter().map(|todo| todo.id).collect();
    loop {
        let is_free = |todo: &&Todo| {
            rest.contains(&todo.id) && !waits_for(todo).iter().any(|id| rest.contains(id))
        };
        let Some(free) = goal.todos.iter().find(is_free) else {
            break;
        };
        rest.remove(&free.id);
    }
    assert!(rest.is_empty(), "these wait for each other: {rest:?}");
}

fn waits_for(todo: &Todo) -> &[TodoId] {
    if todo.is_closed() {
        &todo.state.replaced_by
    } else {
        &todo.spec.after
    }
}

fn assert_no_gated_work_went_on(before: &Board, new_receipts: &[Receipt]) {
    for receipt in new_receipts {
        let is_settled = matches!(
            receipt.result,
            Some(ResultKind::ValidatedCompletion | ResultKind::ValidatedProgress)
        );
        let went_on = is_settled || receipt.kind == ReceiptKind::Opened;
        if let Ok(todo) = before.goal.todo(receipt.todo)
            && todo.kind == TodoKind::Work
            && went_on
        {
            assert!(before.gate_on(todo).is_none(), "gated work went on");
        }
    }
}

fn assert_turns_open_only_within_the_quota(before: &Board, new_receipts: &[Receipt]) {
    if new_receipts.iter().all(|it| it.kind != ReceiptKind::Opened) {
        return;
    }
    let budget = quota::budget(before.state, before.goal, before.now);
    assert!(budget.spent_turns < TURNS_AN_HOUR, "{budget:?}");
    assert!(budget.spent_slots < budget.allowed_slots, "{budget:?}");
    assert!(!before.goal.goal.paused, "a turn opened in a paused goal");
}

fn assert_every_changed_todo_is_written(before: &Board, after: &World) {
    for old in before.goal.todos.iter() {
        if after.todo(old.id) != old {
            let file = (before.goal.goal.id.clone(), old.id);
            let is_written = after.last_edits.todos.contains(&file);
            assert!(is_written, "a change would not be written");
        }
    }
}

/// An agent changes neither the goal nor closed work, and writes no file that needs an owner's key.
fn assert_nothing_of_the_owners_changed(before: &Board, after: &World) {
    assert_eq!(after.goal().goal, before.goal.goal);
    for old in before.goal.todos.iter().filter(|todo| todo.is_closed()) {
        let status = after.todo(old.id).state.status;
        assert_eq!(status, old.state.status, "an agent reopened closed work");
    }
    let edits = &after.last_edits;
    assert!(!edits.by_owner, "an agent used the owner's authority");
    assert!(!edits.trust, "an agent changed the trusted keys");
    assert!(edits.goals.is_empty(), "an agent wrote the goal's file");
    for (goal, record) in &edits.additions {
        let rule = authority::path_rule(&record.link().path_in(goal));
        assert_eq!(rule.role, Role::Agent);
    }
}

fn assert_no_other_agents_live_turn_ended(before: &Board, new_receipts: &[Receipt]) {
    for receipt in new_receipts {
        if let Ok(todo) = before.goal.todo(receipt.todo)
            && before.lease(todo).is_some_and(|lease| lease.is_live())
            && receipt.kind == ReceiptKind::Closed
        {
            let caller = &before.caller.agent;
            assert_eq!(receipt.agent, *caller, "another's live turn was ended");
        }
    }
}
