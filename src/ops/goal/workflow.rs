//! The writes of the capability layer.

use crate::kernel::goal::extension;
use crate::kernel::goal::workflow::{self, Proposal};
use crate::model::{AgentId, Extension, GoalId, Text, WorkflowName};
use crate::ops::{Context, Result, Written};

/// Under the capability's name, and never as the owner, whoever started the poll.
pub fn propose(
    ctx: &Context,
    goal: &GoalId,
    name: &WorkflowName,
    all: &[Proposal],
) -> Result<Written<Vec<Text>>> {
    let mut ctx = ctx.step("propose");
    (
        ctx.caller.agent,
        ctx.caller.is_owner,
        ctx.options.idempotency,
    ) = (AgentId::lossy(name), false, None);
    ctx.write_in(
        crate::model::Op::Observe,
        |_| Ok((goal.clone(), ())),
        |tx, ()| workflow::accept(tx, all),
    )
}

pub fn set_extension(
    ctx: &Context,
    name: &WorkflowName,
    new: Option<&Extension>,
) -> Result<Written<()>> {
    Ok(
        crate::ops::store::connect::and_write(ctx, crate::model::Op::Extension, |draft| {
            extension::set(draft, name, new)
        })?
        .0,
    )
}
