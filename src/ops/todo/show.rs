//! `todo show`: one todo, with its turns, notes and evidence.

use serde::Serialize;

use crate::model::{Prefix, TodoId};
use crate::ops::{Context, Response, Result, TodoTarget};
use crate::view::TodoView;
use crate::view::render::{Template, Wording, Words};

#[derive(Debug, Default)]
pub struct ShowTodoRequest {
    /// By default, the todo that the caller holds.
    pub todo: Option<Prefix<TodoId>>,
}

#[derive(Serialize)]
pub struct ShowTodoResponse {
    pub todo: TodoView,
}

pub fn show(ctx: &Context, request: &ShowTodoRequest) -> Result<Response<ShowTodoResponse>> {
    let snapshot = ctx.read()?;
    let target = TodoTarget {
        todo: request.todo,
        turn: None,
    };
    let (goal, todo) = ctx.todo(&snapshot, target)?;
    let todo = ctx.view(&snapshot).todo(goal, todo)?;
    Ok(Response::read(ShowTodoResponse { todo }))
}

impl Wording for ShowTodoResponse {
    fn words(&self) -> Words {
        Template::Todo.into()
    }
}
