//! What came of one run: a hosted turn, an audit, or nothing because the goal must wait.

use serde::Serialize;

use crate::kernel::decide::Action;
use crate::kernel::turn::hosted::{Fault, HostFailure, Phase};
use crate::model::{
    ErrorCode, GateId, GoalId, Id, NextStep, Oid, Opinion, Receipt, ResultKind, Text, TodoId,
    TurnId, Usage, counted, excerpt, is_default, listed,
};
use crate::ops::BadNews;
use crate::view::ShouldRun;
use crate::view::next_step::command_line;

/// The phases of a turn that nothing went wrong in.
const ALL_PHASES: [Phase; 7] = [
    Phase::HostExecute,
    Phase::TypedResult,
    Phase::Validation,
    Phase::DurableWriteback,
    Phase::QuotaSpend,
    Phase::SchedulerApply,
    Phase::SchedulerAck,
];

/// How much of a reason or a warning goes into the line of text.
const MAX_TEXT_CHARS: usize = 200;

/// The outcome of one run. Its fields are JSON keys of `turn run-once`.
#[derive(Debug, Serialize)]
pub struct TurnResult {
    pub result_kind: ResultKind,
    pub goal_id: Option<GoalId>,
    /// None when no turn was opened.
    pub todo_id: Option<TodoId>,
    pub turn_id: Option<TurnId>,
    #[serde(skip_serializing_if = "is_default")]
    pub todo_text: Option<Text>,
    /// The host's summary, or why the turn did not end as the host proposed.
    pub reason: String,
    /// How the host failed, if it did.
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<Fault>,
    #[serde(rename = "receipt")]
    pub phases: PhaseReport,
    /// Whether this run started the host.
    pub host_invoked: bool,
    /// Whether this run went on from one that was cut off.
    #[serde(skip_serializing_if = "is_default")]
    pub resumed: bool,
    /// What the turn was charged against the goal's quota.
    pub slots: u64,
    pub usage: Usage,
    /// The gate at which the goal or the todo waits for the owner.
    #[serde(skip_serializing_if = "is_default")]
    pub gate_id: Option<GateId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub new_todo_ids: Vec<TodoId>,
    /// The state's commit that holds the outcome. None if nothing was written.
    pub commit: Option<Oid>,
    /// Its work was accepted, and its todo is open until that has landed on the goal's branch.
    #[serde(skip_serializing_if = "is_default")]
    pub waits_to_land: bool,
    /// Its work was accepted, and its todo is open until that has been approved.
    #[serde(skip_serializing_if = "is_default")]
    pub waits_for_review: bool,
    /// The verdict, if it was a review.
    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<Opinion>,
    /// The commit with which its work has landed, or that `--commit-turns` made.
    #[serde(skip_serializing_if = "is_default")]
    pub code_commit: Option<Oid>,
    /// What went wrong without failing the turn.
    #[serde(skip_serializing_if = "is_default")]
    pub warning: Option<String>,
    /// Why the todo needed no change, if it was completed with none.
    #[serde(skip_serializing_if = "is_default")]
    pub no_change: Option<Text>,
    /// What the host was not allowed to do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<Text>,
    /// The failure is the host's, so it is no strike and uses up no turn.
    #[serde(skip_serializing_if = "is_default")]
    pub host_at_fault: bool,
    /// The goal limits tokens or cost, so it matters when the usage is unknown.
    #[serde(skip)]
    pub(super) has_usage_limit: bool,
    /// The receipt that closed the turn.
    #[serde(skip)]
    pub(super) receipt: Option<Box<Receipt>>,
}

/// How far a turn came. A turn that failed is still written back and charged, which the result's
/// `commit` shows.
#[derive(Debug, Default, Serialize)]
pub struct PhaseReport {
    pub completed_phases: Vec<Phase>,
    pub failed_phase: Option<Phase>,
}

impl PhaseReport {
    /// All phases before the one that failed are complete. With no failure, all are.
    pub(super) fn up_to(failed_phase: Option<Phase>) -> Self {
        let completed_phases = ALL_PHASES
            .into_iter()
            .take_while(|phase| Some(*phase) != failed_phase)
            .collect();
        Self {
            completed_phases,
            failed_phase,
        }
    }
}

impl TurnResult {
    /// A result with no goal, no turn and no write.
    pub(super) fn new(result_kind: ResultKind, reason: impl ToString) -> Self {
        Self {
            result_kind,
            goal_id: None,
            todo_id: None,
            turn_id: None,
            todo_text: None,
            reason: reason.to_string(),
            failure: None,
            phases: PhaseReport::default(),
            host_invoked: false,
            resumed: false,
            slots: 0,
            usage: Usage::default(),
            gate_id: None,
            new_todo_ids: vec![],
            commit: None,
            waits_to_land: false,
            waits_for_review: false,
            verdict: None,
            code_commit: None,
            warning: None,
            no_change: None,
            denied: vec![],
            host_at_fault: false,
            has_usage_limit: false,
            receipt: None,
        }
    }

    /// The result when the decision is that no turn may run.
    pub(super) fn not_run(decision: ShouldRun) -> Self {
        let kind = if decision.decision == Action::Ask {
            ResultKind::UserActionRequired
        } else {
            ResultKind::Wait
        };
        Self {
            goal_id: decision.goal_id,
            gate_id: decision.gate_id,
            ..Self::new(kind, decision.reason)
        }
    }

