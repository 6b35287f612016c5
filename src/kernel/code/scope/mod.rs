//! The write-scope guard: which of the changes in a worktree are a turn's, and whether it was
//! allowed to make them.
//!
//! Nothing stops an agent from writing a file. The guard looks afterwards, at a [`TurnDiff`], and a
//! turn with a change out of scope cannot be settled. If that turn ends in another way, the change
//! is kept with its todo, and later turns and the audit must answer for it. It is forgotten only
//! when it is undone, or when the owner accepts that very content.
//!
//! Read `judge` first: it has the rule for one change. `left_behind` has what follows a turn that
//! was not settled, and `tests` shows both by example.

mod judge;
mod left_behind;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use self::judge::{closed_neighbours, judge};
pub use self::left_behind::{clear, inherited, outstanding};
use crate::kernel::{Refusal, State, Tx};
use crate::model::{
    Change, Code, Content, Goal, PathMatcher, PermitKind, RepoPath, TodoId, TurnId,
};

/// What an agent is told that only the owner can do.
pub const ACCEPT_PATHS: &str = "accept paths outside the write scope";

const MAX_PATHS_SHOWN: usize = 50;

/// How a turn's worktree differs from the code at its claim.
#[derive(Clone, Debug)]
pub struct TurnDiff {
    pub turn: TurnId,
    /// The worktree's code as it is.
    pub code: Code,
    /// Every difference from the code at the claim, whoever made it.
    pub changes: Vec<Change>,
    /// Changes that are known to be other people's: they came with commits that were pulled or
    /// merged, or another turn in this worktree has been closed with them as its work.
    pub merged_in: Vec<Change>,
    /// Those changes of [`inherited`] that were still in place at the claim.
    pub carried_over: Vec<Change>,
}

/// `first`, then `second`, as one set of changes. A change that `second` undoes drops out.
pub fn compose(first: &[Change], second: &[Change]) -> Vec<Change> {
    let mut by_path: BTreeMap<&RepoPath, Change> = BTreeMap::new();
    for change in first {
        by_path.insert(&change.path, change.clone());
    }
    for change in second {
        let whole = by_path
            .entry(&change.path)
            .or_insert_with(|| change.clone());
        whole.after = change.after.clone();
    }
    by_path
        .into_values()
        .filter(|change| change.before != change.after)
        .collect()
}

/// Refuses if there is any change out of scope. The refusal names protected paths first.
pub fn refuse_out_of_scope(
    goal: &Goal,
    todo_id: Option<TodoId>,
    out_of_scope: &[Change],
) -> Result<(), Refusal> {
    if out_of_scope.is_empty() {
        return Ok(());
    }
    let matcher = PathMatcher::new(&goal.protect)?;
    let (protected, others): (Vec<&Change>, Vec<&Change>) = out_of_scope
        .iter()
        .partition(|change| matcher.is_touched_by(change));
    let shown = protected.iter().chain(&others).take(MAX_PATHS_SHOWN);
    let paths: Vec<RepoPath> = shown.map(|change| change.path.clone()).collect();
    let protected_paths = paths.iter().take(protected.len()).cloned().collect();
    Err(Refusal::OutOfScope {
        todo_id,
        more: out_of_scope.len() - paths.len(),
        paths,
        protected_paths,
    })
}

/// The owner accepts what a todo changed outside its scope: these contents, and no later ones.
/// With no diff of an open turn, that is what the todo's earlier turns left behind.
pub fn accept(tx: &mut Tx, id: TodoId, turn_diff: Option<&TurnDiff>) -> Result<(), Refusal> {
    tx.require_owner(ACCEPT_PATHS)?;
    let todo = tx.goal().todo(id)?;
    let changes = match turn_diff {
        Some(turn_diff) => judge(&tx.board(), todo, turn_diff)?.out_of_scope,
        None => {
            let left_behind = todo.state.out_of_scope.iter();
            left_behind.map(|left| left.change.clone()).collect()
        }
    };
    if !changes.is_empty() {
        tx.permit(PermitKind::Paths { changes });
    }
    Ok(())
}

/// A set of changes, compared by what each leaves at its path and not by what was there before.
struct PathContents<'a>(BTreeSet<(&'a RepoPath, &'a Option<Content>)>);

impl<'a> PathContents<'a> {
    fn of(changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let changes = changes.into_iter();
        Self(changes.map(|it| (&it.path, &it.after)).collect())
    }

    /// What the owner has accepted, in any goal.
    fn accepted(state: &'a State) -> Self {
        let mut accepted = vec![];
        for permit in state.goals.iter().flat_map(|goal| &goal.permits) {
            if let PermitKind::Paths { changes } = &permit.allows {
                accepted.extend(changes);
            }
        }
        Self::of(accepted)
    }

    fn contains(&self, change: &Change) -> bool {
        self.0.contains(&(&change.path, &change.after))
    }
}
