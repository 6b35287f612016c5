//! `turn plan`, `turn run-once`, `heartbeat` and `heartbeat-prompt`: the commands that run turns on a host.
//!
//! The use cases are in `runner`. What is here is their progress on a terminal.

use std::collections::BTreeMap;

use crate::cli::output::live::LiveLines;
use crate::cli::output::ui::Ui;
use crate::cli::turn::host_flags::{HeartbeatFlags, HostFlags};
use crate::cli::{ExitStatus, Outcome, Session};
use crate::model::{Invalid, Span, Time, printable};
use crate::runner::heartbeat::{self, HeartbeatEvent};
use crate::runner::turn::TurnEvent;
use crate::runner::turn::plan::{self, PlanTurnRequest};
use crate::runner::turn::run_once::{self, RunOnceRequest};
use crate::runner::{TurnSettings, worker};

/// Where there is no terminal for a live line, a running turn gets a line of the log this often.
const LOG_PROGRESS_EVERY: Span = Span::minutes(5);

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
    let mut lines = LiveLines::default();
    let response = run_once::run_once(&session.env, &session.options, &request, &mut |event| {
        lines.show(0, &event.describe());
    });
    drop(lines);
    session.ui.respond(&response?)
}

pub fn heartbeat(session: &mut Session, flags: &HeartbeatFlags) -> Outcome {
    // A dry run must have flags that a real one could start with.
    let request = flags.request(session)?;
    if session.options.dry_run {
        return plan(session, &flags.host);
    }
    session.options.capabilities = flags.host.capabilities();
    if let Some(job) = &flags.job {
        return work(session, &request.settings, job);
    }

    let mut lines = LiveLines::default();
    let mut logged_at = BTreeMap::new();
    let mut report = |event: HeartbeatEvent| {
        let now = session.env.now();
        // The heartbeat's own turns have the line 0, and each worker that of its number.
        let (line, is_progress) = match &event {
            HeartbeatEvent::Worker {
                number,
                is_progress,
                ..
            } => (Some(*number), *is_progress),
            HeartbeatEvent::InTurn(event) => (Some(0), matches!(event, TurnEvent::Working { .. })),
            HeartbeatEvent::WorkerIdle { number } => return lines.rest(*number, &event.describe()),
            HeartbeatEvent::TurnEnded(_) | HeartbeatEvent::Message { .. } => (None, false),
        };
        if let Some(line) = line {
            let is_live = lines.show(line, &event.describe());
            let last_logged = logged_at.entry(line).or_insert(now);
            if is_progress && (is_live || now.since(*last_logged) < LOG_PROGRESS_EVERY) {
                return;
            }
            *last_logged = now;
        } else {
            lines.remove(0);
        }
        lines.above(|| log(&mut session.ui, now, &event));
    };
    let response = heartbeat::heartbeat(&session.env, &session.options, &request, &mut report);
    drop(lines);
    session.ui.respond(&response?)
}

/// What a worker prints is for its heartbeat alone, which may be gone.
fn work(session: &mut Session, settings: &TurnSettings, job: &str) -> Outcome {
    let job = serde_json::from_str(job).map_err(|error| Invalid(format!("--job: {error}")))?;
    worker::work(
        &session.env,
        &session.options,
        settings,
        &job,
        &mut |message| {
            if let Ok(line) = serde_json::to_string(&message) {
                let _ = session.ui.print(&format!("{line}\n"));
            }
        },
    );
    Ok(ExitStatus::Success)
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
