//! `spend`: what the turns of one goal or of all have cost, added up by todo, agent, day or goal.

use serde::Serialize;

use crate::model::{Invalid, Time};
use crate::ops::{Context, Response, Result};
use crate::view::goal::spend::{Grouping, SpendReport};
use crate::view::render::{Template, Wording, Words};

#[derive(Debug)]
pub struct SpendReportRequest {
    pub by: Grouping,
    /// A time, or a length of time ago.
    pub since: Option<String>,
    /// The most rows to give; 0 means all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct SpendReportResponse {
    pub by: Grouping,
    pub since: Option<Time>,
    #[serde(flatten)]
    pub report: SpendReport,
}

pub fn spend_report(
    ctx: &Context,
    request: &SpendReportRequest,
) -> Result<Response<SpendReportResponse>> {
    let mut since = None;
    if let Some(text) = &request.since {
        since = Some(first_moment(text, ctx.now())?);
    }
    let snapshot = ctx.read()?;
    let goals = snapshot.state.goals_within(ctx.options.goal.as_ref())?;
    let view = ctx.view(&snapshot);
    let report = view.spend(goals, request.by, since.unwrap_or_default(), request.limit)?;
    Ok(Response::read(SpendReportResponse {
        by: request.by,
        since,
        report,
    }))
}

/// A length of time leaves out a charge of just that age, as the quota's window does.
fn first_moment(text: &str, now: Time) -> Result<Time, Invalid> {
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    let start = Time::parse_at(text, now).map_err(|invalid| invalid.at("--since"))?;
    Ok(Time::from_millis(start.millis() + 1))
}

impl Wording for SpendReportResponse {
    fn words(&self) -> Words {
        Template::Spend.into()
    }
}
