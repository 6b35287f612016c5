//! `capability start`: have a workflow make its goal, and start that as `start-goal` would.

use serde::Serialize;

use crate::capability::ops::terms;
use crate::capability::view::ReadOnlyContext;
use crate::capability::workflow::Workflow;
use crate::import;
use crate::kernel::goal::NewGoal;
use crate::kernel::{Draft, Refusal};
use crate::model::Op;
use crate::ops::goal::start::{self, StartGoalRequest, StartGoalResponse};
use crate::ops::store::connect;
use crate::ops::{Context, Response, Result, Transition};
use crate::store::Snapshot;

#[derive(Debug, Serialize)]
pub struct StartWorkflowRequest<Options> {
    /// The workflow's `Options`.
    pub options: Options,
    /// What the goal flags said. It overrides or adds to what the workflow would choose.
    pub goal: NewGoal,
}

pub fn start<W: Workflow>(
    ctx: &Context,
    request: &StartWorkflowRequest<W::Options>,
) -> Result<Response<StartGoalResponse>> {
    let context = ReadOnlyContext::new(ctx);
    let goal = W::new_goal(context, &request.options, request.goal.clone())?;
    let warnings = terms::check_new_goal(ctx, &goal.terms)?;
    let transition = StartWorkflowGoal {
        request,
        start_goal: StartGoalRequest { goal },
    };
    let done = connect::connect_and_write(ctx, &transition)?;
    let mut response = start::finish_start(ctx, done, import::offer::commands)?;
    response.body.warnings.extend(warnings);
    Ok(response)
}

/// The transition of `start-goal`, which an idempotency key knows by the caller's request. The goal
/// would not do for that: it can quote an issue that is edited between two equal calls.
#[derive(Serialize)]
struct StartWorkflowGoal<'a, Options> {
    request: &'a StartWorkflowRequest<Options>,
    #[serde(skip)]
    start_goal: StartGoalRequest,
}

impl<Options: Serialize> Transition for StartWorkflowGoal<'_, Options> {
    type Observed = <StartGoalRequest as Transition>::Observed;
    type Outcome = <StartGoalRequest as Transition>::Outcome;

    fn op(&self) -> Op {
        self.start_goal.op()
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<Self::Observed> {
        self.start_goal.observe(ctx, snapshot)
    }

    fn decide(
        &self,
        draft: &mut Draft,
        observed: &Self::Observed,
    ) -> Result<Self::Outcome, Refusal> {
        self.start_goal.decide(draft, observed)
    }
}
