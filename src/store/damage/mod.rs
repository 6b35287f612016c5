//! Finding what is damaged in this clone.
//!
//! `survey` finds the objects of the state that cannot be read, `refs` the refs that are torn or
//! locked, and `packs` the packs that git cannot open. `repair` builds on all three.

mod packs;
mod refs;
pub(super) mod survey;

use self::survey::Survey;
use crate::model::Oid;
use crate::store::{Remote, STATE_REF, Store, StoreError, Version};

/// A fetch or a push that fails on this clone's own files has one of these in its message.
const SIGNS_OF_DAMAGE: [&str; 7] = [
    "object",
    "corrupt",
    "inflate",
    "packfile",
    "bad tree",
    "parse commit",
    "traverse",
];

/// The most commits whose objects are read on mere suspicion. `verify` and `repair` read any number.
const MAX_SURVEYED_COMMITS: usize = 20_000;

impl Store {
    /// The damage in this clone that lies behind a failed exchange, or else the failure itself.
    ///
    /// git reports a damaged object here as a failed transfer, and verification as an invalid
    /// commit. Neither is the remote's fault, and the remote's remedies would do harm.
    pub fn true_cause(&self, failure: StoreError, remote: Option<&Remote>) -> StoreError {
        let may_be_ours = match &failure {
            StoreError::RemoteUnavailable { problem, .. }
            | StoreError::RemoteRefused { problem, .. }
            | StoreError::OutcomeUnknown { problem, .. } => {
                SIGNS_OF_DAMAGE.iter().any(|sign| problem.contains(sign))
            }
            // These last until someone acts, and every fetch meanwhile comes here.
            StoreError::RemoteInvalid { .. } | StoreError::RemoteRewound(_) => {
                let verified = self.local.verified_tip();
                verified.is_none_or(|tip| tip.length <= MAX_SURVEYED_COMMITS)
            }
            StoreError::Git(_) => true,
            _ => false,
        };
        if !may_be_ours {
            return failure;
        }
        let damage = self.damaged_file().or_else(|| self.lost_object(remote));
        damage.unwrap_or(failure)
    }

    /// The first file that is in git's way: a pack or an object that it cannot use, or one of loopx's
    /// refs that is torn, names a lost commit, or stays locked.
    pub fn damaged_file(&self) -> Option<StoreError> {
        if let Some(file) = self.unusable_object_files().pop() {
            return Some(StoreError::UnusableFile(file));
        }
        let names = self.repo.own_refs();
        if let Some(name) = names.iter().find(|name| self.repo.is_broken(name)) {
            return Some(StoreError::BrokenRef(name.clone()));
        }
        let lock = names.iter().find_map(|name| self.repo.stale_lock(name))?;
        Some(StoreError::Locked(lock))
    }

    /// As `lost_object`, unless the history is too long to read in a few seconds.
    pub fn lost_object_if_quick(&self, version: &Version) -> Option<StoreError> {
        if version.length > MAX_SURVEYED_COMMITS {
            return None;
        }
        self.lost_object(self.remote_state().map(|state| state.remote).as_ref())
    }

    /// The first object that cannot be read, of the state or of what was fetched from a remote.
    pub(super) fn lost_object(&self, remote: Option<&Remote>) -> Option<StoreError> {
        let survey = Survey::of(&self.repo, &self.known_tips(remote));
        let hole = survey.holes.first()?;
        self.repo.read_checked(&hole.id, hole.kind).err()
    }

    /// The commits that the state ref and a remote's tracking ref name.
    pub(super) fn known_tips(&self, remote: Option<&Remote>) -> Vec<Oid> {
        let mut names = vec![STATE_REF.to_owned()];
        names.extend(remote.map(Remote::tracking_ref));
        let tips = names.iter().map(|name| self.repo.read_ref(name));
        tips.flatten().flatten().collect()
    }
}
