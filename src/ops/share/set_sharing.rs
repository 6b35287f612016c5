//! The commit that turns sharing on or off, which `start` and `stop` both make.

use serde::Serialize;

use crate::kernel::share::sharing;
use crate::kernel::{Draft, Refusal};
use crate::model::{Oid, Op, Sharing};
use crate::ops::{self, Context, Transition};
use crate::store::Snapshot;

#[derive(Serialize)]
struct SetSharing {
    /// None turns it off.
    sharing: Option<Sharing>,
}

/// Commits the setting in this clone only. The caller pushes it, since an ordinary write would
/// decide whether to push by the very setting that is changing. Returns the new tip.
pub(super) fn commit_locally(ctx: &Context, sharing: Option<Sharing>) -> ops::Result<Oid> {
    let mut local = ctx.step("share");
    local.options.offline = true;
    local.options.require_sync = false;
    let written = local.write(&SetSharing { sharing })?;
    Ok(written.snapshot.version.commit.clone())
}

impl Transition for SetSharing {
    type Observed = ();
    type Outcome = ();

    fn op(&self) -> Op {
        Op::Share
    }

    fn observe(&self, _: &Context, _: &Snapshot) -> ops::Result<()> {
        Ok(())
    }

    fn decide(&self, draft: &mut Draft, (): &()) -> Result<(), Refusal> {
        sharing::set(draft, self.sharing.clone())
    }
}
