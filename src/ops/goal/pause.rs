//! `goal pause` and `goal resume`: the owner stops new turns, and allows them again.

use serde::Serialize;

use crate::kernel::{Draft, Refusal, goal};
use crate::model::{GoalId, Op, Text, is_default};
use crate::ops::goal::show::ChangedGoalResponse;
use crate::ops::{Context, Response, Result, Transition};
use crate::store::Snapshot;

#[derive(Debug, Serialize)]
pub struct PauseGoalRequest {
    /// Why, for the log.
    pub reason: Option<Text>,
    /// End the hosts that are running, too.
    #[serde(skip_serializing_if = "is_default")]
    pub now: bool,
}

#[derive(Debug, Serialize)]
pub struct ResumeGoalRequest {
    /// Why, for the log.
    pub reason: Option<Text>,
}

pub fn pause_goal(
    ctx: &Context,
    request: &PauseGoalRequest,
) -> Result<Response<ChangedGoalResponse>> {
    let written = ctx.write(request)?;
    ChangedGoalResponse::of(ctx, &written)
}

pub fn resume_goal(
    ctx: &Context,
    request: &ResumeGoalRequest,
) -> Result<Response<ChangedGoalResponse>> {
    let written = ctx.write(request)?;
    ChangedGoalResponse::of(ctx, &written)
}

impl Transition for PauseGoalRequest {
    type Observed = GoalId;
    type Outcome = GoalId;

    fn op(&self) -> Op {
        Op::Pause
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<GoalId> {
        Ok(ctx.goal(snapshot)?.goal.id.clone())
    }

    fn decide(&self, draft: &mut Draft, goal_id: &GoalId) -> Result<GoalId, Refusal> {
        goal::pause(&mut draft.within(goal_id)?, self.reason.as_ref(), self.now)?;
        Ok(goal_id.clone())
    }
}

impl Transition for ResumeGoalRequest {
    type Observed = GoalId;
    type Outcome = GoalId;

    fn op(&self) -> Op {
        Op::Resume
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<GoalId> {
        Ok(ctx.goal(snapshot)?.goal.id.clone())
    }

    fn decide(&self, draft: &mut Draft, goal_id: &GoalId) -> Result<GoalId, Refusal> {
        goal::resume(&mut draft.within(goal_id)?, self.reason.as_ref())?;
        Ok(goal_id.clone())
    }
}
