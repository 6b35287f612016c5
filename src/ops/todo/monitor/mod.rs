//! The use cases of `monitor`, and this clone's record of when each monitor was last polled.
//!
//! A workflow also acts at a poll, so the whole of `monitor poll` is in `capability`, on top of
//! [`poll`]. The rules are in `kernel::todo::monitor`.

pub mod add;
pub mod list;
mod poll;

pub use self::poll::{MonitorSelection, poll};
use crate::kernel::GoalState;
use crate::kernel::todo::monitor::PollOutcome;
use crate::model::{Monitor, Span, Time, Todo, TodoId};
use crate::ops::{Context, Result};

/// A probe only looks, so it gets less time than a check.
const PROBE_TIME_LIMIT: Span = Span::minutes(2);

/// When this clone must next poll a monitor.
pub fn due_at(ctx: &Context, goal: &GoalState, todo: &Todo, monitor: &Monitor) -> Time {
    let schedule = ctx.store.local.schedule(todo);
    schedule.due_at(goal, todo, monitor, ctx.now())
}

/// Records in this clone that a monitor has just been polled.
pub fn note_poll(ctx: &Context, goal: &GoalState, id: TodoId, outcome: PollOutcome) -> Result<()> {
    let before = ctx.store.local.schedule(goal.todo(id)?);
    let after = before.after_poll(goal, outcome, ctx.now());
    Ok(ctx.store.local.save_schedule(id, &after)?)
}
