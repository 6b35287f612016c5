//! `task-lease`: show, extend or pass on the lease of an open turn.
//!
//! This file holds what the three use cases share. How long a lease lasts is in
//! `kernel::turn::lease`.

pub mod inspect;
pub mod renew;
pub mod transfer;

use serde::Serialize;

use crate::model::{GoalId, Id, TodoId};
use crate::ops::{Context, Response, Result, TodoTarget, Written};
use crate::store::Snapshot;
use crate::view::LeaseView;
use crate::view::render::{Wording, Words};

/// A todo's lease after it was renewed or transferred.
#[derive(Serialize)]
pub struct LeaseResponse {
    pub todo_id: TodoId,
    /// None if the call was replayed, and the turn has ended since.
    pub lease: Option<LeaseView>,
}

impl LeaseResponse {
    fn of(ctx: &Context, written: &Written<TodoId>) -> Result<Response<Self>> {
        let snapshot = &written.snapshot;
        let (goal, todo) = snapshot.state.find_todo(None, written.value.into())?;
        let body = Self {
            todo_id: todo.id,
            lease: ctx.view(snapshot).lease(goal, todo),
        };
        Ok(Response::wrote(ctx, written, body))
    }
}

impl Wording for LeaseResponse {
    fn words(&self) -> Words {
        describe(self.todo_id, self.lease.as_ref()).into()
    }
}

/// The todo whose lease a call is about.
pub struct LeasedTodo {
    goal_id: GoalId,
    todo_id: TodoId,
}

impl LeasedTodo {
    fn find(ctx: &Context, snapshot: &Snapshot, target: TodoTarget) -> Result<Self> {
        let (goal, todo) = ctx.todo(snapshot, target)?;
        Ok(Self {
            goal_id: goal.goal.id.clone(),
            todo_id: todo.id,
        })
    }
}

/// Says who holds a todo, and until when.
fn describe(id: TodoId, lease: Option<&LeaseView>) -> String {
    let Some(lease) = lease else {
        return format!("Nobody holds {}", id.short());
    };
    let until = if lease.active { "until" } else { "expired" };
    format!(
        "{} is held by {} in {}, {until} {}",
        id.short(),
        lease.owner,
        lease.turn_id.short(),
        lease.expires_at.brief()
    )
}
