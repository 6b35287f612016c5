//! When a turn's code is kept, and for how long. `workspace::snapshot` has how.
//!
//! The code is kept whenever it is looked at for a claim, a settlement or another ending, even if
//! that is then refused. So what an agent is told to undo is never lost by undoing it.

use crate::kernel::code::work::RecordedDiff;
use crate::kernel::goal;
use crate::kernel::{GoalState, State};
use crate::model::{Code, RepoPath, Span};
use crate::ops::{Context, Result};
use crate::workspace::{Look, MAX_KEPT_BYTES};

/// How long a goal's snapshots outlast it.
const KEPT_FOR: Span = Span::hours(30 * 24);
const MAX_NAMED: usize = 20;

/// The code in the caller's worktree, kept among the goal's snapshots.
pub fn observe_and_keep(ctx: &Context, goal: &GoalState) -> Result<Code> {
    Ok(look_and_keep(ctx, goal)?.code)
}

/// Notes the moment at which a turn starts from this code, so that a later reset can be told.
pub fn mark_claim(ctx: &Context, code: &Code) -> Result<()> {
    if !ctx.options.dry_run {
        ctx.workspace()?
            .mark_claim(&ctx.caller.place.worktree, code);
    }
    Ok(())
}

/// As [`observe_and_keep`], and it also says whether git is at rest.
pub fn look_and_keep(ctx: &Context, goal: &GoalState) -> Result<Look> {
    let workspace = ctx.workspace()?;
    let known = workspace
        .last_kept_changes(&goal.goal.id)
        .unwrap_or_default();
    let look = workspace.look(&known)?;
    keep(ctx, goal, &look.code);
    Ok(look)
}

/// A snapshot that fails does not fail the turn, since ending a turn must always work. Whatever
/// needs that snapshot later says that this clone lacks it.
pub fn keep(ctx: &Context, goal: &GoalState, code: &Code) {
    if goal.goal.no_snapshots || ctx.options.dry_run {
        return;
    }
    if let Ok(workspace) = ctx.workspace()
        && let Err(error) = workspace.keep(&goal.goal.id, code, MAX_KEPT_BYTES)
    {
        tracing::debug!(%error, "no snapshot was kept");
    }
}

/// The first of the files in these diffs that the snapshots leave out for their size.
pub fn left_out(ctx: &Context, goal: &GoalState, diffs: &[RecordedDiff]) -> Result<Vec<RepoPath>> {
    if goal.goal.no_snapshots {
        return Ok(vec![]);
    }
    let workspace = ctx.workspace()?;
    let large = diffs
        .iter()
        .flat_map(|diff| &diff.changes)
        .filter(|change| workspace.is_too_large_to_keep(&change.path))
        .filter(|change| !workspace.has_content(change.after.as_ref()));
    Ok(large
        .take(MAX_NAMED)
        .map(|change| change.path.clone())
        .collect())
}

/// Drops the snapshots of the goals that ended long enough ago. A failure only keeps them longer.
pub fn drop_expired(ctx: &Context, state: &State) {
    let Ok(workspace) = ctx.workspace() else {
        return;
    };
    for goal in &state.goals {
        if goal::has_been_over_for(goal, KEPT_FOR, ctx.now())
            && let Err(error) = workspace
                .drop_snapshots(&goal.goal.id)
                .and_then(|()| workspace.drop_kept_work(goal))
        {
            tracing::debug!(%error, "old snapshots were not dropped");
        }
    }
}
