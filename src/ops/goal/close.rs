//! `goal close`: the owner gives a goal up, so that it is out of the way. `goal resume` reopens it.

use serde::Serialize;

use crate::kernel::code::scope::TurnDiff;
use crate::kernel::{Draft, Refusal, goal};
use crate::model::{GoalId, Op, Text};
use crate::ops::code::turn_diff;
use crate::ops::goal::show::ChangedGoalResponse;
use crate::ops::{Context, Response, Result, Transition};
use crate::store::Snapshot;

#[derive(Debug, Serialize)]
pub struct CloseGoalRequest {
    pub reason: Option<Text>,
}

pub fn close_goal(
    ctx: &Context,
    request: &CloseGoalRequest,
) -> Result<Response<ChangedGoalResponse>> {
    let written = ctx.write(request)?;
    ChangedGoalResponse::of(ctx, &written)
}

/// The goal, and what its open turns have changed in the caller's worktree.
pub struct BeforeClosing {
    goal_id: GoalId,
    turn_diffs: Vec<TurnDiff>,
}

impl Transition for CloseGoalRequest {
    type Observed = BeforeClosing;
    type Outcome = GoalId;

    fn op(&self) -> Op {
        Op::Close
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<BeforeClosing> {
        let goal = ctx.goal(snapshot)?;
        let mut turn_diffs = vec![];
        for (todo, _) in goal.claims() {
            turn_diffs.extend(turn_diff::if_claimed_here(ctx, snapshot, goal, todo)?);
        }
        Ok(BeforeClosing {
            goal_id: goal.goal.id.clone(),
            turn_diffs,
        })
    }

    fn decide(&self, draft: &mut Draft, before: &BeforeClosing) -> Result<GoalId, Refusal> {
        let tx = &mut draft.within(&before.goal_id)?;
        goal::close(tx, self.reason.as_ref(), &before.turn_diffs)?;
        Ok(before.goal_id.clone())
    }
}
