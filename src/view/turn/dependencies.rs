//! What a turn should know of the finished todos that its own todo waited for: what each of them
//! reported, and whether its code has reached this worktree.

use std::cmp::Reverse;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::model::Receipt;
use crate::model::{
    Change, Evidence, Fact, Grade, RepoPath, Status, Text, Todo, TodoId, last_n, listed,
};
use crate::view::View;
use crate::view::error::Result;
use crate::view::turn::packet::MAX_ITEMS_READ;
use crate::workspace::Workspace;

/// How many paths of one diff are looked for in the worktree.
const MAX_PATHS_COMPARED: usize = 200;

/// Each list starts with the dependency that was finished last.
#[derive(Default)]
pub struct Dependencies<'a> {
    pub missing: Vec<MissingDependency>,
    pub results: Vec<DependencyResult<'a>>,
}

/// A dependency whose changes are not in this worktree.
#[derive(Serialize)]
pub struct MissingDependency {
    todo_id: TodoId,
    /// The code that holds them.
    code: String,
    paths: String,
}

/// What a dependency's last turn had to say.
#[derive(Serialize)]
pub struct DependencyResult<'a> {
    text: &'a Text,
    summary: Text,
    /// Nothing but an agent's word supports it.
    asserted: bool,
}

impl<'a> View<'a> {
    pub(super) fn dependencies(
        &self,
        goal: &'a GoalState,
        todo: &Todo,
    ) -> Result<Dependencies<'a>> {
        let board = self.board(goal);
        let mut done: Vec<&Todo> = vec![];
        for id in &todo.spec.after {
            done.extend(board.lineage(*id));
        }
        done.retain(|dependency| dependency.state.status == Status::Done);
        done.sort_by_key(|dependency| Reverse(dependency.state.closed_at));

        let mut found = Dependencies::default();
        for dependency in done.into_iter().take(MAX_ITEMS_READ) {
            let links = last_n(&dependency.state.evidence, MAX_ITEMS_READ);
            let evidence: Vec<Evidence> = self.records(goal, links)?;
            let last_turn = self.turns(goal, dependency, 1)?.pop();
            if let Some(summary) = last_turn.and_then(|turn| turn.summary) {
                found.results.push(DependencyResult {
                    text: &dependency.spec.text,
                    summary,
                    asserted: evidence.iter().all(|it| it.grade == Grade::Asserted),
                });
            }
            let missing = self.latest_missing_diff(goal, todo, dependency, &evidence)?;
            found.missing.extend(missing);
        }
        Ok(found)
    }

    /// The latest diff among a dependency's evidence that the todo's code lacks some of.
    fn latest_missing_diff(
        &self,
        goal: &GoalState,
        todo: &Todo,
        dependency: &Todo,
        evidence: &[Evidence],
    ) -> Result<Option<MissingDependency>> {
        for evidence in evidence.iter().rev() {
            let Fact::Diff {
                changes,
                by_check: false,
            } = &evidence.fact
            else {
                continue;
            };
            let paths = self.paths_still_unchanged(goal, todo, changes)?;
            if !paths.is_empty() {
                let last_turn: Option<Receipt> = self
                    .records(goal, last_n(&dependency.state.turns, 1))?
                    .pop();
                let commit = last_turn.and_then(|receipt| receipt.work.commit);
                return Ok(Some(MissingDependency {
                    todo_id: dependency.id,
                    code: commit.map_or_else(
                        || evidence.code.describe(),
                        |commit| commit.short().to_owned(),
                    ),
                    paths: listed(paths, 5),
                }));
            }
        }
        Ok(None)
    }

    /// The paths that are as they were before these changes, in the code at the todo's claim or
    /// else in the worktree. Any other content may be later work on top of the changes.
    fn paths_still_unchanged<'c>(
        &self,
        goal: &GoalState,
        todo: &Todo,
        changes: &'c [Change],
    ) -> Result<Vec<&'c RepoPath>> {
        let Ok(workspace) = Workspace::of(&self.store.repo) else {
            return Ok(vec![]);
        };
        let at_claim;
        let code = if let Some(claim) = &todo.state.claim {
            at_claim = self.stored_code(goal, &claim.code)?;
            &at_claim
        } else if let Some(code) = self.worktree_code() {
            code
        } else {
            return Ok(vec![]);
        };
        let mut paths = vec![];
        for change in changes.iter().take(MAX_PATHS_COMPARED) {
            let content = workspace.content(code, &change.path);
            if content.is_ok_and(|content| content == change.before) {
                paths.push(&change.path);
            }
        }
        Ok(paths)
    }
}
