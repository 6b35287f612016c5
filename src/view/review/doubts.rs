//! What a reviewer should doubt.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use crate::kernel::code::coverage::{self, Gap, TestRole};
use crate::model::{
    Audit, Change, CodeRef, CommandLine, Evidence, EvidenceId, Fact, GateId, GoalId, Grade, Oid,
    PathMatcher, RepoPath, Run, RunOutcome, Time, TurnId,
};
use crate::view::review::{Case, Result};

/// Stale items whose paths are worked out, and the paths or commits that one item names.
const MAX_DETAILED: usize = 20;

#[derive(Serialize)]
pub struct Doubts {
    pub uncovered_paths: Vec<RepoPath>,
    /// The same paths, with reasons.
    pub uncovered: Vec<Uncovered>,
    /// Checks whose latest run did not pass.
    pub failed_checks: Vec<Finding>,
    pub stale_evidence: Vec<Finding>,
    /// The evidence of turns that were settled on words alone.
    pub asserted_evidence: Vec<Finding>,
    pub test_edits: Vec<TestEdit>,
    pub relayed_gates: Vec<GateId>,
    /// Paths whose settled work the head does not have.
    pub missing_paths: Vec<RepoPath>,
    pub uncommitted_paths: Vec<RepoPath>,
    pub unpushed_commits: usize,
}

#[derive(Serialize)]
pub struct Uncovered {
    path: RepoPath,
    reason: Gap,
    commits: Vec<Oid>,
}

#[derive(Serialize)]
pub struct Finding {
    /// Neither is there for a check that an audit ran.
    evidence_id: Option<EvidenceId>,
    turn_id: Option<TurnId>,
    summary: String,
    command: Option<CommandLine>,
    outcome: Option<RunOutcome>,
    code: CodeRef,
    /// Where the head differs, as far as this clone can tell.
    stale_paths: Vec<RepoPath>,
}

#[derive(Serialize)]
pub struct TestEdit {
    path: RepoPath,
    role: TestRole,
    change: &'static str,
    commits: Vec<Oid>,
}

/// One run of a check, by a turn or an audit.
struct Checked<'c> {
    goal: &'c GoalId,
    run: &'c Run,
    code: &'c CodeRef,
    at: Time,
    evidence: Option<&'c Evidence>,
}

impl Checked<'_> {
    fn finding(&self) -> Finding {
        Finding {
            evidence_id: self.evidence.map(|evidence| evidence.id),
            turn_id: self.evidence.and_then(|evidence| evidence.turn),
            summary: self.run.describe(),
            command: Some(self.run.command.clone()),
            outcome: Some(self.run.outcome),
            code: self.code.clone(),
            stale_paths: vec![],
        }
    }
}

fn finding(evidence: &Evidence, stale_paths: Vec<RepoPath>) -> Finding {
    Finding {
        evidence_id: Some(evidence.id),
        turn_id: evidence.turn,
        summary: evidence.fact.describe(),
        command: None,
        outcome: None,
        code: evidence.code.clone(),
        stale_paths,
    }
}

