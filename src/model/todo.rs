//! A todo and its claim: the only record that agents change in place.

use serde::{Deserialize, Serialize};

use super::{
    AgentId, Capability, Change, CodeRef, CommandLine, Condition, Glob, Link, Monitor, RepoPath,
    RunOutcome, Span, Text, Time, TodoId, TurnId, is_default, word_enum,
};

word_enum! {
    #[derive(Default)]
    Priority { P0 = "P0", #[default] P1 = "P1", P2 = "P2", P3 = "P3", P4 = "P4" }
}

word_enum! {
    /// A claimed todo is `open` with a claim.
    #[derive(Default)]
    Status { #[default] Open = "open", Blocked = "blocked", Deferred = "deferred", Done = "done", Superseded = "superseded" }
}

impl Status {
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Superseded)
    }
}

word_enum! {
    #[derive(Default)]
    TodoKind {
        #[default]
        Work = "work",
        /// Made by loopx to carry a planning turn.
        Plan = "plan",
        /// Polled by loopx, and never claimed.
        Monitor = "monitor",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    pub id: TodoId,
    pub text: Text,
    pub status: Status,
    /// Why it is blocked, deferred or superseded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: TodoKind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: Priority,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<TodoId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub validation_command: Option<CommandLine>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write_scope: Vec<Glob>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub read_only: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub capabilities: Vec<Capability>,
    #[serde(default, rename = "for", skip_serializing_if = "is_default")]
    pub meant_for: Option<AgentId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_by_author_of: Option<TodoId>,
    /// The authors of work that is not a todo of this goal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_for: Vec<AgentId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_turns: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resume_when: Option<Condition>,
    /// After each success it comes due again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub every: Option<Span>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub monitor: Option<Box<Monitor>>,
    /// Not handed out before this, after a check said "not yet".
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_before: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub claim: Option<Box<Claim>>,
    /// Turns in a row that ended without progress.
    #[serde(default, skip_serializing_if = "is_default")]
    pub strikes: u32,
    /// How its last check ended, unless it passed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_check: Option<RunOutcome>,
    /// Changes out of scope that an unsettled turn left behind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub strays: Vec<Stray>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced_by: Vec<TodoId>,
    /// Who has held it, latest last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub worked_by: Vec<AgentId>,
    /// The closing receipts of a recurring todo's last success and last failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_success: Option<Link>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_failure: Option<Link>,
    /// The closing receipts of its turns; for a recurring todo, of those since its last success.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Link>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Link>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Link>,
    /// Its place in the order of creation, which a clock could get wrong.
    pub rank: u64,
    pub created_by: AgentId,
    pub created_at: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    pub closed_at: Option<Time>,
}

impl Todo {
    /// How many links of each kind a todo keeps. Older records stay in the state, and in `history`.
    pub const MAX_LINKS: usize = 100;

    pub fn new(id: TodoId, text: Text, rank: u64, created_by: AgentId, created_at: Time) -> Self {
        Self {
            id,
            text,
            status: Status::Open,
            reason: None,
            kind: TodoKind::Work,
            priority: Priority::default(),
            after: vec![],
            validation_command: None,
            write_scope: vec![],
            read_only: false,
            capabilities: vec![],
            meant_for: None,
            not_by_author_of: None,
            not_for: vec![],
            max_turns: None,
            resume_when: None,
            every: None,
            monitor: None,
            last_success: None,
            last_failure: None,
            not_before: None,
            claim: None,
            strikes: 0,
            last_check: None,
            strays: vec![],
            replaced_by: vec![],
            worked_by: vec![],
            turns: vec![],
            evidence: vec![],
            notes: vec![],
            rank,
            created_by,
            created_at,
            closed_at: None,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.status.is_closed()
    }
}

/// An open turn and its lease.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub agent: AgentId,
    /// The fence: only this turn can settle.
    pub turn: TurnId,
    pub opened_at: Time,
    pub renewed_at: Time,
    /// Before any wait at a gate, which stops the lease's clock.
    pub expires_at: Time,
    /// Chargeable time up to `renewed_at`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub used: Span,
    pub place: Place,
    pub code: CodeRef,
    /// The length of HEAD's reflog at the claim: later entries tell the turn's own commits from pulled ones.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reflog: usize,
    /// Held by a runner, which is known to live for as long as it holds its worktree's lock.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hosted: bool,
    /// Its runner is gone. This is observed on read, and never stored.
    #[serde(skip)]
    pub orphaned: bool,
    /// Passed on by its first holder, so the new one may be in another worktree.
    #[serde(default, skip_serializing_if = "is_default")]
    pub handed_over: bool,
    /// Files that an authorised check created, which are not the turn's doing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub byproducts: Vec<RepoPath>,
}

impl Claim {
    pub fn ttl(&self) -> Span {
        self.expires_at.since(self.renewed_at)
    }
}

/// A digest that tells places apart without naming them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark(pub String);

/// Where a caller runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// One clone on one machine.
    pub clone: Mark,
    pub worktree: Mark,
    #[serde(default, skip_serializing_if = "is_default")]
    pub boot: Option<Mark>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stray {
    #[serde(flatten)]
    pub change: Change,
    pub agent: AgentId,
    pub worktree: Mark,
}
