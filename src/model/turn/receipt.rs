//! The accounts of a goal's turns.
//!
//! No total is stored. What a goal has spent is a sum over its receipts, so two machines can both
//! add receipts without a conflict. `kernel::goal::charge` says what a turn's receipts add up to.

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, CodeRef, Cost, GivenVerdict, Glob, Link, LocationHash, Oid, ReceiptId, RepoPath, Text,
    Time, TodoId, TurnId, is_default, word_enum,
};

/// A turn was opened, closed or charged more. The kernel adds one at each of those moments.
#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    Usage => #[serde(default, skip_serializing_if = "is_default")],
    WorkRecord => #[serde(default, skip_serializing_if = "is_default")],
)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub id: ReceiptId,
    pub kind: ReceiptKind,
    pub turn: TurnId,
    pub todo: TodoId,
    pub agent: AgentId,
    /// How the turn ended, on a closing receipt.
    pub result: Option<ResultKind>,
    pub summary: Option<Text>,
    /// The time that is charged, in the quota's slots.
    pub slots: u64,
    pub usage: Usage,
    /// When the charge entered the quota's window, if that was before `at`.
    pub charged_at: Option<Time>,
    pub evidence: Vec<Link>,
    /// The todo's own write scope. Another turn in the same worktree is not blamed for changes
    /// inside it.
    pub write_scope: Vec<Glob>,
    pub worktree: LocationHash,
    pub code: Option<CodeRef>,
    pub work: WorkRecord,
    pub at: Time,
}

/// What a closing receipt says of its turn's change, beside the evidence.
#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    bool => #[serde(default, skip_serializing_if = "is_default")],
)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkRecord {
    /// The first of the paths that it changed and was not allowed to.
    pub refused_paths: Vec<RepoPath>,
    /// Why its todo needed no change.
    pub no_change: Option<Text>,
    /// The finished todos whose work it took away, as it said that it would.
    pub reverted_todos: Vec<TodoId>,
    /// The same for uncommitted edits that no turn had made.
    pub reverted_paths: Vec<RepoPath>,
    /// The files in which it dropped the other side of a conflict, as it said that it would.
    pub one_sided: Vec<RepoPath>,
    /// The commit that `--commit-turns` made of it.
    pub commit: Option<Oid>,
    /// Why `--commit-turns` made none.
    pub not_committed: Option<Text>,
    /// Set if it is the owner's `turn undo`. That is recorded as a turn, and charged nothing.
    pub undoes: Option<Undone>,
    /// It is loopx's own try at a merge. That is recorded as a turn, and charged nothing.
    pub is_merge: bool,
    /// Its host was at fault, so it counts against no limit on turns. A later receipt can say so too.
    pub host_at_fault: bool,
    /// Its host was stopped at the goal's limit on tokens or cost.
    pub stopped_at_limit: bool,
    /// The first of the things that its host was not allowed to do.
    pub denied: Vec<Text>,
    /// Who ended a hosted turn, if that was neither its host nor its runner.
    pub ended_by: Option<AgentId>,
    /// It completed its todo in a goal with `--review`, so its work had to wait for a verdict.
    pub needs_review: bool,
    /// It was a review, and no work on its todo.
    pub is_review: bool,
    /// The verdict that it gave.
    pub verdict: Option<GivenVerdict>,
}

/// What a `turn undo` took out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undone {
    pub turn: TurnId,
    /// The todo was done, and the undo opened it again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reopened: bool,
}

impl Receipt {
    /// Whether it records something as a turn that was never opened, and so uses none of the budget:
    /// an undo, loopx's own merge, or a verdict that was given with no review turn.
    pub fn is_free(&self) -> bool {
        let is_bare_verdict = self.work.verdict.is_some() && self.slots == 0;
        self.work.undoes.is_some() || self.work.is_merge || is_bare_verdict
    }

    /// When the charge entered the quota's window.
    pub fn charged_at(&self) -> Time {
        self.charged_at.unwrap_or(self.at)
    }
}

word_enum! {
    /// Which moment of its turn a receipt records.
    ReceiptKind {
        /// Its `slots` are what the turn costs if it is never closed.
        Opened = "opened",
        Closed = "closed",
        /// A higher charge for a closed turn. The largest counts.
        Raised = "raised",
    }
}

word_enum! {
    /// How a turn ended.
    ResultKind {
        /// The todo is done.
        ValidatedCompletion = "validated_completion",
        /// The work moved on, and the todo stays open.
        ValidatedProgress = "validated_progress",
        /// The agent says that something must be fixed first.
        RepairRequired = "repair_required",
        /// The agent says that the plan must change.
        ReplanRequired = "replan_required",
        /// The agent needs the owner.
        UserActionRequired = "user_action_required",
        /// Nothing can be done until later.
        Wait = "wait",
        /// The agent's host gave no result that could be used.
        HostFailure = "host_failure",
        /// The agent's result did not pass the checks or the scope guard.
        ValidationFailed = "validation_failed",
        /// The agent's result could not be recorded.
        WritebackFailed = "writeback_failed",
        /// The goal's last todo is done, but its audit failed.
        TerminalCloseoutFailed = "terminal_closeout_failed",
        /// Given back without a result.
        Released = "released",
        /// Expired or taken over, and closed by the next claim.
        LeaseLost = "lease_lost",
    }
}

/// The tokens and money that a turn used, as its agent or its host reports them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub cost: Cost,
    /// Its host did not report all of its tokens, so the figure is only the least that it used.
    #[serde(skip_serializing_if = "is_default")]
    pub tokens_unknown: bool,
    /// The same for its cost.
    #[serde(skip_serializing_if = "is_default")]
    pub cost_unknown: bool,
}

impl Usage {
    /// A host's figures. One that it did not give, or that makes no sense, is unknown.
    pub fn reported(tokens: Option<u64>, cost: Option<f64>) -> Self {
        let cost = cost.and_then(Cost::checked);
        Self {
            tokens: tokens.unwrap_or(0),
            cost: cost.unwrap_or_default(),
            tokens_unknown: tokens.is_none(),
            cost_unknown: cost.is_none(),
        }
    }

    pub fn unknown() -> Self {
        Self::reported(None, None)
    }

    pub fn has_figures(self) -> bool {
        self.tokens > 0 || self.cost != Cost::default()
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(other.tokens),
            cost: self.cost.plus(other.cost),
            tokens_unknown: self.tokens_unknown || other.tokens_unknown,
            cost_unknown: self.cost_unknown || other.cost_unknown,
        }
    }
}
