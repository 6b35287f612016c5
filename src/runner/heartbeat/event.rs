//! What a heartbeat reports while it runs. A front end shows each event as one line of a log.

use crate::model::{GoalId, Id, Todo, excerpt};
use crate::runner::turn::TurnResult;

/// How much of a todo's text a line quotes.
pub(super) const TODO_TEXT_CHARS: usize = 80;

pub enum HeartbeatEvent<'a> {
    /// A host is about to start on this todo.
    TurnStarted { goal: &'a GoalId, todo: &'a Todo },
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
            Self::TurnStarted { goal, .. } => Some(goal),
            Self::TurnEnded(result) => result.goal_id.as_ref(),
            Self::Message { goal, .. } => *goal,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::TurnStarted { todo, .. } => {
                let text = excerpt(&todo.spec.text, TODO_TEXT_CHARS);
                format!("start {} {text}", todo.id.short())
            }
            Self::TurnEnded(result) => result.describe(),
            Self::Message { text, .. } => (*text).to_owned(),
        }
    }
}
