//! An open turn: who holds a todo, where, and until when.

use serde::{Deserialize, Serialize};

use crate::model::{AgentId, Change, CodeRef, RepoPath, Span, Time, TurnId, is_default};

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
pub struct LocationHash(pub String);

/// Where a caller runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// One clone on one machine.
    pub clone: LocationHash,
    pub worktree: LocationHash,
    #[serde(default, skip_serializing_if = "is_default")]
    pub boot: Option<LocationHash>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutOfScopeChange {
    #[serde(flatten)]
    pub change: Change,
    pub agent: AgentId,
    pub worktree: LocationHash,
}
