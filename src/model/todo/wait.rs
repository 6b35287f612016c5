//! What a todo can wait for, beside other todos: a time, or a change in the world.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{Invalid, Prefix, Text, Time, TodoId};

/// `--resume-when`, as it is given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum ResumeWhen {
    TodoDone(Prefix<TodoId>),
    MonitorChanged(Prefix<TodoId>),
    At(Time),
    Happened(Milestone),
}

/// Something outside that happens once, and that a built-in probe can see.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Milestone {
    PrMerged(NonZeroU32),
}

impl Milestone {
    pub fn describe(self) -> Text {
        let Self::PrMerged(number) = self;
        Text::clipped(&format!("Watch for the merge of pull request #{number}"))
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
