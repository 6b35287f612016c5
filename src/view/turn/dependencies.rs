//! What a turn should know of the finished todos that its own todo waited for: what each of them
//! reported, and whether its code has reached this worktree.

use std::cmp::Reverse;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::code::presence::Comparer;
use crate::model::Receipt;
use crate::model::{
    Change, Evidence, Fact, Grade, Oid, RepoPath, Status, Text, Todo, TodoId, last_n, listed,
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
            // A runner's worktree starts from the branch's tip, which has all that is done.
            if goal.goal.branch.is_none() || !self.caller.is_runner {
                let missing = self.latest_missing_diff(goal, todo, dependency, &evidence)?;
                found.missing.extend(missing);
            }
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
            let last_turn: Option<Receipt> = self
                .records(goal, last_n(&dependency.state.turns, 1))?
                .pop();
            let landed = dependency.state.branch.landed.as_ref();
            let commit = last_turn.and_then(|receipt| receipt.work.commit);
            let commit = commit.or(landed.map(|landed| landed.commit.clone()));
            let paths = self.paths_without(goal, todo, changes, commit.as_ref())?;
            if !paths.is_empty() {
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

    /// The paths that lack these changes, in the code at the todo's claim or else in the worktree.
    ///
    /// Content that differs from both sides may be later work on top of the changes. That is doubted
    /// only if they are in a `commit` which the code does not have.
    fn paths_without<'c>(
        &self,
        goal: &GoalState,
        todo: &Todo,
        changes: &'c [Change],
        commit: Option<&Oid>,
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
        let has_commit = match (commit, &code.at.head) {
            (Some(commit), Some(head)) => Some(self.store.repo.is_ancestor(commit, head)),
            _ => None,
        };
        if has_commit == Some(true) {
            return Ok(vec![]);
        }
        let lines = Comparer {
            read: &|path, content| workspace.text_at(path, content),
            was_reset: &|| true,
        };
        let mut paths = vec![];
        for change in changes.iter().take(MAX_PATHS_COMPARED) {
            let Ok(content) = workspace.content(code, &change.path) else {
                continue;
            };
            let is_gone =
                || !workspace.has_both_sides(change) || lines.is_gone(change, content.as_ref());
            let is_doubted = has_commit == Some(false) && content != change.after;
            if content == change.before || (is_doubted && is_gone()) {
                paths.push(&change.path);
            }
        }
        Ok(paths)
    }
}
