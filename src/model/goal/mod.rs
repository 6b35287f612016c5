//! A goal: what the owner wants, and the limits within which agents may pursue it.

pub mod metric;
pub mod workflow;

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, CommandLine, Glob, GoalId, Invalid, Span, Text, Time, WorkflowConfig, is_default,
};

const DEFAULT_CHECK_TIMEOUT: Span = Span::minutes(30);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub id: GoalId,
    pub objective: Text,
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
    /// Started by an agent, and not yet granted: read-only, on the small budget, its commands unauthorised.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provisional: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub non_goals: Vec<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write_scope: Vec<Glob>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub protect: Vec<Glob>,
    /// Runs at every completion.
    #[serde(default, skip_serializing_if = "is_default")]
    pub validation_command: Option<CommandLine>,
    /// Run at the audit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accept: Vec<CommandLine>,
    /// Judged by the owner at the audit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub check_timeout: Option<Span>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow_commands: Vec<CommandLine>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guard_commands: Vec<CommandLine>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub notify_command: Option<CommandLine>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_relay: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub commit_turns: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub quota: Quota,
    #[serde(default, skip_serializing_if = "is_default")]
    #[serde(rename = "charter")]
    pub workflow: Option<Box<WorkflowConfig>>,
    pub created_by: AgentId,
    pub created_at: Time,
}

impl Goal {
    pub fn new(id: GoalId, objective: Text, created_by: AgentId, created_at: Time) -> Self {
        Self {
            id,
            objective,
            paused: false,
            provisional: false,
            non_goals: vec![],
            write_scope: vec![],
            protect: vec![],
            validation_command: None,
            accept: vec![],
            criteria: vec![],
            check_timeout: None,
            allow_commands: vec![],
            guard_commands: vec![],
            notify_command: None,
            allow_relay: false,
            commit_turns: false,
            quota: Quota::default(),
            workflow: None,
            created_by,
            created_at,
        }
    }

    pub fn time_limit(&self) -> Span {
        self.check_timeout.unwrap_or(DEFAULT_CHECK_TIMEOUT)
    }
}

/// A budget over a sliding window. What is unset has its default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Quota {
    #[serde(skip_serializing_if = "is_default")]
    pub compute: Option<Compute>,
    #[serde(skip_serializing_if = "is_default")]
    pub window_hours: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub slot_minutes: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub turns: Option<u64>,
    /// Zero lifts the limit.
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: Option<u64>,
    /// Zero lifts the limit.
    #[serde(skip_serializing_if = "is_default")]
    pub cost: Option<Cost>,
}

impl Quota {
    pub const MAX_WINDOW_HOURS: u32 = 24 * 366;
    pub const MAX_SLOT_MINUTES: u32 = 24 * 60;

    /// These limits, and `other`'s where they are unset.
    pub fn or(self, other: Quota) -> Quota {
        Quota {
            compute: self.compute.or(other.compute),
            window_hours: self.window_hours.or(other.window_hours),
            slot_minutes: self.slot_minutes.or(other.slot_minutes),
            turns: self.turns.or(other.turns),
            tokens: self.tokens.or(other.tokens),
            cost: self.cost.or(other.cost),
        }
    }

    pub fn compute(&self) -> f64 {
        self.compute.map_or(1.0, |compute| compute.0)
    }

    pub fn window_hours(&self) -> u32 {
        self.window_hours.unwrap_or(24)
    }

    pub fn window(&self) -> Span {
        Span::hours(self.window_hours().into())
    }

    pub fn slot_minutes(&self) -> u32 {
        self.slot_minutes.unwrap_or(1).max(1)
    }

    pub fn turns(&self) -> u64 {
        self.turns.unwrap_or(100)
    }

    pub fn tokens(&self) -> Option<u64> {
        self.tokens.filter(|tokens| *tokens > 0)
    }

