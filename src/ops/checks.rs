//! Running a command from the state, if there is authority to.

use super::{Context, Result};
use crate::kernel::GoalState;
use crate::kernel::authority::{self, Authority};
use crate::model::*;
use crate::workspace::Launch;

/// Whether a command that the owner has not authorised may run: only for the clone that wrote it.
pub fn is_own(ctx: &Context, command: &CommandLine) -> bool {
    ctx.store.local.wrote_command(&command.digest())
}

/// A dry run runs nothing, and takes the check to pass.
pub fn run(ctx: &Context, goal: &GoalState, command: &CommandLine) -> Result<Run> {
    authority::refuse_guarded(&goal.goal, command)?;
    let argv = match authority::of(goal, command) {
        Authority::None if !is_own(ctx, command) => return Ok(Run::not_run(command.clone(), RunOutcome::Skipped)),
        _ if ctx.options.dry_run => return Ok(Run::not_run(command.clone(), RunOutcome::Passed)),
        Authority::Prefix(argv) => Some(argv),
        Authority::Exact | Authority::None => None,
    };
    Ok(ctx
        .workspace()?
        .run(Launch { command, argv, limit: goal.goal.time_limit(), holding: None }, &ctx.store.local)?)
}
