//! Changes out of scope that a turn left behind when it ended without being settled.
//!
//! They are kept in the todo's `out_of_scope`, each with its agent and its worktree. The next claim
//! finds them in its starting code, where they would pass for no change at all. So they are added
//! to that turn's own changes, and are judged again.

use crate::kernel::code::scope::{PathContents, TurnDiff};
use crate::kernel::{GoalState, Refusal, State, Tx};
use crate::model::{Change, Claim, OutOfScopeChange, Todo, TodoId};

/// The changes left behind that a turn must answer for: those of its todo, and those that its agent
/// left in its worktree while it worked on any todo.
pub fn inherited<'a>(
    state: &'a State,
    todo: &'a Todo,
    claim: &'a Claim,
) -> impl Iterator<Item = &'a Change> {
    let of_its_agent = state
        .goals
        .iter()
        .flat_map(left_in)
        .filter(|left| left.agent == claim.agent && left.worktree == claim.place.worktree);
    let of_its_todo = todo.state.out_of_scope.iter();
    of_its_todo.chain(of_its_agent).map(|left| &left.change)
}

/// The changes left behind in a goal that the owner has not accepted.
pub fn outstanding<'a>(state: &'a State, goal: &'a GoalState) -> Vec<&'a Change> {
    let accepted = PathContents::accepted(state);
    left_in(goal)
        .map(|left| &left.change)
        .filter(|change| !accepted.contains(change))
        .collect()
}

/// Forgets the changes that a turn has answered for by being settled: it has undone each of them,
/// or each has been allowed since.
pub fn clear(tx: &mut Tx, settled: TodoId, turn_diff: &TurnDiff) -> Result<(), Refusal> {
    let worktree = tx.caller.place.worktree.clone();
    let is_answered_for = |todo: TodoId, left: &OutOfScopeChange| {
        let is_this_todos_here = todo == settled && left.worktree == worktree;
        is_this_todos_here || turn_diff.carried_over.contains(&left.change)
    };
    let mut affected = vec![];
    for todo in tx.goal().todos.with_out_of_scope_changes() {
        let mut left_behind = todo.state.out_of_scope.iter();
        if left_behind.any(|left| is_answered_for(todo.id, left)) {
            affected.push(todo.id);
        }
    }
    for id in affected {
        let left_behind = &mut tx.edit(id)?.state.out_of_scope;
        left_behind.retain(|left| !is_answered_for(id, left));
    }
    Ok(())
}

fn left_in(goal: &GoalState) -> impl Iterator<Item = &OutOfScopeChange> {
    let todos = goal.todos.with_out_of_scope_changes();
    todos.flat_map(|todo| &todo.state.out_of_scope)
}
