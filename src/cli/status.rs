//! `status`, `history` and `doctor`.

use clap::Args;

use super::args::TodoArg;
use super::ui::object;
use super::{Outcome, Session};
use crate::model::*;
use crate::ops::doctor::{self, Health};
use crate::view::history::Filter;
use crate::view::render::Template;

#[derive(Debug, Args)]
pub struct StatusArgs {
    /// Show at most this many goals and items that need you; 0 for all
    #[arg(long, value_name = "N", default_value_t = 8)]
    limit: usize,
}

#[derive(Debug, Args)]
pub struct HistoryArgs {
    #[command(flatten)]
    todo: TodoArg,
    /// Only from this time on, or this long ago, such as 2027-01-31 or 2h
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Show at most this many; 0 for all
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

pub fn status(session: &mut Session, args: StatusArgs) -> Outcome {
    let ctx = session.open()?;
    let snapshot = ctx.read()?;
    let status = ctx.view(&snapshot).status(snapshot.state.goals_within(ctx.options.goal.as_ref())?, args.limit)?;
    session.ui.show(&status, Template::Status)
}

pub fn history(session: &mut Session, args: HistoryArgs) -> Outcome {
    let ctx = session.open()?;
    let ago = |text: &str| text.trim_end_matches(" ago").parse().map(|span: Span| ctx.now() - span);
    let expected = "a length of time, a date or a time with its zone, such as 2h, 2027-01-31 or 2027-01-31T09:00:00Z";
    let since = args
        .since
        .map(|text| ago(&text).or_else(|_| text.parse()).map_err(|_| Invalid::not(&text, expected).at("--since")))
        .transpose()?;
    let snapshot = ctx.read()?;
    let named = ctx.options.goal.as_ref();
    snapshot.state.goals_within(named)?;
    let found = args.todo.get().map(|prefix| snapshot.state.find_todo(named, prefix)).transpose()?;
    let filter = Filter {
        goal: found.map(|(goal, _)| &goal.goal.id).or(named),
        todo: found.map(|(_, todo)| todo),
        since,
        limit: args.limit,
    };
    session.ui.show(&ctx.view(&snapshot).history(&filter)?, Template::History)
}

pub fn doctor(session: &mut Session) -> Outcome {
    let checks = doctor::doctor(&session.env, &session.options);
    let failed = checks.iter().find(|check| check.status == Health::Fail);
    let refusal = failed.map(|check| object!({ "error_code": ErrorCode::Unhealthy, "error": check.detail, "hint": check.hint.as_deref().unwrap_or("loopx doctor") }));
    session.ui.verdict(failed.is_none(), &object!({ "checks": checks }, refusal), Template::Doctor)
}
