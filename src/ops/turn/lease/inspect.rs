//! `task-lease inspect`: show who holds a todo, and until when.

use serde::Serialize;

use crate::model::TodoId;
use crate::ops::turn::lease::describe;
use crate::ops::{Context, Response, Result, TodoTarget};
use crate::view::LeaseView;
use crate::view::render::{Wording, Words};

#[derive(Debug)]
pub struct InspectLeaseRequest {
    pub target: TodoTarget,
}

#[derive(Serialize)]
pub struct InspectLeaseResponse {
    pub todo_id: TodoId,
    /// Whether there is a lease, and it has not expired.
    pub active: bool,
    pub lease: Option<LeaseView>,
}

pub fn inspect(
    ctx: &Context,
    request: &InspectLeaseRequest,
) -> Result<Response<InspectLeaseResponse>> {
    let snapshot = ctx.read()?;
    let (goal, todo) = ctx.todo(&snapshot, request.target)?;
    let lease = ctx.view(&snapshot).lease(goal, todo);
    Ok(Response::read(InspectLeaseResponse {
        todo_id: todo.id,
        active: lease.as_ref().is_some_and(|lease| lease.active),
        lease,
    }))
}

impl Wording for InspectLeaseResponse {
    fn words(&self) -> Words {
        describe(self.todo_id, self.lease.as_ref()).into()
    }
}
