//! `logs`, and its `--follow`.

use std::time::Duration;

use clap::Args;

use crate::cli::{Outcome, Session};
use crate::model::printable;
use crate::ops::turn::changes::TurnOrTodo;
use crate::ops::turn::logs::{LogReader, LogsRequest};

const FOLLOW_EVERY: Duration = Duration::from_millis(250);

#[derive(Debug, Args)]
pub struct LogsArgs {
    /// A turn, or a todo for its latest; by default the running turns, or else the latest
    #[arg(value_name = "TURN")]
    only: Option<TurnOrTodo>,
    /// Go on printing until that turn ends, or with no turn named, until the heartbeat does
    #[arg(short, long)]
    follow: bool,
    /// Show at most this many lines of each log; 0 for its last megabyte
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
}

pub fn logs(session: &mut Session, args: LogsArgs) -> Outcome {
    let request = LogsRequest {
        only: args.only,
        lines: args.limit,
    };
    let mut reader = LogReader::default();
    let response = reader.first(&session.open()?, &request)?;
    let mut status = session.ui.respond(&response)?;
    // With `--json` there is one object, so nothing can follow it.
    let mut may_go_on = args.follow && !session.ui.is_json();
    let mut logs = response.body.logs;
    let mut last_shown = logs.last().map(|log| log.turn_id);
    while may_go_on {
        std::thread::sleep(FOLLOW_EVERY);
        may_go_on = reader.follow(&session.open()?, &request, &mut logs)?;
        for log in logs.iter().filter(|log| !log.lines.is_empty()) {
            if last_shown.replace(log.turn_id) != Some(log.turn_id) {
                session.ui.print(&printable(&log.heading()))?;
            }
            status = session.ui.print(&log.body())?;
        }
    }
    Ok(status)
}
