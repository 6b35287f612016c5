//! Findings about evidence: checks that failed, evidence about other code, and mere assertions.

use std::collections::HashSet;

use serde::Serialize;

use crate::kernel::code::coverage::CoverageGap;
use crate::kernel::code::review::passes::RecordedRun;
use crate::model::{
    CodeRef, CommandLine, Evidence, EvidenceId, Fact, Grade, RepoPath, RunOutcome, TurnId,
};
use crate::view::review::findings::paths::UncoveredPath;
use crate::view::review::{Result, ReviewInputs};

/// Finding where stale code differs costs a diff, so it is done for this many checks at most.
const MAX_COMPARED_CHECKS: usize = 20;
/// The most paths that one stale check names.
const MAX_STALE_PATHS: usize = 20;

/// A run of a check, or another piece of evidence, that a reviewer should not rely on.
#[derive(Serialize)]
pub(super) struct DoubtfulEvidence {
    /// None for a check that an audit ran, as is `turn_id`.
    evidence_id: Option<EvidenceId>,
    turn_id: Option<TurnId>,
    summary: String,
    /// Only for a check, as is `outcome`.
    command: Option<CommandLine>,
    outcome: Option<RunOutcome>,
    code: CodeRef,
    /// Where the head differs from `code`, as far as this clone can tell.
    stale_paths: Vec<RepoPath>,
}

impl DoubtfulEvidence {
    fn of_check(check: &RecordedRun) -> Self {
        Self {
            evidence_id: check.evidence.map(|evidence| evidence.id),
            turn_id: check.evidence.and_then(|evidence| evidence.turn),
            summary: check.run.describe(),
            command: Some(check.run.command.clone()),
            outcome: Some(check.run.outcome),
            code: check.code.clone(),
            stale_paths: vec![],
        }
    }

    fn of_evidence(evidence: &Evidence) -> Self {
        Self {
            evidence_id: Some(evidence.id),
            turn_id: evidence.turn,
            summary: evidence.fact.describe(),
            command: None,
            outcome: None,
            code: evidence.code.clone(),
            stale_paths: vec![],
        }
    }
}

pub(super) fn failed_checks(runs: &[RecordedRun]) -> Vec<DoubtfulEvidence> {
    runs.iter()
        .filter(|check| !check.run.passed())
        .map(DoubtfulEvidence::of_check)
        .collect()
}

impl<'a> ReviewInputs<'a> {
    /// For each command, its latest run on exactly the head's code, or else its latest run.
    /// Those on the head's code come first, and then the newest.
    pub(super) fn latest_runs(&self) -> Vec<RecordedRun<'a>> {
        let mut runs = self.runs();
        runs.reverse();
        runs.sort_by_key(|check| !self.is_head(check.code));
        let mut commands = HashSet::new();
        let mut latest = vec![];
        for check in runs {
            if commands.insert(&*check.run.command) {
                latest.push(check);
            }
        }
        latest
    }

    /// Checks that passed, but only on other code than the head's.
    pub(super) fn stale_checks(&self, runs: &[RecordedRun]) -> Result<Vec<DoubtfulEvidence>> {
        let mut stale = vec![];
        for check in runs {
            if !check.run.passed() || self.is_head(check.code) {
                continue;
            }
            let mut doubt = DoubtfulEvidence::of_check(check);
            if stale.len() < MAX_COMPARED_CHECKS {
                doubt.stale_paths = self.paths_changed_since(check)?;
            }
            stale.push(doubt);
        }
        Ok(stale)
    }

    /// Empty if git cannot compare the check's code with the head.
    pub(in crate::view::review) fn paths_changed_since(
        &self,
        check: &RecordedRun,
    ) -> Result<Vec<RepoPath>> {
        if !self.workspace.knows(check.code) {
            return Ok(vec![]);
        }
        let version = &self.view.snapshot.version;
        let checked = self
            .view
            .store
            .code(version, &check.goal.goal.id, check.code)?;
        let changes = self.workspace.changes(&checked, &self.scope.head);
        let first = changes
            .unwrap_or_default()
            .into_iter()
            .take(MAX_STALE_PATHS);
        Ok(first.map(|change| change.path).collect())
    }

    /// For each path that was changed outside any turn, the last diff that a turn recorded of it.
    pub(super) fn overwritten_diffs(&self, uncovered: &[UncoveredPath]) -> Vec<DoubtfulEvidence> {
        let mut overwritten: HashSet<&RepoPath> = uncovered
            .iter()
            .filter(|item| matches!(item.reason, CoverageGap::NoTurn | CoverageGap::Undone))
            .map(|item| &item.path)
            .collect();
        let mut stale = vec![];
        for evidence in self.turns.iter().rev().flat_map(|turn| &turn.evidence) {
            let Fact::Diff { changes, .. } = &evidence.fact else {
                continue;
            };
            let mut stale_paths = vec![];
            for change in changes {
                if overwritten.remove(&change.path) {
                    stale_paths.push(change.path.clone());
                }
            }
            if !stale_paths.is_empty() {
                stale.push(DoubtfulEvidence {
                    stale_paths,
                    ..DoubtfulEvidence::of_evidence(evidence)
                });
            }
        }
        stale
    }

    /// The evidence of settled turns that have none but assertions.
    pub(super) fn asserted_evidence(&self) -> Vec<DoubtfulEvidence> {
        let is_asserted = |evidence: &Evidence| evidence.grade == Grade::Asserted;
        self.turns
            .iter()
            .filter(|turn| turn.last_receipt().work.no_change.is_none() && !turn.is_review())
            .filter(|turn| turn.is_settled() && turn.evidence.iter().all(is_asserted))
            .flat_map(|turn| &turn.evidence)
            .map(DoubtfulEvidence::of_evidence)
            .collect()
    }
}
