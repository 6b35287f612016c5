//! `history`: the commits of the state, newest first, one page at a time.
//!
//! This file turns what the caller named into a filter. `view::history` walks the log.

use serde::Serialize;

use crate::model::{AgentId, GateId, Op, Prefix, Time, TodoId};
use crate::ops::store::past;
use crate::ops::{Context, Response, Result};
use crate::view::history::{HistoryFilter, HistoryView};
use crate::view::render::{Template, Wording, Words};

/// A commit is listed if it meets every condition that is given.
#[derive(Debug, Default)]
pub struct HistoryRequest {
    pub todo: Option<Prefix<TodoId>>,
    pub gate: Option<Prefix<GateId>>,
    /// Any of these. Empty means any op.
    pub ops: Vec<Op>,
    pub by: Option<AgentId>,
    /// Words in the commit's message, in any case.
    pub grep: Option<String>,
    /// A time, or a length of time ago.
    pub since: Option<String>,
    pub until: Option<String>,
    /// The last commit of the page before.
    pub before: Option<String>,
    /// The most to list, or 0 for all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct HistoryResponse {
    #[serde(flatten)]
    pub history: HistoryView,
}

pub fn history(ctx: &Context, request: &HistoryRequest) -> Result<Response<HistoryResponse>> {
    let named = ctx.options.goal.as_ref();
    let mut filter = HistoryFilter {
        goal: named,
        ops: request.ops.clone(),
        by: request.by.clone(),
        words: request.grep.as_deref().map(str::to_lowercase),
        since: parse_time(ctx, request.since.as_deref(), "--since")?,
        until: parse_time(ctx, request.until.as_deref(), "--until")?,
        limit: request.limit,
        ..HistoryFilter::default()
    };
    // The goals' files are read only if a name must be looked up in them.
    let snapshot = if named.is_some() || request.todo.is_some() || request.gate.is_some() {
        ctx.read()?
    } else {
        ctx.store.read_without_goals()?
    };
    // An unknown goal is an error, not an empty list.
    snapshot.state.goals_within(named)?;
    if let Some(prefix) = request.todo {
        let (goal, todo) = snapshot.state.find_todo(named, prefix)?;
        filter.goal = Some(&goal.goal.id);
        filter.todo = Some(todo);
    }
    if let Some(prefix) = request.gate {
        let (_, gate) = snapshot.state.find_gate(named, prefix)?;
        filter.gate = Some(gate.id);
    }
    if let Some(revision) = &request.before {
        filter.before = Some(past::find_commit(ctx, &snapshot, revision)?);
    }
    let history = ctx.view(&snapshot).history(&filter)?;
    Ok(Response::read(HistoryResponse { history }))
}

/// `flag` is what an error calls the value.
fn parse_time(ctx: &Context, text: Option<&str>, flag: &str) -> Result<Option<Time>> {
    let Some(text) = text else {
        return Ok(None);
    };
    let time = Time::parse_at(text, ctx.now()).map_err(|invalid| invalid.at(flag))?;
    Ok(Some(time))
}

impl Wording for HistoryResponse {
    fn words(&self) -> Words {
        Template::History.into()
    }
}
