//! Code that a capability has pinned: the goal is to end on it.

use crate::kernel::GoalState;
use crate::model::{
    Code, CodeRef, FaultKind, Oid, PathMatcher, ProviderFault, Run, RunOutcome, Text, shell_word,
};
use crate::ops::{Context, Result};
use crate::store::Snapshot;

/// A shell line that turns `now` into the pinned code, as far as turns may write. None if it is that already.
pub fn way_back(
    ctx: &Context,
    goal: &GoalState,
    (code, commit): (&Code, &Oid),
    now: &Code,
) -> Result<Option<String>> {
    let workspace = ctx.workspace()?;
    let elsewhere = || {
        ProviderFault::new(
            FaultKind::NotFound,
            "the best code is kept in another clone: go on there",
        )
    };
    if code.at.tree != now.at.tree && !workspace.knows(&code.at) {
        return Err(elsewhere().into());
    }
    let (scope, protected) = (
        PathMatcher::new(&goal.goal.write_scope)?,
        PathMatcher::new(&goal.goal.protect)?,
    );
    let changes = workspace.changes(now, code)?;
    let writable = changes
        .iter()
        .filter(|change| scope.matches(&change.path) && !protected.is_touched_by(change));
    let paths: Vec<String> = writable
        .map(|change| shell_word(&format!(":(literal){}", change.path)))
        .collect();
    if paths.is_empty() {
        return Ok(None);
    } else if !ctx.store.repo.has(commit) {
        return Err(elsewhere().into());
    }
    // A patch needs no write to `.git`, which a host's sandbox may forbid, and covers files that git does not track.
    let only = if paths.len() < changes.len() {
        format!(" -- {}", paths.join(" "))
    } else {
        String::new()
    };
    let (from, to) = (&workspace.keep(now)?[..12], &commit[..12]);
    Ok(Some(format!(
        "git diff-tree -p --binary {from} {to}{only} | git apply --whitespace=nowarn"
    )))
}

fn latest(goal: &GoalState) -> Option<(&CodeRef, &Oid)> {
    goal.observations
        .iter()
        .rev()
        .find_map(|seen| seen.code.as_ref().zip(seen.pin.as_ref()))
}

pub fn way_back_to_latest(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    now: &Code,
) -> Result<Option<String>> {
    let Some((code, commit)) = latest(goal) else {
        return Ok(None);
    };
    way_back(
        ctx,
        goal,
        (
            &ctx.store.code(&snapshot.version, &goal.goal.id, code)?,
            commit,
        ),
        now,
    )
}

/// For the audit: a failed check, if the worktree has left the pinned code. A planning turn is shown its output.
pub fn objection(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    now: &Code,
) -> Result<Option<Run>> {
    let Some(line) = way_back_to_latest(ctx, snapshot, goal, now)? else {
        return Ok(None);
    };
    Ok(Some(Run {
        exit_code: Some(1),
        tail: Some(Text::clipped(&format!(
            "This is not the best code that was measured. Put that back:\n{line}"
        ))),
        ..Run::not_run(
            "built-in: the worktree holds the pinned code".parse()?,
            RunOutcome::Failed,
        )
    }))
}
