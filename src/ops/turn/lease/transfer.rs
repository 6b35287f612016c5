//! `task-lease transfer`: pass the caller's open turn to another agent.

use serde::Serialize;

use crate::kernel::{Draft, Refusal, turn};
use crate::model::{AgentId, Op, Span, TodoId};
use crate::ops::turn::lease::{LeaseResponse, LeasedTodo};
use crate::ops::{Context, Response, Result, TodoTarget, Transition};
use crate::store::Snapshot;

#[derive(Debug, Serialize)]
pub struct TransferRequest {
    pub target: TodoTarget,
    /// The new holder.
    pub to: AgentId,
    /// The new length of the lease. None keeps the length that it had.
    pub ttl: Option<Span>,
}

pub fn transfer(ctx: &Context, request: &TransferRequest) -> Result<Response<LeaseResponse>> {
    let written = ctx.write(request)?;
    LeaseResponse::of(ctx, &written)
}

impl Transition for TransferRequest {
    type Observed = LeasedTodo;
    type Outcome = TodoId;

    fn op(&self) -> Op {
        Op::Transfer
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<LeasedTodo> {
        LeasedTodo::find(ctx, snapshot, self.target)
    }

    fn decide(&self, draft: &mut Draft, found: &LeasedTodo) -> Result<TodoId, Refusal> {
        let mut tx = draft.within(&found.goal_id)?;
        turn::transfer(&mut tx, found.todo_id, self.target.turn, &self.to, self.ttl)?;
        Ok(found.todo_id)
    }
}