    /// The result when the host cannot be run, so that no turn was opened.
    pub(super) fn host_not_started(failure: &HostFailure) -> Self {
        Self {
            failure: Some(failure.fault),
            host_at_fault: true,
            phases: PhaseReport::up_to(Some(Phase::HostExecute)),
            ..Self::new(ResultKind::HostFailure, failure)
        }
    }

    pub(super) fn in_goal(mut self, goal_id: &GoalId) -> Self {
        self.goal_id = Some(goal_id.clone());
        self
    }

    /// The same result, with what the turn's closing receipt says.
    pub(super) fn with_receipt(mut self, receipt: Option<&Receipt>) -> Self {
        let work = receipt
            .map(|receipt| receipt.work.clone())
            .unwrap_or_default();
        self.no_change = work.no_change;
        self.denied = work.denied;
        self.waits_for_review = work.needs_review;
        self.verdict = work.verdict.map(|given| given.verdict);
        if work.is_review && self.verdict != Some(Opinion::Approve) {
            self.waits_to_land = false;
        }
        self.host_at_fault = work.host_at_fault;
        self.receipt = receipt.cloned().map(Box::new);
        self
    }

    pub(super) fn add_warning(&mut self, warning: String) {
        self.warning = match self.warning.take() {
            Some(earlier) => Some(format!("{earlier}; {warning}")),
            None => Some(warning),
        };
    }

    pub fn has_failed(&self) -> bool {
        self.phases.failed_phase.is_some()
    }

    fn kind_in_words(&self) -> String {
        match self.result_kind {
            _ if self.verdict == Some(Opinion::Approve) => "approved".to_owned(),
            _ if self.verdict.is_some() => "asked for changes to".to_owned(),
            _ if self.waits_for_review => "submitted".to_owned(),
            _ if self.waits_to_land => "accepted".to_owned(),
            _ if self.no_change.is_some() => "done with no change".to_owned(),
            _ if self.failure.is_some_and(Fault::is_a_stop) => "stopped".to_owned(),
            ResultKind::ValidatedCompletion => "done".to_owned(),
            ResultKind::ValidatedProgress => "progress".to_owned(),
            other => other.to_string().replace('_', " "),
        }
    }

    /// How the turn ended and why, for the end of its log.
    pub(super) fn verdict(&self) -> String {
        let line = format!(
            "{}: {}",
            self.kind_in_words(),
            excerpt(&self.reason, MAX_TEXT_CHARS)
        );
        line.trim_end_matches([':', ' ']).to_owned()
    }

    /// The result as one line, such as `done todo_3fa1c2d4 (1 slot): Added the dark colours`.
    pub fn describe(&self) -> String {
        let kind = self.kind_in_words();
        let reason = excerpt(&self.reason, MAX_TEXT_CHARS);
        let mut line = if let Some(todo_id) = self.todo_id {
            let turn = format!("{kind} {} ({})", todo_id.short(), self.describe_totals());
            if reason.is_empty() {
                turn
            } else {
                format!("{turn}: {reason}")
            }
        } else if self.result_kind == ResultKind::HostFailure {
            format!("{kind}: {reason}")
        } else {
            reason
        };
        if !self.denied.is_empty() {
            line += &format!(
                " [denied: {}]",
                excerpt(&listed(&self.denied, 2), MAX_TEXT_CHARS)
            );
        }
        if let Some(gate_id) = self.gate_id {
            line += &format!(" [{}]", command_line(&NextStep::ShowGate(gate_id).into()));
        }
        if let Some(warning) = &self.warning {
            line += &format!(" [{}]", excerpt(warning, MAX_TEXT_CHARS));
        }
        line
    }

    /// What the turn used and what it added.
    fn describe_totals(&self) -> String {
        let mut totals = vec![counted(self.slots as usize, "slot")];
        if self.usage.tokens > 0 {
            totals.push(format!("{} tokens", self.usage.tokens));
        }
        if self.usage.cost.amount() > 0.0 {
            totals.push(format!("cost {:.2}", self.usage.cost.amount()));
        }
        if self.has_usage_limit && self.usage.tokens_unknown && self.usage.cost_unknown {
            let rest = if self.usage.has_figures() {
                "the rest"
            } else {
                "usage"
            };
            totals.push(format!("{rest} unknown"));
        }
        if !self.new_todo_ids.is_empty() {
            let todos = counted(self.new_todo_ids.len(), "todo");
            totals.push(format!("added {todos}"));
        }
        if let Some(commit) = &self.code_commit {
            totals.push(format!("commit {}", commit.short()));
        }
        totals.join(", ")
    }
}

/// The error keys for a command that ends on a failed result of this kind.
pub fn bad_news(kind: ResultKind, reason: &str) -> BadNews {
    let (error_code, next) = match kind {
        ResultKind::HostFailure => (ErrorCode::HostFailure, NextStep::PlanHostedTurn),
        ResultKind::WritebackFailed => (ErrorCode::WritebackFailed, NextStep::Doctor),
        ResultKind::LeaseLost => (ErrorCode::LeaseLost, NextStep::Status),
        _ => (ErrorCode::ValidationFailed, NextStep::Status),
    };
    BadNews {
        error_code,
        error: reason.to_owned(),
        hint: command_line(&next.into()),
    }
}
