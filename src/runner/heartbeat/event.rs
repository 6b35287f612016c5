//! What a heartbeat reports while it runs. A front end shows each event as one line of a log.

use crate::model::GoalId;
use crate::runner::turn::{TurnEvent, TurnResult};

pub enum HeartbeatEvent<'a> {
    InTurn(TurnEvent<'a>),
    /// A turn or an audit has ended.
    TurnEnded(&'a TurnResult),
    /// What a worker does. Progress is given many times, and each replaces the last.
    Worker {
        number: u32,
        goal: &'a GoalId,
        text: &'a str,
        is_progress: bool,
    },
    /// A worker has no job any more.
    WorkerIdle {
        number: u32,
    },
    /// Anything else, such as why a goal waits or that a monitor has changed.
    Message {
        goal: Option<&'a GoalId>,
        text: &'a str,
    },
}

impl HeartbeatEvent<'_> {
    pub fn goal(&self) -> Option<&GoalId> {
        match self {
            Self::InTurn(event) => Some(event.goal()),
            Self::TurnEnded(result) => result.goal_id.as_ref(),
            Self::Worker { goal, .. } => Some(goal),
            Self::WorkerIdle { .. } => None,
            Self::Message { goal, .. } => *goal,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::InTurn(event) => event.describe(),
            Self::TurnEnded(result) => result.describe(),
            Self::Worker { number, text, .. } => format!("[{number}] {text}"),
            Self::WorkerIdle { number } => format!("[{number}] idle"),
            Self::Message { text, .. } => (*text).to_owned(),
        }
    }
}
