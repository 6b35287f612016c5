//! `handoff`: show what the next agent needs to know of a goal.

use serde::Serialize;

use crate::ops::turn::handoff::goal_of_call;
use crate::ops::{Context, Response, Result};
use crate::view::HandoffView;
use crate::view::render::{Wording, Words};

#[derive(Serialize)]
pub struct ShowHandoffResponse {
    #[serde(flatten)]
    pub view: HandoffView,
}

/// There is no request: the context names the goal and the reader.
pub fn show(ctx: &Context) -> Result<Response<ShowHandoffResponse>> {
    let snapshot = ctx.read_fresh()?;
    let goal = goal_of_call(ctx, &snapshot)?;
    let reader = ctx.options.agent.as_ref();
    let view = ctx.view(&snapshot).handoff(goal, reader)?;
    Ok(Response::read(ShowHandoffResponse { view }))
}

impl Wording for ShowHandoffResponse {
    fn words(&self) -> Words {
        self.view.packet.clone().into()
    }
}
