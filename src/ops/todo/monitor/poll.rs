//! Running the probes of a goal's monitors, and recording the results that are new.

use serde::Serialize;

use crate::kernel::todo::monitor::{self, PollOutcome, Polled, ProbeRun, Unanswered};
use crate::kernel::{Draft, GoalState, Refusal};
use crate::model::{
    FaultKind, GoalId, Monitor, Op, Prefix, Probe, ProviderFault, Run, Todo, TodoId,
};
use crate::ops::branch::look;
use crate::ops::code::checks;
use crate::ops::todo::monitor::{PROBE_TIME_LIMIT, due_at, note_poll};
use crate::ops::{Context, Error, Result, Transition, Written};
use crate::store::Snapshot;

/// Runs a probe that is built in. Those call providers, which lie above `ops`.
pub type BuiltInProbe = fn(&Context, &Probe) -> Result<Run>;

/// Which of a goal's monitors to poll.
#[derive(Clone, Copy, Debug, Serialize)]
pub enum MonitorSelection {
    All,
    Due,
    Only(Prefix<TodoId>),
}

impl MonitorSelection {
    /// The goal of the monitor named, else the default goal.
    pub fn goal<'a>(self, ctx: &Context, snapshot: &'a Snapshot) -> Result<&'a GoalState> {
        match self {
            Self::Only(prefix) => ctx.goal_of(snapshot, Some(prefix)),
            Self::All | Self::Due => ctx.goal(snapshot),
        }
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

/// Polls the selected monitors, except the one that drives the goal's workflow. A dry run runs no
/// probe.
pub fn poll(
    ctx: &Context,
    selection: MonitorSelection,
    run_built_in: BuiltInProbe,
) -> Result<Written<Polled>> {
    ctx.write(&PollMonitors {
        selection,
        run_built_in,
    })
}

#[derive(Serialize)]
struct PollMonitors {
    selection: MonitorSelection,
    #[serde(skip)]
    run_built_in: BuiltInProbe,
}

struct ProbeResults {
    goal_id: GoalId,
    runs: Vec<ProbeRun>,
    faults: Vec<Unanswered>,
}

impl PollMonitors {
    fn is_to_run(&self, ctx: &Context, goal: &GoalState, todo: &Todo, monitor: &Monitor) -> bool {
        !ctx.options.dry_run
            && !monitor.drives_workflow()
            && self.selection.includes(ctx, goal, todo)
            && monitor::reason_to_end(goal, todo, monitor, ctx.now()).is_none()
    }

    fn run_probe(
        &self,
        ctx: &Context,
        snapshot: &Snapshot,
        goal: &GoalState,
        probe: &Probe,
    ) -> Result<Run> {
        let Some(command) = probe.command() else {
            return (self.run_built_in)(ctx, probe);
        };
        let worktree = look::worktree_on_branch(ctx, snapshot, goal).map_err(look::as_fault)?;
        let ctx = worktree.as_ref().map_or(ctx, |worktree| &worktree.ctx);
        checks::run_within(ctx, goal, command, PROBE_TIME_LIMIT)
    }
}

/// A probe that the owner has guarded since it was added must not keep the others from running.
fn as_fault_of_probe(error: Error) -> Error {
    match error {
        Error::Refused { refusal, .. } => ProviderFault::new(FaultKind::Refused, refusal).into(),
        other => other,
    }
}

impl Transition for PollMonitors {
    type Observed = ProbeResults;
    type Outcome = Polled;

    fn op(&self) -> Op {
        Op::Poll
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<ProbeResults> {
        let goal = self.selection.goal(ctx, snapshot)?;
        let mut results = ProbeResults {
            goal_id: goal.goal.id.clone(),
            runs: vec![],
            faults: vec![],
        };
        for (todo, monitor) in monitor::open(goal) {
            if !self.is_to_run(ctx, goal, todo, monitor) {
                continue;
            }
            let todo_id = todo.id;
            match self
                .run_probe(ctx, snapshot, goal, &monitor.probe)
                .map_err(as_fault_of_probe)
            {
                Ok(run) => {
                    let outcome = if monitor::differs(monitor, &run) {
                        PollOutcome::Changed
                    } else {
                        PollOutcome::Unchanged
                    };
                    note_poll(ctx, goal, todo_id, outcome)?;
                    results.runs.push(ProbeRun { todo_id, run });
                }
                Err(Error::Provider(fault)) => {
                    note_poll(ctx, goal, todo_id, PollOutcome::Fault(fault.clone()))?;
                    results.faults.push(Unanswered { todo_id, fault });
                }
                Err(error) => return Err(error),
            }
        }
        Ok(results)
    }

    fn decide(
        &self,
        draft: &mut Draft,
        results: &ProbeResults,
    ) -> std::result::Result<Polled, Refusal> {
        let mut polled = monitor::record(&mut draft.within(&results.goal_id)?, &results.runs)?;
        polled.faults = results.faults.clone();
        Ok(polled)
    }
}
