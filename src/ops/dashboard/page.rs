//! `dashboard`: the state as one page of HTML, to serve or to export.

use crate::model::{Explain, Hint, NextStep, scrub};
use crate::ops::{Context, Error, Result};
use crate::store::{STATE_REF, StoreError};
use crate::view::dashboard::page::{HtmlPage, LivePage, PageBody};
use crate::view::next_step::command_line;

pub enum DashboardRequest {
    /// A page that stands alone, with no script, form or token.
    Export,
    /// A page that refreshes itself from a server.
    Live { token: String, allow_answers: bool },
}

pub struct DashboardResponse {
    pub html: String,
}

pub fn dashboard(ctx: &Context, request: DashboardRequest) -> Result<DashboardResponse> {
    let html = match request {
        DashboardRequest::Export => state_page(ctx, None)?,
        DashboardRequest::Live {
            token,
            allow_answers,
        } => {
            // The version is taken before the read. A commit in between then costs one more
            // refresh, and is not missed.
            let version = version(ctx);
            live_page(
                ctx,
                &LivePage {
                    token,
                    version,
                    allow_answers,
                },
            )?
        }
    };
    Ok(DashboardResponse { html })
}

/// Changes when the page may have changed: when the ref moves, and each minute, because leases,
/// budgets and the code change without a commit.
pub fn version(ctx: &Context) -> String {
    let tip = ctx.store.repo.read_ref(STATE_REF).ok().flatten();
    let minute = ctx.now().seconds() / 60;
    format!("{}-{minute}", tip.as_deref().unwrap_or("none"))
}

/// Refuses to serve answers for anyone but the owner, or a goal that does not exist.
pub fn check_may_serve(ctx: &Context, allow_answers: bool) -> Result<()> {
    if allow_answers {
        ctx.caller.require_owner("let the dashboard answer gates")?;
    }
    if let Some(goal) = &ctx.options.goal
        && let Ok(snapshot) = ctx.read()
    {
        snapshot.state.goal(goal)?;
    }
    Ok(())
}

/// A state that cannot be read gets a page too, which goes on watching for a repair.
fn live_page(ctx: &Context, live: &LivePage) -> Result<String> {
    let error = match state_page(ctx, Some(live)) {
        Ok(html) => return Ok(html),
        Err(error) => error,
    };
    let next = match error.explain().hint {
        Hint::Run(next) => next,
        Hint::Retry | Hint::AskOwner | Hint::Help => NextStep::Doctor.into(),
    };
    let body = PageBody::Trouble {
        error: scrub(&error.to_string()).into_owned(),
        command: command_line(&next),
    };
    fill(ctx, body, Some(live))
}

fn state_page(ctx: &Context, live: Option<&LivePage>) -> Result<String> {
    let snapshot = match ctx.read() {
        Err(Error::Store(StoreError::NotConnected)) => {
            return fill(ctx, PageBody::Unconnected, live);
        }
        snapshot => snapshot?,
    };
    let goals = snapshot.state.goals_within(ctx.options.goal.as_ref())?;
    let dashboard = ctx.view(&snapshot).dashboard(goals)?;
    fill(ctx, PageBody::State(Box::new(dashboard)), live)
}

fn fill(ctx: &Context, body: PageBody, live: Option<&LivePage>) -> Result<String> {
    let repo = &ctx.store.repo;
    let folder = repo.top.as_ref().unwrap_or(&repo.git_dir);
    let project = folder.file_name().unwrap_or_default().to_string_lossy();
    let page = HtmlPage {
        project: &project,
        at: ctx.now(),
        body,
        live,
    };
    Ok(page.html()?)
}
