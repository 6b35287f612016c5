//! The answer to `quota should-run`. An agent reads it every turn, so it is small whatever the state holds.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::decide::{self, Action, RunState};
use crate::kernel::goal::quota::Budget;
use crate::model::{GateId, GoalId, Priority, Span, Time, TodoId, excerpt, word_enum};
use crate::store::StoreError;
use crate::view::View;

#[derive(Serialize)]
pub struct ShouldRun {
    pub goal_id: Option<GoalId>,
    pub should_run: bool,
    pub state: RunState,
    pub decision: Action,
    pub reason: String,
    pub next_command: String,
    pub selected_todo: Option<Selected>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate_id: Option<GateId>,
    pub quota: Option<Budget>,
    /// A gate is open, and other work may go on beside it.
    pub safe_bypass_allowed: bool,
    pub scheduler_hint: SchedulerHint,
}

#[derive(Serialize)]
pub struct Selected {
    pub todo_id: TodoId,
    pub text: String,
    pub priority: Priority,
}

word_enum! {
    Pace {
        RunNow = "run_now",
        WaitForUser = "backoff_waiting_for_user",
        WaitForChange = "backoff_until_state_change",
        Stop = "stop_until_explicit_resume",
    }
}

#[derive(Clone, Copy, Serialize)]
pub struct SchedulerHint {
    pub action: Pace,
    /// How long to sleep before asking again. None: until a person acts.
    pub wait_seconds: Option<u64>,
    /// When the answer changes by itself.
    pub wake_at: Option<Time>,
}

const LONGEST_SLEEP: Span = Span::minutes(30);

impl SchedulerHint {
    pub fn new(action: Action, wake_at: Option<Time>, now: Time) -> Self {
        let sleep = wake_at
            .map_or(LONGEST_SLEEP, |at| {
                (at.since(now) + Span::seconds(1)).min(LONGEST_SLEEP)
            })
            .as_seconds();
        let (action, wait_seconds) = match action {
            Action::Stop => (Pace::Stop, None),
            Action::Ask => (Pace::WaitForUser, Some(sleep)),
            Action::Wait => (Pace::WaitForChange, Some(sleep)),
            _ => (Pace::RunNow, Some(0)),
        };
        Self {
            action,
            wait_seconds,
            wake_at,
        }
    }
}

/// One line of at most `max` bytes as JSON.
fn within_bytes(text: &str, max: usize) -> String {
    let mut bytes = 0;
    let fits = |c: &char| {
        bytes += c.len_utf8() + usize::from(matches!(c, '"' | '\\'));
        bytes <= max
    };
    let line = excerpt(text, max);
    let count = line.chars().take_while(fits).count();
    excerpt(&line, count)
}

impl ShouldRun {
    pub fn blocked(error: &StoreError, now: Time) -> Self {
        Self {
            goal_id: None,
            should_run: false,
            state: RunState::BlockedHealth,
            decision: Action::Stop,
            reason: within_bytes(&error.to_string(), 600),
            next_command: "loopx repair".to_owned(),
            selected_todo: None,
            gate_id: None,
            quota: None,
            safe_bypass_allowed: false,
            scheduler_hint: SchedulerHint::new(Action::Stop, None, now),
        }
    }
}

impl<'a> View<'a> {
    pub fn should_run(&self, goal: &'a GoalState) -> ShouldRun {
        let decision = decide::decide(&self.board(goal));
        let should_run = decision.action.runs();
        ShouldRun {
            goal_id: Some(goal.goal.id.clone()),
            should_run,
            state: decision.state,
            decision: decision.action,
            reason: within_bytes(&decision.reason, 300),
            next_command: crate::view::next_step::command_line(&decision.next),
            selected_todo: decision.todo.map(|todo| Selected {
                todo_id: todo.id,
                text: within_bytes(&todo.spec.text, 300),
                priority: todo.spec.priority,
            }),
            gate_id: decision.gate.map(|gate| gate.id),
            quota: Some(decision.budget),
            safe_bypass_allowed: should_run && decision.state == RunState::OperatorGate,
            scheduler_hint: SchedulerHint::new(decision.action, decision.wake_at, self.now),
        }
    }

    /// Goals in the order in which they would get turns: those that may run first, the least served by its share first.
    pub fn by_turn(&self, goals: &'a [GoalState]) -> Vec<ShouldRun> {
        let used = |answer: &ShouldRun| {
            answer.quota.as_ref().map_or(0.0, |quota| {
                quota.spent_slots as f64 / quota.allowed_slots.max(1) as f64
            })
        };
        let share = |answer: &ShouldRun| answer.quota.as_ref().map_or(0.0, |quota| quota.compute);
        let mut answers: Vec<ShouldRun> = goals.iter().map(|goal| self.should_run(goal)).collect();
        answers.sort_by(|a, b| {
            b.should_run
                .cmp(&a.should_run)
                .then(used(a).total_cmp(&used(b)))
                .then(share(b).total_cmp(&share(a)))
        });
        answers
    }
}
