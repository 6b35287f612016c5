//! `todo supersede`: drop a todo, or replace it with others.

use serde::Serialize;

use crate::kernel::todo::plan::NewTodo;
use crate::kernel::todo::{self, Superseded};
use crate::kernel::turn::Release;
use crate::kernel::{Draft, Refusal};
use crate::model::{Id, Op, Prefix, Text, TodoId, listed};
use crate::ops::code::turn_diff::{self, TargetChanges};
use crate::ops::{Context, Response, Result, TodoTarget, Transition};
use crate::store::Snapshot;
use crate::view::render::{Wording, Words};

/// How many replacements the text names.
const MAX_LISTED: usize = 20;

/// With no replacement of either sort, the todo is dropped.
#[derive(Debug, Default, Serialize)]
pub struct SupersedeRequest {
    pub target: TodoTarget,
    /// Existing todos that take its place.
    pub by: Vec<Prefix<TodoId>>,
    /// The texts of new todos that take its place.
    pub new_todos: Vec<Text>,
    pub reason: Option<Text>,
    /// Approaches that failed.
    pub tried: Vec<Text>,
}

#[derive(Serialize)]
pub struct SupersedeResponse {
    #[serde(flatten)]
    pub superseded: Superseded,
}

pub fn supersede(ctx: &Context, request: &SupersedeRequest) -> Result<Response<SupersedeResponse>> {
    let written = ctx.write(request)?;
    let superseded = written.value.clone();
    let body = SupersedeResponse { superseded };
    Ok(Response::wrote(ctx, &written, body))
}

impl Transition for SupersedeRequest {
    type Observed = TargetChanges;
    type Outcome = Superseded;

    fn op(&self) -> Op {
        Op::Supersede
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<TargetChanges> {
        turn_diff::of_target(ctx, snapshot, self.target)
    }

    fn decide(
        &self,
        draft: &mut Draft,
        found: &TargetChanges,
    ) -> std::result::Result<Superseded, Refusal> {
        let new: Vec<NewTodo> = self.new_todos.iter().cloned().map(NewTodo::from).collect();
        let release = Release {
            reason: self.reason.clone(),
            tried: self.tried.clone(),
            worktree: found.turn_diff.as_ref().into(),
        };
        let mut tx = draft.within(&found.goal_id)?;
        let turn = self.target.turn;
        todo::supersede(&mut tx, found.todo_id, turn, &self.by, &new, &release)
    }
}

impl Wording for SupersedeResponse {
    fn words(&self) -> Words {
        let id = self.superseded.todo_id.short();
        let replacements = &self.superseded.replaced_by;
        if replacements.is_empty() {
            return format!("Dropped {id}").into();
        }
        let replacements = listed(replacements.iter().map(|id| id.short()), MAX_LISTED);
        format!("Replaced {id} with {replacements}").into()
    }
}
