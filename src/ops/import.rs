//! Writing what was read from another tool, in one commit.

use super::{Context, Result, Written, connect};
use crate::kernel::import::{self, Imported, Old};
use crate::kernel::{Draft, State};
use crate::store::Snapshot;

/// The state that an import would add to: an empty one if there is none yet.
pub fn destination(ctx: &Context) -> Result<State> {
    Ok(connect::existing(ctx)?.unwrap_or_else(|| ctx.store.unborn()).state)
}

/// Connects if need be.
pub fn import(ctx: &Context, old: &Old, tool: &str) -> Result<Written<Imported>> {
    let decide = |draft: &mut Draft, _: &()| import::import(draft, old, tool);
    if connect::existing(ctx)?.is_none() {
        // Tried first on nothing, so that a refusal does not leave an empty store behind.
        let Snapshot { version, state } = ctx.store.unborn();
        let mut draft = ctx.draft(state);
        let value = decide(&mut draft, &())?;
        if ctx.options.dry_run {
            return Ok(Written::new(value, None, Snapshot { version, state: draft.state }));
        }
        connect::connect(ctx, &connect::Source::default())?;
    }
    ctx.write(|_| Ok(()), decide)
}
