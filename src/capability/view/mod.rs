//! All that a workflow can see and do.
//!
//! The types here wrap the caller's `Context` in private fields and never hand it out, nor the
//! store. So a workflow has no way to write the state, and can only return proposals.
//!
//! A few services do leave something behind in this clone, outside the state: fetched commits
//! (`pull_code`, `branch`), kept code (`worktree`) and a journal (`journal`). Others run the goal's
//! commands or an extension, and their documentation says so.

mod branch;
mod context;
mod journal;
mod pull_code;
mod worktree;

pub use self::context::ReadOnlyContext;
pub use self::journal::WorkflowJournal;
pub use self::pull_code::FileVersion;
use crate::capability::provider::{self, ChildOutput};
use crate::kernel::{Board, GoalState, State};
use crate::model::{Change, Code, CodeRef, CommandLine, Evidence, Link, Receipt, Run, Todo};
use crate::ops::code::{checks, recorded};
use crate::ops::goal::pin::{self, PinnedCode};
use crate::ops::{Context, Result};
use crate::store::Snapshot;

/// One goal at one version of the state, as its workflow sees it during a step.
#[derive(Clone, Copy)]
pub struct WorkflowView<'a> {
    pub goal: &'a GoalState,
    ctx: &'a Context,
    /// The same caller in a worktree at the branch's tip, if one was taken for this step.
    at_tip: Option<&'a Context>,
    snapshot: &'a Snapshot,
}

impl<'a> WorkflowView<'a> {
    pub fn new(ctx: &'a Context, snapshot: &'a Snapshot, goal: &'a GoalState) -> Self {
        Self {
            goal,
            ctx,
            at_tip: None,
            snapshot,
        }
    }

    pub fn with_worktree_at_tip(self, at_tip: Option<&'a Context>) -> Self {
        Self { at_tip, ..self }
    }

    /// As [`context`](Self::context), in the worktree that has the goal's code.
    pub fn context_of_code(self) -> ReadOnlyContext<'a> {
        ReadOnlyContext::new(self.at_tip.unwrap_or(self.ctx))
    }

    /// The repository and the providers, which do not depend on the goal.
    pub fn context(self) -> ReadOnlyContext<'a> {
        ReadOnlyContext::new(self.ctx)
    }

    pub fn state(self) -> &'a State {
        &self.snapshot.state
    }

    /// The same view of each goal in the state, this one included.
    pub fn all_goals(self) -> impl Iterator<Item = Self> {
        let goals = self.state().goals.iter();
        goals.map(move |goal| Self { goal, ..self })
    }

    pub fn board(self) -> Board<'a> {
        self.ctx.board(self.snapshot, self.goal)
    }

    /// The receipt of the last turn on a todo, if it has had one.
    pub fn last_receipt(self, todo: &Todo) -> Result<Option<Receipt>> {
        let version = &self.snapshot.version;
        let link = todo.state.turns.last();
        let mut receipts = self.ctx.store.records(version, &self.goal.goal.id, link)?;
        Ok(receipts.pop())
    }

    pub fn evidence(self, links: &[Link]) -> Result<Vec<Evidence>> {
        let version = &self.snapshot.version;
        Ok(self.ctx.store.records(version, &self.goal.goal.id, links)?)
    }

    /// What the turns on a todo changed, taken together.
    pub fn changes_of(self, todo: &Todo) -> Result<Vec<Change>> {
        recorded::changes(self.ctx, self.snapshot, self.goal, &todo.state.evidence)
    }

    /// The code that a receipt or an observation refers to.
    pub fn recorded_code(self, at: &CodeRef) -> Result<Code> {
        let version = &self.snapshot.version;
        Ok(self.ctx.store.code(version, &self.goal.goal.id, at)?)
    }

    /// Runs a check in the worktree, under the same rules of authority as at the end of a turn.
    pub fn run_check(self, command: &CommandLine) -> Result<Run> {
        checks::run(self.ctx, self.goal, command)
    }

    /// Runs a command in the worktree, within the goal's time limit, and returns all that it
    /// printed. The command must come from the workflow's settings, which the owner authorised.
    pub fn measure(self, command: &CommandLine) -> Result<ChildOutput> {
        let workspace = self.ctx.workspace()?;
        let mut shell = workspace.child("sh");
        shell.args(["-c", command]);
        let mut output = provider::call(self.ctx, shell, "", self.goal.goal.time_limit())?;
        output.stderr = workspace.tidy(&output.stderr);
        Ok(output)
    }

    /// A shell line that turns the `current` code into `pinned`. None if it is that already.
    pub fn restore_command(self, pinned: PinnedCode, current: &Code) -> Result<Option<String>> {
        pin::restore_command(self.ctx, self.goal, pinned, current)
    }

    /// The same, for the code that the goal's observations pinned last.
    pub fn restore_latest_command(self, current: &Code) -> Result<Option<String>> {
        pin::restore_latest_command(self.ctx, self.snapshot, self.goal, current)
    }
}
