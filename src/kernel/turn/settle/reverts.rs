//! Work stays: a turn may take away earlier work only if it says that it means to.

use crate::kernel::code::work::UndoneWork;
use crate::kernel::turn::settle::TurnReport;
use crate::kernel::{GoalState, Refusal};
use crate::model::{Prefix, RepoPath, Text, TodoId, WorkRecord};

/// How many todos and paths a refusal or a receipt names.
const MAX_NAMED: usize = 50;

/// Refuses unless `reverts` names all that was undone: a todo by its id, and an uncommitted edit
/// by its path or a folder above that. Returns the record of what was reverted.
pub(super) fn require_meant(
    goal: &GoalState,
    todo_id: TodoId,
    undone: &[UndoneWork],
    reverts: &[Text],
) -> Result<WorkRecord, Refusal> {
    let unmeant: Vec<&UndoneWork> = undone.iter().filter(|it| !is_named(it, reverts)).collect();
    if !unmeant.is_empty() {
        return Err(Refusal::WorkUndone {
            todo_id,
            undone_todo_ids: todos_of(&unmeant),
            uncommitted_paths: edited_paths_of(&unmeant),
            paths: first_paths(unmeant.iter().copied()),
            can_restore: !goal.goal.no_snapshots,
        });
    }
    let meant: Vec<&UndoneWork> = undone.iter().collect();
    Ok(WorkRecord {
        // The audit goes by this list, so it is whole.
        reverted_todos: undone.iter().filter_map(|work| work.todo).collect(),
        reverted_paths: edited_paths_of(&meant),
        ..WorkRecord::default()
    })
}

/// Refuses a turn that has dropped one side of a conflict, unless it completes its todo and names
/// each such file. Returns the first of them.
pub(super) fn require_sides_meant(
    one_sided: &[RepoPath],
    report: &TurnReport,
) -> Result<Vec<RepoPath>, Refusal> {
    let is_meant = |path: &RepoPath| {
        report.complete && report.reverts.iter().any(|name| is_within(path, name))
    };
    let mut paths = one_sided.to_vec();
    paths.retain(|path| !is_meant(path));
    if !paths.is_empty() {
        return Err(Refusal::OneSided { paths });
    }
    Ok(one_sided.iter().take(MAX_NAMED).cloned().collect())
}

fn is_named(work: &UndoneWork, reverts: &[Text]) -> bool {
    reverts.iter().any(|name| match work.todo {
        Some(id) => name
            .parse()
            .is_ok_and(|prefix: Prefix<TodoId>| prefix.matches(id)),
        None => work.paths().all(|path| is_within(path, name)),
    })
}

/// Whether a path is this file, or lies in this folder.
pub fn is_within(path: &str, name: &str) -> bool {
    let name = name.trim_start_matches("./").trim_end_matches('/');
    let rest = path.strip_prefix(name);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn todos_of(undone: &[&UndoneWork]) -> Vec<TodoId> {
    undone
        .iter()
        .filter_map(|it| it.todo)
        .take(MAX_NAMED)
        .collect()
}

fn edited_paths_of(undone: &[&UndoneWork]) -> Vec<RepoPath> {
    first_paths(undone.iter().copied().filter(|work| work.todo.is_none()))
}

fn first_paths<'a>(undone: impl Iterator<Item = &'a UndoneWork>) -> Vec<RepoPath> {
    let mut paths: Vec<&RepoPath> = undone.flat_map(UndoneWork::paths).collect();
    paths.sort();
    paths.dedup();
    paths.into_iter().take(MAX_NAMED).cloned().collect()
}
