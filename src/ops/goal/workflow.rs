//! The two writes that workflows need. The use cases that make them are in `capability/ops/`.

use serde::Serialize;

use crate::kernel::goal::extension;
use crate::kernel::goal::workflow::{self, WorkflowProposal};
use crate::kernel::{Draft, Refusal};
use crate::model::{AgentId, Extension, GoalId, Op, Text, WorkflowName};
use crate::ops::store::connect;
use crate::ops::{Context, PushRequirement, Result, Transition, Written};
use crate::store::Snapshot;

/// Commits a step's proposals, and returns the summaries of those that were new.
///
/// It writes as an agent with the workflow's name, even if the owner started the poll. It uses no
/// idempotency key, since the proposals' keys already make a repeat harmless.
pub fn propose(
    ctx: &Context,
    goal: &GoalId,
    name: &WorkflowName,
    proposals: &[WorkflowProposal],
) -> Result<Written<Vec<Text>>> {
    let mut as_workflow = ctx.step("propose");
    as_workflow.caller.agent = AgentId::lossy(name);
    as_workflow.caller.is_owner = false;
    as_workflow.options.idempotency = None;
    as_workflow.write(&AcceptProposals { goal, proposals })
}

/// Replaces an extension's entry in the state, or with `None` removes it. It connects first if
/// there is no state yet.
pub fn set_extension(
    ctx: &Context,
    name: &WorkflowName,
    entry: Option<&Extension>,
) -> Result<Written<()>> {
    let done = connect::connect_and_write(ctx, &SetExtension { name, entry })?;
    Ok(done.written)
}

#[derive(Serialize)]
struct AcceptProposals<'a> {
    goal: &'a GoalId,
    /// The serialised form is only for idempotency keys, and this is never written under one.
    #[serde(skip)]
    proposals: &'a [WorkflowProposal],
}

impl Transition for AcceptProposals<'_> {
    type Observed = ();
    type Outcome = Vec<Text>;

    fn op(&self) -> Op {
        Op::Observe
    }

    /// Two clones must not both accept one key.
    fn push_requirement(&self) -> PushRequirement {
        PushRequirement::Always
    }

    fn observe(&self, _: &Context, _: &Snapshot) -> Result<()> {
        Ok(())
    }

    fn decide(&self, draft: &mut Draft, _: &()) -> Result<Vec<Text>, Refusal> {
        workflow::accept(&mut draft.within(self.goal)?, self.proposals)
    }
}

#[derive(Serialize)]
struct SetExtension<'a> {
    name: &'a WorkflowName,
    entry: Option<&'a Extension>,
}

impl Transition for SetExtension<'_> {
    type Observed = ();
    type Outcome = ();

    fn op(&self) -> Op {
        Op::Extension
    }

    fn observe(&self, _: &Context, _: &Snapshot) -> Result<()> {
        Ok(())
    }

    fn decide(&self, draft: &mut Draft, _: &()) -> Result<(), Refusal> {
        extension::set(draft, self.name, self.entry)
    }
}
