//! How a change reaches the state.
//!
//! A use case describes its change as a [`Transition`] and hands it to [`Context::write`]. The
//! write observes the world without the lock, since a check can take minutes. It then takes the
//! lock, decides on the newest state, and commits. If another writer moved the ref first, it
//! decides again on what it has already observed.
//!
//! Read `local` first: it is the whole loop for a store on one machine. `shared` puts a fetch and
//! a push around the same steps. `idempotency` answers a repeated call with its first result.

pub(super) mod exchange;
mod idempotency;
mod local;
mod redactions;
mod shared;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::exchange::Exchange;
pub use self::idempotency::{Idempotency, SameCall};
use crate::kernel::{Draft, Refusal};
use crate::model::{Oid, Op};
use crate::ops::branch::retire;
use crate::ops::code::snapshots;
use crate::ops::{Context, Error, Result};
use crate::store::{Snapshot, StoreError};

/// How often a write may lose the race for the ref before it gives up.
const MAX_ATTEMPTS: usize = 50;

/// A request for one change to the state, which lands as one commit or not at all.
///
/// Its serialised form is what an idempotency key is compared by. So it holds all that the caller
/// asked for, and nothing that was observed or that differs between two equal calls.
pub trait Transition: Serialize {
    /// What it must know of the world: the worktree's code, the results of checks.
    type Observed;
    /// What came of it. This is stored under an idempotency key, so its keys are a stored format.
    type Outcome: Serialize + DeserializeOwned;

    /// Its name, which is the commit's `Loopx-Op` unless the kernel reports another outcome.
    fn op(&self) -> Op;

    /// Whether it may stay on this machine when the remote cannot be reached.
    fn push_requirement(&self) -> PushRequirement {
        PushRequirement::IfAsked
    }

    /// Looks at the world, without the lock. In a shared store it can run a second time, after a
    /// refusal that a fetch may have made obsolete.
    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<Self::Observed>;

    /// Applies the kernel's rule. It runs once for each attempt, so it must only edit the draft.
    fn decide(
        &self,
        draft: &mut Draft,
        observed: &Self::Observed,
    ) -> std::result::Result<Self::Outcome, Refusal>;
}

/// When a write in a shared store must reach the remote, or else fail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PushRequirement {
    /// It records something that has happened, so it is kept even under `--require-sync`.
    Never,
    /// It stays local if the remote cannot be reached, unless the caller says `--require-sync`.
    IfAsked,
    /// It opens a turn, which two machines must not both do. Only `--offline` lets it stay local.
    UnlessOffline,
    /// It leads to an action outside, which two machines must not both take. It never stays local.
    Always,
}

/// The outcome of a write, with the state after it.
pub struct Written<T> {
    pub value: T,
    /// The commit that holds the outcome. None when there was nothing to change, and in a dry run.
    pub commit: Option<Oid>,
    /// The outcome is an earlier call's, found by its idempotency key.
    pub replayed: bool,
    /// Why the commit is only local, in a shared store.
    pub unsynced: Option<String>,
    /// Says that it took over another machine's turn, and that a wrong clock may be why.
    pub clock_warning: Option<String>,
    /// Where the scrubber has changed the caller's words.
    pub redacted: Vec<String>,
    pub snapshot: Snapshot,
}

impl<T> Written<T> {
    pub(super) fn new(value: T, commit: Option<Oid>, snapshot: Snapshot) -> Self {
        Self {
            value,
            commit,
            replayed: false,
            unsynced: None,
            clock_warning: None,
            redacted: vec![],
            snapshot,
        }
    }
}

impl Context {
    /// Carries out a transition, or in a dry run says what it would do.
    pub fn write<T: Transition>(&self, transition: &T) -> Result<Written<T::Outcome>> {
        let mut written = self.carry_out(transition)?;
        written.redacted = redactions::in_request(transition);
        Ok(written)
    }

    fn carry_out<T: Transition>(&self, transition: &T) -> Result<Written<T::Outcome>> {
        let snapshot = self.read()?;
        if self.options.dry_run {
            return local::dry_run(self, transition, snapshot);
        }
        let written = match Exchange::of(self, &snapshot) {
            Some(exchange) => shared::write(self, transition, snapshot, exchange)?,
            None => local::write(self, transition, snapshot)?,
        };
        if written.replayed {
            return shared::publish_replayed(self, written, transition.push_requirement());
        }
        snapshots::drop_expired(self, &written.snapshot.state);
        retire::remove_worktrees_of_ended_goals(self, &written.snapshot.state);
        Ok(written)
    }

    /// Says what a transition would do to this snapshot, and writes nothing.
    pub(super) fn rehearse<T: Transition>(
        &self,
        transition: &T,
        snapshot: Snapshot,
    ) -> Result<Written<T::Outcome>> {
        let observed = transition.observe(self, &snapshot)?;
        local::Decided::new(self, transition, &observed, snapshot).into_rehearsal()
    }
}

/// The error of a write that lost the race at every attempt.
fn too_many_attempts() -> Error {
    StoreError::Busy("other writers keep moving the state ref first".to_owned()).into()
}
