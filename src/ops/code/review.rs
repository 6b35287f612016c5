//! `review-packet`: find the state and the range. Nothing is written, beyond what a fetch brings.

use crate::kernel::Refusal;
use crate::model::{ErrorCode, Explain, Explanation, GitStep, Hint, NextStep, Oid, Text, excerpt};
use crate::ops::store::connect::{self, StateSource};
use crate::ops::{Context, Result};
use crate::store::{Snapshot, StoreError};
use crate::view::review::{Review, Subject};

#[derive(Debug, Default)]
pub struct Request {
    pub source: StateSource,
    pub base: Option<String>,
    pub head: Option<String>,
    /// The most turns to list, or 0 for all.
    pub limit: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum ReviewError {
    #[error("this clone has no loopx state; if a remote shares one, read it from there")]
    NoState,
    #[error("the remote {0} has no loopx state; the owner publishes it with `loopx share`")]
    NotShared(Text),
    #[error("the state has the root {found}, not {wanted}, so it is not the one that you trust")]
    OtherRoot { wanted: String, found: Oid },
    #[error(
        "{option}: `{}` names no commit in this clone; check its spelling, or fetch it",
        excerpt(name, 100)
    )]
    UnknownRevision { option: &'static str, name: String },
    #[error("{} and {} have no commit in common here; a shallow clone needs `git fetch --unshallow`", .0.short(), .1.short())]
    Unrelated(Oid, Oid),
}

impl Explain for ReviewError {
    fn explain(&self) -> Explanation {
        match self {
            Self::NoState => ErrorCode::NotConnected.next(NextStep::ReviewWithRemote),
            Self::NotShared(_) => ErrorCode::NotConnected.next(GitStep::ListRemotes),
            Self::OtherRoot { .. } => ErrorCode::DifferentRoot.next(Hint::Help),
            Self::UnknownRevision { .. } => ErrorCode::NotFound.next(GitStep::ListBranches),
            Self::Unrelated(..) => ErrorCode::NotFound.next(GitStep::CheckShallow),
        }
    }
}

/// A verified state: this clone's, or a remote's, which is read and not adopted.
pub fn state(ctx: &Context, source: &StateSource) -> Result<Snapshot> {
    let snapshot = match &source.remote {
        None => connect::existing(ctx)?.ok_or(ReviewError::NoState)?,
        Some(_) if ctx.options.offline => return Err(StoreError::Offline.into()),
        Some(name) => {
            let named =
                crate::ops::share::remote::choose(ctx, Some(name), source.refname.as_deref())?;
            let remote = match source.refname {
                Some(_) => Some(named.clone()),
                None => crate::ops::share::remote::discover(
                    ctx,
                    Some(&named.name),
                    Some(&named.refname),
                )?,
            };
            let fetched = remote
                .map(|remote| ctx.store.fetch_whole(&remote, ctx.now()))
                .transpose()?;
            fetched
                .flatten()
                .ok_or_else(|| ReviewError::NotShared(named.label()))?
        }
    };
    match source
        .root
        .clone()
        .filter(|wanted| !snapshot.version.root.starts_with(wanted))
    {
        Some(wanted) => Err(ReviewError::OtherRoot {
            wanted,
            found: snapshot.version.root.clone(),
        }
        .into()),
        None => Ok(snapshot),
    }
}

/// A fresh clone has most branches only as `origin`'s.
fn revision(ctx: &Context, option: &'static str, name: &str) -> Result<Oid> {
    let found = ctx.store.repo.resolve(name).or_else(|| {
        ctx.store
            .repo
            .resolve(&format!("refs/remotes/origin/{name}"))
    });
    Ok(found.ok_or_else(|| ReviewError::UnknownRevision {
        option,
        name: name.to_owned(),
    })?)
}

pub fn review<'a>(
    ctx: &'a Context,
    snapshot: &'a Snapshot,
    request: &Request,
) -> Result<Review<'a>> {
    let (
        workspace,
        Request {
            source,
            base,
            head,
            limit,
        },
    ) = (ctx.workspace()?, request);
    if snapshot.state.goals.is_empty() {
        return Err(Refusal::NoGoal {}.into());
    }
    let (mut fork, mut tip) = (None, None);
    // One's own goal is reviewed as it stands, committed or not.
    if base.is_some() || head.is_some() || source.remote.is_some() {
        let head = revision(ctx, "--head", head.as_deref().unwrap_or("HEAD"))?;
        if let Some(base) = base {
            let base = revision(ctx, "--base", base)?;
            fork = Some(
                workspace
                    .merge_base(&base, &head)
                    .ok_or_else(|| ReviewError::Unrelated(base, head.clone()))?,
            );
        }
        tip = Some(head);
    }
    let subject = Subject {
        goal: (base.is_none() || ctx.options.goal.is_some())
            .then(|| ctx.goal(snapshot))
            .transpose()?,
        base: fork,
        head: tip.map_or_else(
            || workspace.observe(),
            |tip| workspace.committed(Some(&tip)),
        )?,
        remote: source.remote.as_deref().map(Text::clipped),
        root_pinned: source.root.is_some(),
        limit: *limit,
    };
    Ok(ctx.view(snapshot).review(&subject)?)
}
