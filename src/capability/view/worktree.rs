//! The caller's worktree as a workflow sees it. Nothing here changes a file, the index or a branch.

use std::path::Path;

use crate::capability::view::ReadOnlyContext;
use crate::model::{Change, Code, CodeRef, GitName, GoalId, Oid};
use crate::ops::Result;
use crate::workspace::Workspace;

/// The part of `Workspace` that a workflow may use.
pub struct WorktreeView<'a>(Workspace<'a>);

impl<'a> ReadOnlyContext<'a> {
    /// Fails in a bare repository.
    pub fn worktree(self) -> Result<WorktreeView<'a>> {
        Ok(WorktreeView(self.ctx.workspace()?))
    }
}

impl WorktreeView<'_> {
    pub fn top(&self) -> &Path {
        self.0.top
    }

    /// None on a detached HEAD, or if the name is not safe in a command line.
    pub fn current_branch(&self) -> Option<GitName> {
        self.0.current_branch()?.parse().ok()
    }

    /// The code as it is now, with its uncommitted changes.
    pub fn observe(&self) -> Result<Code> {
        Ok(self.0.observe()?)
    }

    /// Whether this clone has the commit that the code is based on.
    pub fn knows(&self, code: &CodeRef) -> bool {
        self.0.knows(code)
    }

    pub fn changes(&self, from: &Code, to: &Code) -> Result<Vec<Change>> {
        Ok(self.0.changes(from, to)?)
    }

    /// Those of the changes whose result `code` still has.
    pub fn still_in(&self, code: &Code, changes: &[Change]) -> Result<Vec<Change>> {
        Ok(self.0.still_in(code, changes)?)
    }

    /// How many commits `head` adds to `base`.
    pub fn count_commits(&self, base: &Oid, head: &Oid) -> Result<usize> {
        Ok(self.0.commits_in(Some(base), head)?.len())
    }

    /// Keeps the whole of the code among the goal's snapshots, so that it can be restored later.
    pub fn keep(&self, goal: &GoalId, code: &Code) -> Result<Oid> {
        Ok(self.0.keep(goal, code, u64::MAX)?)
    }
}
