//! A goal: what the owner wants, and the limits within which agents may pursue it.
//!
//! [`Goal`] is the record in `goal.yaml`, and [`Terms`] is a change to one. To add a setting, add a
//! field to both. `docs/architecture.md` lists the other places, most of which the compiler finds.

mod access;
pub mod metric;
mod quota;
mod terms;
pub mod workflow;

use serde::{Deserialize, Serialize};

pub use self::access::Access;
pub use self::quota::{Compute, Cost, Quota};
pub use self::terms::Terms;
use crate::model::{
    AgentId, Change, CommandLine, GitName, Glob, GoalId, LocationHash, Oid, Span, Text, Time,
    TurnId, WorkflowConfig, is_default,
};

const DEFAULT_CHECK_TIMEOUT: Span = Span::minutes(30);

/// A goal's objective and settings. Only the owner's key may write it.
#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    bool => #[serde(default, skip_serializing_if = "is_default")],
    Quota => #[serde(default, skip_serializing_if = "is_default")],
)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub id: GoalId,
    pub objective: Text,
    pub paused: bool,
    /// The hosted turns that the last `goal pause --now` ended. A resume does not bring them back.
    pub stopped_turns: Vec<TurnId>,
    /// The owner gave it up. A closed goal is paused too, which stops a loopx that predates this.
    pub closed: Option<Closure>,
    /// An agent started it, and the owner has not granted it yet. Until then it is read-only, it
    /// has a small budget, and its commands are not authorised.
    pub provisional: bool,
    /// What is not to be done.
    pub non_goals: Vec<Text>,
    /// Where agents may write. With none, the goal is read-only.
    pub write_scope: Vec<Glob>,
    /// What agents may not change, even inside the write scope.
    pub protect: Vec<Glob>,
    /// Where agents may add files, and may not change those that no turn of this goal added.
    pub protect_existing: Vec<Glob>,
    /// A check that runs at every completion.
    pub validation_command: Option<CommandLine>,
    /// The checks that run at the audit.
    pub accept: Vec<CommandLine>,
    /// What the owner judges at the audit.
    pub criteria: Vec<Text>,
    /// A completion is done only once another agent, or the owner, has approved it.
    pub review: bool,
    /// Which files are tests. With none, they are told by their names.
    pub test_files: Vec<Glob>,
    /// The time limit of each check. [`Goal::time_limit`] fills in the default.
    pub check_timeout: Option<Span>,
    /// An agent's check is authorised if it starts with one of these.
    pub allow_commands: Vec<CommandLine>,
    /// A command that starts with one of these needs a gate, beside those that always do.
    pub guard_commands: Vec<CommandLine>,
    /// Tells the owner of a new gate, a stall or the end of the goal.
    pub notify_command: Option<CommandLine>,
    /// Agents may record answers that the owner gave in chat.
    pub allow_relay: bool,
    /// Each hosted turn's changes are committed on the current branch.
    pub commit_turns: bool,
    /// The code of its turns is not kept, so they cannot be shown or undone.
    pub no_snapshots: bool,
    /// What hosts may do in its hosted turns. [`Goal::access`] fills in the default.
    pub access: Option<Access>,
    /// The branch that it owns. Its todos are done once they have landed there.
    pub branch: Option<GitName>,
    /// The revision that the branch was started from, and that `branch update` brings in.
    pub base: Option<Text>,
    /// Makes a new worktree ready for work, for instance by installing its dependencies.
    pub worktree_setup: Option<CommandLine>,
    /// The remote to which the owner lets the branch be pushed.
    pub push_branch: Option<GitName>,
    /// Once it has passed its audit, the branch is offered as a pull request, which is followed
    /// until it is merged.
    pub pull_request: bool,
    /// The one clone in which work lands, unless the branch is pushed.
    pub home: Option<LocationHash>,
    pub quota: Quota,
    /// The workflow that adds the goal's todos, if it has one.
    #[serde(rename = "charter")]
    pub workflow: Option<Box<WorkflowConfig>>,
    pub created_by: AgentId,
    pub created_at: Time,
    /// HEAD when it was started. What that commit holds is nobody's work on this goal.
    pub start_commit: Option<Oid>,
    /// How the tests, and what defines a check, differed from that commit in the owner's worktree.
    pub start_changes: Vec<Change>,
}

/// When and why the owner closed a goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closure {
    pub at: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
}

impl Goal {
    /// A read-only goal, with no checks and the default quota.
    pub fn new(id: GoalId, objective: Text, created_by: AgentId, created_at: Time) -> Self {
        Self {
            id,
            objective,
            paused: false,
            stopped_turns: vec![],
            closed: None,
            provisional: false,
            non_goals: vec![],
            write_scope: vec![],
            protect: vec![],
            protect_existing: vec![],
            validation_command: None,
            accept: vec![],
            criteria: vec![],
            review: false,
            test_files: vec![],
            check_timeout: None,
            allow_commands: vec![],
            guard_commands: vec![],
            notify_command: None,
            allow_relay: false,
            commit_turns: false,
            no_snapshots: false,
            access: None,
            branch: None,
            base: None,
            worktree_setup: None,
            push_branch: None,
            pull_request: false,
            home: None,
            quota: Quota::default(),
            workflow: None,
            created_by,
            created_at,
            start_commit: None,
            start_changes: vec![],
        }
    }

    /// The oldest format whose readers all obey this goal's terms.
    pub fn format_needed(&self) -> u32 {
        if self.protect_existing.is_empty() && self.branch.is_none() && !self.review {
            1
        } else {
            2
        }
    }

    pub fn access(&self) -> Access {
        match self.access {
            Some(access) => access,
            None if self.branch.is_some() => Access::Sandbox,
            None => Access::default(),
        }
    }

    /// How long each check may run.
    pub fn time_limit(&self) -> Span {
        self.check_timeout.unwrap_or(DEFAULT_CHECK_TIMEOUT)
    }
}
