//! Reading every object of a history, to find those that cannot be read.
//!
//! git stops at the first such object, so the walk is our own. It says nothing of whether a commit
//! is valid.

use std::collections::{HashMap, HashSet};

use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::EntryRef;

use crate::model::Oid;
use crate::store::git::ancestry::ListedCommit;
use crate::store::git::diff::MAX_TREE_DEPTH;
use crate::store::git::repo::{Object, to_gix, to_oid};
use crate::store::{Repo, SETTINGS_FILE, TRUST_FILE};

/// An object that is missing, or whose content does not match its id.
#[derive(Clone, Copy)]
pub struct Hole {
    pub id: ObjectId,
    pub kind: Kind,
}

impl Hole {
    /// The objects that this one names, and that the repository does not have.
    pub fn behind(repo: &Repo, object: &Object) -> Vec<Self> {
        let mut named = vec![];
        if object.kind == Kind::Tree {
            let entries = repo.entries(&object.id, &object.data).unwrap_or_default();
            named.extend(entries.iter().filter_map(Self::named_by));
        } else if object.kind == Kind::Commit
            && let Ok(commit) = repo.parse_commit(&to_oid(&object.id), &object.data)
        {
            let parents = commit.parents.iter().map(|id| (to_gix(id), Kind::Commit));
            let ids = parents.chain([(commit.tree, Kind::Tree)]);
            named.extend(ids.map(|(id, kind)| Self { id, kind }));
        }
        named.retain(|it| !repo.has(&to_oid(&it.id)));
        named
    }

    /// None for a submodule, whose commit is another repository's.
    fn named_by(entry: &EntryRef) -> Option<Self> {
        if entry.mode.is_commit() {
            return None;
        }
        let kind = if entry.mode.is_tree() {
            Kind::Tree
        } else {
            Kind::Blob
        };
        let id = entry.oid.to_owned();
        Some(Self { id, kind })
    }
}

/// What can be read of the histories of some commits.
#[derive(Default)]
pub struct Survey {
    pub holes: Vec<Hole>,
    /// The commits that can be read, each after its parents.
    commits: Vec<ListedCommit>,
    /// For each object that was met: whether it can be read, with all that it leads to.
    is_whole: HashMap<ObjectId, bool>,
}

/// What is left to do in the walk through the commits.
enum Visit {
    Read(Oid),
    /// Its parents have been dealt with.
    Finish(ListedCommit, ObjectId),
}

impl Survey {
    pub fn of(repo: &Repo, tips: &[Oid]) -> Self {
        let mut survey = Self::default();
        for tip in tips {
            survey.add_history(repo, tip);
        }
        survey
    }

    /// A commit of code is left out, since its history may be vast and is not ours to mend.
    pub fn add_history(&mut self, repo: &Repo, tip: &Oid) {
        if is_code(repo, tip) {
            return;
        }
        let mut pending = vec![Visit::Read(tip.clone())];
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Read(id) if self.is_whole.contains_key(&to_gix(&id)) => {}
                Visit::Read(id) => match repo.commit(&id) {
                    Ok(commit) => {
                        let parents = commit.parents;
                        let reads: Vec<Visit> = parents.iter().cloned().map(Visit::Read).collect();
                        pending.push(Visit::Finish(ListedCommit { id, parents }, commit.tree));
                        pending.extend(reads);
                    }
                    Err(_) => self.note_hole(to_gix(&id), Kind::Commit),
                },
                Visit::Finish(commit, tree) => {
                    let has_whole_tree = self.add_tree(repo, tree);
                    let has_whole_past = commit.parents.iter().all(|it| self.is_whole(it));
                    let is_whole = has_whole_tree && has_whole_past;
                    self.is_whole.insert(to_gix(&commit.id), is_whole);
                    self.commits.push(commit);
                }
            }
        }
    }

    /// Returns whether all of the tree can be read.
    pub fn add_tree(&mut self, repo: &Repo, tree: ObjectId) -> bool {
        self.add_object(repo, tree, Kind::Tree, 0)
    }

    /// A tree that was crafted to be malformed counts as whole. Verification refuses it.
    fn add_object(&mut self, repo: &Repo, id: ObjectId, kind: Kind, depth: usize) -> bool {
        if let Some(is_whole) = self.is_whole.get(&id) {
            return *is_whole;
        }
        let Ok(data) = repo.read_checked(&id, kind) else {
            self.note_hole(id, kind);
            return false;
        };
        let mut is_whole = true;
        if kind == Kind::Tree && depth < MAX_TREE_DEPTH {
            let entries = repo.entries(&id, &data).unwrap_or_default();
            for child in entries.iter().filter_map(Hole::named_by) {
                is_whole &= self.add_object(repo, child.id, child.kind, depth + 1);
            }
        }
        self.is_whole.insert(id, is_whole);
        is_whole
    }

    fn note_hole(&mut self, id: ObjectId, kind: Kind) {
        self.is_whole.insert(id, false);
        self.holes.push(Hole { id, kind });
    }

    /// Whether a commit can be read, with its files and all of its history.
    pub fn is_whole(&self, commit: &Oid) -> bool {
        self.is_whole.get(&to_gix(commit)) == Some(&true)
    }

    /// The commits that can be read from `tip` back, each after its parents.
    pub fn history(&self, tip: &Oid) -> Vec<ListedCommit> {
        let mut wanted = HashSet::from([tip]);
        let mut history = vec![];
        for commit in self.commits.iter().rev() {
            if wanted.contains(&commit.id) {
                wanted.extend(&commit.parents);
                history.push(commit.clone());
            }
        }
        history.reverse();
        history
    }

    /// Whether `old` is `tip`, or is named as a parent in what can be read of its history.
    pub fn leads_to(&self, old: &Oid, tip: &Oid) -> bool {
        old == tip || self.history(tip).iter().any(|it| it.parents.contains(old))
    }
}

/// Whether a commit can be read, and has none of the files of a state.
pub fn is_code(repo: &Repo, commit: &Oid) -> bool {
    let Ok(tree) = repo.tree_of(Some(commit)) else {
        return false;
    };
    let lacks = |name: &str| matches!(repo.lookup(tree, name.as_bytes()), Ok(None));
    lacks(SETTINGS_FILE) && lacks(TRUST_FILE)
}
