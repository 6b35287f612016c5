//! The arguments of `spend`.

use clap::Args;

use crate::cli::args::LimitArg;
use crate::cli::{Outcome, Session};
use crate::ops::goal::spend_report::{SpendReportRequest, spend_report};
use crate::view::goal::spend::Grouping;

#[derive(Debug, Args)]
pub struct SpendArgs {
    /// A row for each todo, agent, day (in UTC) or goal
    #[arg(long, value_name = "WHAT", default_value = "todo")]
    by: Grouping,
    /// Only from this time on, or this long ago, such as 2027-01-31 or 7d
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    #[command(flatten)]
    limit: LimitArg,
}

pub fn spend(session: &mut Session, args: SpendArgs) -> Outcome {
    let request = SpendReportRequest {
        by: args.by,
        since: args.since,
        limit: args.limit.limit,
    };
    let response = spend_report(&session.open()?, &request)?;
    session.ui.respond(&response)
}
