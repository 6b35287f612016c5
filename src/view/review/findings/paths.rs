//! Findings about paths: changes that no turn accounts for, changes to tests, and missing work.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::kernel::code::coverage::{CoverageGap, PathContent};
use crate::kernel::code::review::passes::RecordedRun;
use crate::kernel::code::test_paths::{TestPaths, TestRole};
use crate::model::{Change, Oid, RepoPath, word_enum};
use crate::view::review::findings::blame::Blame;
use crate::view::review::{Result, ReviewInputs};

#[derive(Serialize)]
pub(in crate::view::review) struct UncoveredPath {
    pub path: RepoPath,
    pub reason: CoverageGap,
    /// The commits to look at.
    pub commits: Vec<Oid>,
}

/// A change to a path that a check depends on.
#[derive(Serialize)]
pub(super) struct TestEdit {
    path: RepoPath,
    role: TestRole,
    change: ChangeKind,
    /// The commits to look at.
    commits: Vec<Oid>,
}

word_enum! {
    ChangeKind { Added = "added", Deleted = "deleted", Edited = "edited" }
}

impl ChangeKind {
    fn of(change: &Change) -> Self {
        if change.before.is_none() {
            Self::Added
        } else if change.after.is_none() {
            Self::Deleted
        } else {
            Self::Edited
        }
    }
}

impl<'a> ReviewInputs<'a> {
    pub(super) fn uncovered_paths(&self, blame: &Blame) -> Vec<UncoveredPath> {
        let mut uncovered = vec![];
        for account in &self.accounts {
            if let Some(reason) = account.gap {
                let path = &account.change.path;
                uncovered.push(UncoveredPath {
                    path: path.clone(),
                    reason,
                    commits: blame.commits_for(path),
                });
            }
        }
        uncovered
    }

    /// Changes to paths that a check depends on. New tests come last, since they weaken nothing.
    pub(super) fn test_edits(&self, runs: &[RecordedRun], blame: &Blame) -> Vec<TestEdit> {
        let goals: Vec<_> = self.goals.iter().map(|state| &state.goal).collect();
        let checks: Vec<_> = runs.iter().map(|check| &check.run.command).collect();
        let tests = TestPaths::new(&goals, &checks);
        let mut edits = vec![];
        for account in &self.accounts {
            let change = &account.change;
            if let Some(role) = tests.role_of(change) {
                edits.push(TestEdit {
                    path: change.path.clone(),
                    role,
                    change: ChangeKind::of(change),
                    commits: blame.commits_for(&change.path),
                });
            }
        }
        edits.sort_by_key(|edit| (edit.change == ChangeKind::Added, edit.role));
        edits
    }

    /// Paths that the head still has as they were before a settled turn changed them.
    pub(super) fn missing_paths(&self) -> Result<Vec<RepoPath>> {
        let changed: HashMap<&RepoPath, &PathContent> = self
            .accounts
            .iter()
            .map(|account| (&account.change.path, &account.change.after))
            .collect();
        let mut missing = vec![];
        for (path, changes) in self.expected_changes() {
            let at_head = match changed.get(path) {
                Some(&after) => after.clone(),
                None => self.workspace.content(&self.scope.head, path)?,
            };
            let is_up_to_date = changes.last().is_some_and(|last| last.after == at_head);
            let is_older_version = changes.iter().any(|change| change.before == at_head);
            if is_older_version && !is_up_to_date {
                missing.push(path.clone());
            }
        }
        Ok(missing)
    }

    /// The changes that the head should have, oldest first: those of every settled turn in the
    /// packet's goals, from the packet's first turn on.
    fn expected_changes(&self) -> BTreeMap<&'a RepoPath, Vec<&'a Change>> {
        let mut by_path: BTreeMap<_, Vec<&Change>> = BTreeMap::new();
        let Some(first) = self.turns.first() else {
            return by_path;
        };
        for turn in self.all_turns {
            let is_recent = turn.last_receipt().at >= first.last_receipt().at;
            let is_of_these_goals = self.goals.iter().any(|it| it.goal.id == *turn.goal_id());
            if turn.is_settled() && is_recent && is_of_these_goals {
                for change in turn.changes() {
                    by_path.entry(&change.path).or_default().push(change);
                }
            }
        }
        by_path
    }
}
