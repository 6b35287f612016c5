//! The rules that run on the merged state: recording what lost, and breaking dependency cycles.

use std::collections::HashSet;

use crate::kernel::share::conflict;
use crate::kernel::share::merge::fields::{Clash, MergedFile};
use crate::kernel::turn::lease;
use crate::kernel::tx::keep_link;
use crate::kernel::{Draft, GoalState, Refusal, Tx, turn};
use crate::model::{Claim, ConflictKind, Id, ReceiptKind, ResultKind, Text, Todo, TodoId, listed};

/// Adds a conflict for each value that lost in a file, and closes a turn that lost. `todo` is None
/// if the file is the goal's.
pub fn record_losses(tx: &mut Tx, todo: Option<TodoId>, file: &MergedFile) -> Result<(), Refusal> {
    for clash in &file.clashes {
        record_clash(tx, todo, clash);
    }
    if let Some(todo) = todo
        && let Some(claim) = &file.lost_claim
    {
        close_lost_turn(tx, todo, claim)?;
    }
    Ok(())
}

/// Adds a conflict for each value that lost in `loopx.yaml`. Records lie in goals, so they go to
/// the newest goal. The merge's message has them too, for a store that has no goal.
pub fn record_losses_in_settings(draft: &mut Draft, file: &MergedFile) -> Result<(), Refusal> {
    let goals = draft.state.goals.iter().map(|goal| &goal.goal);
    let newest = goals.max_by_key(|goal| goal.created_at);
    let newest = newest.map(|goal| goal.id.clone());
    let mut lines = vec![];
    for Clash { field, kept, lost } in &file.clashes {
        lines.push(format!("{field} in loopx.yaml: kept {kept}, lost {lost}"));
        if let Some(goal) = &newest {
            let clash = Clash {
                field: format!("{field} in loopx.yaml"),
                kept: kept.clone(),
                lost: lost.clone(),
            };
            record_clash(&mut draft.within(goal)?, None, &clash);
        }
    }
    draft.edits.message.detail = lines.join("\n").parse().ok();
    Ok(())
}

fn record_clash(tx: &mut Tx, todo: Option<TodoId>, clash: &Clash) {
    let about = ConflictKind::Clash {
        todo,
        field: Text::clipped(&clash.field),
        kept: Text::clipped(&clash.kept),
        lost: Text::clipped(&clash.lost),
    };
    conflict::add(tx, about);
}

/// The turn that lost its claim is still charged for the time that it held it.
fn close_lost_turn(tx: &mut Tx, todo: TodoId, claim: &Claim) -> Result<(), Refusal> {
    let mut receipts = tx.goal().receipts.iter();
    if receipts.any(|it| it.turn == claim.turn && it.kind == ReceiptKind::Closed) {
        return Ok(());
    }
    let since_renewal = tx.now.since(claim.renewed_at).min(claim.ttl());
    let slots = lease::slots(&tx.goal().goal.quota, claim.used + since_renewal);
    let mut receipt = turn::new_receipt(tx, todo, claim, ReceiptKind::Closed, slots);
    receipt.result = Some(ResultKind::LeaseLost);
    let link = tx.add(receipt);
    keep_link(&mut tx.edit(todo)?.state.turns, link);
    Ok(())
}

/// Removes each dependency of a merged todo that closes a cycle and was not published. Two sides
/// that have no cycle can still make one together.
pub fn break_cycles(tx: &mut Tx, published: &Todo) -> Result<(), Refusal> {
    let id = published.id;
    let is_published = |other: TodoId| waits_for(published).any(|known| known == other);
    let in_a_cycle: Vec<TodoId> = waits_for(tx.goal().todo(id)?)
        .filter(|other| !is_published(*other) && leads_to(tx.goal(), *other, id))
        .collect();
    if in_a_cycle.is_empty() {
        return Ok(());
    }
    let todo = tx.edit(id)?;
    todo.spec.after.retain(|it| !in_a_cycle.contains(it));
    todo.state.replaced_by.retain(|it| !in_a_cycle.contains(it));
    let clash = Clash {
        field: "after, which made a cycle".to_owned(),
        kept: dependencies_in_words(&todo.spec.after),
        lost: dependencies_in_words(&in_a_cycle),
    };
    record_clash(tx, Some(id), &clash);
    Ok(())
}

fn dependencies_in_words(ids: &[TodoId]) -> String {
    format!("after [{}]", listed(ids.iter().map(|id| id.short()), 20))
}

/// The todos that a todo waits for. A closed one waits only for those that replace it.
fn waits_for(todo: &Todo) -> impl Iterator<Item = TodoId> {
    let after: &[TodoId] = if todo.is_closed() {
        &[]
    } else {
        &todo.spec.after
    };
    after.iter().chain(&todo.state.replaced_by).copied()
}

/// Whether `from` is `to` or waits for it, directly or through other todos.
fn leads_to(goal: &GoalState, from: TodoId, to: TodoId) -> bool {
    let mut to_visit = vec![from];
    let mut seen = HashSet::from([from]);
    while let Some(id) = to_visit.pop() {
        let Ok(todo) = goal.todo(id) else {
            continue;
        };
        for next in waits_for(todo) {
            if seen.insert(next) {
                to_visit.push(next);
            }
        }
    }
    seen.contains(&to)
}
