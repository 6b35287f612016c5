//! Finds the commits of the range that a reviewer should look at for a path.

use std::collections::HashMap;

use crate::kernel::code::coverage;
use crate::model::{Change, Content, Oid, RepoPath};
use crate::view::review::ReviewInputs;

/// The most commits that are named for one path.
const MAX_BLAMED_COMMITS: usize = 20;

pub(super) struct Blame<'a> {
    inputs: &'a ReviewInputs<'a>,
    /// For each path, the commits that changed it, in the order of the range.
    commits: HashMap<&'a RepoPath, Vec<(&'a Oid, &'a Change)>>,
}

impl<'a> Blame<'a> {
    pub fn new(inputs: &'a ReviewInputs<'a>) -> Self {
        let mut commits: HashMap<_, Vec<_>> = HashMap::new();
        for commit in &inputs.range.commits {
            for change in &commit.changes {
                commits
                    .entry(&change.path)
                    .or_default()
                    .push((&commit.id, change));
            }
        }
        Self { inputs, commits }
    }

    /// The commits whose change to the path is not made of recorded edits. If there are none, the
    /// latest that changed it, unless the path has uncommitted changes.
    pub fn commits_for(&self, path: &RepoPath) -> Vec<Oid> {
        let Some(commits) = self.commits.get(path) else {
            return vec![];
        };
        let edits = self.inputs.edits_of(path);
        let transplant = |content: &Content, from: &Content, onto: &Content| {
            self.inputs.workspace.transplant(content, from, onto)
        };
        let mut blamed: Vec<_> = commits
            .iter()
            .filter(|(_, change)| !coverage::is_made_of(change, edits, &transplant))
            .take(MAX_BLAMED_COMMITS)
            .collect();
        if blamed.is_empty() && !self.inputs.is_uncommitted(path) {
            blamed.extend(commits.last());
        }
        blamed.iter().map(|(id, _)| (*id).clone()).collect()
    }
}
