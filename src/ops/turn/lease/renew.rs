//! `task-lease renew`: extend the caller's lease from now.

use serde::Serialize;

use crate::kernel::{Draft, Refusal, turn};
use crate::model::{Op, Span, TodoId};
use crate::ops::turn::lease::{LeaseResponse, LeasedTodo};
use crate::ops::{Context, Response, Result, TodoTarget, Transition};
use crate::store::Snapshot;

#[derive(Debug, Serialize)]
pub struct RenewRequest {
    pub target: TodoTarget,
    /// The new length of the lease. None keeps the length that it had.
    pub ttl: Option<Span>,
}

pub fn renew(ctx: &Context, request: &RenewRequest) -> Result<Response<LeaseResponse>> {
    let written = ctx.write(request)?;
    LeaseResponse::of(ctx, &written)
}

impl Transition for RenewRequest {
    type Observed = LeasedTodo;
    type Outcome = TodoId;

    fn op(&self) -> Op {
        Op::Renew
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<LeasedTodo> {
        LeasedTodo::find(ctx, snapshot, self.target)
    }

    fn decide(&self, draft: &mut Draft, found: &LeasedTodo) -> Result<TodoId, Refusal> {
        let mut tx = draft.within(&found.goal_id)?;
        turn::renew(&mut tx, found.todo_id, self.target.turn, self.ttl)?;
        Ok(found.todo_id)
    }
}
