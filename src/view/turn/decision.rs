//! The answer to `quota should-run`: the kernel's decision for one goal, as it is shown.
//!
//! An agent reads it every turn, so its texts are cut to keep it small whatever the state holds.
//! The rules are in `kernel::decide` and `kernel::schedule`.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::decide::{self, Action, Decision, RunState};
use crate::kernel::goal::quota::Budget;
use crate::kernel::schedule::{self, SchedulerHint};
use crate::model::{GateId, GoalId, NextStep, Priority, Suggestion, Time, Todo, TodoId, excerpt};
use crate::store::StoreError;
use crate::view::View;
use crate::view::next_step::command_line;

const MAX_TEXT_BYTES: usize = 300;
const MAX_ERROR_BYTES: usize = 600;

/// Whether a turn may run in a goal, on what, and why.
#[derive(Serialize)]
pub struct ShouldRun {
    /// None if the state cannot be read.
    pub goal_id: Option<GoalId>,
    pub should_run: bool,
    pub state: RunState,
    pub decision: Action,
    pub reason: String,
    pub next_command: String,
    /// What `next_command` spells.
    #[serde(skip)]
    pub next: Suggestion,
    pub selected_todo: Option<SelectedTodo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate_id: Option<GateId>,
    /// None if the state cannot be read.
    pub quota: Option<Budget>,
    /// A gate is open, and other work may go on beside it.
    pub safe_bypass_allowed: bool,
    pub scheduler_hint: SchedulerHint,
}

/// The todo that the next turn would take.
#[derive(Clone, Serialize)]
pub struct SelectedTodo {
    pub todo_id: TodoId,
    pub text: String,
    pub priority: Priority,
}

impl SelectedTodo {
    fn of(todo: &Todo) -> Self {
        Self {
            todo_id: todo.id,
            text: within_bytes(&todo.spec.text, MAX_TEXT_BYTES),
            priority: todo.spec.priority,
        }
    }
}

impl ShouldRun {
    fn of(goal: &GoalState, decision: Decision, now: Time) -> Self {
        let should_run = decision.action.runs();
        Self {
            goal_id: Some(goal.goal.id.clone()),
            should_run,
            state: decision.state,
            decision: decision.action,
            reason: within_bytes(&decision.reason, MAX_TEXT_BYTES),
            next_command: command_line(&decision.next),
            next: decision.next,
            selected_todo: decision.todo.map(SelectedTodo::of),
            gate_id: decision.gate.map(|gate| gate.id),
            quota: Some(decision.budget),
            safe_bypass_allowed: should_run && decision.state == RunState::OperatorGate,
            scheduler_hint: SchedulerHint::new(decision.action, decision.wake_at, now),
        }
    }

    /// The answer when the state is damaged: nothing runs until it is repaired.
    pub fn blocked(error: &StoreError, now: Time) -> Self {
        Self {
            goal_id: None,
            should_run: false,
            state: RunState::BlockedHealth,
            decision: Action::Stop,
            reason: within_bytes(&error.to_string(), MAX_ERROR_BYTES),
            next_command: command_line(&NextStep::Repair.into()),
            next: NextStep::Repair.into(),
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
        ShouldRun::of(goal, decide::decide(&self.board(goal)), self.now)
    }

    /// The answer for each goal, in the order in which they would get turns.
    pub fn by_turn(&self, goals: &'a [GoalState]) -> Vec<ShouldRun> {
        schedule::in_turn_order(&self.snapshot.state, goals, self.caller, self.now)
            .into_iter()
            .map(|scheduled| ShouldRun::of(scheduled.goal, scheduled.decision, self.now))
            .collect()
    }
}

/// The start of a text, as one line that takes at most `max` bytes in JSON.
fn within_bytes(text: &str, max: usize) -> String {
    let line = excerpt(text, max);
    let mut bytes = 0;
    let mut chars_that_fit = 0;
    for c in line.chars() {
        let is_escaped = matches!(c, '"' | '\\');
        bytes += c.len_utf8() + usize::from(is_escaped);
        if bytes > max {
            break;
        }
        chars_that_fit += 1;
    }
    excerpt(&line, chars_that_fit)
}
