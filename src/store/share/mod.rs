//! One state on several machines, through a git remote.
//!
//! `pull` verifies the remote's commits and takes them in, by a `merge` if both sides have new
//! ones. `join` says which merges are valid. `push` publishes this clone's commits, and `import`
//! copies goals from a store with another root. `clocks` looks for signs that the machines'
//! clocks differ. Whoever calls a method that moves a ref holds the
//! lock.
//!
//! This module keeps what the clone knows about its remote. `ops::write::exchange` decides when to
//! fetch and push.

mod clocks;
pub(super) mod import;
pub(super) mod join;
pub(super) mod merge;
pub(super) mod pull;
pub(super) mod push;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::model::{Oid, Time};
use crate::store::git::ancestry::ListedCommit;
use crate::store::{LocalRecord, Remote, Result, Store};

/// What this clone knows of its remote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoteState {
    pub remote: Remote,
    /// The remote's tip as it was last taken in or pushed.
    pub tip: Option<Oid>,
    /// When the remote last answered.
    pub synced_at: Option<Time>,
    /// When the remote was last asked, whatever came of it.
    pub tried_at: Option<Time>,
    /// Why the last try failed, if it did.
    pub problem: Option<String>,
    /// It is not this clone's own remote, so what is learned of it is not saved.
    #[serde(skip)]
    is_visited: bool,
}

impl RemoteState {
    /// A remote that has not been asked yet.
    pub fn new(remote: Remote) -> Self {
        Self {
            remote,
            tip: None,
            synced_at: None,
            tried_at: None,
            problem: None,
            is_visited: false,
        }
    }

    /// A remote that one command talks to, while this clone keeps its own.
    pub fn visited(remote: Remote) -> Self {
        Self {
            is_visited: true,
            ..Self::new(remote)
        }
    }
}

/// How far a commit is from the remote, as far as this clone knows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Distance {
    /// The commits here that the remote lacks.
    pub ahead: usize,
    /// The commits that were fetched and are not taken in.
    pub behind: usize,
}

impl Store {
    /// None if no remote has ever answered this clone.
    pub fn remote_state(&self) -> Option<RemoteState> {
        self.local.load(LocalRecord::Remote)
    }

    /// Saves what is known of the remote. A failure costs at most a lost race, so it is only
    /// logged.
    pub fn save_remote_state(&self, state: &RemoteState) {
        if state.is_visited {
            return;
        }
        if let Err(error) = self.local.save(LocalRecord::Remote, state) {
            tracing::debug!(%error, "the remote's state was not noted");
        }
    }

    /// Notes that the remote has just answered, and stands at `tip`.
    pub fn note_synced(&self, state: &mut RemoteState, tip: Option<Oid>, now: Time) {
        state.tip = tip;
        state.synced_at = Some(now);
        state.tried_at = Some(now);
        state.problem = None;
        self.save_remote_state(state);
    }

    /// Compares a commit with what was last fetched or pushed. The remote is not asked.
    pub fn distance(&self, state: &RemoteState, ours: &Oid) -> Result<Distance> {
        // A torn tracking ref says nothing, and the next fetch replaces it.
        let tracking = state.remote.tracking_ref();
        let fetched = self.repo.read_ref(&tracking).unwrap_or(None);
        let theirs = state.tip.iter().chain(&fetched);
        let theirs: Vec<&Oid> = theirs.filter(|tip| self.repo.has(tip)).collect();
        Ok(Distance {
            ahead: self.count_commits(&[ours], &theirs)?,
            behind: self.count_commits(&theirs, &[ours])?,
        })
    }

    /// Counts the commits that are in the history of one of `tips`, and of none of `excluded`.
    fn count_commits(&self, tips: &[&Oid], excluded: &[&Oid]) -> Result<usize> {
        if tips.iter().all(|tip| excluded.contains(tip)) {
            return Ok(0);
        }
        let mut counted: HashSet<ListedCommit> = HashSet::new();
        for tip in tips {
            let mut commits = self.repo.commits_between(excluded.first().copied(), tip)?;
            for other in excluded.iter().skip(1) {
                let not_in_other = self.repo.commits_between(Some(other), tip)?;
                let not_in_other: HashSet<ListedCommit> = not_in_other.into_iter().collect();
                commits.retain(|commit| not_in_other.contains(commit));
            }
            counted.extend(commits);
        }
        Ok(counted.len())
    }
}
