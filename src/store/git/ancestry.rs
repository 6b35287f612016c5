//! Which commits lead up to which, as the `git` program reports it.

use std::collections::HashSet;

use crate::model::Oid;
use crate::store::git::repo::{to_gix, unreadable};
use crate::store::{Repo, Result};

/// A commit as `git rev-list --parents` lists it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ListedCommit {
    pub id: Oid,
    pub parents: Vec<Oid>,
}

impl ListedCommit {
    fn parse(line: &str) -> Option<Self> {
        let mut ids = line.split(' ').filter_map(|id| id.parse().ok());
        Some(Self {
            id: ids.next()?,
            parents: ids.collect(),
        })
    }

    pub fn is_root(&self) -> bool {
        self.parents.is_empty()
    }
}

impl Repo {
    /// Whether `old` is `new` or lies in its history. False if git cannot tell.
    pub fn is_ancestor(&self, old: &Oid, new: &Oid) -> bool {
        let args = ["merge-base", "--is-ancestor", old, new];
        self.git(args).output().is_ok()
    }

    /// The commits that `tip` has and `since` lacks, oldest first. With no `since`, all of them.
    pub(in crate::store) fn commits_between(
        &self,
        since: Option<&Oid>,
        tip: &Oid,
    ) -> Result<Vec<ListedCommit>> {
        // One new commit is the usual case, and needs no process.
        let parents = self.commit(tip)?.parents;
        if parents.iter().eq(since) {
            let id = tip.clone();
            return Ok(vec![ListedCommit { id, parents }]);
        }

        let excluded = since.map(|since| format!("^{since}"));
        let mut args = vec!["rev-list", "--parents", "--topo-order", "--reverse", tip];
        args.extend(excluded.as_deref());
        let listing = self
            .git(args)
            .text()
            .map_err(|error| unreadable(&to_gix(tip), format!("its history is broken: {error}")))?;
        let mut commits: Vec<_> = listing.lines().filter_map(ListedCommit::parse).collect();

        if let Some(since) = since
            && self.includes_ancestors_of(&commits, since)
        {
            let listing = self.git(["rev-list", since]).text()?;
            let ancestors: HashSet<&str> = listing.lines().collect();
            commits.retain(|commit| !ancestors.contains(&*commit.id));
        }
        Ok(commits)
    }

    /// git ends its walk by commit dates, so after a slow clock it can list commits that `since`
    /// has. If it did, one of the oldest listed commits is among them, so only those are asked
    /// about.
    fn includes_ancestors_of(&self, commits: &[ListedCommit], since: &Oid) -> bool {
        let listed: HashSet<&Oid> = commits.iter().map(|commit| &commit.id).collect();
        let is_oldest = |commit: &&ListedCommit| {
            let mut parents = commit.parents.iter();
            parents.all(|parent| parent != since && !listed.contains(parent))
        };
        let mut oldest = commits.iter().filter(is_oldest);
        oldest.any(|commit| self.is_ancestor(&commit.id, since))
    }
}
