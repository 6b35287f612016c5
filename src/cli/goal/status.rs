//! `status` and `diagnose`.

use clap::Args;

use crate::cli::{Outcome, Session};
use crate::model::{ErrorCode, Explain};
use crate::ops;
use crate::ops::store::{fleet, past};
use crate::view::goal::diagnose::Diagnosis;
use crate::view::goal::fleet::Fleet;
use crate::view::render::Template;

#[derive(Debug, Args)]
pub struct Outlook {
    /// As it was at a commit of the state, ~N commits back, a time, or a length of time ago such as 2h
    #[arg(long, value_name = "REV-OR-TIME")]
    at: Option<String>,
    /// Show at most this many of each list; 0 for all
    #[arg(long, value_name = "N", default_value_t = 8)]
    limit: usize,
}

#[derive(Debug, Args)]
pub struct StatusArgs {
    #[command(flatten)]
    outlook: Outlook,
    /// What needs you in every repository that you have connected
    #[arg(long, conflicts_with_all = ["at", "public"])]
    all: bool,
    /// Fit for sharing: no logs, commands, or names of machines or agents
    #[arg(long)]
    public: bool,
}

pub fn status(
    session: &mut Session,
    StatusArgs {
        outlook,
        all,
        public,
    }: StatusArgs,
) -> Outcome {
    if all {
        return status_of_all(session, outlook.limit);
    }
    let ctx = session.open()?;
    past::view(&ctx, outlook.at.as_deref(), |view, goals| match public {
        true => session.ui.show(
            &view.public_status(goals, outlook.limit),
            Template::StatusPublic,
        ),
        false => session
            .ui
            .show(&view.status(goals, outlook.limit)?, Template::Status),
    })?
}

fn status_of_all(session: &mut Session, limit: usize) -> Outcome {
    let mut fleet = Fleet::default();
    for (home, ctx) in fleet::open_all(&session.env, &session.options) {
        match ctx.and_then(|ctx| {
            ctx.read()
                .map(|snapshot| fleet.add(&home, &ctx.view(&snapshot)))
        }) {
            Err(error)
                if !matches!(
                    error.explain().code,
                    ErrorCode::NotConnected | ErrorCode::NotARepository
                ) =>
            {
                fleet.add_unreadable(&home, &error);
            }
            _ => {}
        }
    }
    session.ui.show(&fleet.cut(limit), Template::StatusAll)
}

pub fn diagnose(session: &mut Session, Outlook { at, limit }: Outlook) -> Outcome {
    let diagnosis = match past::view(&session.open()?, at.as_deref(), |view, goals| {
        view.diagnose(goals, limit)
    }) {
        Err(ops::Error::Store(fault)) if fault.blocks_health() => Diagnosis::of_damage(&fault),
        diagnosis => diagnosis??,
    };
    session.ui.show(&diagnosis, Template::Diagnose)
}
