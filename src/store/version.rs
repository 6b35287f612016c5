//! The ways to refer to one commit of the state, from its bare id to all of its records.

use gix::ObjectId;

use crate::kernel::State;
use crate::model::{Addition, GoalId, Oid};

/// A commit that is known to be valid, together with all of its history.
///
/// The clone saves the newest one. That pins the root, and lets the next read verify only the
/// commits that came after it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct VerifiedTip {
    pub root: Oid,
    pub commit: Oid,
    pub length: usize,
}

impl VerifiedTip {
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = line.strip_suffix('\n')?.split(' ');
        Some(Self {
            root: words.next()?.parse().ok()?,
            commit: words.next()?.parse().ok()?,
            length: words.next()?.parse().ok()?,
        })
    }
}

/// One commit of the state. The store needs it in order to read a record on demand.
#[derive(Clone, Debug)]
pub struct Version {
    /// The first commit of its history, which is the store's identity.
    pub root: Oid,
    pub commit: Oid,
    /// How many commits lead up to it, itself included.
    pub length: usize,
    pub(super) tree: ObjectId,
    /// The records that a dry run would have added. They are read as if they were stored.
    pub rehearsed: Vec<(GoalId, Addition)>,
}

/// A version, with the records that the kernel's rules need.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub version: Version,
    pub state: State,
}

impl Version {
    pub(super) fn new(tip: VerifiedTip, tree: ObjectId) -> Self {
        Self {
            root: tip.root,
            commit: tip.commit,
            length: tip.length,
            tree,
            rehearsed: vec![],
        }
    }

    /// As the verified tip is saved. The tree is there in case the commit is ever lost. An older
    /// loopx reads only the first three words, and one that wrote no fourth checked only keys.
    pub(super) fn to_line(&self) -> String {
        let Self {
            root,
            commit,
            length,
            tree,
            ..
        } = self;
        format!("{root} {commit} {length} legal {tree}\n")
    }

    pub(super) fn to_tip(&self) -> VerifiedTip {
        VerifiedTip {
            root: self.root.clone(),
            commit: self.commit.clone(),
            length: self.length,
        }
    }
}
