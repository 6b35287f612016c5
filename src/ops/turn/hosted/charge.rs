//! Charging a host's usage and time to a turn that was closed without them.

use serde::Serialize;

use crate::kernel::turn::hosted;
use crate::kernel::{Draft, Refusal};
use crate::model::{GoalId, Op, Span, Usage};
use crate::ops::turn::hosted::HostedTurn;
use crate::ops::{Context, Result, Transition};
use crate::store::Snapshot;

/// For a turn that the host closed itself, or that somebody else ended. It changes nothing if the
/// turn has been charged as much.
#[derive(Serialize)]
pub struct ChargeHost {
    pub turn: HostedTurn,
    pub usage: Usage,
    pub time: Span,
}

impl Transition for ChargeHost {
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
        hosted::charge_host(&mut tx, self.turn.turn_id, self.usage, self.time)
    }
}
