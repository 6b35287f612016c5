//! Finds the finished todos whose work a state of the code lacks. `kernel::code::work` has the rule.

use std::collections::{BTreeMap, BTreeSet};

use crate::kernel::GoalState;
use crate::kernel::code::presence::Comparer;
use crate::kernel::code::work::{self, RecordedDiff, UndoneWork};
use crate::kernel::goal::missing_work;
use crate::model::{
    Change, Code, Evidence, Receipt, RecordKind, RepoPath, Status, Todo, TodoId, last_n,
};
use crate::ops::code::recorded;
use crate::ops::{Context, Result};
use crate::store::Snapshot;

/// The work that is missing, in the order in which it was finished. Work that a later turn said it
/// reverts, or that the owner has given up, is not missed.
pub fn in_code(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    code: &Code,
) -> Result<Vec<UndoneWork>> {
    if goal.discards_work() {
        return Ok(vec![]);
    }
    let workspace = ctx.workspace()?;
    let lines = Comparer {
        read: &|path, content| workspace.text_at(path, content),
        was_reset: &|| false,
    };
    let content_now = |path: &RepoPath| workspace.content(code, path).ok().flatten();
    let all = recorded::of_goal(ctx, snapshot, goal)?;
    let mut by_path: BTreeMap<&RepoPath, Vec<usize>> = BTreeMap::new();
    for (position, diff) in all.iter().enumerate() {
        for change in &diff.changes {
            by_path.entry(&change.path).or_default().push(position);
        }
    }

    let mut missing = vec![];
    for todo in goal.todos.matching(|todo| todo.status == Status::Done) {
        let own = recorded::diffs(ctx, snapshot, goal, &todo.state.evidence)?;
        let its_work = work::net_work(&own);
        if its_work
            .iter()
            .any(|part| content_now(&part.path) == part.after)
        {
            continue;
        }
        let on_its_paths = its_work.iter().filter_map(|part| by_path.get(&part.path));
        let positions: BTreeSet<usize> = on_its_paths.flatten().copied().collect();
        let later: Vec<&RecordedDiff> = positions
            .into_iter()
            .map(|position| &all[position])
            .filter(|diff| {
                diff.todo != Some(todo.id) && own.first().is_some_and(|it| diff.at >= it.at)
            })
            .collect();
        if work::is_missing(&its_work, &later, &content_now, lines)
            && !missing_work::is_given_up(goal, todo)
        {
            let moves = changes_since(ctx, snapshot, goal, todo, code)?;
            if !its_work
                .iter()
                .any(|part| work::has_moved(&its_work, part, &moves, lines))
            {
                missing.push((todo, its_work));
            }
        }
    }
    if missing.is_empty() {
        return Ok(vec![]);
    }

    let reverted = reverted_todos(ctx, snapshot)?;
    missing.retain(|(todo, _)| !reverted.contains(&todo.id));
    missing.sort_by_key(|(todo, _)| (todo.state.closed_at, todo.rank));
    let missing = missing.into_iter().map(|(todo, restore)| UndoneWork {
        todo: Some(todo.id),
        restore,
    });
    Ok(missing.collect())
}

/// How the code has changed since a todo was finished, so that a file which a person has renamed
/// is found. Empty if this clone lacks the code of that time.
fn changes_since(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    todo: &Todo,
    code: &Code,
) -> Result<Vec<Change>> {
    let workspace = ctx.workspace()?;
    let id = &goal.goal.id;
    let last: Vec<Evidence> =
        ctx.store
            .records(&snapshot.version, id, last_n(&todo.state.evidence, 1))?;
    match last.first() {
        Some(evidence) if workspace.knows(&evidence.code) => {
            let then = ctx.store.code(&snapshot.version, id, &evidence.code)?;
            Ok(workspace.changes(&then, code)?)
        }
        _ => Ok(vec![]),
    }
}

/// The todos whose work a settled turn of any goal has taken away on purpose.
fn reverted_todos(ctx: &Context, snapshot: &Snapshot) -> Result<BTreeSet<TodoId>> {
    let mut reverted = BTreeSet::new();
    for goal in &snapshot.state.goals {
        let kind = RecordKind::Receipts;
        let receipts: Vec<Receipt> =
            ctx.store
                .latest(&snapshot.version, &goal.goal.id, kind, usize::MAX)?;
        reverted.extend(receipts.into_iter().flat_map(|it| it.work.reverted_todos));
    }
    Ok(reverted)
}
