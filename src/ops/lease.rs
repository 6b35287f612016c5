//! Keeping, passing on and giving back a turn, and raising its charge afterwards.

use super::{Context, Result, Target, Written, sighting};
use crate::kernel::quota::{self, Spent};
use crate::kernel::turn::{self, Closed, Release};
use crate::model::*;

/// Renews the lease, and passes it on if there is a new holder.
pub fn renew(
    ctx: &Context,
    target: Target,
    to: Option<&AgentId>,
    ttl: Option<Span>,
) -> Result<Written<TodoId>> {
    ctx.write_in(
        |snapshot| {
            ctx.todo(snapshot, target)
                .map(|(goal, todo)| (goal.goal.id.clone(), todo.id))
        },
        |tx, id| {
            match to {
                Some(to) => turn::transfer(tx, *id, target.turn, to, ttl)?,
                None => turn::renew(tx, *id, target.turn, ttl)?,
            }
            Ok(*id)
        },
    )
}

pub fn release(
    ctx: &Context,
    target: Target,
    reason: Option<&Text>,
    tried: &[Text],
) -> Result<Written<Closed>> {
    ctx.write_in(
        |snapshot| sighting::of_target(ctx, snapshot, target),
        |tx, (id, sighting)| {
            turn::release(
                tx,
                *id,
                target.turn,
                &Release {
                    reason: reason.cloned(),
                    tried: tried.to_vec(),
                    sighting: sighting.as_ref(),
                },
            )
        },
    )
}

pub fn spend(ctx: &Context, target: Target, slots: Option<u64>) -> Result<Written<Spent>> {
    ctx.write_in(
        |snapshot| {
            let has_turn = |goal: &&crate::kernel::GoalState| {
                goal.receipts
                    .iter()
                    .any(|receipt| target.turn.is_some_and(|turn| turn.matches(receipt.turn)))
            };
            let goal = snapshot
                .state
                .goals
                .iter()
                .find(has_turn)
                .map_or_else(|| ctx.goal_of(snapshot, target.todo), Ok)?;
            Ok((
                goal.goal.id.clone(),
                target.todo.map(|prefix| goal.resolve(prefix)).transpose()?,
            ))
        },
        |tx, todo| quota::spend(tx, *todo, target.turn, slots),
    )
}
