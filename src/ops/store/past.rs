//! The state as it was, at a commit or a time that a user names.

use crate::kernel::{GoalState, Refusal};
use crate::model::{Oid, Time, excerpt};
use crate::ops::{Context, Result};
use crate::store::Snapshot;
use crate::view::View;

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

pub fn commit(ctx: &Context, tip: &Snapshot, revision: &str) -> Result<Oid> {
    let unknown = || Refusal::UnknownRevision {
        revision: excerpt(revision, 80),
    };
    Ok(ctx
        .store
        .find_commit(&tip.version, revision.trim())
        .ok_or_else(unknown)?)
}

/// A time before the state began gives its first commit.
pub fn read(ctx: &Context, tip: &Snapshot, moment: &str) -> Result<Past> {
    let (commit, at) = match (commit(ctx, tip, moment), Time::parse_at(moment, ctx.now())) {
        (Ok(commit), _) => (commit.clone(), ctx.store.repo.commit(&commit)?.at),
        (_, Ok(at)) => (
            ctx.store
                .commit_at(&tip.version, at)?
                .unwrap_or_else(|| tip.version.root.clone()),
            at,
        ),
        (Err(unknown), _) => return Err(unknown),
    };
    Ok(Past {
        snapshot: ctx.store.read_earlier(&tip.version, commit, at)?,
        at,
    })
}

/// Shows the goals that the caller means, as they were at `moment` if there is one.
pub fn view<T>(
    ctx: &Context,
    moment: Option<&str>,
    show: impl for<'a> FnOnce(View<'a>, &'a [GoalState]) -> T,
) -> Result<T> {
    let (tip, named) = (ctx.read()?, ctx.options.goal.as_ref());
    let goals = tip.state.goals_within(named)?;
    let Some(moment) = moment else {
        return Ok(show(ctx.view(&tip), goals));
    };
    let past = read(ctx, &tip, moment)?;
    Ok(show(
        past.view(ctx),
        past.snapshot.state.goals_within(named).unwrap_or_default(),
    ))
}
