//! Changing a todo, or adding notes to it. This is `todo update` when that settles no turn.

use serde::Serialize;

use crate::kernel::todo::{self, TodoChange};
use crate::kernel::{Draft, Refusal};
use crate::model::{Id, Op, TodoId, excerpt};
use crate::ops::code::turn_diff::{self, TargetChanges};
use crate::ops::{Context, Response, Result, TodoTarget, Transition};
use crate::store::Snapshot;
use crate::view::TodoRow;
use crate::view::render::{Wording, Words};

#[derive(Debug, Serialize)]
pub struct ChangeTodoRequest {
    pub target: TodoTarget,
    pub change: TodoChange,
}

#[derive(Serialize)]
pub struct ChangeTodoResponse {
    pub todo_id: TodoId,
    pub todo: TodoRow,
}

pub fn change(ctx: &Context, request: &ChangeTodoRequest) -> Result<Response<ChangeTodoResponse>> {
    let written = ctx.write(request)?;
    let snapshot = &written.snapshot;
    let (goal, todo) = snapshot.state.find_todo(None, written.value.into())?;
    let body = ChangeTodoResponse {
        todo_id: todo.id,
        todo: ctx.view(snapshot).row(goal, todo),
    };
    Ok(Response::wrote(ctx, &written, body))
}

impl Transition for ChangeTodoRequest {
    type Observed = TargetChanges;
    type Outcome = TodoId;

    fn op(&self) -> Op {
        self.change.op()
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<TargetChanges> {
        if self.change.needs_turn_diff() {
            return turn_diff::of_target(ctx, snapshot, self.target);
        }
        let (goal, todo) = ctx.todo(snapshot, self.target)?;
        Ok(TargetChanges {
            goal_id: goal.goal.id.clone(),
            todo_id: todo.id,
            turn_diff: None,
        })
    }

    fn decide(
        &self,
        draft: &mut Draft,
        found: &TargetChanges,
    ) -> std::result::Result<TodoId, Refusal> {
        todo::update(
            &mut draft.within(&found.goal_id)?,
            found.todo_id,
            self.target.turn,
            &self.change,
            found.turn_diff.as_ref(),
        )?;
        Ok(found.todo_id)
    }
}

impl Wording for ChangeTodoResponse {
    fn words(&self) -> Words {
        let id = self.todo_id.short();
        let priority = self.todo.priority;
        let standing = self.todo.standing;
        let text = excerpt(&self.todo.text, 80);
        format!("Updated {id} ({priority}, {standing}) {text}").into()
    }
}
