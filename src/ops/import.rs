//! Writing what was read from another tool, in one commit.

use super::{Context, Result, Written, connect};
use crate::kernel::State;
use crate::kernel::import::{self, Imported, Old};

/// The state that an import would add to: an empty one if there is none yet.
pub fn destination(ctx: &Context) -> Result<State> {
    Ok(connect::existing(ctx)?
        .unwrap_or_else(|| ctx.store.unborn())
        .state)
}

/// Connects if need be.
pub fn import(ctx: &Context, old: &Old, tool: &str) -> Result<Written<Imported>> {
    Ok(connect::and_write(ctx, |draft| import::import(draft, old, tool))?.0)
}
