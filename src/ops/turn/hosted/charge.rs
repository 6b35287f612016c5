//! Charging a host's usage to a turn that was closed without it.

use serde::Serialize;

use crate::kernel::turn::hosted;
use crate::kernel::{Draft, Refusal};
use crate::model::{GoalId, Op, Usage};
use crate::ops::turn::hosted::HostedTurn;
use crate::ops::{Context, Result, Transition};
use crate::store::Snapshot;

/// Adds the usage to a turn that the host closed itself, or that another agent took over. It
/// changes nothing if the turn's receipt has that usage already.
#[derive(Serialize)]
pub struct ChargeUsage {
    pub turn: HostedTurn,
    pub usage: Usage,
}

impl Transition for ChargeUsage {
    type Observed = GoalId;
    type Outcome = ();

    fn op(&self) -> Op {
        Op::Spend
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<GoalId> {
        let goal = ctx.goal_of(snapshot, Some(self.turn.todo_id.into()))?;
        Ok(goal.goal.id.clone())
    }

    fn decide(&self, draft: &mut Draft, goal_id: &GoalId) -> Result<(), Refusal> {
        let mut tx = draft.within(goal_id)?;
        hosted::charge_usage(&mut tx, self.turn.turn_id, self.usage)
    }
}
