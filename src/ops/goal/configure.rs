//! `configure-goal`: the owner changes some of a goal's terms.

use serde::Serialize;

use crate::kernel::goal::{self, NewGoal};
use crate::kernel::{Draft, Refusal};
use crate::model::{GoalId, Invalid, Op, Terms};
use crate::ops::goal::misplaced_patterns;
use crate::ops::goal::show::ChangedGoalResponse;
use crate::ops::{Context, Response, Result, Transition, branch};
use crate::store::Snapshot;

#[derive(Debug, Serialize)]
pub struct ConfigureGoalRequest {
    /// What is unset stays as it is.
    pub terms: Terms,
}

/// The file that starts a goal also serves to configure it, provided that it lists no todos.
impl TryFrom<NewGoal> for ConfigureGoalRequest {
    type Error = Invalid;

    fn try_from(given: NewGoal) -> Result<Self, Invalid> {
        if !given.todos.is_empty() {
            return Err(Invalid::new(
                "configure-goal adds no todos; take them out of the file, and use `todo add --from`",
            ));
        }
        Ok(Self { terms: given.terms })
    }
}

pub fn configure_goal(
    ctx: &Context,
    request: &ConfigureGoalRequest,
) -> Result<Response<ChangedGoalResponse>> {
    let written = ctx.write(request)?;
    let mut response = ChangedGoalResponse::of(ctx, &written)?;
    response.body.warnings = misplaced_patterns::warnings(ctx, &request.terms);
    if request.terms.branch.is_some() || request.terms.push_branch.is_some() {
        let snapshot = &written.snapshot;
        let goal = snapshot.state.goal(&written.value)?;
        let start = branch::start::resolve(ctx, &snapshot.state, &request.terms)?.commit;
        let warnings = branch::start::create(ctx, snapshot, goal, start.as_ref())?;
        response.body.warnings.extend(warnings);
    }
    Ok(response)
}

impl Transition for ConfigureGoalRequest {
    type Observed = (GoalId, Terms);
    type Outcome = GoalId;

    fn op(&self) -> Op {
        Op::ConfigureGoal
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<(GoalId, Terms)> {
        let goal = &ctx.goal(snapshot)?.goal;
        let mut terms = branch::start::resolve(ctx, &snapshot.state, &self.terms)?.terms;
        if goal.base.is_some() {
            terms.base.clone_from(&self.terms.base);
        }
        Ok((goal.id.clone(), terms))
    }

    fn decide(
        &self,
        draft: &mut Draft,
        (goal_id, terms): &(GoalId, Terms),
    ) -> Result<GoalId, Refusal> {
        goal::configure(&mut draft.within(goal_id)?, terms)?;
        Ok(goal_id.clone())
    }
}
