//! Asking the owner, and answering.

pub mod effect;

use crate::kernel::gate::{self, Asked, GateReply, Question};
use crate::kernel::{GoalState, Refusal};
use crate::model::{Gate, GateId, Prefix};
use crate::ops::{Context, Result, Written};
use crate::store::Snapshot;

pub fn ask(ctx: &Context, question: &Question) -> Result<Written<Asked>> {
    ctx.write_in(
        crate::model::Op::Ask,
        |snapshot| {
            let goal = ctx.goal_of(snapshot, question.blocks.first().copied())?;
            let code = question
                .command
                .as_ref()
                .map(|_| Ok::<_, crate::ops::Error>(ctx.workspace()?.observe()?))
                .transpose()?;
            Ok((goal.goal.id.clone(), code))
        },
        |tx, code| gate::ask(tx, question, code.as_ref()),
    )
}

/// An answer always names its gate: "the only open one" could be another by the time that it lands.
pub fn find<'a>(
    ctx: &Context,
    snapshot: &'a Snapshot,
    gate: Prefix<GateId>,
) -> std::result::Result<(&'a GoalState, &'a Gate), Refusal> {
    snapshot.state.find_gate(ctx.options.goal.as_ref(), gate)
}

pub fn answer(ctx: &Context, gate: Prefix<GateId>, reply: &GateReply) -> Result<Written<GateId>> {
    ctx.write_in(
        crate::model::Op::Answer,
        |snapshot| {
            Ok(find(ctx, snapshot, gate).map(|(goal, gate)| (goal.goal.id.clone(), gate.id))?)
        },
        |tx, id| gate::answer(tx, *id, reply).map(|()| *id),
    )
}
