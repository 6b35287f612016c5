//! `repair --new-root`: start a new history from the present state.
//!
//! It is the way out after a lost owner key or a leaked secret. The new root names the old one as
//! retired, which is how other machines can tell it from a stranger's state. In a shared store the
//! remote is replaced first, so if that fails this clone stays as it was.

use serde::Serialize;

use crate::model::{Invalid, Oid, counted};
use crate::ops::store::repair::RepairResponse;
use crate::ops::write::exchange::Exchange;
use crate::ops::{Context, Response, Result};
use crate::store::{
    Backup, Lock, NewRoot, RecoveryMode, Redaction, RemoteState, Snapshot, Store, StoreError,
    Version,
};
use crate::view::render::{Template, Wording, Words};

/// A shorter text would match too much that is no secret.
const MIN_REDACTED_CHARS: usize = 4;

#[derive(Debug)]
pub struct NewRootRequest {
    /// Texts that the new history must not hold.
    pub redact: Vec<String>,
}

#[derive(Serialize)]
pub struct NewRootResponse {
    /// In a dry run this is still the old history, since the new root has no id until it is signed.
    #[serde(flatten)]
    pub repair: RepairResponse,
    pub retired_root: Oid,
    pub redacted_files: usize,
}

pub fn new_root(ctx: &Context, request: &NewRootRequest) -> Result<Response<NewRootResponse>> {
    let redaction = request.redaction()?;
    ctx.caller.require_owner("give the state a new root")?;
    let store = Store::uncached(ctx.store.repo.clone());
    let mut lock = None;
    let mut remote = None;
    if !ctx.options.dry_run {
        let lock = lock.insert(store.lock()?);
        remote = pull_if_shared(ctx, lock);
    }
    let old = store.last_valid(ctx.now())?;
    let proposed = propose(ctx, &store, &old, &redaction)?;
    let redacted_files = proposed.redacted_files;

    let mut repair = RepairResponse::moved_to(ctx, &old.version, None);
    if let Some(lock) = lock {
        let root = store.sign(proposed.commit)?;
        if let Some(remote) = remote {
            replace_remote(ctx, &store, remote, &root)?;
        }
        let mut backup_ref = None;
        if redacted_files == 0 && redaction.texts.is_empty() {
            backup_ref = store.reset(&lock, &root, Backup::Keep)?;
        } else {
            // A backup would keep the very secret that the new root is to be rid of.
            store.reset(&lock, &root, Backup::Skip)?;
            store.forget_history()?;
        }
        repair = RepairResponse::moved_to(ctx, &root, backup_ref);
    }
    Ok(Response::read(NewRootResponse {
        repair,
        retired_root: old.version.root.clone(),
        redacted_files,
    }))
}

impl NewRootRequest {
    fn redaction(&self) -> std::result::Result<Redaction, Invalid> {
        let mut texts = vec![];
        for text in &self.redact {
            let text = text.trim();
            if text.chars().count() < MIN_REDACTED_CHARS {
                return Err(Invalid(format!(
                    "--redact needs at least {MIN_REDACTED_CHARS} characters, \
                     or it would take out too much"
                )));
            }
            texts.push(text.to_owned());
        }
        Ok(Redaction { texts })
    }
}

/// Takes in what other machines have validly added, so that the new root holds it. A failed pull
/// does not stop the repair. Returns the remote, if the state can be read and is shared with one.
fn pull_if_shared(ctx: &Context, lock: &Lock) -> Option<RemoteState> {
    let ours = ctx.read().ok()?;
    let mut exchange = Exchange::of(ctx, &ours)?;
    exchange.recovery = RecoveryMode::AllowRewindOrDeletion;
    exchange.pull(lock, &ours.version);
    exchange.remote_state
}

/// Builds the new root, and refuses a redaction that would break the state.
fn propose(ctx: &Context, store: &Store, old: &Snapshot, redaction: &Redaction) -> Result<NewRoot> {
    let goals = &old.state.goals;
    if goals.iter().any(|goal| redaction.is_in(&goal.goal.id)) {
        let problem = "that text is part of a goal's id, which cannot be redacted";
        return Err(Invalid::new(problem).into());
    }
    match store.propose_new_root(old, redaction, &ctx.caller.agent, ctx.now()) {
        Ok(proposed) => Ok(proposed),
        Err(StoreError::WouldNotReadBack { path, .. }) => {
            let problem = format!("redacting that would damage {path}; give more of the text");
            Err(Invalid(problem).into())
        }
        Err(error) => Err(error.into()),
    }
}

fn replace_remote(
    ctx: &Context,
    store: &Store,
    mut remote: RemoteState,
    root: &Version,
) -> Result<()> {
    if ctx.options.offline {
        return Err(StoreError::Offline.into());
    }
    store.replace_remote(&mut remote, &root.commit, ctx.now())?;
    store.repo.forget_fetched(&remote.remote)?;
    Ok(())
}

impl Wording for NewRootResponse {
    fn words(&self) -> Words {
        if !self.repair.dry_run {
            return Template::Repair.into();
        }
        let root = self.retired_root.short();
        let files = counted(self.redacted_files, "file");
        format!("Dry run: nothing was written. A new root would retire {root}, and redact {files}.")
            .into()
    }
}
