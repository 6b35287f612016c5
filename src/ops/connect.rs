//! `connect`: make sure that this repository has a state.

use serde::Serialize;

use super::{Context, Error, Result, Written};
use crate::model::*;
use crate::store::keys::Keys;
use crate::store::{Snapshot, StoreError};

#[derive(Serialize)]
pub struct Connected {
    pub created: bool,
    pub root: Oid,
    /// Whether this machine's agent key may write.
    pub trusted: bool,
    pub public_key: Option<PublicKey>,
    pub owner_public_key: Option<PublicKey>,
}

/// None if there is no state yet.
pub(super) fn existing(ctx: &Context) -> Result<Option<Snapshot>> {
    match ctx.read() {
        Err(Error::Store(StoreError::NotConnected)) => Ok(None),
        found => found.map(Some),
    }
}

pub fn connect(ctx: &Context) -> Result<Written<Connected>> {
    let keys = Keys(ctx.env());
    let mut found = existing(ctx)?;
    let mut commit = None;
    if found.is_none() && !ctx.options.dry_run {
        let lock = ctx.store.lock()?;
        let sealed = ctx.store.seal(ctx.store.propose_root(&ctx.caller.agent, ctx.now())?)?;
        // Whoever loses this race is connected all the same.
        commit = ctx.store.publish(lock, &sealed)?.then(|| sealed.version.commit.clone());
        found = Some(ctx.read()?);
    }
    let created = commit.is_some() || found.is_none();
    let snapshot = found.unwrap_or_else(|| ctx.store.unborn());
    let agent = if ctx.options.dry_run { keys.existing_agent().transpose()? } else { Some(keys.agent()?) };
    let (trust, public_key) = (&snapshot.state.trust, agent.map(|agent| agent.public()));
    let own_owner_key = keys.existing_owner().map(|signer| signer.public());
    let value = Connected {
        created,
        root: snapshot.version.root.clone(),
        trusted: created || public_key.as_ref().is_some_and(|key| trust.allows(key, Role::Agent)),
        public_key,
        owner_public_key: own_owner_key
            .or_else(|| trust.active().find(|key| key.role == Role::Owner).map(|key| key.key.clone())),
    };
    Ok(Written { value, commit, replayed: false, snapshot })
}
