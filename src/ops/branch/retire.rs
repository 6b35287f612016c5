//! Removing the worktrees of a goal that is over.
//!
//! A worktree goes only once all that it holds is among the goal's snapshots, however large, and
//! even if the goal keeps none otherwise. One that is in use stays until a later call.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::kernel::goal::is_over;
use crate::kernel::{GoalState, State};
use crate::ops::branch::worktree::{forget, lock_pool, marker_of, unfinished_turns};
use crate::ops::{Context, Result};
use crate::sys::{files, process};
use crate::workspace::Workspace;

/// A failure only keeps a worktree longer.
pub fn remove_worktrees_of_ended_goals(ctx: &Context, state: &State) {
    for goal in state.goals.iter().filter(|it| it.goal.branch.is_some()) {
        if is_over(goal)
            && let Err(error) = remove_worktrees(ctx, goal)
        {
            tracing::debug!(%error, "a worktree of a goal that is over was kept");
        }
    }
}

fn remove_worktrees(ctx: &Context, goal: &GoalState) -> Result<()> {
    let id = &goal.goal.id;
    let workspace = ctx.workspace()?;
    let records = ctx.store.local.pool_records(id);
    let mut numbers: BTreeSet<u32> = workspace.pool_numbers(id)?.into_iter().collect();
    numbers.extend(records.iter().map(|(_, record)| record.number));
    if numbers.is_empty() {
        return Ok(());
    }
    // A turn that was cut off is for a runner to finish, and to charge.
    let unfinished = unfinished_turns(ctx, goal)?;
    for number in numbers {
        let folder = workspace.pooled_folder(id, number)?;
        let is_callers = folder.canonicalize().is_ok_and(|it| it == workspace.top);
        let lock = files::lock(&ctx.store.local.worktree_lock(id, number), Duration::ZERO)?;
        if lock.is_none() || is_callers || unfinished.contains_key(&number) {
            continue;
        }
        process::terminate_marked(marker_of(&folder));
        if folder.exists() {
            let repo = ctx.store.repo.other_worktree(&folder)?;
            let worktree = Workspace::of(&repo)?;
            worktree.keep(id, &worktree.observe()?, u64::MAX)?;
        }
        let _pool = lock_pool(ctx)?;
        workspace.remove_worktree(&folder)?;
        for (worktree, _) in records.iter().filter(|(_, it)| it.number == number) {
            forget(ctx, worktree)?;
        }
    }
    // These go only if they are empty.
    let pool = workspace.pool_folder(id)?;
    for folder in pool.ancestors().take(2) {
        let _ = std::fs::remove_dir(folder);
    }
    Ok(())
}
