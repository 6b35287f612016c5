//! The owner's vouches that bear on a range.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::code::coverage::PathAccount;
use crate::kernel::code::vouch::{self, Vouched};
use crate::model::{AgentId, Change, Oid, RepoPath, Text, Time};

#[derive(Serialize)]
pub(super) struct VouchRow {
    /// As the owner named them. They may have been rewritten since.
    commits: Vec<Oid>,
    paths: Vec<RepoPath>,
    reason: Text,
    by: AgentId,
    at: Time,
}

impl VouchRow {
    pub fn of(vouched: &Vouched) -> Self {
        let mut paths: Vec<RepoPath> = vouched.changes.iter().map(|it| it.path.clone()).collect();
        paths.sort();
        paths.dedup();
        Self {
            commits: vouched.vouch.commits.clone(),
            paths,
            reason: vouched.vouch.reason.clone(),
            by: vouched.permit.by.clone(),
            at: vouched.permit.at,
        }
    }
}

/// Those that name a commit of the range or account for one of its changes, oldest first.
pub(super) fn of_range<'a>(
    goals: &'a [GoalState],
    accounts: &[PathAccount],
    commits: &HashSet<&Oid>,
) -> Vec<Vouched<'a>> {
    let used: BTreeSet<&Change> = accounts.iter().flat_map(|it| &it.other_edits).collect();
    let mut vouches: Vec<Vouched> = goals.iter().flat_map(vouch::of_goal).collect();
    vouches.retain(|it| {
        it.vouch
            .commits
            .iter()
            .any(|commit| commits.contains(commit))
            || it.changes.iter().any(|change| used.contains(change))
    });
    vouches.sort_by_key(|it| it.permit.at);
    vouches
}
