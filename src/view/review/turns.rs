//! The turns of a review packet: a row for each, and their totals.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::kernel::code::coverage::PathContent;
use crate::kernel::code::recorded::RecordedTurn;
use crate::model::{
    AgentId, CodeRef, Evidence, GivenVerdict, GoalId, Grade, Oid, RepoPath, ResultKind, Text, Time,
    TodoId, TurnId, is_default, last_n,
};
use crate::view::review::ReviewInputs;
use crate::view::review::diffstat::Diffstat;
use crate::view::review::state_commits::StateCommits;
use crate::view::{EvidenceView, Page};
use crate::workspace::CodeCommit;

#[derive(Serialize)]
pub(super) struct TurnRow {
    turn_id: TurnId,
    goal_id: GoalId,
    todo_id: TodoId,
    /// The todo's text.
    text: Option<Text>,
    agent_id: AgentId,
    /// None while it is open.
    result_kind: Option<ResultKind>,
    summary: Option<Text>,
    /// The verdict that it gave. Its summary is then the reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<GivenVerdict>,
    /// It was to review its todo's work.
    #[serde(skip_serializing_if = "is_default")]
    is_review: bool,
    /// Its completion had to wait for a verdict.
    #[serde(skip_serializing_if = "is_default")]
    needs_review: bool,
    /// The turn that the owner undid with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    undoes: Option<TurnId>,
    state_commit: Option<Oid>,
    /// The code that it ended on, which a rebase may have left behind.
    code: Option<CodeRef>,
    /// The commits of the range that hold its work.
    commits: Vec<Oid>,
    diffstat: Diffstat,
    evidence: Vec<EvidenceView>,
    slots: u64,
    at: Time,
}

/// What all the packet's turns were charged, including those that its list leaves out.
#[derive(Default, Serialize)]
pub(super) struct TotalSpend {
    turns: usize,
    slots: u64,
    tokens: u64,
    cost: f64,
}

impl ReviewInputs<'_> {
    /// The rows of the latest turns, oldest first.
    pub(super) fn turn_rows(&self, state_commits: &StateCommits) -> (Vec<TurnRow>, Page) {
        let shown = match self.scope.limit {
            0 => self.turns.as_slice(),
            limit => last_n(&self.turns, limit),
        };
        let index = CommitIndex::new(&self.range.commits);
        let rows = shown
            .iter()
            .map(|turn| self.turn_row(turn, state_commits, &index))
            .collect();
        let total = self.turns.len();
        let truncated = shown.len() < total;
        (rows, Page { total, truncated })
    }

    fn turn_row(
        &self,
        turn: &RecordedTurn,
        state_commits: &StateCommits,
        index: &CommitIndex,
    ) -> TurnRow {
        let receipt = turn.last_receipt();
        let todo = turn.goal.todo(turn.opened.todo).ok();
        let evidence_view = |evidence: &Evidence| EvidenceView {
            stale: !self.is_head(&evidence.code),
            ..EvidenceView::fresh(evidence.clone())
        };
        TurnRow {
            turn_id: turn.id,
            goal_id: turn.goal_id().clone(),
            todo_id: turn.opened.todo,
            text: todo.map(|todo| todo.spec.text.clone()),
            agent_id: receipt.agent.clone(),
            result_kind: turn.result(),
            summary: receipt.summary.clone(),
            verdict: receipt.work.verdict,
            is_review: turn.is_review(),
            needs_review: receipt.work.needs_review,
            undoes: turn.undoes(),
            state_commit: state_commits.turns.get(&turn.id).cloned(),
            code: turn.last_code().cloned(),
            commits: index.commits_of(turn),
            diffstat: Diffstat::of(self.workspace, turn.final_changes()),
            evidence: turn.evidence.iter().map(evidence_view).collect(),
            slots: turn.charge.slots,
            at: receipt.at,
        }
    }

    /// Every grade has an entry, even if it is 0.
    pub(super) fn evidence_by_grade(&self) -> BTreeMap<Grade, usize> {
        let grades = [Grade::Verified, Grade::Observed, Grade::Asserted];
        let mut counts = BTreeMap::from(grades.map(|grade| (grade, 0)));
        for evidence in self.turns.iter().flat_map(|turn| &turn.evidence) {
            *counts.entry(evidence.grade).or_default() += 1;
        }
        counts
    }

    pub(super) fn total_spend(&self) -> TotalSpend {
        let mut total = TotalSpend::default();
        for turn in &self.turns {
            let charge = turn.charge;
            total.turns += 1;
            total.slots = total.slots.saturating_add(charge.slots);
            total.tokens = total.tokens.saturating_add(charge.usage.tokens);
            total.cost += charge.usage.cost.amount();
        }
        total
    }
}

/// The commits of a range, arranged for finding those of a turn. The maps give their positions.
struct CommitIndex<'a> {
    commits: &'a [CodeCommit],
    by_id: HashMap<&'a Oid, usize>,
    /// The last commit that gave a path a content.
    by_content: HashMap<(&'a RepoPath, &'a PathContent), usize>,
}

impl<'a> CommitIndex<'a> {
    fn new(commits: &'a [CodeCommit]) -> Self {
        let mut by_id = HashMap::new();
        let mut by_content = HashMap::new();
        for (position, commit) in commits.iter().enumerate() {
            by_id.insert(&commit.id, position);
            for change in &commit.changes {
                by_content.insert((&change.path, &change.after), position);
            }
        }
        Self {
            commits,
            by_id,
            by_content,
        }
    }

    /// The commits that hold a turn's work, in the order of the range.
    fn commits_of(&self, turn: &RecordedTurn) -> Vec<Oid> {
        if turn.changed_nothing() {
            return vec![];
        }
        let mut positions = self.made_during(turn);
        // Commits that were rewritten, or made after the turn, are known by what they hold.
        if positions.is_empty() || turn.ended_dirty() {
            for change in turn.changes() {
                positions.extend(self.by_content.get(&(&change.path, &change.after)));
            }
        }
        let id = |position: usize| self.commits[position].id.clone();
        positions.into_iter().map(id).collect()
    }

    /// The line of first parents from a turn's last commit back to the one that it began on. Empty
    /// unless the whole line is in the range.
    fn made_during(&self, turn: &RecordedTurn) -> BTreeSet<usize> {
        let mut positions = BTreeSet::new();
        let mut next = turn.last_commit();
        while next != turn.first_commit() {
            let Some(&position) = next.and_then(|id| self.by_id.get(id)) else {
                return BTreeSet::new();
            };
            positions.insert(position);
            next = self.commits[position].first_parent.as_ref();
        }
        positions
    }
}
