//! The judgement of whether a goal is finished. `kernel::goal::audit` has the rules.

use serde::{Deserialize, Serialize};

use crate::model::{AgentId, AuditId, CodeRef, Digest, GateId, Run, Time};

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
