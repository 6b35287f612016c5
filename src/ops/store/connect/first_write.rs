//! A write that may be a repository's first, and connects the store if it is.

use crate::ops::store::connect::{RemoteSearch, StateSource, establish, existing};
use crate::ops::{Context, Result, Transition, Written};

/// A write, and what connecting found if the store had to be connected for it.
pub struct ConnectedWrite<T> {
    pub written: Written<T>,
    pub search: Option<RemoteSearch>,
}

/// Carries out a transition, and connects first if there is no state yet.
pub fn connect_and_write<T: Transition>(
    ctx: &Context,
    transition: &T,
) -> Result<ConnectedWrite<T::Outcome>> {
    let mut search = None;
    let mut connected = None;
    if existing(ctx)?.is_none() {
        // It is tried on an empty state first, so that bad input leaves no empty store behind.
        let written = ctx.rehearse(transition, ctx.store.empty())?;
        if ctx.options.dry_run {
            return Ok(ConnectedWrite { written, search });
        }
        let connection = establish(ctx, &StateSource::default())?.value;
        search = Some(connection.search);
        connected = Some(ctx.with_place_anew());
    }
    let written = connected.as_ref().unwrap_or(ctx).write(transition)?;
    Ok(ConnectedWrite { written, search })
}
