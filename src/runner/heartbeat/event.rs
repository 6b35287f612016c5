//! What a heartbeat reports while it runs. A front end shows each event as one line of a log.

use crate::model::GoalId;
use crate::runner::turn::{TurnEvent, TurnResult};

pub enum HeartbeatEvent<'a> {
    InTurn(TurnEvent<'a>),
    /// A turn or an audit has ended.
    TurnEnded(&'a TurnResult),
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
            Self::Message { goal, .. } => *goal,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::InTurn(event) => event.describe(),
            Self::TurnEnded(result) => result.describe(),
            Self::Message { text, .. } => (*text).to_owned(),
        }
    }
}
