//! The judgement of whether a goal is finished. `kernel::goal::audit` has the rules.

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, AuditId, CodeRef, Digest, GateId, RepoPath, Run, Text, Time, word_enum,
};

/// One audit of a goal, added by whoever ran it once no work was left.
///
/// No flag marks a goal as finished. That follows from an audit that passed, for as long as its
/// `basis` is the goal's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub id: AuditId,
    pub passed: bool,
    pub basis: AuditBasis,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Run>,
    /// The gate at which the owner judged what no check could.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<GateId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original_tests: Option<Box<OriginalTests>>,
    /// An open gate that asked about earlier code, and needs no answer any more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<GateId>,
    pub code: CodeRef,
    pub by: AgentId,
    pub at: Time,
}

/// What an audit judged. The audit stops counting when either digest changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditBasis {
    /// The digest of what the goal must meet to be accepted.
    pub acceptance: Digest,
    /// The digest of every piece of work, and of when it was closed.
    pub work: Digest,
}

/// How the final code fared with the tests that the goal began with. An audit has this only if the
/// work touched tests, or what defines a check.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OriginalTests {
    pub outcome: OriginalOutcome,
    /// The first of the paths that were put back, those that the goal began with first.
    pub paths: Vec<RepoPath>,
    /// The run that did not pass.
    pub run: Option<Run>,
    /// Why the outcome is unknown.
    pub why: Option<Text>,
}

word_enum! {
    OriginalOutcome {
        Passed = "passed",
        /// The code passes today's tests, and fails the original ones.
        Failed = "failed",
        /// They could not be run.
        Unknown = "unknown",
    }
}

impl OriginalTests {
    pub fn passed(&self) -> bool {
        self.outcome == OriginalOutcome::Passed
    }
}
