//! What one agent leaves for the next, and which of its code the next one does not have.

use serde::{Deserialize, Serialize};

use crate::model::{AgentId, CodeRef, HandoffId, Link, Oid, RepoPath, Text, Time, TodoId, TurnId};

/// Where a goal's work stands, added by an agent that is stopping for the one that takes over.
///
/// The decisions and failed approaches that come with it are stored as ordinary notes, so that
/// every later turn sees them.
#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handoff {
    pub id: HandoffId,
    pub summary: Option<Text>,
    /// What to do next.
    pub next: Vec<Text>,
    /// The agent that it is meant for, if it is not for anyone.
    pub to: Option<AgentId>,
    /// With `turn`, the open turn that is passed on. Both are None between turns.
    pub todo: Option<TodoId>,
    pub turn: Option<TurnId>,
    /// What that turn had changed so far.
    pub evidence: Vec<Link>,
    pub code: CodeRef,
    /// The commits of `code` that no remote was known to have, newest first.
    pub unpushed: Vec<Oid>,
    /// Its place among the goal's handoffs. Times cannot order them, since clocks can be wrong.
    pub rank: u64,
    pub by: AgentId,
    pub at: Time,
}

/// The part of a handoff's code that a worktree does not have. It is found on adopting one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MissingCode {
    /// Newest first.
    pub missing_commits: Vec<Oid>,
    pub missing_paths: Vec<RepoPath>,
    /// Those of `missing_paths` that no commit held.
    pub uncommitted_paths: Vec<RepoPath>,
    /// The clone does not have the handoff's commit, so there may be more than is listed.
    pub needs_fetch: bool,
}

impl MissingCode {
    pub fn is_empty(&self) -> bool {
        self.missing_commits.is_empty() && self.missing_paths.is_empty()
    }
}