    pub fn cost(&self) -> Option<f64> {
        self.cost.map(|cost| cost.0).filter(|cost| *cost > 0.0)
    }
}

/// The share of the window that agents may work: 1 is one agent all the time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compute(f64);

/// Money, in whatever currency the host reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost(pub f64);

impl FromStr for Compute {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let share = match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
            None => text.trim().parse(),
        };
        let share = share.ok().filter(|share| (0.0..=1000.0).contains(share));
        share.map(Self).ok_or_else(|| {
            Invalid::not(
                text,
                "a share of the time from 0 to 1000, such as 0.4 or 40%",
            )
        })
    }
}

impl FromStr for Cost {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let amount = text
            .trim()
            .trim_start_matches('$')
            .parse()
            .ok()
            .filter(|amount| (0.0..=1e9).contains(amount));
        amount
            .map(Self)
            .ok_or_else(|| Invalid::not(text, "an amount of money, such as 12.50"))
    }
}

/// Settings for a goal, from flags, a file or an agent's proposal. What is unset stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    #[serde(skip_serializing_if = "is_default")]
    pub objective: Option<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub non_goals: Option<Vec<Text>>,
    #[serde(skip_serializing_if = "is_default")]
    pub write_scope: Option<Vec<Glob>>,
    #[serde(skip_serializing_if = "is_default")]
    pub protect: Option<Vec<Glob>>,
    /// At most one; none removes it.
    #[serde(skip_serializing_if = "is_default")]
    pub validation_command: Option<Vec<CommandLine>>,
    #[serde(skip_serializing_if = "is_default")]
    pub accept: Option<Vec<CommandLine>>,
    #[serde(skip_serializing_if = "is_default")]
    pub criteria: Option<Vec<Text>>,
    #[serde(skip_serializing_if = "is_default")]
    pub check_timeout: Option<Span>,
    #[serde(skip_serializing_if = "is_default")]
    pub allow_commands: Option<Vec<CommandLine>>,
    #[serde(skip_serializing_if = "is_default")]
    pub guard_commands: Option<Vec<CommandLine>>,
    /// At most one; none removes it.
    #[serde(skip_serializing_if = "is_default")]
    pub notify_command: Option<Vec<CommandLine>>,
    #[serde(skip_serializing_if = "is_default")]
    pub allow_relay: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub commit_turns: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub quota: Quota,
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "charter")]
    pub workflow: Option<Box<WorkflowConfig>>,
}

impl Terms {
    /// Whether any term that is given differs from the goal's.
    pub fn would_change(&self, goal: &Goal) -> bool {
        self.applied_to(goal) != *goal
    }

    pub fn applied_to(&self, goal: &Goal) -> Goal {
        let (terms, goal) = (self.clone(), goal.clone());
        let first = |commands: Vec<CommandLine>| commands.into_iter().next();
        Goal {
            objective: terms.objective.unwrap_or(goal.objective),
            non_goals: terms.non_goals.unwrap_or(goal.non_goals),
            write_scope: terms.write_scope.unwrap_or(goal.write_scope),
            protect: terms.protect.unwrap_or(goal.protect),
            validation_command: terms
                .validation_command
                .map_or(goal.validation_command, first),
            accept: terms.accept.unwrap_or(goal.accept),
            criteria: terms.criteria.unwrap_or(goal.criteria),
            check_timeout: terms.check_timeout.or(goal.check_timeout),
            allow_commands: terms.allow_commands.unwrap_or(goal.allow_commands),
            guard_commands: terms.guard_commands.unwrap_or(goal.guard_commands),
            notify_command: terms.notify_command.map_or(goal.notify_command, first),
            allow_relay: terms.allow_relay.unwrap_or(goal.allow_relay),
            commit_turns: terms.commit_turns.unwrap_or(goal.commit_turns),
            quota: terms.quota.or(goal.quota),
            workflow: terms.workflow.or(goal.workflow),
            ..goal
        }
    }
}
