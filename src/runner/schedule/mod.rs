//! `setup schedule`: have the user's scheduler start this worktree's heartbeat after a reboot.
//!
//! The three use cases are here. `entry` is the systemd unit, launchd agent or cron line that they
//! write and remove. loopx starts no service itself: a response names the command that does.

mod crontab;
mod entry;

use std::path::PathBuf;

use serde::Serialize;

use self::entry::ScheduleEntry;
pub use self::entry::Scheduler;
use crate::model::{ErrorCode, Invalid, NextStep};
use crate::ops::{BadNews, Context, Error, Response, Result};
use crate::view::next_step::command_line;
use crate::view::render::{Wording, Words};

pub struct InstallScheduleRequest {
    /// None means the one that this system has.
    pub scheduler: Option<Scheduler>,
    /// What follows `loopx heartbeat` in the scheduled command.
    pub arguments: Vec<String>,
}

/// Names the schedule to check or to remove.
pub struct FindScheduleRequest {
    /// None means whichever has an entry for this worktree.
    pub scheduler: Option<Scheduler>,
}

/// The response to an install or a removal.
#[derive(Serialize)]
pub struct ChangeScheduleResponse {
    pub changed: bool,
    /// None if there was nothing to remove.
    #[serde(flatten)]
    pub change: Option<ScheduleChange>,
}

#[derive(Serialize)]
pub struct ScheduleChange {
    pub scheduler: Scheduler,
    /// None for cron, whose table has no path that a user may write.
    pub path: Option<PathBuf>,
    /// The entry's text. None for a removal.
    pub content: Option<String>,
    /// The command that makes the change count now, and not only from the next login.
    pub next_command: Option<String>,
}

#[derive(Serialize)]
pub struct CheckScheduleResponse {
    #[serde(flatten)]
    pub failure: Option<BadNews>,
    pub installed: bool,
}

pub fn install(
    ctx: &Context,
    request: &InstallScheduleRequest,
) -> Result<Response<ChangeScheduleResponse>> {
    let scheduler = request.scheduler.unwrap_or_else(Scheduler::native);
    let entry = ScheduleEntry::new(ctx, scheduler)?;
    // With no state, or a goal that does not exist, the heartbeat would fail at every start.
    ctx.read()?.state.goals_within(ctx.options.goal.as_ref())?;
    let text = entry.render(&request.arguments)?;
    let changed = !ctx.options.dry_run;
    if changed {
        entry.write(&text)?;
    }
    let change = Some(ScheduleChange {
        scheduler,
        path: entry.file()?,
        next_command: Some(entry.start_command(&text)?),
        content: Some(text),
    });
    Ok(Response::read(ChangeScheduleResponse { changed, change }))
}

pub fn remove(
    ctx: &Context,
    request: &FindScheduleRequest,
) -> Result<Response<ChangeScheduleResponse>> {
    let Some(entry) = find_installed(ctx, request)? else {
        return Ok(Response::read(ChangeScheduleResponse {
            changed: false,
            change: None,
        }));
    };
    let changed = !ctx.options.dry_run;
    if changed {
        entry.remove()?;
    }
    let change = Some(ScheduleChange {
        scheduler: entry.scheduler,
        path: entry.file()?,
        content: None,
        next_command: entry.stop_command(),
    });
    Ok(Response::read(ChangeScheduleResponse { changed, change }))
}

pub fn check(
    ctx: &Context,
    request: &FindScheduleRequest,
) -> Result<Response<CheckScheduleResponse>> {
    let installed = find_installed(ctx, request)?.is_some();
    let mut failure = None;
    if !installed {
        failure = Some(BadNews {
            error_code: ErrorCode::NotFound,
            error: "The schedule is not set up".to_owned(),
            hint: command_line(&NextStep::HelpOf(&["setup"]).into()),
        });
    }
    let body = CheckScheduleResponse { failure, installed };
    Ok(Response::read(body).with_verdict(installed))
}

fn find_installed<'a>(
    ctx: &'a Context,
    request: &FindScheduleRequest,
) -> Result<Option<ScheduleEntry<'a>>> {
    let schedulers = match &request.scheduler {
        Some(named) => std::slice::from_ref(named),
        None => &Scheduler::ALL,
    };
    for scheduler in schedulers {
        let entry = ScheduleEntry::new(ctx, *scheduler)?;
        if entry.is_installed()? {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

/// A problem with the user's scheduler is theirs to fix. It must not be reported as the store's,
/// which is what a bare I/O error would become.
fn scheduler_error(problem: impl ToString) -> Error {
    Invalid(problem.to_string()).into()
}

impl Wording for ChangeScheduleResponse {
    fn words(&self) -> Words {
        let Some(change) = &self.change else {
            return "There was no schedule.".to_owned().into();
        };
        let place = match &change.path {
            Some(path) => path.display().to_string(),
            None => "your crontab".to_owned(),
        };
        if !self.changed {
            return match &change.content {
                Some(content) => format!("Would write to {place}:\n{content}").into(),
                None => format!("Would remove the schedule from {place}").into(),
            };
        }
        let mut text = match change.content {
            Some(_) => format!("Wrote the schedule to {place}"),
            None => format!("Removed the schedule from {place}"),
        };
        if let Some(command) = &change.next_command {
            text += &format!("\nTo apply that now: {command}");
        }
        text.into()
    }
}

impl Wording for CheckScheduleResponse {
    fn words(&self) -> Words {
        let verb = if self.installed { "is" } else { "is not" };
        format!("The schedule {verb} set up.").into()
    }
}
