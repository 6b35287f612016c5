//! The state's commits, newest first.

use std::collections::{BinaryHeap, HashSet};

use gix::ObjectId;
use gix::objs::{CommitRef, Kind};

use crate::model::{CommitMessage, Oid, Time};
use crate::store::git::repo::{to_gix, to_oid, unreadable};
use crate::store::{Repo, Result};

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

    /// Reads only as far as it is asked to. Along one line of work the order is by ancestry; lines interleave by time.
    pub fn log(&self, tip: &Oid) -> impl Iterator<Item = Result<Commit>> {
        let mut unread = vec![tip.clone()];
        let mut ready: BinaryHeap<(Time, usize)> = BinaryHeap::new();
        let (mut read, mut seen): (Vec<Option<Commit>>, HashSet<Oid>) = (vec![], HashSet::new());
        std::iter::from_fn(move || {
            while let Some(id) = unread.pop() {
                match self.commit(&id) {
                    Ok(commit) => {
                        ready.push((commit.at, read.len()));
                        read.push(Some(commit));
                    }
                    Err(error) => return Some(Err(error)),
                }
            }
            let commit = read[ready.pop()?.1].take()?;
            if ready.is_empty() && commit.parents.len() < 2 {
                read.clear();
                unread.extend(
                    commit
                        .parents
                        .iter()
                        .filter(|parent| !seen.contains(*parent))
                        .cloned(),
                );
            } else {
                unread.extend(
                    commit
                        .parents
                        .iter()
                        .filter(|parent| seen.insert((*parent).clone()))
                        .cloned(),
                );
            }
            Some(Ok(commit))
        })
    }
}
