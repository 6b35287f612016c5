//! Adding and polling monitors.

use crate::kernel::goal::workflow;
use crate::kernel::todo::monitor::{self, Polled};
use crate::kernel::{GoalState, authority};
use crate::model::{Monitor, Prefix, Probe, ProviderFault, Run, Span, Text, Time, Todo, TodoId};
use crate::ops::code::checks;
use crate::ops::{Context, Error, Result, Written};
use crate::store::{MonitorSchedule, Snapshot};

/// A probe only looks, so it gets less time than a check.
const PROBE_LIMIT: Span = Span::minutes(2);

/// A fault lengthens the pause at once.
pub fn note_poll(
    ctx: &Context,
    goal: &GoalState,
    id: TodoId,
    is_news: bool,
    fault: Option<&ProviderFault>,
) -> Result<()> {
    let before = ctx.store.local.schedule(goal.todo(id)?).unchanged;
    let unchanged = match fault {
        Some(_) => before.saturating_add(monitor::POLLS_PER_STEP),
        None if is_news => 0,
        None => before.saturating_add(1),
    };
    let schedule = MonitorSchedule {
        polled_at: ctx.now(),
        unchanged,
        progress: Some(workflow::progress(goal)),
        fault: fault.cloned(),
    };
    Ok(ctx.store.local.save_schedule(id, &schedule)?)
}

/// When the monitor next needs looking at.
pub fn due_at(ctx: &Context, goal: &GoalState, todo: &Todo, monitor: &Monitor) -> Time {
    let (
        MonitorSchedule {
            polled_at,
            unchanged,
            progress,
            fault,
        },
        now,
    ) = (ctx.store.local.schedule(todo), ctx.now());
    let has_more_to_go_on =
        monitor.drives_workflow() && fault.is_none() && progress != Some(workflow::progress(goal));
    // Only a poll notes the progress. What is awaited may have happened long ago.
    let needs_a_look = has_more_to_go_on || (monitor.awaits_milestone() && progress.is_none());
    // A poll that lies in the future was made by a clock that has since been put back.
    if polled_at > now + monitor.cadence
        || needs_a_look
        || monitor::is_over(goal, todo, monitor, now).is_some()
    {
        return now;
    }
    monitor
        .expires_at
        .into_iter()
        .fold(polled_at + monitor::pause(monitor, unchanged), Time::min)
}

pub fn add(ctx: &Context, text: &Text, monitor: &Monitor) -> Result<Written<TodoId>> {
    let command = monitor.probe.label();
    ctx.write_in(
        crate::model::Op::Add,
        |snapshot| {
            let goal = ctx.goal(snapshot)?;
            authority::refuse_guarded(crate::shell::find_guard, &goal.goal, &command)?;
            // The caller has just written this command, so it needs no other authority.
            let first = (!ctx.options.dry_run)
                .then(|| checks::launch(ctx, goal, &command, PROBE_LIMIT))
                .transpose()?;
            Ok((
                goal.goal.id.clone(),
                Monitor {
                    last: first,
                    ..monitor.clone()
                },
            ))
        },
        |tx, monitor| monitor::add(tx, text, monitor),
    )
}

/// Which of a goal's monitors to poll.
#[derive(Clone, Copy, Debug)]
pub enum MonitorSelection {
    All,
    Due,
    Only(Prefix<TodoId>),
}

impl MonitorSelection {
    pub fn goal<'a>(self, ctx: &Context, snapshot: &'a Snapshot) -> Result<&'a GoalState> {
        ctx.goal_of(
            snapshot,
            if let Self::Only(prefix) = self {
                Some(prefix)
            } else {
                None
            },
        )
    }

    pub fn includes(self, ctx: &Context, goal: &GoalState, todo: &Todo) -> bool {
        match self {
            Self::All => true,
            Self::Due => todo
                .monitor()
                .is_some_and(|monitor| due_at(ctx, goal, todo, monitor) <= ctx.now()),
            Self::Only(prefix) => prefix.matches(todo.id),
        }
    }
}

/// Polls all but the monitor that steers. `answer` gives the result of a built-in probe.
pub fn poll(
    ctx: &Context,
    which: MonitorSelection,
    answer: fn(&Context, &Probe) -> Result<Run>,
) -> Result<Written<Polled>> {
    ctx.write_in(
        crate::model::Op::Poll,
        |snapshot| {
            let goal = which.goal(ctx, snapshot)?;
            let (mut runs, mut faults) = (vec![], vec![]);
            for (todo, monitor) in monitor::open(goal)
                .filter(|(_, monitor)| !ctx.options.dry_run && !monitor.drives_workflow())
            {
                if !which.includes(ctx, goal, todo)
                    || monitor::is_over(goal, todo, monitor, ctx.now()).is_some()
                {
                    continue;
                }
                let result = match &monitor.probe {
                    Probe::Shell(command) => checks::run_within(ctx, goal, command, PROBE_LIMIT),
                    built_in => answer(ctx, built_in),
                };
                match result {
                    Ok(run) => {
                        note_poll(ctx, goal, todo.id, monitor::differs(monitor, &run), None)?;
                        runs.push((todo.id, run));
                    }
                    Err(Error::Provider(fault)) => {
                        note_poll(ctx, goal, todo.id, false, Some(&fault))?;
                        faults.push((todo.id, fault).into());
                    }
                    Err(error) => return Err(error),
                }
            }
            Ok((goal.goal.id.clone(), (runs, faults)))
        },
        |tx, (runs, faults)| {
            Ok(Polled {
                faults: faults.clone(),
                ..monitor::record(tx, runs)?
            })
        },
    )
}
