//! Writing what was read from another tool, in one commit.

use crate::kernel::State;
use crate::kernel::goal::import::{self, ImportBatch, Imported};
use crate::ops::store::connect;
use crate::ops::{Context, Result, Written};

/// The state that an import would add to: an empty one if there is none yet.
pub fn destination(ctx: &Context) -> Result<State> {
    Ok(connect::existing(ctx)?
        .unwrap_or_else(|| ctx.store.empty())
        .state)
}

/// Connects if need be.
pub fn import(ctx: &Context, old: &ImportBatch, tool: &str) -> Result<Written<Imported>> {
    Ok(connect::and_write(ctx, crate::model::Op::Import, |draft| {
        import::import(draft, old, tool)
    })?
    .0)
}
