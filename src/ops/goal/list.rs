//! `goal list`: every goal, with its terms and budget.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::ops::{Context, Response, Result};
use crate::view::Page;
use crate::view::goal::GoalView;
use crate::view::render::{Template, Wording, Words};

#[derive(Debug)]
pub struct ListGoalsRequest {
    /// The most goals to show; 0 for all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct ListGoalsResponse {
    #[serde(flatten)]
    pub page: Page,
    pub goals: Vec<GoalView>,
}

pub fn list_goals(
    ctx: &Context,
    request: &ListGoalsRequest,
) -> Result<Response<ListGoalsResponse>> {
    let snapshot = ctx.read()?;
    let view = ctx.view(&snapshot);
    let mut shown: Vec<&GoalState> = snapshot.state.goals.iter().collect();
    let page = Page::cut(&mut shown, request.limit);
    let goals = shown.into_iter().map(|goal| view.goal(goal)).collect();
    Ok(Response::read(ListGoalsResponse { page, goals }))
}

impl Wording for ListGoalsResponse {
    fn words(&self) -> Words {
        Template::Goals.into()
    }
}
