//! One poll of a goal's monitors, the capability's own among them.

use serde::Serialize;

use crate::capability::{BUILT_IN, Step, extension};
use crate::kernel::todo::monitor::{PollOutcome, Polled};
use crate::model::{FaultKind, GoalId, Id, Oid, ProviderFault, Text, is_default, listed};
use crate::ops::goal::workflow;
use crate::ops::todo::monitor::{self, MonitorSelection};
use crate::ops::{Context, Error, Response, Result, WriteStatus, Written};
use crate::view::render::{Wording, Words};

/// How many ids a line of the text names.
const MAX_LISTED: usize = 20;

/// Steps in a row, each on what the last one proposed. Further ones wait for the cadence, so nothing can spin.
const MAX_ROUNDS: usize = 3;

#[derive(Debug)]
pub struct PollRequest {
    pub which: MonitorSelection,
}

#[derive(Serialize)]
pub struct PollResponse {
    #[serde(flatten)]
    pub polled: Polled,
    #[serde(skip_serializing_if = "is_default")]
    pub replayed: bool,
    pub commit: Option<Oid>,
    /// It is not in the JSON as other writes have it, since its `changed` would hide the list of
    /// changed monitors.
    #[serde(skip)]
    write: WriteStatus,
}

pub fn poll(ctx: &Context, request: &PollRequest) -> Result<Response<PollResponse>> {
    let written = poll_monitors(ctx, request.which)?;
    let write = WriteStatus::of(&written, ctx.options.dry_run);
    Ok(Response::read(PollResponse {
        polled: written.value,
        replayed: write.replayed,
        commit: write.commit.clone(),
        write,
    }))
}

impl Wording for PollResponse {
    fn words(&self) -> Words {
        let polled = &self.polled;
        let groups = [
            ("Changed", &polled.changed),
            ("Ended", &polled.ended),
            (
                "Skipped, since the owner has not authorised the probe",
                &polled.skipped,
            ),
        ];
        let mut text = String::new();
        for (label, ids) in groups {
            if !ids.is_empty() {
                let ids = listed(ids.iter().map(|id| id.short()), MAX_LISTED);
                text += &format!("{label}: {ids}\n");
            }
        }
        for summary in &polled.observed {
            text += &format!("  {summary}\n");
        }
        for unanswered in &polled.faults {
            let id = unanswered.todo_id.short();
            let fault = &unanswered.fault;
            text += &format!("No answer for {id} ({}): {fault}\n", fault.kind);
        }
        if text.is_empty() {
            text += "Nothing has changed.\n";
        }
        self.write.annotate(&text).into()
    }
}

/// Polls the goal's ordinary monitors, and then lets its workflow take its steps.
pub fn poll_monitors(ctx: &Context, which: MonitorSelection) -> Result<Written<Polled>> {
    let mut written = monitor::poll(ctx, which, crate::capability::milestone::probe)?;
    let goal = which.goal(ctx, &written.snapshot)?;
    let driver_todo = goal.driver_todo().filter(|todo| {
        which.includes(ctx, goal, todo) && !ctx.options.dry_run && !written.replayed
    });
    let (goal_id, Some(driver_todo)) = (goal.goal.id.clone(), driver_todo.map(|todo| todo.id))
    else {
        return Ok(written);
    };
    let mut fault = None;
    for _ in 0..MAX_ROUNDS {
        match step(ctx, &goal_id, &written) {
            Ok(Some(stepped)) if stepped.commit.is_some() => {
                written.value.observed.extend(stepped.value);
                (written.commit, written.snapshot) = (stepped.commit, stepped.snapshot);
                continue;
            }
            Ok(_) => {}
            Err(Error::Provider(found)) => fault = Some(found),
            Err(Error::Refused { refusal, .. }) => {
                fault = Some(ProviderFault::new(FaultKind::Refused, refusal))
            }
            Err(error) => return Err(error),
        }
        break;
    }
    let (goal, polled) = (written.snapshot.state.goal(&goal_id)?, &mut written.value);
    let outcome = match &fault {
        Some(fault) => PollOutcome::Fault(fault.clone()),
        None if polled.observed.is_empty() => PollOutcome::Unchanged,
        None => PollOutcome::Changed,
    };
    monitor::note_poll(ctx, goal, driver_todo, outcome)?;
    polled
        .changed
        .extend((!polled.observed.is_empty()).then_some(driver_todo));
    polled
        .ended
        .extend(goal.driver_todo().is_none().then_some(driver_todo));
    polled
        .faults
        .extend(fault.map(|fault| (driver_todo, fault).into()));
    Ok(written)
}

/// None if there is nothing to write. A goal that is stopped, or not yet granted, takes no step.
fn step(
    ctx: &Context,
    goal: &GoalId,
    so_far: &Written<Polled>,
) -> Result<Option<Written<Vec<Text>>>> {
    let snapshot = &so_far.snapshot;
    let goal = snapshot.state.goal(goal)?;
    if goal.goal.provisional
        || goal.driver_todo().is_none()
        || ctx.board(snapshot, goal).pause().is_some()
    {
        return Ok(None);
    }
    let ungranted = || {
        ProviderFault::new(
            FaultKind::Disabled,
            "the owner granted the goal without its capability",
        )
    };
    let workflow = goal.goal.workflow.as_deref().ok_or_else(ungranted)?;
    let built_in = BUILT_IN
        .iter()
        .find(|known| known.name == &*workflow.name)
        .map(|known| known.step);
    let mut proposals = built_in.unwrap_or(extension::step)(Step {
        ctx,
        snapshot,
        goal,
        workflow,
    })?;
    proposals.retain(|proposal| goal.observed(&proposal.key).is_none());
    (!proposals.is_empty())
        .then(|| workflow::propose(ctx, &goal.goal.id, &workflow.name, &proposals))
        .transpose()
}
