//! What earlier turns left in this worktree that a turn must put right before it can settle.
//!
//! What has been put right, or allowed, is left out.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::code::scope::{self, TurnDiff};
use crate::model::{OutOfScopeChange, RepoPath, Todo, UnfinishedGit};
use crate::view::View;
use crate::workspace::Workspace;

#[derive(Default, Serialize)]
pub struct Leftovers {
    /// Paths that were changed outside the scope.
    #[serde(rename = "strays")]
    out_of_scope: Vec<RepoPath>,
    /// Paths in which earlier work was taken away.
    undone: Vec<RepoPath>,
    unfinished_git: Option<UnfinishedGit>,
}

impl<'a> View<'a> {
    pub(super) fn leftovers(&self, goal: &'a GoalState, todo: &Todo) -> Leftovers {
        let Ok(workspace) = Workspace::of(&self.store.repo) else {
            return Leftovers::default();
        };
        let mut found = Leftovers {
            unfinished_git: workspace.stopped_command(),
            ..Leftovers::default()
        };
        let claim = todo.state.claim.as_deref();
        let left: Vec<&OutOfScopeChange> = match claim {
            Some(claim) => scope::inherited(&self.snapshot.state, todo, claim),
            None => todo.state.out_of_scope.iter().collect(),
        };
        if left.is_empty() {
            return found;
        }
        let Some(code) = self.worktree_code() else {
            return found;
        };
        let in_place = |undoes: bool| {
            let changes = left
                .iter()
                .filter(|it| it.undoes == undoes)
                .map(|it| &it.change);
            workspace.still_in(code, changes).unwrap_or_default()
        };

        let mut strays = in_place(false);
        if let Some(claim) = claim {
            let mut diff = TurnDiff::new(claim.turn, code.clone(), vec![]);
            diff.carried_over = strays.clone();
            if let Ok(judged) = scope::judge(&self.board(goal), todo, claim, &diff) {
                strays = judged.out_of_scope;
            }
        }
        found.out_of_scope = strays.into_iter().map(|change| change.path).collect();
        found.undone = in_place(true)
            .into_iter()
            .map(|change| change.path)
            .collect();
        found
            .out_of_scope
            .retain(|path| !found.undone.contains(path));
        found
    }
}
