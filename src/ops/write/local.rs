//! The write loop of a store on one machine, and the steps that `shared` reuses.

use crate::kernel::{Draft, Refusal};
use crate::model::{Oid, Trust};
use crate::ops::write::{MAX_ATTEMPTS, Transition, Written, idempotency, too_many_attempts};
use crate::ops::{Context, Error, Result};
use crate::store::{Lock, Snapshot, StoreError, UnsignedCommit, Version};

/// How one attempt to commit ended, if it did not fail.
pub(super) enum Attempt<T> {
    Finished(Box<Written<T>>),
    /// The ref moved, so the transition must be decided again.
    Retry,
}

/// Observes once, and then decides and commits until it wins the race for the ref.
pub(super) fn write<T: Transition>(
    ctx: &Context,
    transition: &T,
    mut snapshot: Snapshot,
) -> Result<Written<T::Outcome>> {
    if let Some(earlier) = idempotency::find(ctx, transition, &snapshot)? {
        return Ok(earlier.into_written(snapshot));
    }
    let observed = transition.observe(ctx, &snapshot)?;
    for _ in 0..MAX_ATTEMPTS {
        let lock = ctx.store.lock()?;
        snapshot = ctx.current(snapshot)?;
        if let Some(earlier) = idempotency::find(ctx, transition, &snapshot)? {
            return Ok(earlier.into_written(snapshot));
        }
        let decided = Decided::new(ctx, transition, &observed, snapshot);
        match commit(ctx, lock, decided)? {
            Attempt::Finished(written) => return Ok(*written),
            Attempt::Retry => tracing::debug!("the ref moved; deciding again"),
        }
        snapshot = ctx.read()?;
    }
    Err(too_many_attempts())
}

/// Decides without the lock, and commits nothing.
pub(super) fn dry_run<T: Transition>(
    ctx: &Context,
    transition: &T,
    snapshot: Snapshot,
) -> Result<Written<T::Outcome>> {
    match idempotency::find(ctx, transition, &snapshot)? {
        Some(earlier) => Ok(earlier.into_written(snapshot)),
        None => ctx.rehearse(transition, snapshot),
    }
}

/// Commits the draft, if it changed anything, and moves the local ref to it.
pub(super) fn commit<T>(ctx: &Context, lock: Lock, decided: Decided<T>) -> Result<Attempt<T>> {
    let Some(proposal) = decided.propose(ctx)? else {
        return decided.finish(None, None);
    };
    if !proposal.signer.is_slow() {
        // git starts up while the commit is being signed.
        ctx.store.prepare_swap(&lock);
    }
    let Some(signed) = sign(ctx, lock, proposal, &decided.parent)? else {
        return Ok(Attempt::Retry);
    };
    let parent = Some(&decided.parent.commit);
    if !ctx.store.publish(&signed.lock, parent, &signed.version)? {
        return Ok(Attempt::Retry);
    }
    decided.finish(Some(signed.version), None)
}

/// A commit that no ref names yet, and the lock under which a ref may be moved to it.
pub(super) struct Signed {
    pub lock: Lock,
    pub version: Version,
}

/// Signs the commit. Returns None if the ref moved while a slow signer was at work.
pub(super) fn sign(
    ctx: &Context,
    lock: Lock,
    proposal: UnsignedCommit,
    parent: &Version,
) -> Result<Option<Signed>> {
    if !proposal.signer.is_slow() {
        let version = ctx.store.sign(proposal)?;
        return Ok(Some(Signed { lock, version }));
    }
    // Agents must not wait for the lock while a person looks for a hardware token.
    drop(lock);
    let version = ctx.store.sign(proposal)?;
    let lock = ctx.store.lock()?;
    if !ctx.store.is_current(parent)? {
        return Ok(None);
    }
    Ok(Some(Signed { lock, version }))
}

/// A transition that the kernel has accepted or refused, and that is not yet committed.
pub(super) struct Decided<T> {
    /// The version that it was decided on.
    pub parent: Version,
    /// The keys that were trusted before it. One of these must sign it.
    trust: Trust,
    draft: Draft,
    outcome: std::result::Result<T, Refusal>,
}

impl<T> Decided<T> {
    pub fn new<R: Transition<Outcome = T>>(
        ctx: &Context,
        transition: &R,
        observed: &R::Observed,
        snapshot: Snapshot,
    ) -> Self {
        let trust = snapshot.state.trust.clone();
        let mut draft = ctx.draft(snapshot.state, transition.op());
        let outcome = transition.decide(&mut draft, observed);
        if let Ok(outcome) = &outcome
            && !ctx.options.dry_run
            && !draft.edits.is_empty()
        {
            idempotency::keep(ctx, transition, outcome, &mut draft);
        }
        Self {
            parent: snapshot.version,
            trust,
            draft,
            outcome,
        }
    }

    pub fn is_refused(&self) -> bool {
        self.outcome.is_err()
    }

    /// Builds the commit and picks its signer. Returns None if there is nothing to commit.
    pub fn propose(
        &self,
        ctx: &Context,
    ) -> std::result::Result<Option<UnsignedCommit>, StoreError> {
        let edits = &self.draft.edits;
        if edits.is_empty() || (self.is_refused() && !edits.on_record) {
            return Ok(None);
        }
        let proposal = ctx.store.propose(&self.parent, &self.trust, &self.draft)?;
        if proposal.is_some() {
            // A command that was written in this clone may run here without the owner's word.
            for digest in &edits.commands {
                ctx.store.local.note_written_command(digest)?;
            }
        }
        Ok(proposal)
    }

    /// The end of a write. `committed` is the new version, if there is one.
    pub fn finish(
        self,
        committed: Option<Version>,
        unsynced: Option<String>,
    ) -> Result<Attempt<T>> {
        let mut written = self.into_written(committed)?;
        written.unsynced = unsynced;
        Ok(Attempt::Finished(Box::new(written)))
    }

    /// The end of a dry run. The records that it would add can be read as if they were stored.
    pub fn into_rehearsal(mut self) -> Result<Written<T>> {
        self.parent.rehearsed = std::mem::take(&mut self.draft.edits.additions);
        self.into_written(None)
    }

    fn into_written(self, committed: Option<Version>) -> Result<Written<T>> {
        let commit: Option<Oid> = committed.as_ref().map(|version| version.commit.clone());
        let snapshot = Snapshot {
            version: committed.unwrap_or(self.parent),
            state: self.draft.state,
        };
        match self.outcome {
            Ok(value) => Ok(Written::new(value, commit, snapshot)),
            Err(refusal) => Err(Error::Refused {
                refusal: Box::new(refusal),
                commit,
            }),
        }
    }
}
