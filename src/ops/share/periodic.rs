//! The sync that a heartbeat makes on its own, once in each fetch interval.

use crate::model::Time;
use crate::ops::share::pull_push::{Push, SyncSummary, pull_and_push};
use crate::ops::write::exchange::{Exchange, fetch_interval};
use crate::ops::{Context, Result};
use crate::store::Snapshot;

/// When the remote should next be asked. None if the store is not shared, or the call is offline.
pub fn next_fetch_at(ctx: &Context, snapshot: &Snapshot) -> Option<Time> {
    let exchange = Exchange::of(ctx, snapshot)?;
    if exchange.remote_error.is_some() {
        return None;
    }
    let now = ctx.now();
    match exchange.tried_at() {
        Some(tried_at) if tried_at <= now => Some(tried_at + fetch_interval(ctx)),
        // It was never asked, or the clock has been set back since.
        _ => Some(now),
    }
}

/// Syncs if a fetch is due. Unlike `loopx sync`, it does not restore a remote that was moved back.
pub fn keep_up(ctx: &Context) -> Result<Option<SyncSummary>> {
    let snapshot = ctx.read()?;
    let is_due = next_fetch_at(ctx, &snapshot).is_some_and(|at| at <= ctx.now());
    if !is_due {
        return Ok(None);
    }
    let summary = pull_and_push(ctx, Exchange::new(ctx), Push::IfShared)?;
    Ok(Some(summary))
}
