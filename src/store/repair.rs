//! Getting back to a valid state: finding the last good commit, and moving the ref to it.
//!
//! Nothing here writes a commit. `new_root` is for when the history itself must go.

use crate::model::{Oid, Time};
use crate::store::verify::NO_PROGRESS;
use crate::store::version::VerifiedTip;
use crate::store::{Lock, Result, STATE_REF, Snapshot, Store, StoreError, Version};

/// Whether the commits that a reset leaves behind are kept under a backup ref.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backup {
    Keep,
    Skip,
}

impl Store {
    /// The newest commit that is valid and loads.
    ///
    /// It searches back from the ref, and from the last verified tip. The ref's result wins if it
    /// contains the other, since nothing that was verified is then lost.
    pub fn last_valid(&self, now: Time) -> Result<Snapshot> {
        let verified = self.local.verified_tip();
        let tip = self.repo.read_ref(STATE_REF).ok().flatten();
        let pinned_root = verified.as_ref().map(|verified| &verified.root);
        let verified_commit = verified.as_ref().map(|verified| &verified.commit);

        let mut failure = StoreError::NotConnected;
        let mut best: Option<Snapshot> = None;
        for start in tip.iter().chain(verified_commit) {
            let found = self
                .last_verifiable(start, pinned_root)
                .and_then(|tip| self.last_loadable(tip, now));
            match found {
                Ok(found) => {
                    let is_in_best = best.as_ref().is_some_and(|best| {
                        self.repo
                            .is_ancestor(&found.version.commit, &best.version.commit)
                    });
                    if !is_in_best {
                        best = Some(found);
                    }
                }
                Err(error) => failure = error,
            }
        }
        best.ok_or(failure)
    }

    /// Goes back from `start`, to before each bad commit in turn, until the history verifies.
    fn last_verifiable(&self, start: &Oid, pinned_root: Option<&Oid>) -> Result<VerifiedTip> {
        let mut candidate = start.clone();
        loop {
            let commits = self.repo.commits_between(None, &candidate)?;
            let root = commits.first().map_or(&candidate, |root| &root.id).clone();
            if let Some(pinned) = pinned_root
                && *pinned != root
            {
                return Err(StoreError::DifferentRoot {
                    pinned: pinned.clone(),
                    found: root,
                });
            }
            let Err(error) = self.verify_commits(&commits, NO_PROGRESS) else {
                return Ok(VerifiedTip {
                    root,
                    commit: candidate,
                    length: commits.len(),
                });
            };
            let bad = commits.iter().find(|it| error.bad_commit() == Some(&it.id));
            let Some(parent) = bad.and_then(|bad| bad.parents.first()) else {
                return Err(error);
            };
            candidate = parent.clone();
        }
    }

    /// Goes back along first parents until a commit loads.
    fn last_loadable(&self, mut tip: VerifiedTip, now: Time) -> Result<Snapshot> {
        loop {
            let damage = match self.read_at(tip.clone(), now) {
                Err(error) if error.blocks_health() => error,
                result => return result,
            };
            let parents = self.repo.commit(&tip.commit)?.parents;
            tip.commit = parents.into_iter().next().ok_or(damage)?;
            tip.length = self.repo.commits_between(None, &tip.commit)?.len();
        }
    }

    /// Whether going back to `target` would drop a commit that this clone has taken as valid.
    pub fn would_lose(&self, target: &Version) -> bool {
        let verified = self.local.verified_tip();
        verified.is_some_and(|verified| !self.repo.is_ancestor(&verified.commit, &target.commit))
    }

    /// Moves the ref to `target`, wherever it stood. Returns the backup ref, if it made one.
    pub fn reset(&self, lock: &Lock, target: &Version, backup: Backup) -> Result<Option<String>> {
        let tip = match self.repo.read_ref(STATE_REF) {
            Ok(tip) => tip,
            Err(_) => {
                // git cannot move a ref whose file is torn.
                fs_err::remove_file(self.repo.common_dir.join(STATE_REF))?;
                self.repo.read_ref(STATE_REF)?
            }
        };
        let mut backup_ref = None;
        if let Some(tip) = &tip
            && backup == Backup::Keep
            && self.repo.commit(tip).is_ok()
            && !self.repo.is_ancestor(tip, &target.commit)
        {
            let name = format!("refs/loopx/backup/{}", &tip[..12]);
            let create = ["-c", "core.fsync=reference", "update-ref", &name, tip];
            self.repo.git(create).output()?;
            backup_ref = Some(name);
        }
        if !self.repo.swap(lock, tip.as_ref(), &target.commit)? {
            let problem = "the state ref moved during the repair";
            return Err(StoreError::Busy(problem.to_owned()));
        }
        self.local.save_verified_tip(&target.to_tip())?;
        Ok(backup_ref)
    }
}
