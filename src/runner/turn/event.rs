//! What a runner reports while a turn is under way.

use crate::kernel::turn::review;
use crate::model::{CommandLine, GoalId, Id, Run, Span, Todo, excerpt};
use crate::ops::branch::BranchEvent;
use crate::store::Activity;

/// How much of a todo's text, or of a command, a line quotes.
pub(in crate::runner) const TODO_TEXT_CHARS: usize = 80;
/// The same where the host's last line follows.
const SHORT_TEXT_CHARS: usize = 30;
const OUTPUT_CHARS: usize = 160;

pub type OnTurnEvent<'a> = &'a mut dyn FnMut(TurnEvent);

pub enum TurnEvent<'a> {
    /// The goal's check is being tried, before the first turn.
    TryingCheck {
        goal: &'a GoalId,
        check: &'a CommandLine,
    },
    CheckIsRed {
        goal: &'a GoalId,
        run: &'a Run,
    },
    /// A worktree is being made ready, or work is being landed.
    Branch {
        goal: &'a GoalId,
        event: &'a BranchEvent,
    },
    /// A host is about to start. It is named if it is a fallback.
    Started {
        goal: &'a GoalId,
        todo: &'a Todo,
        fallback: Option<String>,
    },
    /// Given a few times a second while the host runs.
    Working {
        goal: &'a GoalId,
        todo: &'a Todo,
        activity: &'a Activity,
        for_time: Span,
    },
}

impl TurnEvent<'_> {
    pub fn goal(&self) -> &GoalId {
        match self {
            Self::TryingCheck { goal, .. }
            | Self::CheckIsRed { goal, .. }
            | Self::Branch { goal, .. }
            | Self::Started { goal, .. }
            | Self::Working { goal, .. } => goal,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::TryingCheck { check, .. } => {
                format!("trying the check `{}`", excerpt(check, TODO_TEXT_CHARS))
            }
            Self::CheckIsRed { run, .. } => {
                let output = excerpt(
                    run.tail.as_deref().unwrap_or("it printed nothing"),
                    OUTPUT_CHARS,
                );
                format!(
                    "the check {} before the todo has begun: {output}",
                    run.describe()
                )
            }
            Self::Branch { event, .. } => event.describe(),
            Self::Started { todo, fallback, .. } => {
                let text = excerpt(&todo.spec.text, TODO_TEXT_CHARS);
                let host = fallback.as_ref().map(|host| format!(" (with {host})"));
                let verb = if review::is_awaited(todo) {
                    "review"
                } else {
                    "start"
                };
                format!(
                    "{verb} {} {text}{}",
                    todo.id.short(),
                    host.unwrap_or_default()
                )
            }
            Self::Working {
                todo,
                activity,
                for_time,
                ..
            } => {
                let text = excerpt(&todo.spec.text, SHORT_TEXT_CHARS);
                let line = format!(
                    "{} for {for_time} on {} {text}",
                    activity.host,
                    todo.id.short()
                );
                match &activity.last_line {
                    Some(last) => format!("{line}: {last}"),
                    None => line,
                }
            }
        }
    }
}
