//! `monitor list`: a goal's monitors with their last results, the open ones first.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::todo::collection::TodoSummary;
use crate::model::{Monitor, ProviderFault, Status, Text, Time, Todo, TodoId, TodoKindName};
use crate::ops::{Context, Response, Result};
use crate::view::Page;
use crate::view::render::{Template, Wording, Words};

#[derive(Debug, Default)]
pub struct ListMonitorsRequest {
    /// 0 means all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct ListMonitorsResponse {
    #[serde(flatten)]
    pub page: Page,
    pub monitors: Vec<MonitorRow>,
}

/// A monitor in a list.
#[derive(Serialize)]
pub struct MonitorRow {
    #[serde(flatten)]
    pub monitor: Monitor,
    pub todo_id: TodoId,
    pub text: Text,
    pub status: Status,
    /// Why it ended.
    pub reason: Option<Text>,
    /// A row always has the key `changes`, which `monitor` leaves out while it is 0.
    #[serde(rename = "changes", skip_serializing_if = "Option::is_none")]
    zero_changes: Option<u32>,
    /// None once it is closed.
    pub next_due_at: Option<Time>,
    /// Why this clone's last poll got no answer.
    pub fault: Option<ProviderFault>,
}

pub fn list(
    ctx: &Context,
    request: &ListMonitorsRequest,
) -> Result<Response<ListMonitorsResponse>> {
    let snapshot = ctx.read()?;
    let goal = ctx.goal(&snapshot)?;
    let is_monitor = |todo: TodoSummary| todo.kind == TodoKindName::Monitor;
    let mut todos: Vec<&Todo> = goal.todos.matching(is_monitor).collect();
    todos.sort_by_key(|todo| (todo.is_closed(), todo.rank));
    let page = Page::cut(&mut todos, request.limit);
    let monitors = todos
        .into_iter()
        .filter_map(|todo| Some(row(ctx, goal, todo, todo.monitor()?)))
        .collect();
    Ok(Response::read(ListMonitorsResponse { page, monitors }))
}

fn row(ctx: &Context, goal: &GoalState, todo: &Todo, monitor: &Monitor) -> MonitorRow {
    let schedule = ctx.store.local.schedule(todo);
    let next_due_at = if todo.is_closed() {
        None
    } else {
        Some(schedule.due_at(goal, todo, monitor, ctx.now()))
    };
    MonitorRow {
        monitor: monitor.clone(),
        todo_id: todo.id,
        text: todo.spec.text.clone(),
        status: todo.state.status,
        reason: todo.state.reason.clone(),
        zero_changes: (monitor.changes == 0).then_some(0),
        next_due_at,
        fault: schedule.fault,
    }
}

impl Wording for ListMonitorsResponse {
    fn words(&self) -> Words {
        Template::Monitors.into()
    }
}
