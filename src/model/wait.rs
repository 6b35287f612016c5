//! What a todo can wait for, beside other todos: a time, or a change in the world.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{
    Charter, CommandLine, Invalid, Prefix, Run, RunOutcome, Span, Text, Time, TodoId, is_default,
};

/// `--resume-when`, as it is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResumeWhen {
    TodoDone(Prefix<TodoId>),
    MonitorChanged(Prefix<TodoId>),
    At(Time),
    Happened(Milestone),
}

/// Something outside that happens once, and that a built-in probe can see.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Milestone {
    PrMerged(NonZeroU32),
}

impl Milestone {
    const CADENCE: Span = Span::minutes(5);

    pub fn describe(self) -> Text {
        let Self::PrMerged(number) = self;
        Text::clipped(&format!("Watch for the merge of pull request #{number}"))
    }

    /// Its first result is "not yet", so that what has happened already is a change too.
    pub fn monitor(self) -> Result<Monitor, Invalid> {
        let Self::PrMerged(number) = self;
        let probe: CommandLine = format!("pr_merged:#{number}").parse()?;
        let last = Some(Run::not_run(probe.clone(), RunOutcome::NotYet));
        Ok(Monitor {
            probe,
            builtin: true,
            cadence: Self::CADENCE,
            expires_at: None,
            changes: 0,
            last,
        })
    }
}

impl FromStr for ResumeWhen {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text
            .trim()
            .split_once(':')
            .map(|(kind, value)| (kind.to_lowercase().replace('-', "_"), value))
        {
            Some((kind, id)) if kind == "todo_done" => id.parse().map(Self::TodoDone),
            Some((kind, id)) if kind == "monitor_changed" => id.parse().map(Self::MonitorChanged),
            Some((kind, time)) if kind == "resume_at" => time.parse().map(Self::At),
            Some((kind, number)) if kind == "pr_merged" => {
                (number.trim().trim_start_matches('#').parse())
                    .map(|number| Self::Happened(Milestone::PrMerged(number)))
                    .map_err(|_| {
                        Invalid::not(
                            text,
                            "pr_merged:#N, with the number of a pull request of this repository",
                        )
                    })
            }
            _ => Err(Invalid::not(
                text,
                "todo_done:ID, monitor_changed:ID, resume_at:TIME or pr_merged:#N",
            )),
        }
    }
}

/// What a todo waits for. Whether it has come is worked out on read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Condition {
    TodoDone {
        todo: TodoId,
    },
    /// More changes than `seen`, or the monitor's end.
    MonitorChanged {
        monitor: TodoId,
        seen: u32,
    },
    ResumeAt {
        at: Time,
    },
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TodoDone { todo } => write!(f, "todo_done:{todo}"),
            Self::MonitorChanged { monitor, .. } => write!(f, "monitor_changed:{monitor}"),
            Self::ResumeAt { at } => write!(f, "resume_at:{at}"),
        }
    }
}

/// The part of a todo that makes it a monitor. When it was last polled is not state: that would be a commit a poll.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Monitor {
    pub probe: CommandLine,
    /// loopx answers the probe itself. It is never given to a shell, and so needs no authority.
    #[serde(default, skip_serializing_if = "is_default")]
    pub builtin: bool,
    pub cadence: Span,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expires_at: Option<Time>,
    /// How often the result has changed since the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last: Option<Run>,
}

impl Monitor {
    const STEERING: &str = "capability ";

    /// The monitor through which a goal's capability acts.
    pub fn steering(charter: &Charter) -> Result<Self, Invalid> {
        let probe = format!("{}{}", Self::STEERING, charter.capability).parse()?;
        Ok(Self {
            probe,
            builtin: true,
            cadence: charter.cadence,
            expires_at: None,
            changes: 0,
            last: None,
        })
    }

    pub fn steers(&self) -> bool {
        self.builtin && self.probe.starts_with(Self::STEERING)
    }

    /// Whether it waits for a milestone, and so only for its probe to pass.
    pub fn awaits(&self) -> bool {
        self.builtin && !self.steers()
    }

    pub fn has_expired(&self, now: Time) -> bool {
        self.expires_at.is_some_and(|at| at <= now)
    }
}
