//! Adding and polling monitors.

use serde::{Deserialize, Serialize};

use super::{Context, Result, Written, checks};
use crate::kernel::monitor::{self, Polled};
use crate::kernel::{GoalState, authority};
use crate::model::*;

/// A probe only looks, so it gets less time than a check.
const PROBE_LIMIT: Span = Span::minutes(2);

/// This clone's memory of a monitor. Losing it costs one early poll.
#[derive(Default, Serialize, Deserialize)]
struct Schedule {
    polled_at: Time,
    unchanged: u32,
}

fn schedule(ctx: &Context, todo: &Todo) -> Schedule {
    ctx.store
        .local
        .load(&format!("monitors/{}", todo.id))
        .unwrap_or(Schedule { polled_at: todo.created_at, unchanged: 0 })
}

/// When the monitor next needs looking at.
pub fn due_at(ctx: &Context, goal: &GoalState, todo: &Todo, monitor: &Monitor) -> Time {
    let (Schedule { polled_at, unchanged }, now) = (schedule(ctx, todo), ctx.now());
    // A poll that lies in the future was made by a clock that has since been put back.
    if polled_at > now + monitor.cadence || monitor::is_over(goal, todo, monitor, now).is_some() {
        return now;
    }
    monitor.expires_at.into_iter().fold(polled_at + monitor::pause(monitor, unchanged), Time::min)
}

pub fn add(ctx: &Context, text: &Text, monitor: &Monitor) -> Result<Written<TodoId>> {
    ctx.write_in(
        |snapshot| {
            let goal = ctx.goal(snapshot)?;
            authority::refuse_guarded(&goal.goal, &monitor.probe)?;
            // The caller has just written this command, so it needs no other authority.
            let first =
                (!ctx.options.dry_run).then(|| checks::launch(ctx, goal, &monitor.probe, PROBE_LIMIT)).transpose()?;
            Ok((goal.goal.id.clone(), Monitor { last: first, ..monitor.clone() }))
        },
        |tx, monitor| monitor::add(tx, text, monitor),
    )
}

/// Which of a goal's monitors to poll.
#[derive(Clone, Copy, Debug)]
pub enum Which {
    All,
    Due,
    Only(Prefix<TodoId>),
}

pub fn poll(ctx: &Context, which: Which) -> Result<Written<Polled>> {
    ctx.write_in(
        |snapshot| {
            let goal = ctx.goal_of(snapshot, if let Which::Only(prefix) = which { Some(prefix) } else { None })?;
            let mut runs = vec![];
            for (todo, monitor) in monitor::open(goal).filter(|_| !ctx.options.dry_run) {
                let wanted = match which {
                    Which::All => true,
                    Which::Due => due_at(ctx, goal, todo, monitor) <= ctx.now(),
                    Which::Only(prefix) => prefix.matches(todo.id),
                };
                if wanted && monitor::is_over(goal, todo, monitor, ctx.now()).is_none() {
                    let run = checks::run_within(ctx, goal, &monitor.probe, PROBE_LIMIT)?;
                    let unchanged = if monitor::differs(monitor, &run) {
                        0
                    } else {
                        schedule(ctx, todo).unchanged.saturating_add(1)
                    };
                    ctx.store
                        .local
                        .save(&format!("monitors/{}", todo.id), &Schedule { polled_at: ctx.now(), unchanged })?;
                    runs.push((todo.id, run));
                }
            }
            Ok((goal.goal.id.clone(), runs))
        },
        |tx, runs| monitor::record(tx, runs),
    )
}
