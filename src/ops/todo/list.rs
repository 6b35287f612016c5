//! `todo list`: a goal's todos, in the order of work.

use serde::Serialize;

use crate::model::{GoalId, Status};
use crate::ops::{Context, Response, Result};
use crate::view::render::{Template, Wording, Words};
use crate::view::{Page, TodoFilter, TodoRow};

#[derive(Debug, Default)]
pub struct ListTodosRequest {
    pub status: Option<Status>,
    /// Only those that the caller could claim, with the capabilities in its options.
    pub ready: bool,
    /// 0 means all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct ListTodosResponse {
    #[serde(flatten)]
    pub page: Page,
    pub goal_id: GoalId,
    pub todos: Vec<TodoRow>,
}

pub fn list(ctx: &Context, request: &ListTodosRequest) -> Result<Response<ListTodosResponse>> {
    let snapshot = ctx.read()?;
    let goal = ctx.goal(&snapshot)?;
    let filter = TodoFilter {
        status: request.status,
        ready: request.ready,
        limit: request.limit,
    };
    let (todos, page) = ctx.view(&snapshot).todos(goal, filter);
    Ok(Response::read(ListTodosResponse {
        page,
        goal_id: goal.goal.id.clone(),
        todos,
    }))
}

impl Wording for ListTodosResponse {
    fn words(&self) -> Words {
        Template::Todos.into()
    }
}
