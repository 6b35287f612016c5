//! An open turn: who holds a todo, where, and until when.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::macros::string_newtypes;
use crate::model::text::secrets;
use crate::model::{
    AgentId, Change, CodeRef, Digest, Invalid, Opinion, RepoPath, Span, Text, Time, TurnId, Usage,
    is_default,
};

/// An open turn and its lease: an agent's sole right to a todo, for a limited time.
///
/// It is part of its todo's file, so a todo has at most one. Claiming writes it, and ending the
/// turn removes it. It stays after its lease has expired, until a later command ends the turn.
#[serde_with::apply(
    bool => #[serde(default, skip_serializing_if = "is_default")],
    usize => #[serde(default, skip_serializing_if = "is_default")],
    Span => #[serde(default, skip_serializing_if = "is_default")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub agent: AgentId,
    /// Only this turn can settle the todo, so an agent that lost its lease cannot.
    pub turn: TurnId,
    pub opened_at: Time,
    pub renewed_at: Time,
    /// When the lease ends, leaving aside any wait at a gate, which stops its clock.
    pub expires_at: Time,
    /// The time to be charged, up to `renewed_at`.
    pub used: Span,
    pub place: Place,
    /// The code at the claim, against which the turn's changes are found.
    pub code: CodeRef,
    /// The length of HEAD's reflog at the claim. Later entries tell the commits that the turn made
    /// from those that it pulled.
    pub reflog: usize,
    /// The branch that was checked out at the claim, if any.
    pub branch: Option<Text>,
    /// A runner holds it. The runner is known to be alive for as long as it holds its worktree's
    /// lock.
    pub hosted: bool,
    /// It was opened to review the todo's finished work, and not to work on it.
    pub is_review: bool,
    /// Its runner is gone. This is observed on reading, and never stored.
    #[serde_with(skip_apply)]
    #[serde(skip)]
    pub orphaned: bool,
    /// Its first holder passed it on, so the new one may be in another worktree.
    pub handed_over: bool,
    /// Files that an authorised check created. Only release 0.1.0 lists them here: what a check
    /// writes is evidence.
    pub byproducts: Vec<RepoPath>,
    /// The digest of the todo's wording, as the holder was last shown it.
    pub wording: Option<Digest>,
    /// How the host of a hosted turn has asked to settle it.
    pub proposal: Option<Box<Proposal>>,
}

/// A host's own `todo complete`. The host may go on to change the code, so its runner judges this
/// when the host has exited.
#[serde_with::apply(
    bool => #[serde(default, skip_serializing_if = "is_default")],
    Usage => #[serde(default, skip_serializing_if = "is_default")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// False if it only records progress.
    pub complete: bool,
    pub summary: Option<Text>,
    pub evidence: Vec<Text>,
    pub no_change: Option<Text>,
    pub reverts: Vec<Text>,
    pub usage: Usage,
    /// From `review approve` or `review request-changes`. The summary is then its reason.
    pub verdict: Option<Opinion>,
}

impl Claim {
    /// The length of the lease, as it was last renewed.
    pub fn ttl(&self) -> Span {
        self.expires_at.since(self.renewed_at)
    }
}

/// Where a caller runs. It is all hashes, so that the state names no machine and no path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// One clone on one machine.
    pub clone: LocationHash,
    pub worktree: LocationHash,
    /// The machine's present boot, if the system tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot: Option<LocationHash>,
}

/// Tells clones, worktrees or boots apart without naming them.
///
/// It is 1 to 16 ASCII letters and digits, unless it was redacted, so it is safe in a file name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocationHash(String);

string_newtypes!(LocationHash);

impl LocationHash {
    const LENGTH: usize = 16;

    fn checked(text: &str) -> Result<Self, Invalid> {
        let is_hash_char = |c: char| c.is_ascii_alphanumeric();
        let is_plain = (1..=Self::LENGTH).contains(&text.len()) && text.chars().all(is_hash_char);
        if !is_plain && !secrets::is_redacted_word(text, is_hash_char) {
            return Err(Invalid::not(text, "the hash of a location"));
        }
        Ok(Self(text.to_owned()))
    }

    /// The hash of whatever identifies a location, such as a machine's id and a path.
    pub fn of(identity: &[u8]) -> Self {
        Self::checked(&Digest::of(identity).hex()[..Self::LENGTH]).expect("a digest is hex")
    }

    /// Stands for the worktree of an imported turn, which is not known.
    pub fn imported() -> Self {
        Self::checked("imported").expect("it is a short word")
    }
}

impl FromStr for LocationHash {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::checked(text)
    }
}

/// A change that a turn may not make, and left behind when it ended without being settled.
///
/// The todo keeps it, so that releasing the todo and claiming it again does not make the change
/// part of the code that the new turn starts from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutOfScopeChange {
    #[serde(flatten)]
    pub change: Change,
    /// It takes away earlier work. If it is outside the scope too, it is also listed without this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub undoes: bool,
    pub agent: AgentId,
    pub worktree: LocationHash,
}
