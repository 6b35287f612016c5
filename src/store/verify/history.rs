//! Verifying a whole history, in memory that does not grow with it.
//!
//! A commit is judged by its parents alone, so the order does not matter. The walk goes from the
//! tip back, which needs no list of all the commits, and they are checked a round at a time.

use crate::model::Oid;
use crate::store::git::ancestry::ListedCommit;
use crate::store::verify::{VerifyProgress, verify_in_parallel};
use crate::store::version::VerifiedTip;
use crate::store::{Result, Store, StoreError};

const COMMITS_PER_ROUND: usize = 2048;

impl Store {
    /// Fails with the oldest commit that is not valid.
    pub(super) fn verify_history(
        &self,
        tip: &Oid,
        progress: VerifyProgress,
    ) -> Result<VerifiedTip> {
        let mut log = self.repo.log(tip);
        let mut roots = vec![];
        let mut length = 0;
        let mut verdict = Ok(());
        loop {
            // The pages of a pack that were read count as this process's memory until it is closed.
            let repo = self.repo.reopened()?;
            log.read_from(repo.clone());
            let mut round = vec![];
            for commit in log.by_ref().take(COMMITS_PER_ROUND) {
                let commit = commit.map_err(|error| self.explain_gap(tip, error))?;
                if commit.parents.is_empty() {
                    roots.push(commit.id.clone());
                }
                round.push(ListedCommit {
                    id: commit.id,
                    parents: commit.parents,
                });
            }
            if round.is_empty() {
                break;
            }
            // A verifier keeps what one commit wrote for the next, which reads it.
            round.reverse();
            verdict = verify_in_parallel(&repo, &round).and(verdict);
            length += round.len();
            progress(length, length);
        }
        verdict?;
        tracing::debug!(commits = length, "verified");
        if let [.., found, pinned] = roots.as_slice() {
            return Err(StoreError::DifferentRoot {
                pinned: pinned.clone(),
                found: found.clone(),
            });
        }
        Ok(VerifiedTip {
            root: roots.pop().unwrap_or_else(|| tip.clone()),
            commit: tip.clone(),
            length,
        })
    }

    fn explain_gap(&self, tip: &Oid, error: StoreError) -> StoreError {
        if !self.repo.is_shallow() {
            return error;
        }
        StoreError::BadCommit {
            commit: tip.clone(),
            fault: super::commit::SHALLOW.to_owned(),
        }
    }
}
