//! `sync`: take in the remote's commits, and push this clone's.
//!
//! A state that the owner has not shared is only fetched. Because somebody asked for it, this sync
//! also restores a remote that was moved back, which the heartbeat's does not.

use serde::Serialize;

use crate::ops::share::pull_push::{self, Push, SyncSummary, pull_and_push};
use crate::ops::write::exchange::Exchange;
use crate::ops::{Context, Response, Result};
use crate::store::RecoveryMode;
use crate::view::render::{Template, Wording, Words};

#[derive(Debug)]
pub struct SyncRequest {
    /// Keep commits that were signed by a key which has since been revoked. Only the owner may.
    pub accept_revoked: bool,
}

#[derive(Serialize)]
pub struct SyncResponse {
    #[serde(flatten)]
    pub sync: SyncSummary,
    #[serde(rename = "rehearsal")]
    pub dry_run: bool,
}

pub fn sync(ctx: &Context, request: &SyncRequest) -> Result<Response<SyncResponse>> {
    if request.accept_revoked {
        ctx.caller.require_owner("keep commits by a revoked key")?;
    }
    let dry_run = ctx.options.dry_run;
    let sync = if dry_run {
        pull_push::estimate(ctx, ctx.store.remote_state())?
    } else {
        let mut exchange = Exchange::new(ctx);
        exchange.recovery = RecoveryMode::AllowRewind;
        exchange.accept_revoked = request.accept_revoked;
        pull_and_push(ctx, exchange, Push::IfShared)?
    };
    Ok(Response::read(SyncResponse { sync, dry_run }))
}

impl Wording for SyncResponse {
    fn words(&self) -> Words {
        Template::Sync.into()
    }
}
