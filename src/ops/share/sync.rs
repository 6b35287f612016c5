//! `sync`: take in the remote's commits, and push this clone's.
//!
//! A state that the owner has not shared is only fetched. Because somebody asked for it, this sync
//! also restores a remote that was moved back, which the heartbeat's does not.
//!
//! With `--from` it also takes in another ref of the same remote, such as a sandbox's own branch.

use serde::Serialize;

use crate::ops::branch::tip;
use crate::ops::share::pull_push::{self, Push, SyncSummary, pull_and_push};
use crate::ops::share::remote;
use crate::ops::write::exchange::Exchange;
use crate::ops::{Context, Response, Result};
use crate::store::{Pulled, RecoveryMode, Remote, StoreError};
use crate::view::render::{Template, Wording, Words};

#[derive(Debug)]
pub struct SyncRequest {
    /// Keep commits that were signed by a key which has since been revoked. Only the owner may.
    pub accept_revoked: bool,
    /// A further ref to take in, or the name of a branch.
    pub from: Option<String>,
}

#[derive(Serialize)]
pub struct SyncResponse {
    #[serde(flatten)]
    pub sync: SyncSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<TakenIn>,
    #[serde(rename = "rehearsal")]
    pub dry_run: bool,
}

/// What came from the ref that `--from` named.
#[derive(Serialize)]
pub struct TakenIn {
    #[serde(rename = "ref")]
    pub refname: String,
    /// How many commits were new here. They count in the sync's total too.
    pub fetched: usize,
}

pub fn sync(ctx: &Context, request: &SyncRequest) -> Result<Response<SyncResponse>> {
    if request.accept_revoked {
        ctx.caller.require_owner("keep commits by a revoked key")?;
    }
    let dry_run = ctx.options.dry_run;
    let mut sync = if dry_run {
        pull_push::estimate(ctx, ctx.store.remote_state())?
    } else {
        sync_own_ref(ctx, request)?
    };
    let mut from = None;
    if let Some(name) = &request.from {
        let source = remote::choose(ctx, None, Some(&full_ref(name)))?;
        let mut fetched = 0;
        if !dry_run {
            let pulled = take_in(ctx, request, &source)?;
            fetched = pulled.fetched;
            sync.pulled.add(pulled);
            sync.add(sync_own_ref(ctx, request)?);
        }
        let refname = source.refname;
        from = Some(TakenIn { refname, fetched });
    }
    tip::catch_up(ctx, &ctx.read()?);
    Ok(Response::read(SyncResponse {
        sync,
        from,
        dry_run,
    }))
}

fn sync_own_ref(ctx: &Context, request: &SyncRequest) -> Result<SyncSummary> {
    let mut exchange = Exchange::new(ctx);
    exchange.recovery = RecoveryMode::AllowRewind;
    exchange.accept_revoked = request.accept_revoked;
    pull_and_push(ctx, exchange, Push::IfShared)
}

fn full_ref(name: &str) -> String {
    if name.starts_with("refs/") {
        name.to_owned()
    } else {
        format!("refs/heads/{name}")
    }
}

/// Verifies and merges another ref's commits, as any fetch does. Nothing is pushed there.
fn take_in(ctx: &Context, request: &SyncRequest, source: &Remote) -> Result<Pulled> {
    let mut exchange = Exchange::visiting(ctx, source.clone());
    exchange.accept_revoked = request.accept_revoked;
    let lock = ctx.store.lock()?;
    exchange.pull(&lock, &ctx.read()?.version);
    // A remote has one tracking ref, and `status` would count what is there as yet to be taken in.
    ctx.store.repo.forget_fetched(source)?;
    match exchange.remote_error {
        None => Ok(exchange.pulled),
        Some(fault) => Err(StoreError::NotTakenIn {
            from: source.clone(),
            fault: Box::new(fault),
        }
        .into()),
    }
}

impl Wording for SyncResponse {
    fn words(&self) -> Words {
        Template::Sync.into()
    }
}