impl Case<'_, '_> {
    pub(super) fn doubts(&self) -> Result<Doubts> {
        let mut touched: HashMap<&RepoPath, Vec<(&Oid, &Change)>> = HashMap::new();
        for commit in self.commits {
            commit.changes.iter().for_each(|change| {
                touched
                    .entry(&change.path)
                    .or_default()
                    .push((&commit.id, change))
            });
        }
        let left: HashSet<_> = self
            .ledger
            .iter()
            .flat_map(|turn| turn.changes())
            .map(|change| (&change.path, &change.after))
            .collect();
        // Commits that made a content which no turn left, if there are such; else the latest to touch the path.
        let blame = |path: &RepoPath| -> Vec<Oid> {
            let all = touched.get(path).map_or(&[][..], Vec::as_slice);
            let strange = all
                .iter()
                .filter(|(_, change)| !left.contains(&(path, &change.after)));
            let strange: Vec<Oid> = strange
                .take(MAX_DETAILED)
                .map(|(id, _)| (*id).clone())
                .collect();
            if strange.is_empty() {
                all.last()
                    .map(|(id, _)| (*id).clone())
                    .into_iter()
                    .collect()
            } else {
                strange
            }
        };
        let gaps = self
            .accounts
            .iter()
            .filter_map(|(change, account)| Some((&change.path, account.gap?)));
        let uncovered: Vec<Uncovered> = gaps
            .map(|(path, reason)| Uncovered {
                path: path.clone(),
                reason,
                commits: blame(path),
            })
            .collect();

        let (checks, head) = (self.checks(), &self.subject.head);
        let on_words = self.turns.iter().filter(|turn| {
            turn.is_settled()
                && turn
                    .evidence
                    .iter()
                    .all(|evidence| evidence.grade == Grade::Asserted)
        });
        let gates = self.gates_in_scope().into_iter();
        let relayed =
            gates.filter(|(goal, gate)| goal.answer(gate).is_some_and(|answer| answer.relayed));
        // A reviewer who had to fetch the state got the code the same way.
        let local_head = head
            .at
            .head
            .as_ref()
            .filter(|_| self.subject.remote.is_none() && !self.commits.is_empty());
        Ok(Doubts {
            failed_checks: checks
                .iter()
                .filter(|check| !check.run.passed())
                .map(Checked::finding)
                .collect(),
            stale_evidence: self.stale(&checks, &uncovered)?,
            asserted_evidence: on_words
                .flat_map(|turn| &turn.evidence)
                .map(|item| finding(item, vec![]))
                .collect(),
            test_edits: self.test_edits(&checks, blame),
            relayed_gates: relayed.map(|(_, gate)| gate.id).collect(),
            missing_paths: self.missing()?,
            uncommitted_paths: head
                .changes
                .iter()
                .map(|change| change.path.clone())
                .collect(),
            unpushed_commits: local_head
                .map_or(Ok(0), |head| self.workspace.unpushed_in(self.base, head))?,
            uncovered_paths: uncovered.iter().map(|item| item.path.clone()).collect(),
            uncovered,
        })
    }

