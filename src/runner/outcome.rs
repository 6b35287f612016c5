//! What a hosted turn came to, and what one would do.

use serde::Serialize;

use crate::kernel::decide::Action;
use crate::kernel::turn::hosted::{Fault, Phase};
use crate::model::{
    GateId, GoalId, Oid, ResultKind, Text, TodoId, TurnId, Usage, is_default, word_enum,
};
use crate::view::ShouldRun;

const PHASES: [Phase; 7] = [
    Phase::HostExecute,
    Phase::TypedResult,
    Phase::Validation,
    Phase::DurableWriteback,
    Phase::QuotaSpend,
    Phase::SchedulerApply,
    Phase::SchedulerAck,
];

#[derive(Debug, Serialize)]
pub struct TurnResult {
    pub result_kind: ResultKind,
    pub goal_id: Option<GoalId>,
    /// None when no turn was opened.
    pub todo_id: Option<TodoId>,
    pub turn_id: Option<TurnId>,
    #[serde(skip_serializing_if = "is_default")]
    pub todo_text: Option<Text>,
    /// The host's summary, or why the turn ended otherwise.
    pub reason: String,
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<Fault>,
    pub receipt: Phases,
    pub host_invoked: bool,
    /// It went on from a run that was cut off.
    #[serde(skip_serializing_if = "is_default")]
    pub resumed: bool,
    pub slots: u64,
    pub usage: Usage,
    #[serde(skip_serializing_if = "is_default")]
    pub gate_id: Option<GateId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub new_todo_ids: Vec<TodoId>,
    pub commit: Option<Oid>,
    /// The commit that `--commit-turns` made, or why it made none.
    #[serde(skip_serializing_if = "is_default")]
    pub code_commit: Option<Oid>,
    #[serde(skip_serializing_if = "is_default")]
    pub warning: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Phases {
    pub completed_phases: Vec<Phase>,
    pub failed_phase: Option<Phase>,
}

impl Phases {
    /// The phases before the one that failed. A failed turn is still written back and charged, which `commit` shows.
    pub(super) fn until(failed_phase: Option<Phase>) -> Self {
        Self {
            completed_phases: PHASES
                .into_iter()
                .take_while(|phase| Some(*phase) != failed_phase)
                .collect(),
            failed_phase,
        }
    }
}

impl TurnResult {
    pub(super) fn new(
        result_kind: ResultKind,
        goal_id: Option<GoalId>,
        reason: impl ToString,
    ) -> Self {
        Self {
            result_kind,
            goal_id,
            todo_id: None,
            turn_id: None,
            todo_text: None,
            reason: reason.to_string(),
            failure: None,
            receipt: Phases::default(),
            host_invoked: false,
            resumed: false,
            slots: 0,
            usage: Usage::default(),
            gate_id: None,
            new_todo_ids: vec![],
            commit: None,
            code_commit: None,
            warning: None,
        }
    }

    pub(super) fn not_run(answer: ShouldRun) -> Self {
        let kind = if answer.decision == Action::Ask {
            ResultKind::UserActionRequired
        } else {
            ResultKind::Wait
        };
        Self {
            gate_id: answer.gate_id,
            ..Self::new(kind, answer.goal_id, answer.reason)
        }
    }

    pub fn failed(&self) -> bool {
        self.receipt.failed_phase.is_some()
    }
}

word_enum! {
    Route {
        Ready = "ready_for_host",
        Repair = "repair_required",
        Replan = "replan_required",
        Audit = "audit_due",
        UserAction = "user_action_required",
        Wait = "wait",
        Blocked = "blocked",
    }
}

/// What `run-once` would do.
#[derive(Serialize)]
pub struct Planned {
    pub route: Route,
    pub would_invoke_host: bool,
    pub todo_id: Option<TodoId>,
    #[serde(flatten)]
    pub answer: ShouldRun,
    pub packet: Option<String>,
}
