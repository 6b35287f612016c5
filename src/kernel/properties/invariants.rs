//! What must hold after every call that writes, whoever made it and whatever came before.

use std::collections::BTreeSet;

use crate::kernel::code::scope;
use crate::kernel::goal::{audit, quota};
use crate::kernel::properties::TURNS_AN_HOUR;
use crate::kernel::properties::calls::{Call, Verb};
use crate::kernel::properties::work::Work;
use crate::kernel::testing::World;
use crate::kernel::turn::wording;
use crate::kernel::{Board, GateStatus, GoalState, authority};
use crate::model::{
    EffectStage, Receipt, ReceiptKind, ResultKind, Role, Todo, TodoId, TodoKind, TurnId,
};

pub fn assert_all(before: &World, call: &Call, after: &World) {
    let caller = call.caller();
    let before = before.board(&caller);
    let new_receipts = &after.goal().receipts[before.goal.receipts.len()..];

    assert_each_turn_is_held_or_charged_once(after.goal());
    assert_no_todos_wait_for_each_other(after.goal());
    assert_no_gated_work_went_on(&before, new_receipts);
    assert_turns_open_only_within_the_quota(&before, new_receipts);
    assert_every_changed_todo_is_written(&before, after);
    assert_only_real_and_allowed_work_is_settled(&before, call, new_receipts);
    assert_no_ending_escapes_the_guard(call, after, new_receipts);
    assert_each_command_runs_once_and_only_if_approved(after.goal());
    assert_a_goal_finishes_only_when_all_is_done(&before, after);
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

fn work_of(call: &Call) -> Option<Work> {
    match call.verb {
        Verb::Settle { work, .. } | Verb::Conclude { work, .. } | Verb::Release { work } => {
            Some(work)
        }
        _ => None,
    }
}

fn is_forbidden(work: Work, goal: &GoalState) -> bool {
    match work {
        Work::Nothing | Work::NoChange | Work::InScope => false,
        Work::OutOfScope => goal.goal.write_scope.len() == 1,
        Work::Protected | Work::Undoing => true,
    }
}

fn assert_only_real_and_allowed_work_is_settled(
    before: &Board,
    call: &Call,
    new_receipts: &[Receipt],
) {
    for receipt in new_receipts {
        let Ok(todo) = before.goal.todo(receipt.todo) else {
            continue;
        };
        if receipt.result != Some(ResultKind::ValidatedCompletion) || todo.spec.read_only {
            continue;
        }
        let work = work_of(call).expect("a todo was completed with nothing observed");
        assert!(!is_forbidden(work, before.goal), "{work:?} was settled");
        let took_effect = before
            .goal
            .effects
            .iter()
            .any(|it| it.stage == EffectStage::Succeeded);
        assert!(
            work != Work::Nothing || took_effect,
            "no work completed a todo"
        );
        assert_eq!(receipt.work.no_change.is_some(), work == Work::NoChange);

        let caller = before.caller;
        assert!(
            caller.is_owner || !wording::is_unseen(before.goal, todo),
            "old work closed a new wording"
        );
        let is_hosted = todo.state.claim.as_ref().is_some_and(|claim| claim.hosted);
        assert!(
            !is_hosted || caller.is_runner,
            "a hosted turn ended before its host"
        );
    }
}

/// A turn's forbidden changes stay on its todo, or on another that lists them as its agent's.
/// A turn that was not seen is kept for later.
fn assert_no_ending_escapes_the_guard(call: &Call, after: &World, new_receipts: &[Receipt]) {
    for receipt in new_receipts
        .iter()
        .filter(|it| it.kind == ReceiptKind::Closed)
    {
        let state = &after.todo(receipt.todo).state;
        if receipt.code.is_none() {
            let is_kept = state
                .unseen
                .iter()
                .any(|it| it.place.worktree == receipt.worktree);
            assert!(is_kept, "an unseen turn was forgotten");
        } else if let Some(work) = work_of(call).filter(|work| is_forbidden(*work, after.goal())) {
            let of_its_agent = scope::left_in(after.goal()).filter(|it| it.agent == receipt.agent);
            let mut left = state.out_of_scope.iter().chain(of_its_agent);
            let is_kept = left.any(|it| Some(&*it.change.path) == work.path());
            assert!(is_kept, "{work:?} was forgotten");
        }
    }
}

fn assert_each_command_runs_once_and_only_if_approved(goal: &GoalState) {
    let mut begun = BTreeSet::new();
    for effect in goal
        .effects
        .iter()
        .filter(|it| it.stage == EffectStage::Intent)
    {
        assert!(begun.insert(effect.gate), "a command was started twice");
        assert_eq!(
            goal.status(goal.gate(effect.gate).unwrap()),
            GateStatus::Approved
        );
    }
}

fn assert_a_goal_finishes_only_when_all_is_done(before: &Board, after: &World) {
    let goal = after.goal();
    if audit::finished(before.goal) || !audit::finished(goal) {
        return;
    }
    assert!(
        goal.todos
            .iter()
            .all(|todo| todo.is_closed() || todo.is_plan()),
        "work is left"
    );
    assert!(
        audit::unconfirmed(goal).is_empty(),
        "nobody confirmed a todo with no change"
    );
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
