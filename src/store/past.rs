//! Earlier versions of the state.
//!
//! Only ancestors of a verified tip are read here, so they need no verifying of their own.

use crate::model::{GoalId, Link, Oid, Time};
use crate::store::version::VerifiedTip;
use crate::store::{Result, STATE_REF, Snapshot, Store, Version};

/// How the files of a later version differ from those of an earlier one.
pub struct RecordChanges {
    /// The new records of the kinds that are filed by day.
    pub added: Vec<(GoalId, Link)>,
    /// How many files only the earlier version has. There can be some if the two versions lie on
    /// different sides of a merge.
    pub dropped: usize,
}

impl Store {
    /// The commit that a revision names, if it is in the tip's history. `~N` counts from the tip.
    pub fn find_commit(&self, tip: &Version, revision: &str) -> Option<Oid> {
        let commit = if revision.starts_with(['~', '^']) {
            self.repo.resolve(&format!("{STATE_REF}{revision}"))
        } else {
            self.repo.resolve(revision)
        };
        commit.filter(|commit| self.repo.is_ancestor(commit, &tip.commit))
    }

    /// The newest commit that is not later than `at`.
    pub fn commit_at(&self, tip: &Version, at: Time) -> Result<Option<Oid>> {
        for commit in self.repo.log(&tip.commit) {
            let commit = commit?;
            if commit.at <= at {
                return Ok(Some(commit.id));
            }
        }
        Ok(None)
    }

    /// The state at an ancestor of `tip`.
    pub fn read_earlier(&self, tip: &Version, commit: Oid, now: Time) -> Result<Snapshot> {
        let later = self.repo.commits_between(Some(&commit), &tip.commit)?;
        let earlier = VerifiedTip {
            root: tip.root.clone(),
            commit,
            length: tip.length.saturating_sub(later.len()),
        };
        self.read_at(earlier, now)
    }

    pub fn compare_records(&self, from: &Version, to: &Version) -> Result<RecordChanges> {
        let changes = self.repo.diff(from.tree, to.tree)?;
        let added = changes.iter().filter(|change| change.before.is_none());
        let dropped = changes.iter().filter(|change| change.after.is_none());
        Ok(RecordChanges {
            added: added.filter_map(|it| dated_record_at(&it.path)).collect(),
            dropped: dropped.count(),
        })
    }
}

fn dated_record_at(path: &str) -> Option<(GoalId, Link)> {
    let (goal, link) = path.strip_prefix("goals/")?.split_once('/')?;
    Some((goal.parse().ok()?, link.parse().ok()?))
}
