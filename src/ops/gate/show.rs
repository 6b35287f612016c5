//! `gate show`: one gate, with what the owner needs in order to answer it.

use serde::Serialize;

use crate::model::{GateId, Prefix};
use crate::ops::gate::find;
use crate::ops::{Context, Response, Result};
use crate::view::GateView;
use crate::view::render::{Template, Wording, Words};

#[derive(Debug)]
pub struct ShowGateRequest {
    /// By default, the only open gate.
    pub gate: Option<Prefix<GateId>>,
}

#[derive(Serialize)]
pub struct ShowGateResponse {
    pub gate: GateView,
}

pub fn show(ctx: &Context, request: &ShowGateRequest) -> Result<Response<ShowGateResponse>> {
    let snapshot = ctx.read()?;
    let (goal, gate) = match request.gate {
        Some(prefix) => find(ctx, &snapshot, prefix)?,
        None => snapshot.state.only_open_gate(ctx.options.goal.as_ref())?,
    };
    let gate = ctx.view(&snapshot).gate(goal, gate)?;
    Ok(Response::read(ShowGateResponse { gate }))
}

impl Wording for ShowGateResponse {
    fn words(&self) -> Words {
        Template::Gate.into()
    }
}
