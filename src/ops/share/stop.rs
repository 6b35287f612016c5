//! `share --off`: stop sharing, on every machine.
//!
//! The commit that turns sharing off is the last to be pushed, so that the other machines stop at
//! their next sync. What was published stays on the remote.

use serde::Serialize;

use crate::ops::share::pull_push::{self, Push, SyncSummary, pull_and_push};
use crate::ops::share::set_sharing;
use crate::ops::write::exchange::Exchange;
use crate::ops::{Context, Response, Result};
use crate::view::render::{Wording, Words};

#[derive(Serialize)]
pub struct StopSharingResponse {
    #[serde(flatten)]
    pub sync: SyncSummary,
    /// Why the other machines could not be told. Sharing is off in this clone all the same.
    pub sync_error: Option<String>,
    #[serde(skip)]
    dry_run: bool,
}

pub fn stop_sharing(ctx: &Context) -> Result<Response<StopSharingResponse>> {
    ctx.caller.require_owner("stop sharing the state")?;
    let dry_run = ctx.options.dry_run;
    let respond = |sync, sync_error| {
        Response::read(StopSharingResponse {
            sync,
            sync_error,
            dry_run,
        })
    };
    if dry_run || ctx.read()?.state.settings.sharing.is_none() {
        return Ok(respond(pull_push::estimate(ctx, None)?, None));
    }
    set_sharing::commit_locally(ctx, None)?;
    match pull_and_push(ctx, Exchange::new(ctx), Push::Always) {
        Ok(sync) => Ok(respond(sync, None)),
        Err(error) => {
            let local_only = pull_push::estimate(ctx, None)?;
            Ok(respond(local_only, Some(error.to_string())))
        }
    }
}

impl Wording for StopSharingResponse {
    fn words(&self) -> Words {
        let verb = if self.dry_run { "would be" } else { "is" };
        let mut text =
            format!("The state {verb} no longer shared. What was published stays on the remote.");
        if let Some(why) = &self.sync_error {
            text += &format!(" Other machines were not told: {why}");
        }
        text.into()
    }
}
