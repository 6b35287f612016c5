//! A monitor: a todo that loopx polls and that no agent claims.
//!
//! The time of the last poll is not part of the state, since that would take a commit for every
//! poll. `kernel::todo::monitor` has the rules.

use serde::{Deserialize, Serialize};

use crate::model::{
    CommandLine, Milestone, ResumeWhen, Run, RunOutcome, Span, Time, WorkflowConfig, WorkflowName,
    is_default,
};

/// What a monitor looks at.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    /// A command. It is the only probe that reaches a shell, and so the only one that needs the
    /// owner's authority.
    Shell(CommandLine),
    /// Something outside that happens once. The monitor ends when it has happened.
    Milestone(Milestone),
    /// The goal's workflow, which takes a step at each poll.
    Workflow(WorkflowName),
    /// A built-in probe that this release does not know. Polling it reports a fault.
    Unknown(CommandLine),
}

impl Probe {
    /// How the stored label of a workflow's probe starts.
    const WORKFLOW_LABEL: &str = "capability ";

    /// The probe as it is stored and shown, and as its runs name it. The label of a built-in probe
    /// stands where a command would, and is never run.
    pub fn label(&self) -> CommandLine {
        let label = match self {
            Self::Shell(line) | Self::Unknown(line) => return line.clone(),
            Self::Milestone(Milestone::PrMerged(number)) => format!("pr_merged:#{number}"),
            Self::Workflow(name) => format!("{}{name}", Self::WORKFLOW_LABEL),
        };
        CommandLine::checked(&label).expect("a label is one short line")
    }

    /// The command that it runs in a shell, if any.
    pub fn command(&self) -> Option<&CommandLine> {
        match self {
            Self::Shell(command) => Some(command),
            Self::Milestone(_) | Self::Workflow(_) | Self::Unknown(_) => None,
        }
    }

    /// The built-in probe that is stored under this label.
    fn built_in(label: CommandLine) -> Self {
        if let Some(name) = label.strip_prefix(Self::WORKFLOW_LABEL)
            && let Ok(name) = WorkflowName::checked(name)
        {
            return Self::Workflow(name);
        }
        match label.parse() {
            Ok(ResumeWhen::Happened(milestone)) => Self::Milestone(milestone),
            _ => Self::Unknown(label),
        }
    }
}

/// A probe, how often to run it, and what it last showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredMonitor", into = "StoredMonitor")]
pub struct Monitor {
    pub probe: Probe,
    /// The time between polls.
    pub cadence: Span,
    pub expires_at: Option<Time>,
    /// How often the result has changed since the first.
    pub changes: u32,
    /// The result against which the next poll is compared.
    pub last: Option<Run>,
}

impl Monitor {
    const MILESTONE_CADENCE: Span = Span::minutes(5);

    /// A monitor that has not been polled yet, and never expires.
    pub fn new(probe: Probe, cadence: Span) -> Self {
        Self {
            probe,
            cadence,
            expires_at: None,
            changes: 0,
            last: None,
        }
    }

    /// The monitor through which a goal's workflow acts.
    pub fn for_workflow(workflow: &WorkflowConfig) -> Self {
        Self::new(Probe::Workflow(workflow.name.clone()), workflow.cadence)
    }

    /// The monitor that waits for a milestone. Its first result is "not yet", so a milestone that
    /// was reached before the first poll counts as a change too.
    pub fn for_milestone(milestone: Milestone) -> Self {
        let probe = Probe::Milestone(milestone);
        Self {
            last: Some(Run::not_run(probe.label(), RunOutcome::NotYet)),
            ..Self::new(probe, Self::MILESTONE_CADENCE)
        }
    }

    pub fn drives_workflow(&self) -> bool {
        matches!(self.probe, Probe::Workflow(_))
    }

    /// Whether it waits only for its probe to pass, and not for any change of the result.
    pub fn awaits_milestone(&self) -> bool {
        matches!(self.probe, Probe::Milestone(_) | Probe::Unknown(_))
    }

    pub fn has_expired(&self, now: Time) -> bool {
        self.expires_at.is_some_and(|at| at <= now)
    }
}

/// A monitor in a todo's file and in JSON.
#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct StoredMonitor {
    probe: CommandLine,
    /// `probe` is the label of a built-in probe, not a command.
    #[serde(default, skip_serializing_if = "is_default")]
    builtin: bool,
    cadence: Span,
    expires_at: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    changes: u32,
    last: Option<Run>,
}

impl From<Monitor> for StoredMonitor {
    fn from(monitor: Monitor) -> Self {
        let Monitor {
            probe,
            cadence,
            expires_at,
            changes,
            last,
        } = monitor;
        Self {
            probe: probe.label(),
            builtin: probe.command().is_none(),
            cadence,
            expires_at,
            changes,
            last,
        }
    }
}

impl From<StoredMonitor> for Monitor {
    fn from(stored: StoredMonitor) -> Self {
        let probe = if stored.builtin {
            Probe::built_in(stored.probe)
        } else {
            Probe::Shell(stored.probe)
        };
        Self {
            probe,
            cadence: stored.cadence,
            expires_at: stored.expires_at,
            changes: stored.changes,
            last: stored.last,
        }
    }
}
