//! `verify` and `repair`. Neither believes a cache.

use serde::Serialize;

use crate::model::{Invalid, Oid};
use crate::ops::write::exchange::Exchange;
use crate::ops::{Context, Error, Result};
use crate::store::{
    Backup, NewRoot, RecoveryMode, Redaction, Snapshot, Store, StoreError, VerifyProgress,
};

fn store(ctx: &Context) -> Store {
    Store::uncached(ctx.store.repo.clone())
}

pub fn verify(ctx: &Context, progress: VerifyProgress) -> Result<Snapshot> {
    Ok(store(ctx).verify(ctx.now(), progress)?)
}

#[derive(Serialize)]
pub struct Repaired {
    pub changed: bool,
    pub commit: Oid,
    pub commits: usize,
    pub root: Oid,
    /// The ref that keeps what was set aside.
    pub backup_ref: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retired_root: Option<Oid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redacted_files: Option<usize>,
}

impl Repaired {
    fn at(version: &crate::store::Version, changed: bool, backup_ref: Option<String>) -> Self {
        Self {
            changed,
            commit: version.commit.clone(),
            commits: version.length,
            root: version.root.clone(),
            backup_ref,
            retired_root: None,
            redacted_files: None,
        }
    }
}

/// Anyone may set aside commits that were never valid. Dropping one that was acknowledged is the owner's decision.
pub fn repair(ctx: &Context) -> Result<Repaired> {
    let store = store(ctx);
    let lock = (!ctx.options.dry_run).then(|| store.lock()).transpose()?;
    let target = store.last_valid(ctx.now())?.version;
    let changed = !store.is_current(&target).unwrap_or(false);
    if store.would_lose(&target) {
        ctx.caller
            .require_owner("go back past a commit that was valid")?;
    }
    let backup = lock
        .map(|lock| store.reset(&lock, &target, Backup::Keep))
        .transpose()?
        .flatten();
    Ok(Repaired::at(&target, changed, backup))
}

/// The old history is kept under a backup ref, unless the point was to be rid of something in it.
pub fn new_root(ctx: &Context, redaction: &Redaction) -> Result<Repaired> {
    ctx.caller.require_owner("give the state a new root")?;
    let store = store(ctx);
    let lock = (!ctx.options.dry_run).then(|| store.lock()).transpose()?;
    // What other machines have validly added goes into the new root, if it can be had.
    let mut exchange = ctx.read().ok().zip(lock.as_ref()).and_then(|(ours, lock)| {
        let mut exchange = Exchange::of(ctx, &ours)?;
        exchange.recovery = RecoveryMode::Missing;
        exchange.pull(lock, &ours.version);
        Some(exchange)
    });
    let from = store.last_valid(ctx.now())?;
    if from
        .state
        .goals
        .iter()
        .any(|state| redaction.is_in(&state.goal.id))
    {
        return Err(
            Invalid::new("that text is part of a goal's id, which cannot be redacted").into(),
        );
    }
    let proposed = store.propose_new_root(&from, redaction, &ctx.caller.agent, ctx.now());
    let NewRoot {
        commit,
        redacted_files: redacted,
    } = proposed.map_err(|error| match error {
        StoreError::WouldNotReadBack { path, .. } => Invalid(format!(
            "redacting that would damage {path}; give more of the text"
        ))
        .into(),
        other => Error::from(other),
    })?;
    let mut repaired = Repaired::at(&from.version, true, None);
    if let Some(lock) = lock {
        let version = store.sign(commit)?;
        if let Some(contact) = exchange
            .as_mut()
            .and_then(|exchange| exchange.remote_state.as_mut())
        {
            if ctx.options.offline {
                return Err(StoreError::Offline.into());
            }
            store.replace_remote(contact, &version.commit, ctx.now())?;
            store.repo.forget_fetched(&contact.remote)?;
        }
        let keep = redacted == 0 && redaction.texts.is_empty();
        let backup = if keep { Backup::Keep } else { Backup::Skip };
        repaired = Repaired::at(&version, true, store.reset(&lock, &version, backup)?);
        if !keep {
            store.forget_history()?;
        }
    }
    Ok(Repaired {
        retired_root: Some(from.version.root.clone()),
        redacted_files: Some(redacted),
        ..repaired
    })
}
