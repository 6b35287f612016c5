//! The goal's own branch, as a workflow sees it.

use crate::capability::view::WorkflowView;
use crate::model::{Code, CommandLine, GitName, Oid, Run};
use crate::ops::Result;
use crate::ops::branch::{look, update};
use crate::ops::code::checks;

impl WorkflowView<'_> {
    /// The goal's code as it stands: its branch's tip, or else what the caller's worktree holds.
    pub fn code(self) -> Result<Code> {
        let workspace = self.ctx.workspace()?;
        if self.goal.goal.branch.is_none() {
            return Ok(workspace.observe()?);
        }
        let tip = look::tip_here(self.ctx, self.snapshot, self.goal).map_err(look::as_fault)?;
        Ok(workspace.committed(Some(&tip))?)
    }

    /// As `run_check`, on what [`code`](Self::code) gave. That may take a pooled worktree.
    pub fn run_check_on(self, code: &Code, command: &CommandLine) -> Result<Run> {
        let mut worktree = None;
        if self.goal.goal.branch.is_some()
            && let Some(commit) = &code.at.head
        {
            worktree = look::worktree_at(self.ctx, self.goal, commit)?;
        }
        let ctx = worktree.as_ref().map_or(self.ctx, |worktree| &worktree.ctx);
        checks::run(ctx, self.goal, command)
    }

    /// Fetches a remote's branch, such as `origin/main`, and returns its commit.
    pub fn fetch(self, branch: &GitName) -> Result<Oid> {
        update::fetch_and_resolve(self.ctx, branch).map_err(look::as_fault)
    }
}
