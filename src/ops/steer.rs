//! The writes of the capability layer.

use super::{Context, Result, Written};
use crate::kernel::extension;
use crate::kernel::steer::{self, Proposal};
use crate::model::*;

/// Under the capability's name, and never as the owner, whoever started the poll.
pub fn propose(
    ctx: &Context,
    goal: &GoalId,
    name: &Capability,
    all: &[Proposal],
) -> Result<Written<Vec<Text>>> {
    let mut ctx = ctx.step("propose");
    (
        ctx.caller.agent,
        ctx.caller.is_owner,
        ctx.options.idempotency,
    ) = (AgentId::lossy(name), false, None);
    ctx.write_in(|_| Ok((goal.clone(), ())), |tx, ()| steer::accept(tx, all))
}

pub fn set_extension(
    ctx: &Context,
    name: &Capability,
    new: Option<&Extension>,
) -> Result<Written<()>> {
    Ok(super::connect::and_write(ctx, |draft| extension::set(draft, name, new))?.0)
}
