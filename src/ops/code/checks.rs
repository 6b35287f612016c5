//! Running a command from the state, if there is authority to.

use crate::kernel::GoalState;
use crate::kernel::authority::{self, Authority};
use crate::model::{CommandLine, Run, RunOutcome, Span};
use crate::ops::{Context, Frontend, Result};
use crate::workspace::Launch;

/// Whether a command that the owner has not authorised may run: only from the command line of the clone that wrote it.
pub fn may_run_unauthorised(ctx: &Context, command: &CommandLine) -> bool {
    ctx.options.frontend == Frontend::Cli && ctx.store.local.wrote_command(&command.digest())
}

pub fn run(ctx: &Context, goal: &GoalState, command: &CommandLine) -> Result<Run> {
    run_within(ctx, goal, command, goal.goal.time_limit())
}

/// A dry run runs nothing, and takes the check to pass.
pub fn run_within(
    ctx: &Context,
    goal: &GoalState,
    command: &CommandLine,
    limit: Span,
) -> Result<Run> {
    authority::refuse_guarded(crate::shell::find_guard, &goal.goal, command)?;
    match authority::of(goal, command) {
        Authority::None if !may_run_unauthorised(ctx, command) => {
            Ok(Run::not_run(command.clone(), RunOutcome::Skipped))
        }
        _ if ctx.options.dry_run => Ok(Run::not_run(command.clone(), RunOutcome::Passed)),
        _ => launch(ctx, goal, command, limit),
    }
}

/// Runs a command whose authority is settled.
pub fn launch(ctx: &Context, goal: &GoalState, command: &CommandLine, limit: Span) -> Result<Run> {
    let argv = if let Authority::Prefix(argv) = authority::of(goal, command) {
        Some(argv)
    } else {
        None
    };
    let launch = Launch {
        argv,
        ..Launch::new(command, limit.min(goal.goal.time_limit()))
    };
    Ok(ctx.workspace()?.run(launch, &ctx.store.local)?)
}
