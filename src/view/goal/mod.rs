//! What is shown of goals. This file has one goal with every setting spelt out.
//!
//! `status` is the everyday screen, with `public` and `all_repositories` as its other forms. All
//! three list what needs a person from `attention`, and `diagnose` adds why nothing is moving.

pub mod all_repositories;
pub mod attention;
pub mod diagnose;
pub mod public;
pub mod spend;
pub mod status;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::goal::quota::{self, Budget};
use crate::kernel::goal::{audit, tell};
use crate::model::{
    Access, AgentId, CommandLine, GitName, Glob, Goal, GoalId, OwnerNote, Span, Status, Text, Time,
    WorkflowConfig, word_enum,
};
use crate::view::View;

word_enum! {
    GoalStatus {
        Active = "active",
        /// An agent started it, and the owner has not granted it yet.
        Proposed = "proposed",
        Paused = "paused",
        Finished = "finished",
        /// The owner gave it up.
        Closed = "closed",
    }
}

/// A goal's terms, progress and budget.
#[derive(Serialize)]
pub struct GoalView {
    pub goal_id: GoalId,
    pub status: GoalStatus,
    #[serde(flatten)]
    pub terms: TermsView,
    /// What the owner has told the agents, and not retracted.
    pub instructions: Vec<OwnerNote>,
    pub todos: TodoCounts,
    pub quota: Budget,
    pub created_by: AgentId,
    pub created_at: Time,
}

/// What a goal asks and allows, with the defaults filled in.
#[derive(Serialize)]
pub struct TermsView {
    objective: Text,
    non_goals: Vec<Text>,
    write_scope: Vec<Glob>,
    protect: Vec<Glob>,
    protect_existing: Vec<Glob>,
    validation_command: Option<CommandLine>,
    accept: Vec<CommandLine>,
    criteria: Vec<Text>,
    review: bool,
    test_files: Vec<Glob>,
    check_timeout: Span,
    allow_commands: Vec<CommandLine>,
    guard_commands: Vec<CommandLine>,
    notify_command: Option<CommandLine>,
    allow_relay: bool,
    commit_turns: bool,
    no_snapshots: bool,
    access: Access,
    branch: Option<GitName>,
    base: Option<Text>,
    worktree_setup: Option<CommandLine>,
    push_branch: Option<GitName>,
    #[serde(skip_serializing_if = "crate::model::is_default")]
    pull_request: bool,
    #[serde(rename = "charter", skip_serializing_if = "Option::is_none")]
    workflow: Option<Box<WorkflowConfig>>,
}

impl From<Goal> for TermsView {
    fn from(goal: Goal) -> Self {
        let check_timeout = goal.time_limit();
        let access = goal.access();
        // The owner grants what this shows, so a new term must not be left out by accident.
        let Goal {
            objective,
            non_goals,
            write_scope,
            protect,
            protect_existing,
            validation_command,
            accept,
            criteria,
            review,
            test_files,
            allow_commands,
            guard_commands,
            notify_command,
            allow_relay,
            commit_turns,
            no_snapshots,
            branch,
            base,
            worktree_setup,
            push_branch,
            pull_request,
            workflow,
            home: _,
            check_timeout: _,
            access: _,
            // These are shown beside the terms.
            id: _,
            paused: _,
            stopped_turns: _,
            closed: _,
            provisional: _,
            quota: _,
            created_by: _,
            created_at: _,
            start_commit: _,
            start_changes: _,
        } = goal;
        Self {
            objective,
            non_goals,
            write_scope,
            protect,
            protect_existing,
            validation_command,
            accept,
            criteria,
            review,
            test_files,
            check_timeout,
            allow_commands,
            guard_commands,
            notify_command,
            allow_relay,
            commit_turns,
            no_snapshots,
            access,
            branch,
            base,
            worktree_setup,
            push_branch,
            pull_request,
            workflow,
        }
    }
}

/// How many of a goal's todos have each status. Planning todos are not counted.
#[derive(Default, Serialize)]
pub struct TodoCounts {
    /// All but the superseded.
    pub total: usize,
    pub open: usize,
    pub blocked: usize,
    pub deferred: usize,
    pub done: usize,
    pub superseded: usize,
}

impl TodoCounts {
    pub(super) fn of(goal: &GoalState) -> Self {
        let mut counts = Self::default();
        for todo in goal.todos_to_audit().filter(|todo| todo.is_work()) {
            match todo.status {
                Status::Open => counts.open += 1,
                Status::Blocked => counts.blocked += 1,
                Status::Deferred => counts.deferred += 1,
                Status::Done => counts.done += 1,
                Status::Superseded => counts.superseded += 1,
            }
        }
        counts.total = counts.open + counts.blocked + counts.deferred + counts.done;
        counts
    }
}

impl<'a> View<'a> {
    pub fn goal(&self, state: &'a GoalState) -> GoalView {
        let goal = &state.goal;
        GoalView {
            goal_id: goal.id.clone(),
            status: self.goal_status(state),
            terms: goal.clone().into(),
            instructions: tell::in_force(state)
                .filter(|note| is_for_open_work(state, note))
                .cloned()
                .collect(),
            todos: TodoCounts::of(state),
            quota: quota::budget(&self.snapshot.state, state, self.now),
            created_by: goal.created_by.clone(),
            created_at: goal.created_at,
        }
    }

    fn goal_status(&self, state: &'a GoalState) -> GoalStatus {
        if state.goal.closed.is_some() {
            GoalStatus::Closed
        } else if self.board(state).pause().is_some() {
            GoalStatus::Paused
        } else if audit::finished(state) {
            GoalStatus::Finished
        } else if state.goal.provisional {
            GoalStatus::Proposed
        } else {
            GoalStatus::Active
        }
    }
}

fn is_for_open_work(goal: &GoalState, note: &OwnerNote) -> bool {
    note.todo
        .is_none_or(|id| goal.todo(id).is_ok_and(|todo| !todo.is_closed()))
}
