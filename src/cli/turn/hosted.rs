//! `turn plan`, `turn run-once`, `heartbeat` and `heartbeat-prompt`: the commands that run turns on a host.
//!
//! The use cases are in `runner`. What is here is their progress on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::output::ui::Ui;
use crate::cli::turn::host_flags::{HeartbeatFlags, HostFlags};
use crate::cli::{Outcome, Session};
use crate::model::{Span, Time, printable};
use crate::runner::heartbeat::{self, HeartbeatEvent};
use crate::runner::turn::TurnEvent;
use crate::runner::turn::plan::{self, PlanTurnRequest};
use crate::runner::turn::run_once::{self, RunOnceRequest};

/// Where there is no terminal for a live line, a running turn gets a line of the log this often.
const LOG_PROGRESS_EVERY: Span = Span::minutes(5);
const SPINNER_FRAME: Duration = Duration::from_millis(150);

pub fn plan(session: &mut Session, flags: &HostFlags) -> Outcome {
    let request = PlanTurnRequest {
        settings: flags.settings_for_plan(session),
    };
    session.options.capabilities = flags.capabilities();
    let response = plan::plan(&session.env, &session.options, &request)?;
    session.ui.respond(&response)
}

pub fn run_once(session: &mut Session, flags: &HostFlags) -> Outcome {
    if session.options.dry_run {
        return plan(session, flags);
    }
    let request = RunOnceRequest {
        settings: flags.settings(session)?,
    };
    session.options.capabilities = flags.capabilities();
    let mut spinner = None;
    let response = run_once::run_once(&session.env, &session.options, &request, &mut |event| {
        show_live(&mut spinner, &event);
    });
    drop(spinner);
    session.ui.respond(&response?)
}

pub fn heartbeat(session: &mut Session, flags: &HeartbeatFlags) -> Outcome {
    // A dry run must have flags that a real one could start with.
    let request = flags.request(session)?;
    if session.options.dry_run {
        return plan(session, &flags.host);
    }
    session.options.capabilities = flags.host.capabilities();
    let mut spinner = None;
    let mut logged_at = session.env.now();
    let mut report = |event: HeartbeatEvent| {
        let now = session.env.now();
        if let HeartbeatEvent::InTurn(working @ TurnEvent::Working { .. }) = &event {
            let is_live = show_live(&mut spinner, working);
            if is_live || now.since(logged_at) < LOG_PROGRESS_EVERY {
                return;
            }
        }
        spinner = None;
        logged_at = now;
        log(&mut session.ui, now, &event);
        if let HeartbeatEvent::InTurn(event) = &event {
            show_live(&mut spinner, event);
        }
    };
    let response = heartbeat::heartbeat(&session.env, &session.options, &request, &mut report);
    drop(spinner);
    session.ui.respond(&response?)
}

pub fn prompt(session: &mut Session) -> Outcome {
    let response = heartbeat::prompt::prompt(&session.open()?)?;
    session.ui.respond(&response)
}

/// Prints an event as a line of the log. With `--json` it goes to stderr, so that stdout holds only
/// the final object.
fn log(ui: &mut Ui, now: Time, event: &HeartbeatEvent) {
    let mut line = ui.screen.paint(now.brief().trim_end_matches(" UTC"), "dim");
    if let Some(goal) = event.goal() {
        line += &format!(" {goal}:");
    }
    line += &format!(" {}\n", printable(&event.describe()));
    if ui.is_json() {
        ui.aside(&line);
    } else {
        // A log that cannot be written is no reason to stop the work.
        let _ = ui.print(&line);
    }
}

/// Puts the event on the live line, and returns whether that can be seen.
fn show_live(spinner: &mut Option<ProgressBar>, event: &TurnEvent) -> bool {
    let spinner = spinner.get_or_insert_with(start_spinner);
    spinner.set_message(printable(&event.describe()).to_string());
    !spinner.is_hidden()
}

/// It draws only on a terminal, and clears its line when it is dropped.
fn start_spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(SPINNER_FRAME);
    }
    spinner
}
