//! What a todo can wait for, beside other todos: a time, or a change in the world.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{Invalid, Prefix, Text, Time, TodoId};

/// What a user asks a todo to wait for, with `--resume-when`.
///
/// It is not stored. The kernel looks up the ids, starts a monitor for a milestone, and stores a
/// [`Condition`].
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
    /// The text of the monitor that waits for it.
    pub fn describe(self) -> Text {
        let Self::PrMerged(number) = self;
        Text::clipped(&format!("Watch for the merge of pull request #{number}"))
    }
}

impl FromStr for ResumeWhen {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let unknown = || {
            let expected = "todo_done:ID, monitor_changed:ID, resume_at:TIME or pr_merged:#N";
            Invalid::not(text, expected)
        };
        let (kind, value) = text.trim().split_once(':').ok_or_else(unknown)?;
        match kind.to_lowercase().replace('-', "_").as_str() {
            "todo_done" => value.parse().map(Self::TodoDone),
            "monitor_changed" => value.parse().map(Self::MonitorChanged),
            "resume_at" => value.parse().map(Self::At),
            "pr_merged" => {
                let Ok(number) = value.trim().trim_start_matches('#').parse() else {
                    return Err(Invalid::not(
                        text,
                        "pr_merged:#N, with the number of a pull request of this repository",
                    ));
                };
                Ok(Self::Happened(Milestone::PrMerged(number)))
            }
            _ => Err(unknown()),
        }
    }
}

/// What a todo waits for, as it is stored. Whether it is met is worked out on reading, so no commit
/// is needed to wake the todo.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Condition {
    TodoDone {
        todo: TodoId,
    },
    /// The monitor has had more changes than `seen`, or has ended.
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
