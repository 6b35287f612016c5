//! Reads the state as it was, at a moment that a user names.
//!
//! A moment is a commit of the state, `~N` for N commits back, a time, or a length of time ago. A
//! text that could be a commit or a time is taken for the commit. `diff`, `status --at` and
//! `diagnose --at` all read the past through here.

use crate::kernel::{GoalState, Refusal};
use crate::model::{Oid, Time, excerpt};
use crate::ops::{Context, Result};
use crate::store::Snapshot;
use crate::view::View;

/// The most of a revision's text that an error repeats.
const MAX_QUOTED: usize = 80;

/// An earlier version of the state.
pub struct Past {
    pub snapshot: Snapshot,
    /// Leases and budgets are judged at this time.
    pub at: Time,
}

impl Past {
    pub fn view<'a>(&'a self, ctx: &'a Context) -> View<'a> {
        View::of_past(&ctx.store, &self.snapshot, &ctx.caller, self.at)
    }
}

/// The commit that a revision names in the history of `tip`.
pub fn find_commit(ctx: &Context, tip: &Snapshot, revision: &str) -> Result<Oid> {
    let Some(commit) = ctx.store.find_commit(&tip.version, revision.trim()) else {
        let revision = excerpt(revision, MAX_QUOTED);
        return Err(Refusal::UnknownRevision { revision }.into());
    };
    Ok(commit)
}

/// Reads the state at a moment. A time before the state began gives its first commit.
pub fn read(ctx: &Context, tip: &Snapshot, moment: &str) -> Result<Past> {
    match find_commit(ctx, tip, moment) {
        Ok(commit) => {
            let at = ctx.store.repo.commit(&commit)?.at;
            read_commit(ctx, tip, commit, at)
        }
        Err(unknown_revision) => {
            let Ok(at) = Time::parse_at(moment, ctx.now()) else {
                return Err(unknown_revision);
            };
            let latest = ctx.store.commit_at(&tip.version, at)?;
            let commit = latest.unwrap_or_else(|| tip.version.root.clone());
            read_commit(ctx, tip, commit, at)
        }
    }
}

fn read_commit(ctx: &Context, tip: &Snapshot, commit: Oid, at: Time) -> Result<Past> {
    let snapshot = ctx.store.read_earlier(&tip.version, commit, at)?;
    Ok(Past { snapshot, at })
}

/// Calls `show` with the goals that the caller means: as they were at `moment`, or else today.
pub fn view<T>(
    ctx: &Context,
    moment: Option<&str>,
    show: impl for<'a> FnOnce(View<'a>, &'a [GoalState]) -> T,
) -> Result<T> {
    let tip = ctx.read()?;
    let named = ctx.options.goal.as_ref();
    let goals = tip.state.goals_within(named)?;
    let Some(moment) = moment else {
        return Ok(show(ctx.view(&tip), goals));
    };
    let past = read(ctx, &tip, moment)?;
    // It is no error if the named goal had not been started by then.
    let goals_then = past.snapshot.state.goals_within(named).unwrap_or_default();
    Ok(show(past.view(ctx), goals_then))
}
