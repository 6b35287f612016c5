//! `turn run-once`: run one hosted turn, and tell an outside scheduler when to come back.

use std::sync::Arc;

use serde::Serialize;

use crate::kernel::decide::{Action, RunState};
use crate::kernel::schedule::SchedulerHint;
use crate::ops::{BadNews, Context, Options, Response, Result};
use crate::runner::turn::{OnTurnEvent, TurnResult, bad_news};
use crate::runner::{Runner, TurnSettings};
use crate::sys::Env;
use crate::view::ShouldRun;
use crate::view::render::{Wording, Words};

pub struct RunOnceRequest {
    pub settings: TurnSettings,
}

#[derive(Serialize)]
pub struct RunOnceResponse {
    #[serde(flatten)]
    pub result: TurnResult,
    #[serde(flatten)]
    pub bad_news: Option<BadNews>,
    /// How the goal stands after the turn. None if the state cannot be read any more.
    pub state: Option<RunState>,
    pub scheduler_hint: Option<SchedulerHint>,
}

/// This starts a real host, so it has no dry run: for that a front end calls `plan`.
pub fn run_once(
    env: &Arc<Env>,
    options: &Options,
    request: &RunOnceRequest,
    report: OnTurnEvent,
) -> Result<Response<RunOnceResponse>> {
    let runner = Runner::start(env, options, &request.settings)?;
    let result = runner.run_turn(None, report)?;
    let ctx = runner.open_goal_or_default(result.goal_id.as_ref())?;
    // The turn has happened, and must be reported even if this read fails.
    let next = next_decision(&ctx).ok();

    let ok = !result.has_failed();
    let mut body = RunOnceResponse {
        bad_news: None,
        state: next.as_ref().map(|next| next.state),
        scheduler_hint: next.map(|next| scheduler_hint(&ctx, &request.settings, &next)),
        result,
    };
    if !ok {
        body.bad_news = Some(bad_news(body.result.result_kind, &body.result.reason));
    }
    Ok(Response::read(body).with_verdict(ok))
}

fn next_decision(ctx: &Context) -> Result<ShouldRun> {
    let snapshot = ctx.read()?;
    let goal = ctx.goal(&snapshot)?;
    Ok(ctx.view(&snapshot).should_run(goal))
}

/// The state does not show that the host is at fault, so its own hint would be to run at once.
fn scheduler_hint(ctx: &Context, settings: &TurnSettings, next: &ShouldRun) -> SchedulerHint {
    let host = settings.next_host(ctx);
    if !next.should_run || !host.is_out(ctx.now()) {
        return next.scheduler_hint;
    }
    SchedulerHint::new(Action::Wait, host.health.retry_at, ctx.now())
}

impl Wording for RunOnceResponse {
    fn words(&self) -> Words {
        self.result.describe().into()
    }
}
