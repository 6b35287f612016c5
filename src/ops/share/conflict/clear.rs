//! `conflict clear`: mark conflicts as seen by the owner. The values that the merge kept stay.

use serde::Serialize;

use crate::kernel::share::conflict;
use crate::kernel::{Draft, GoalState, Refusal, State};
use crate::model::{ConflictId, GoalId, Op, Prefix, counted};
use crate::ops::{self, Context, Response, Transition};
use crate::store::Snapshot;
use crate::view::render::{Wording, Words};

#[derive(Debug, Serialize)]
pub struct ClearConflictsRequest {
    /// The conflict to clear. None means all of the goal's.
    pub conflict: Option<Prefix<ConflictId>>,
}

#[derive(Serialize)]
pub struct ClearConflictsResponse {
    pub cleared: Vec<ConflictId>,
}

pub fn clear_conflicts(
    ctx: &Context,
    request: &ClearConflictsRequest,
) -> ops::Result<Response<ClearConflictsResponse>> {
    let written = ctx.write(request)?;
    let cleared = written.value.clone();
    let body = ClearConflictsResponse { cleared };
    Ok(Response::wrote(ctx, &written, body))
}

impl Transition for ClearConflictsRequest {
    /// The goal of the named conflict, or else the goal that the caller means.
    type Observed = GoalId;
    type Outcome = Vec<ConflictId>;

    fn op(&self) -> Op {
        Op::Clear
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> ops::Result<GoalId> {
        if let Some(prefix) = self.conflict
            && let Some(goal) = goal_with_conflict(&snapshot.state, prefix)
        {
            return Ok(goal.goal.id.clone());
        }
        Ok(ctx.goal(snapshot)?.goal.id.clone())
    }

    fn decide(&self, draft: &mut Draft, goal: &GoalId) -> Result<Vec<ConflictId>, Refusal> {
        conflict::clear(&mut draft.within(goal)?, self.conflict)
    }
}

fn goal_with_conflict(state: &State, prefix: Prefix<ConflictId>) -> Option<&GoalState> {
    let mut goals = state.goals.iter();
    goals.find(|goal| conflict::open_conflicts(goal).any(|conflict| prefix.matches(conflict.id)))
}

impl Wording for ClearConflictsResponse {
    fn words(&self) -> Words {
        format!("Cleared {}", counted(self.cleared.len(), "conflict")).into()
    }
}
