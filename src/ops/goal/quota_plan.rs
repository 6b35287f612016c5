//! `quota plan`: the goals, in the order in which they would get turns. See `kernel::schedule`.

use serde::Serialize;

use crate::kernel::Refusal;
use crate::kernel::goal::quota::Budget;
use crate::model::GoalId;
use crate::ops::{Context, Response, Result};
use crate::view::render::{Template, Wording, Words};
use crate::view::{Page, ShouldRun};

#[derive(Debug)]
pub struct QuotaPlanRequest {
    /// The most goals to show; 0 for all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct QuotaPlanResponse {
    #[serde(flatten)]
    pub page: Page,
    /// The first goal, if it may run.
    pub next_goal_id: Option<GoalId>,
    /// The first goal's budget.
    pub quota: Option<Budget>,
    pub goals: Vec<ShouldRun>,
}

pub fn quota_plan(
    ctx: &Context,
    request: &QuotaPlanRequest,
) -> Result<Response<QuotaPlanResponse>> {
    let snapshot = ctx.read()?;
    let meant = snapshot.state.goals_within(ctx.options.goal.as_ref())?;
    let mut goals = ctx.view(&snapshot).by_turn(meant);
    let page = Page::cut(&mut goals, request.limit);
    let first = goals.first().ok_or(Refusal::NoGoal {})?;
    let next_goal_id = if first.should_run {
        first.goal_id.clone()
    } else {
        None
    };
    Ok(Response::read(QuotaPlanResponse {
        page,
        next_goal_id,
        quota: first.quota.clone(),
        goals,
    }))
}

impl Wording for QuotaPlanResponse {
    fn words(&self) -> Words {
        Template::QuotaPlan.into()
    }
}
