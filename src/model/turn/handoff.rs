//! What one agent leaves for the next, and what the next one's worktree lacks of it.

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, CodeRef, HandoffId, Link, Oid, RepoPath, Text, Time, TodoId, TurnId, is_default,
};

/// Its decisions and failed approaches are ordinary notes, so that every later turn sees them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handoff {
    pub id: HandoffId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub summary: Option<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub next: Vec<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub to: Option<AgentId>,
    /// The open turn that goes with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub todo: Option<TodoId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub turn: Option<TurnId>,
    /// What that turn had changed so far.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Link>,
    pub code: CodeRef,
    /// The commits of `code` that no remote was known to have, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpushed: Vec<Oid>,
    /// Its place among the goal's handoffs, which a clock could get wrong.
    pub rank: u64,
    pub by: AgentId,
    pub at: Time,
}

/// The part of a handoff's code that a worktree does not have.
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
