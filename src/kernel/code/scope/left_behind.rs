//! Changes that a turn may not make, and left behind when it ended without being settled: those
//! out of scope, and those that take away earlier work.
//!
//! They are kept in the todo's `out_of_scope`, each with its agent and its worktree. The next claim
//! finds them in its starting code, where they would pass for no change at all. So they are added
//! to that turn's own changes, and are judged again.

use std::collections::BTreeSet;

use crate::kernel::code::scope::{PathContents, TurnDiff};
use crate::kernel::{GateStatus, GoalState, Refusal, State, Tx};
use crate::model::LocationHash;
use crate::model::{
    Change, Claim, Gate, GateKind, MAX_ITEMS, OutOfScopeChange, RepoPath, Todo, TodoId,
};

/// The most changes that one turn leaves listed in its todo. If it made more, its claim stays in
/// `unseen`, and they are found again by comparing the code with that claim's.
pub const MAX_LEFT_BEHIND: usize = MAX_ITEMS;

/// Whether a todo's turn may have left more changes behind than the todo lists.
pub fn lists_only_a_part(todo: &Todo) -> bool {
    todo.state.out_of_scope.len() >= MAX_LEFT_BEHIND
}

/// The changes left behind that a turn must answer for: those of its todo, and those that its agent
/// left in its worktree while it worked on any other.
pub fn inherited<'a>(state: &'a State, todo: &'a Todo, claim: &Claim) -> Vec<&'a OutOfScopeChange> {
    let mut inherited: Vec<&OutOfScopeChange> = todo.state.out_of_scope.iter().collect();
    for goal in &state.goals {
        for other in goal
            .todos
            .with_leftovers()
            .filter(|other| other.id != todo.id)
        {
            inherited.extend(other.state.out_of_scope.iter().filter(|left| {
                left.agent == claim.agent
                    && left.worktree == claim.place.worktree
                    && !is_put_to_the_owner(goal, other, left)
            }));
        }
    }
    inherited
}

/// Whether the owner has been asked to allow a change, and has not said no. It then stays the
/// affair of the todo that made it, so that one stray file does not fail every other todo.
fn is_put_to_the_owner(goal: &GoalState, todo: &Todo, left: &OutOfScopeChange) -> bool {
    let asks_for_it = |gate: &Gate| {
        matches!(gate.kind, GateKind::Scope { .. })
            && gate
                .changes
                .iter()
                .any(|asked| asked.path == left.change.path)
            && matches!(goal.status(gate), GateStatus::Open | GateStatus::Approved)
    };
    !todo.is_closed() && goal.gates.iter().any(asks_for_it)
}

/// The changes out of scope that turns of any goal have left in a worktree.
pub(super) fn strays_in<'a>(state: &'a State, worktree: &LocationHash) -> Vec<&'a Change> {
    let all = state.goals.iter().flat_map(left_in);
    let here = all.filter(|left| !left.undoes && left.worktree == *worktree);
    here.map(|left| &left.change).collect()
}

/// The changes out of scope that were left behind in a goal, and that the owner has not accepted.
pub fn outstanding<'a>(state: &'a State, goal: &'a GoalState) -> Vec<&'a Change> {
    let accepted = PathContents::accepted(state);
    left_in(goal)
        .filter(|left| !left.undoes)
        .map(|left| &left.change)
        .filter(|change| !accepted.contains(change))
        .collect()
}

/// Forgets the changes that a turn has answered for by being settled: it has undone each of them,
/// or each has been allowed since.
pub fn clear(tx: &mut Tx, settled: TodoId, turn_diff: &TurnDiff) -> Result<(), Refusal> {
    let worktree = tx.caller.place.worktree.clone();
    // With a branch, a todo's work goes with it from one worktree to the next.
    let travels = tx.goal().goal.branch.is_some();
    let carried_over: BTreeSet<&Change> = turn_diff.carried_over.iter().collect();
    let is_answered_for = |todo: TodoId, left: &OutOfScopeChange| {
        let is_this_todos_here = todo == settled && (travels || left.worktree == worktree);
        is_this_todos_here || carried_over.contains(&left.change)
    };
    let mut affected = vec![];
    for todo in tx.goal().todos.with_leftovers() {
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

/// All that the turns of a goal have left behind, in any worktree.
pub fn left_in(goal: &GoalState) -> impl Iterator<Item = &OutOfScopeChange> {
    let todos = goal.todos.with_leftovers();
    todos.flat_map(|todo| &todo.state.out_of_scope)
}

/// The changes out of scope for which a todo's ended turns were refused: its own, and those of other
/// todos that its agent had to answer for.
pub(super) fn held_against(goal: &GoalState, todo: &Todo) -> Vec<Change> {
    let receipts = goal.receipts.iter().filter(|it| it.todo == todo.id);
    let refused: BTreeSet<&RepoPath> = receipts.flat_map(|it| &it.work.refused_paths).collect();
    let inherited = left_in(goal).filter(|left| refused.contains(&left.change.path));
    let all = todo.state.out_of_scope.iter().chain(inherited);
    let changes: BTreeSet<&Change> = all.filter(|it| !it.undoes).map(|it| &it.change).collect();
    changes.into_iter().cloned().collect()
}
