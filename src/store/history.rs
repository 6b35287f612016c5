//! Reading the state's commits, newest first.

use std::collections::{BinaryHeap, HashSet};

use gix::ObjectId;
use gix::objs::{CommitRef, Kind};

use crate::model::{CommitMessage, Oid, Time};
use crate::store::git::repo::{to_gix, to_oid, unreadable};
use crate::store::{Repo, Result};

/// One commit of the state, with its message parsed.
#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Oid,
    pub parents: Vec<Oid>,
    pub(super) tree: ObjectId,
    pub at: Time,
    pub message: CommitMessage,
}

impl Repo {
    pub fn commit(&self, id: &Oid) -> Result<Commit> {
        self.parse_commit(id, &self.read_checked(&to_gix(id), Kind::Commit)?)
    }

    pub(super) fn parse_commit(&self, id: &Oid, data: &[u8]) -> Result<Commit> {
        let commit = CommitRef::from_bytes(data, self.gix.object_hash())
            .map_err(|error| unreadable(&to_gix(id), error))?;
        Ok(Commit {
            id: id.clone(),
            parents: commit.parents().map(|parent| to_oid(&parent)).collect(),
            tree: commit.tree(),
            at: Time::from_seconds(commit.time().map_or(0, |time| time.seconds)),
            message: CommitMessage::from_message(&String::from_utf8_lossy(commit.message)),
        })
    }

    /// The commits from `tip` back to the root. It reads only as far as it is iterated. A commit
    /// comes before its parent, and the two sides of a merge are interleaved by time.
    pub fn log(&self, tip: &Oid) -> Log {
        Log {
            repo: self.clone(),
            to_read: vec![tip.clone()],
            read: vec![],
            by_time: BinaryHeap::new(),
            seen: HashSet::new(),
        }
    }
}

/// A walk back through a history.
pub struct Log {
    repo: Repo,
    /// The parents of the commit that was returned last.
    to_read: Vec<Oid>,
    /// The commits that have been read. One is taken out when it is returned.
    read: Vec<Option<Commit>>,
    /// The time of each commit that is yet to be returned, with its index in `read`.
    by_time: BinaryHeap<(Time, usize)>,
    /// The commits that were reached beside or through a merge, and so could be reached again.
    seen: HashSet<Oid>,
}

impl Log {
    /// Goes on in another handle of the same repository, and lets go of the one before.
    pub(super) fn read_from(&mut self, repo: Repo) {
        self.repo = repo;
    }
}

impl Iterator for Log {
    type Item = Result<Commit>;

    fn next(&mut self) -> Option<Result<Commit>> {
        while let Some(id) = self.to_read.pop() {
            let commit = match self.repo.commit(&id) {
                Ok(commit) => commit,
                Err(error) => return Some(Err(error)),
            };
            self.by_time.push((commit.at, self.read.len()));
            self.read.push(Some(commit));
        }
        let (_, newest) = self.by_time.pop()?;
        let commit = self.read[newest].take()?;
        // Along a single line nothing is reached twice, so the walk needs no memory there.
        let is_single_line = self.by_time.is_empty() && commit.parents.len() < 2;
        if is_single_line {
            self.read.clear();
        }
        for parent in &commit.parents {
            if self.seen.contains(parent) {
                continue;
            }
            if !is_single_line {
                self.seen.insert(parent.clone());
            }
            self.to_read.push(parent.clone());
        }
        Some(Ok(commit))
    }
}
