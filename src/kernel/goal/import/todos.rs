//! Taking in another tool's todos.
//!
//! A todo that is here already stays as it is, apart from waiting for todos that are new.

use std::collections::{BTreeSet, HashSet};

use crate::kernel::goal::import::{ImportSummary, ImportedTodo};
use crate::kernel::todo::{monitor, plan};
use crate::kernel::{GoalState, Refusal, Tx, authority, gate};
use crate::model::{CommandLine, Id, ResumeWhen, Todo, TodoId, excerpt};

/// That a todo which is here already waits for one that is new.
struct NewDependency {
    todo: TodoId,
    waits_for: TodoId,
}

pub(super) fn add(
    tx: &mut Tx,
    items: &[ImportedTodo],
    summary: &mut ImportSummary,
) -> Result<(), Refusal> {
    let first_rank = plan::next_rank(tx.goal());
    let ids = items.iter().map(|item| item.todo.id);
    let new_ids: HashSet<TodoId> = ids.filter(|id| tx.goal().todo(*id).is_err()).collect();
    let mut new_todos = vec![];
    let mut dependencies = vec![];
    for (position, item) in items.iter().enumerate() {
        if let Ok(existing) = tx.goal().todo(item.todo.id) {
            report_existing(existing, item, summary);
            if !existing.is_closed() {
                dependencies.extend(new_dependencies(&item.todo, &new_ids));
            }
        } else {
            let rank = first_rank.saturating_add(position as u64);
            new_todos.push(prepare(tx, item, rank, summary)?);
        }
    }
    summary.todos += new_todos.len();

    let unfinished: Vec<&Todo> = new_todos.iter().filter(|todo| !todo.is_closed()).collect();
    let unfinished_ids: Vec<TodoId> = unfinished.iter().map(|todo| todo.id).collect();
    let checks = unauthorised_checks(tx.goal(), &unfinished);
    tx.insert(new_todos);
    for NewDependency { todo, waits_for } in dependencies {
        tx.edit(todo)?.spec.after.push(waits_for);
    }
    plan::refuse_cycles(tx.goal(), &unfinished_ids)?;
    if !unfinished_ids.is_empty() {
        plan::retire_planning(tx)?;
    }
    plan::ask_for_scope(tx, &unfinished_ids)?;
    gate::ask_to_authorise(tx, checks);
    Ok(())
}

/// Counts a todo that is here already, and says so if the source has closed or reworded it.
fn report_existing(existing: &Todo, item: &ImportedTodo, summary: &mut ImportSummary) {
    summary.existing += 1;
    let theirs = &item.todo;
    let was_closed = theirs.is_closed() && !existing.is_closed();
    let was_reworded = theirs.spec.text != existing.spec.text;
    if was_closed || was_reworded {
        let reason = format!(
            "{} is kept as it is here; the source has it {}: {}",
            theirs.id.short(),
            theirs.state.status,
            theirs.spec.text
        );
        summary.skip(&item.key, reason);
    }
}

/// A dependency on a todo that is here already is left out, since it may have been removed here on
/// purpose.
fn new_dependencies(todo: &Todo, new_ids: &HashSet<TodoId>) -> Vec<NewDependency> {
    let awaited = todo.spec.after.iter().filter(|id| new_ids.contains(id));
    awaited
        .map(|id| NewDependency {
            todo: todo.id,
            waits_for: *id,
        })
        .collect()
}

/// The todo as it is to be inserted. If it awaits a milestone, this adds the monitor for that.
fn prepare(
    tx: &mut Tx,
    item: &ImportedTodo,
    rank: u64,
    summary: &mut ImportSummary,
) -> Result<Todo, Refusal> {
    let mut todo = item.todo.clone();
    todo.rank = rank;
    todo.state.claim = None;
    if let Some(check) = &todo.spec.validation_command
        && let Err(guarded) = authority::refuse_guarded(tx.find_guard, &tx.goal().goal, check)
    {
        todo.spec.validation_command = None;
        summary.skip(&item.key, format!("its check is left out: {guarded}"));
    }
    let condition = match item.awaits {
        Some(milestone) => Some(monitor::condition(tx, ResumeWhen::Happened(milestone))?),
        None => todo.state.resume_when,
    };
    if let Some(condition) = condition {
        monitor::wait_for(&mut todo, condition);
    }
    plan::validate(&todo).map_err(|invalid| invalid.at(excerpt(&item.key, 60)))?;
    Ok(todo)
}

/// The checks of these todos that the owner has not authorised, sorted and each once.
fn unauthorised_checks(goal: &GoalState, todos: &[&Todo]) -> Vec<CommandLine> {
    let checks: BTreeSet<&CommandLine> = todos
        .iter()
        .filter_map(|todo| todo.spec.validation_command.as_ref())
        .filter(|check| !authority::of(goal, check).is_granted())
        .collect();
    checks.into_iter().cloned().collect()
}
