//! Keeping, passing on and giving back a turn, and raising its charge afterwards.

use crate::kernel::goal::quota::{self, Spent};
use crate::kernel::turn::{self, Closed, Release};
use crate::model::{AgentId, Span, Text, TodoId};
use crate::ops::code::turn_diff;
use crate::ops::{Context, Result, TodoTarget, Written};

/// Renews the lease, and passes it on if there is a new holder.
pub fn renew(
    ctx: &Context,
    target: TodoTarget,
    to: Option<&AgentId>,
    ttl: Option<Span>,
) -> Result<Written<TodoId>> {
    ctx.write_in(
        crate::model::Op::Renew,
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
    target: TodoTarget,
    reason: Option<&Text>,
    tried: &[Text],
) -> Result<Written<Closed>> {
    ctx.write_in(
        crate::model::Op::Release,
        |snapshot| {
            turn_diff::of_target(ctx, snapshot, target)
                .map(|it| (it.goal_id, (it.todo_id, it.turn_diff)))
        },
        |tx, (id, turn_diff)| {
            turn::release(
                tx,
                *id,
                target.turn,
                &Release {
                    reason: reason.cloned(),
                    tried: tried.to_vec(),
                    turn_diff: turn_diff.as_ref(),
                },
            )
        },
    )
}

pub fn spend(ctx: &Context, target: TodoTarget, slots: Option<u64>) -> Result<Written<Spent>> {
    ctx.write_in(
        crate::model::Op::Spend,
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