    /// For each command, its latest run on the head's very code, or else its latest. Newest first.
    fn checks(&self) -> Vec<Checked<'_>> {
        let mut runs = vec![];
        for turn in &self.turns {
            for evidence in &turn.evidence {
                if let Evidence {
                    fact: Fact::Check(run),
                    code,
                    at,
                    ..
                } = evidence
                {
                    runs.push(Checked {
                        goal: &turn.goal.goal.id,
                        run,
                        code,
                        at: *at,
                        evidence: Some(evidence),
                    });
                }
            }
        }
        for goal in &self.goals {
            for Audit {
                checks, code, at, ..
            } in &goal.audits
            {
                runs.extend(checks.iter().map(|run| Checked {
                    goal: &goal.goal.id,
                    run,
                    code,
                    at: *at,
                    evidence: None,
                }));
            }
        }
        runs.sort_by_key(|check| {
            std::cmp::Reverse((check.code.tree == self.subject.head.at.tree, check.at))
        });
        let mut seen = HashSet::new();
        runs.retain(|check| seen.insert(&*check.run.command));
        runs
    }

    /// Checks that passed only on other code, and diffs of paths that were changed afterwards outside any turn.
    fn stale(&self, checks: &[Checked], uncovered: &[Uncovered]) -> Result<Vec<Finding>> {
        let (mut stale, head) = (vec![], &self.subject.head);
        for check in checks
            .iter()
            .filter(|check| check.run.passed() && check.code.tree != head.at.tree)
        {
            let mut found = check.finding();
            if stale.len() < MAX_DETAILED && self.workspace.knows(check.code) {
                let then =
                    self.view
                        .store
                        .code(&self.view.snapshot.version, check.goal, check.code)?;
                let changes = self.workspace.changes(&then, head).unwrap_or_default();
                found.stale_paths = changes
                    .into_iter()
                    .take(MAX_DETAILED)
                    .map(|change| change.path)
                    .collect();
            }
            stale.push(found);
        }
        let overwritten = uncovered
            .iter()
            .filter(|item| matches!(item.reason, Gap::NoTurn | Gap::Undone));
        let mut overwritten: HashSet<&RepoPath> = overwritten.map(|item| &item.path).collect();
        for evidence in self.turns.iter().rev().flat_map(|turn| &turn.evidence) {
            let Fact::Diff { changes } = &evidence.fact else {
                continue;
            };
            let paths = changes
                .iter()
                .map(|change| &change.path)
                .filter(|path| overwritten.remove(path));
            let paths: Vec<RepoPath> = paths.cloned().collect();
            stale.extend((!paths.is_empty()).then(|| finding(evidence, paths)));
        }
        Ok(stale)
    }

    /// Changed paths that a check stands on. New tests come last, since they weaken nothing.
    fn test_edits(
        &self,
        checks: &[Checked],
        blame: impl Fn(&RepoPath) -> Vec<Oid>,
    ) -> Vec<TestEdit> {
        let goals = || self.goals.iter().map(|goal| &goal.goal);
        let declared = goals().flat_map(|goal| goal.validation_command.iter().chain(&goal.accept));
        let commands = checks
            .iter()
            .map(|check| &check.run.command)
            .chain(declared);
        let named: HashSet<String> = commands.flat_map(coverage::named_paths).collect();
        let protected = PathMatcher::new(goals().flat_map(|goal| &goal.protect)).ok();
        let edit = |change: &Change| {
            let role = match &change.path {
                _ if protected
                    .as_ref()
                    .is_some_and(|globs| globs.is_touched_by(change)) =>
                {
                    TestRole::Protected
                }
                path if named.contains(&**path) => TestRole::Named,
                path if !named.is_empty() && coverage::looks_like_a_test(path) => {
                    TestRole::Conventional
                }
                _ => return None,
            };
            let word = match (&change.before, &change.after) {
                (None, _) => "added",
                (_, None) => "deleted",
                _ => "edited",
            };
            Some(TestEdit {
                path: change.path.clone(),
                role,
                change: word,
                commits: blame(&change.path),
            })
        };
        let mut edits: Vec<TestEdit> = self
            .accounts
            .iter()
            .filter_map(|(change, _)| edit(change))
            .collect();
        edits.sort_by_key(|edit| (edit.change == "added", edit.role));
        edits
    }

    /// Paths that the head still has as they were before a settled turn of these goals changed them.
    fn missing(&self) -> Result<Vec<RepoPath>> {
        let Some(first) = self.turns.first() else {
            return Ok(vec![]);
        };
        let is_due = |turn: &&crate::view::review::Turn| {
            turn.is_settled()
                && turn.last().at >= first.last().at
                && self
                    .goals
                    .iter()
                    .any(|goal| goal.goal.id == turn.goal.goal.id)
        };
        let mut by_path: BTreeMap<&RepoPath, Vec<&Change>> = BTreeMap::new();
        for change in self
            .ledger
            .iter()
            .filter(is_due)
            .flat_map(|turn| turn.changes())
        {
            by_path.entry(&change.path).or_default().push(change);
        }
        let changed: HashMap<_, _> = self
            .accounts
            .iter()
            .map(|(change, _)| (&change.path, &change.after))
            .collect();
        let mut missing = vec![];
        for (path, changes) in by_path {
            let now = match changed.get(path) {
                Some(after) => (*after).clone(),
                None => self.workspace.content(&self.subject.head, path)?,
            };
            let is_final = changes.last().is_some_and(|last| last.after == now);
            if !is_final && changes.iter().any(|change| change.before == now) {
                missing.push(path.clone());
            }
        }
        Ok(missing)
    }
}
