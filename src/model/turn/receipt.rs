//! Receipts: turns opened, closed and charged; effects; audits. Totals are sums over these.

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, AuditId, CodeRef, Cost, Digest, EffectId, GateId, Glob, Link, LocationHash, Place,
    ReceiptId, Run, Text, Time, TodoId, TurnId, is_default, word_enum,
};

word_enum! {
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
        ValidatedCompletion = "validated_completion",
        ValidatedProgress = "validated_progress",
        RepairRequired = "repair_required",
        ReplanRequired = "replan_required",
        UserActionRequired = "user_action_required",
        Wait = "wait",
        HostFailure = "host_failure",
        ValidationFailed = "validation_failed",
        WritebackFailed = "writeback_failed",
        TerminalCloseoutFailed = "terminal_closeout_failed",
        /// Given back without a result.
        Released = "released",
        /// Expired or taken over, and closed by the next claim.
        LeaseLost = "lease_lost",
    }
}

/// What a turn took from the model, as its agent or host reports it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub cost: Cost,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub id: ReceiptId,
    pub kind: ReceiptKind,
    pub turn: TurnId,
    pub todo: TodoId,
    pub agent: AgentId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: Option<ResultKind>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub summary: Option<Text>,
    pub slots: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
    /// When the charge entered the window, if that was before `at`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub charged_at: Option<Time>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Link>,
    /// The todo's declared scope, which excuses a neighbour in the same worktree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write_scope: Vec<Glob>,
    pub worktree: LocationHash,
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Option<CodeRef>,
    pub at: Time,
}

impl Receipt {
    pub fn charged_at(&self) -> Time {
        self.charged_at.unwrap_or(self.at)
    }
}

word_enum! {
    EffectStage {
        /// Committed before the command starts. A gate gets one, ever.
        Intent = "intent",
        Succeeded = "succeeded",
        Failed = "failed",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub id: EffectId,
    pub gate: GateId,
    pub stage: EffectStage,
    /// Absent from a result when the caller was cut off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: Option<Run>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub readback: Option<Run>,
    pub place: Place,
    pub by: AgentId,
    pub at: Time,
}

/// What an audit judged. It stands until work is added or the acceptance changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub acceptance: Digest,
    /// Of every piece of work, and when it was closed.
    pub work: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub id: AuditId,
    pub passed: bool,
    pub basis: Basis,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Run>,
    /// The gate at which the owner judged what no check could.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gate: Option<GateId>,
    pub code: CodeRef,
    pub by: AgentId,
    pub at: Time,
}
