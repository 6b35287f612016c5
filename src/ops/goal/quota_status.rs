//! `quota status`: what a goal has spent, against its limits.

use serde::Serialize;

use crate::kernel::decide::{self, RunState};
use crate::kernel::goal::quota::Budget;
use crate::model::GoalId;
use crate::ops::{Context, Response, Result};
use crate::view::render::{Template, Wording, Words};

#[derive(Serialize)]
pub struct QuotaStatusResponse {
    pub goal_id: GoalId,
    pub state: RunState,
    pub quota: Budget,
}

pub fn quota_status(ctx: &Context) -> Result<Response<QuotaStatusResponse>> {
    let snapshot = ctx.read()?;
    let goal = ctx.goal(&snapshot)?;
    let decision = decide::decide(&ctx.board(&snapshot, goal));
    Ok(Response::read(QuotaStatusResponse {
        goal_id: goal.goal.id.clone(),
        state: decision.state,
        quota: decision.budget,
    }))
}

impl Wording for QuotaStatusResponse {
    fn words(&self) -> Words {
        Template::Quota.into()
    }
}
