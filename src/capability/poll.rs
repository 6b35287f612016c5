//! One poll of a goal's monitors, the capability's own among them.

use super::{BUILT_IN, Step, extension};
use crate::kernel::monitor::Polled;
use crate::model::*;
use crate::ops::monitor::{self, Which};
use crate::ops::{Context, Error, Result, Written, steer};

/// Steps in a row, each on what the last one proposed. Further ones wait for the cadence, so nothing can spin.
const MAX_ROUNDS: usize = 3;

pub fn poll(ctx: &Context, which: Which) -> Result<Written<Polled>> {
    let mut written = monitor::poll(ctx, which, super::milestone::probe)?;
    let goal = which.goal(ctx, &written.snapshot)?;
    let helm = goal.helm().filter(|todo| {
        which.includes(ctx, goal, todo) && !ctx.options.dry_run && !written.replayed
    });
    let (goal_id, Some(helm)) = (goal.goal.id.clone(), helm.map(|todo| todo.id)) else {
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
    monitor::note_poll(ctx, goal, helm, !polled.observed.is_empty(), fault.as_ref())?;
    polled
        .changed
        .extend((!polled.observed.is_empty()).then_some(helm));
    polled.ended.extend(goal.helm().is_none().then_some(helm));
    polled
        .faults
        .extend(fault.map(|fault| (helm, fault).into()));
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
    if goal.goal.provisional || goal.helm().is_none() || ctx.board(snapshot, goal).pause().is_some()
    {
        return Ok(None);
    }
    let ungranted = || {
        ProviderFault::new(
            FaultKind::Disabled,
            "the owner granted the goal without its capability",
        )
    };
    let charter = goal.goal.charter.as_deref().ok_or_else(ungranted)?;
    let built_in = BUILT_IN
        .iter()
        .find(|known| known.name == &*charter.capability)
        .map(|known| known.step);
    let mut proposals = built_in.unwrap_or(extension::step)(Step {
        ctx,
        snapshot,
        goal,
        charter,
    })?;
    proposals.retain(|proposal| goal.observed(&proposal.key).is_none());
    (!proposals.is_empty())
        .then(|| steer::propose(ctx, &goal.goal.id, &charter.capability, &proposals))
        .transpose()
}
