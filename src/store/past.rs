//! Earlier versions of the state. Only ancestors of a verified tip are read, so they are verified too.

use crate::model::{Change, GoalId, Link, Oid, Time};
use crate::store::local::Pin;
use crate::store::{Result, STATE_REF, Snapshot, Store, Version};

/// The dated records that one version has and another lacks.
pub struct Growth {
    pub added: Vec<(GoalId, Link)>,
    /// Files that only the first has, which it can if the two lie on different sides of a merge.
    pub dropped: usize,
}

impl Store {
    /// The commit that a revision names, if the state has it. `~N` counts back from the tip.
    pub fn find_commit(&self, tip: &Version, revision: &str) -> Option<Oid> {
        let start = if revision.starts_with(['~', '^']) {
            STATE_REF
        } else {
            ""
        };
        self.repo
            .resolve(&format!("{start}{revision}"))
            .filter(|commit| self.is_ancestor(commit, &tip.commit))
    }

    /// The newest commit that is not later than `at`.
    pub fn commit_at(&self, tip: &Version, at: Time) -> Result<Option<Oid>> {
        let found = self
            .repo
            .log(&tip.commit)
            .find(|commit| commit.as_ref().map_or(true, |commit| commit.at <= at));
        Ok(found.transpose()?.map(|commit| commit.id))
    }

    pub fn read_earlier(&self, tip: &Version, commit: Oid, now: Time) -> Result<Snapshot> {
        let length = tip
            .length
            .saturating_sub(self.commits_between(Some(&commit), &tip.commit)?.len());
        self.read_at(
            Pin {
                root: tip.root.clone(),
                commit,
                length,
            },
            now,
        )
    }

    pub fn compare_records(&self, from: &Version, to: &Version) -> Result<Growth> {
        let changes = self.repo.diff(from.tree, to.tree)?;
        let link = |change: &Change| {
            let (goal, link) = change.path.strip_prefix("goals/")?.split_once('/')?;
            Some((goal.parse().ok()?, link.parse().ok()?))
        };
        Ok(Growth {
            added: changes
                .iter()
                .filter(|change| change.before.is_none())
                .filter_map(link)
                .collect(),
            dropped: changes
                .iter()
                .filter(|change| change.after.is_none())
                .count(),
        })
    }
}
