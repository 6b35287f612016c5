//! A change to a goal's settings.
//!
//! The functions here name every field, with no `..`, so that a new field of [`Terms`] or of
//! [`Goal`] does not compile until someone has decided how it is applied and merged.

use serde::{Deserialize, Serialize};

use crate::model::{
    Access, CommandLine, GitName, Glob, Goal, Quota, Span, Text, WorkflowConfig, is_default,
};

/// Settings for a goal, from flags, a file or an agent's proposal. [`Goal`] says what each means.
///
/// What is unset stays as it is. A list replaces the goal's, so an empty one removes all.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub objective: Option<Text>,
    pub non_goals: Option<Vec<Text>>,
    pub write_scope: Option<Vec<Glob>>,
    pub protect: Option<Vec<Glob>>,
    pub protect_existing: Option<Vec<Glob>>,
    /// A list of at most one, so that an empty one can remove the command.
    pub validation_command: Option<Vec<CommandLine>>,
    pub accept: Option<Vec<CommandLine>>,
    pub criteria: Option<Vec<Text>>,
    pub review: Option<bool>,
    pub test_files: Option<Vec<Glob>>,
    pub check_timeout: Option<Span>,
    pub allow_commands: Option<Vec<CommandLine>>,
    pub guard_commands: Option<Vec<CommandLine>>,
    /// A list of at most one, so that an empty one can remove the command.
    pub notify_command: Option<Vec<CommandLine>>,
    pub allow_relay: Option<bool>,
    pub commit_turns: Option<bool>,
    pub no_snapshots: Option<bool>,
    pub access: Option<Access>,
    pub branch: Option<GitName>,
    pub base: Option<Text>,
    /// A list of at most one, so that an empty one can remove the command.
    pub worktree_setup: Option<Vec<CommandLine>>,
    /// A list of at most one, so that an empty one can take the grant back.
    pub push_branch: Option<Vec<GitName>>,
    pub pull_request: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub quota: Quota,
    #[serde(rename = "charter")]
    pub workflow: Option<Box<WorkflowConfig>>,
}

impl Terms {
    /// The goal with these terms in place of its own.
    pub fn applied_to(&self, goal: &Goal) -> Goal {
        let Terms {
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
            quota,
            workflow,
        } = self.clone();
        let goal = goal.clone();
        let only = |commands: Vec<CommandLine>| commands.into_iter().next();
        Goal {
            objective: objective.unwrap_or(goal.objective),
            non_goals: non_goals.unwrap_or(goal.non_goals),
            write_scope: write_scope.unwrap_or(goal.write_scope),
            protect: protect.unwrap_or(goal.protect),
            protect_existing: protect_existing.unwrap_or(goal.protect_existing),
            validation_command: validation_command.map_or(goal.validation_command, only),
            accept: accept.unwrap_or(goal.accept),
            criteria: criteria.unwrap_or(goal.criteria),
            review: review.unwrap_or(goal.review),
            test_files: test_files.unwrap_or(goal.test_files),
            check_timeout: check_timeout.or(goal.check_timeout),
            allow_commands: allow_commands.unwrap_or(goal.allow_commands),
            guard_commands: guard_commands.unwrap_or(goal.guard_commands),
            notify_command: notify_command.map_or(goal.notify_command, only),
            allow_relay: allow_relay.unwrap_or(goal.allow_relay),
            commit_turns: commit_turns.unwrap_or(goal.commit_turns),
            no_snapshots: no_snapshots.unwrap_or(goal.no_snapshots),
            access: access.or(goal.access),
            branch: branch.or(goal.branch),
            base: base.or(goal.base),
            worktree_setup: worktree_setup.map_or(goal.worktree_setup, only),
            push_branch: push_branch.map_or(goal.push_branch, |names| names.into_iter().next()),
            pull_request: pull_request.unwrap_or(goal.pull_request),
            quota: quota.or(goal.quota),
            workflow: workflow.or(goal.workflow),

            // No term sets these.
            id: goal.id,
            home: goal.home,
            paused: goal.paused,
            stopped_turns: goal.stopped_turns,
            closed: goal.closed,
            provisional: goal.provisional,
            created_by: goal.created_by,
            created_at: goal.created_at,
            start_commit: goal.start_commit,
            start_changes: goal.start_changes,
        }
    }

    /// Whether any term that is given differs from the goal's.
    pub fn would_change(&self, goal: &Goal) -> bool {
        self.applied_to(goal) != *goal
    }

    /// These terms, and `fallback`'s where they are unset.
    pub fn or(self, fallback: Terms) -> Terms {
        Terms {
            objective: self.objective.or(fallback.objective),
            non_goals: self.non_goals.or(fallback.non_goals),
            write_scope: self.write_scope.or(fallback.write_scope),
            protect: self.protect.or(fallback.protect),
            protect_existing: self.protect_existing.or(fallback.protect_existing),
            validation_command: self.validation_command.or(fallback.validation_command),
            accept: self.accept.or(fallback.accept),
            criteria: self.criteria.or(fallback.criteria),
            review: self.review.or(fallback.review),
            test_files: self.test_files.or(fallback.test_files),
            check_timeout: self.check_timeout.or(fallback.check_timeout),
            allow_commands: self.allow_commands.or(fallback.allow_commands),
            guard_commands: self.guard_commands.or(fallback.guard_commands),
            notify_command: self.notify_command.or(fallback.notify_command),
            allow_relay: self.allow_relay.or(fallback.allow_relay),
            commit_turns: self.commit_turns.or(fallback.commit_turns),
            no_snapshots: self.no_snapshots.or(fallback.no_snapshots),
            access: self.access.or(fallback.access),
            branch: self.branch.or(fallback.branch),
            base: self.base.or(fallback.base),
            worktree_setup: self.worktree_setup.or(fallback.worktree_setup),
            push_branch: self.push_branch.or(fallback.push_branch),
            pull_request: self.pull_request.or(fallback.pull_request),
            quota: self.quota.or(fallback.quota),
            workflow: self.workflow.or(fallback.workflow),
        }
    }
}
