//! `gate list`: the gates of one goal or of all, the open ones first.

use serde::Serialize;

use crate::kernel::GateStatus;
use crate::ops::{Context, Response, Result};
use crate::view::render::{Template, Wording, Words};
use crate::view::{GateRow, Page};

#[derive(Debug, Default)]
pub struct ListGatesRequest {
    pub status: Option<GateStatus>,
    /// 0 means all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct ListGatesResponse {
    #[serde(flatten)]
    pub page: Page,
    pub gates: Vec<GateRow>,
}

pub fn list(ctx: &Context, request: &ListGatesRequest) -> Result<Response<ListGatesResponse>> {
    let snapshot = ctx.read()?;
    let goals = snapshot.state.goals_within(ctx.options.goal.as_ref())?;
    let mut gates = ctx.view(&snapshot).gates(goals, request.status);
    let page = Page::cut(&mut gates, request.limit);
    Ok(Response::read(ListGatesResponse { page, gates }))
}

impl Wording for ListGatesResponse {
    fn words(&self) -> Words {
        Template::Gates.into()
    }
}
