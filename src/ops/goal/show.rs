//! `goal show`: one goal's terms and budget.

use serde::Serialize;

use crate::model::GoalId;
use crate::ops::{Context, Response, Result, Written};
use crate::view::goal::GoalView;
use crate::view::render::{Template, Wording, Words};

#[derive(Serialize)]
pub struct ShowGoalResponse {
    pub goal: GoalView,
}

/// Shows the goal that the caller's options name, or else the default one.
pub fn show_goal(ctx: &Context) -> Result<Response<ShowGoalResponse>> {
    let snapshot = ctx.read()?;
    let goal = ctx.view(&snapshot).goal(ctx.goal(&snapshot)?);
    Ok(Response::read(ShowGoalResponse { goal }))
}

impl Wording for ShowGoalResponse {
    fn words(&self) -> Words {
        Template::Goal.into()
    }
}

/// A goal as it is after it was configured, paused or resumed.
#[derive(Serialize)]
pub struct ChangedGoalResponse {
    pub goal_id: GoalId,
    pub goal: GoalView,
    /// Terms that are valid, and probably not what was meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl ChangedGoalResponse {
    pub(super) fn of(ctx: &Context, written: &Written<GoalId>) -> Result<Response<Self>> {
        let goal = written.snapshot.state.goal(&written.value)?;
        let body = Self {
            goal_id: written.value.clone(),
            goal: ctx.view(&written.snapshot).goal(goal),
            warnings: vec![],
        };
        Ok(Response::wrote(ctx, written, body))
    }
}

impl Wording for ChangedGoalResponse {
    fn words(&self) -> Words {
        Template::Goal.into()
    }
}
