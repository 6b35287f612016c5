//! A goal with every setting spelt out.

pub mod diagnose;
pub mod fleet;
pub mod public;
pub mod status;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::goal::audit;
use crate::kernel::goal::quota::{self, Budget};
use crate::model::{
    AgentId, CommandLine, Glob, Goal, GoalId, Span, Status, Text, Time, WorkflowConfig, word_enum,
};
use crate::view::View;

word_enum! {
    GoalStatus { Active = "active", Proposed = "proposed", Paused = "paused", Finished = "finished" }
}

#[derive(Serialize)]
pub struct GoalView<'a> {
    pub goal_id: &'a GoalId,
    pub status: GoalStatus,
    #[serde(flatten)]
    pub terms: TermsView,
    pub todos: Counts,
    pub quota: Budget,
    pub created_by: &'a AgentId,
    pub created_at: Time,
}

/// What a goal asks and allows.
#[derive(Serialize)]
pub struct TermsView {
    objective: Text,
    non_goals: Vec<Text>,
    write_scope: Vec<Glob>,
    protect: Vec<Glob>,
    validation_command: Option<CommandLine>,
    accept: Vec<CommandLine>,
    criteria: Vec<Text>,
    check_timeout: Span,
    allow_commands: Vec<CommandLine>,
    guard_commands: Vec<CommandLine>,
    notify_command: Option<CommandLine>,
    allow_relay: bool,
    commit_turns: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "charter")]
    workflow: Option<Box<WorkflowConfig>>,
}

impl From<Goal> for TermsView {
    fn from(goal: Goal) -> Self {
        Self {
            check_timeout: goal.time_limit(),
            objective: goal.objective,
            non_goals: goal.non_goals,
            write_scope: goal.write_scope,
            protect: goal.protect,
            validation_command: goal.validation_command,
            accept: goal.accept,
            criteria: goal.criteria,
            allow_commands: goal.allow_commands,
            guard_commands: goal.guard_commands,
            notify_command: goal.notify_command,
            allow_relay: goal.allow_relay,
            commit_turns: goal.commit_turns,
            workflow: goal.workflow,
        }
    }
}

#[derive(Default, Serialize)]
pub struct Counts {
    /// Without the superseded.
    pub total: usize,
    pub open: usize,
    pub blocked: usize,
    pub deferred: usize,
    pub done: usize,
    pub superseded: usize,
}

impl Counts {
    pub(super) fn of(goal: &GoalState) -> Self {
        let mut counts = Self::default();
        for head in goal.todos.summaries().filter(|head| head.is_work()) {
            *match head.status {
                Status::Open => &mut counts.open,
                Status::Blocked => &mut counts.blocked,
                Status::Deferred => &mut counts.deferred,
                Status::Done => &mut counts.done,
                Status::Superseded => &mut counts.superseded,
            } += 1;
        }
        Self {
            total: counts.open + counts.blocked + counts.deferred + counts.done,
            ..counts
        }
    }
}

impl<'a> View<'a> {
    pub fn goal(&self, state: &'a GoalState) -> GoalView<'a> {
        let goal = &state.goal;
        let status = match goal.provisional {
            _ if self.board(state).pause().is_some() => GoalStatus::Paused,
            _ if audit::finished(state) => GoalStatus::Finished,
            true => GoalStatus::Proposed,
            false => GoalStatus::Active,
        };
        GoalView {
            goal_id: &goal.id,
            status,
            terms: goal.clone().into(),
            todos: Counts::of(state),
            quota: quota::budget(&self.snapshot.state, state, self.now),
            created_by: &goal.created_by,
            created_at: goal.created_at,
        }
    }
}
