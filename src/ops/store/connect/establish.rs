//! Gives this clone a state: the one that it has, a remote's, or a new one.

use serde::Serialize;

use crate::model::{Oid, PublicKey, Role, Trust};
use crate::ops::store::connect::search::{RemoteSearch, StateSource, search};
use crate::ops::store::repositories;
use crate::ops::{Context, Error, Result, Written};
use crate::store::keys::Keys;
use crate::store::{Snapshot, StoreError};

/// The state that this clone is connected to, and what this machine may do with it.
#[derive(Clone, Serialize)]
pub struct Connection {
    /// Whether this call made a new root, or in a dry run would.
    pub created: bool,
    #[serde(flatten)]
    pub search: RemoteSearch,
    pub root: Oid,
    /// Whether this machine's agent key may write.
    pub trusted: bool,
    /// This machine's agent key. A dry run does not make one if there is none.
    pub public_key: Option<PublicKey>,
    /// This machine's owner key, if it has one.
    pub owner_public_key: Option<PublicKey>,
    /// Whether the state trusts that key as an owner's.
    pub owner_trusted: bool,
}

/// Reads this clone's state. None if there is no state yet.
pub fn existing(ctx: &Context) -> Result<Option<Snapshot>> {
    match ctx.read() {
        Ok(snapshot) => Ok(Some(snapshot)),
        Err(Error::Store(StoreError::NotConnected)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Adopts a remote's state if there is one, and creates a new one if this clone still has none.
pub fn establish(ctx: &Context, source: &StateSource) -> Result<Written<Connection>> {
    let ours = our_state(ctx, source)?;
    let search = search(ctx, source, ours.as_ref())?;

    let mut found = existing(ctx)?;
    let mut new_root = None;
    if found.is_none() && !ctx.options.dry_run {
        new_root = create_root(ctx)?;
        found = Some(ctx.read()?);
    }
    repositories::register(ctx);
    let would_create = found.is_none() && !search.adopted;
    let created = new_root.is_some() || would_create;
    let snapshot = found.unwrap_or_else(|| ctx.store.empty());

    let trust = &snapshot.state.trust;
    let public_key = agent_key(ctx)?;
    let is_listed = public_key
        .as_ref()
        .is_some_and(|key| trust.allows(key, Role::Agent));
    let owner_public_key = owner_key(ctx, trust);
    let owner_is_listed = owner_public_key
        .as_ref()
        .is_some_and(|key| trust.allows(key, Role::Owner));
    let root = search.root.as_ref().unwrap_or(&snapshot.version.root);
    let connection = Connection {
        created,
        root: root.clone(),
        search,
        trusted: created || is_listed,
        public_key,
        owner_public_key,
        owner_trusted: created || owner_is_listed,
    };
    Ok(Written::new(connection, new_root, snapshot))
}

/// The state that a remote's would be compared with, or would replace.
fn our_state(ctx: &Context, source: &StateSource) -> Result<Option<Snapshot>> {
    match existing(ctx) {
        // A plain `git fetch` may have put a new root on the state ref, which fails verification.
        // With `--root` it is adopted as from a remote, in place of the last valid state.
        Err(Error::Store(fault)) if fault.blocks_health() && source.root.is_some() => {
            Ok(Some(ctx.store.last_valid(ctx.now())?))
        }
        ours => ours,
    }
}

/// Commits the root of a new state. Returns None if another process made one first, in which case
/// this clone is connected all the same.
fn create_root(ctx: &Context) -> Result<Option<Oid>> {
    let lock = ctx.store.lock()?;
    ctx.store.local.keep_clone_id();
    let unsigned = ctx.store.propose_root(&ctx.caller.agent, ctx.now())?;
    let root = ctx.store.sign(unsigned)?;
    if !ctx.store.publish(&lock, None, &root)? {
        return Ok(None);
    }
    Ok(Some(root.commit.clone()))
}

/// This machine's agent key, which is made if there is none, except in a dry run.
fn agent_key(ctx: &Context) -> Result<Option<PublicKey>> {
    let keys = Keys(ctx.env());
    let signer = if ctx.options.dry_run {
        keys.existing_agent().transpose()?
    } else {
        Some(keys.agent()?)
    };
    Ok(signer.map(|signer| signer.public()))
}

/// A key with which this user signs as an owner, or else the default one that they could be given.
fn owner_key(ctx: &Context, trust: &Trust) -> Option<PublicKey> {
    let keys = Keys(ctx.env());
    let trusted = keys.owners(trust).next();
    let signer = trusted.or_else(|| keys.existing_owner())?;
    Some(signer.public())
}
