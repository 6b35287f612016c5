//! A goal's turns, and what each changed in the code.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::code::recorded::{self, RecordedTurn};
use crate::kernel::code::work::{RecordedDiff, net_work};
use crate::model::{
    AgentId, BranchWork, Change, Code, CodeRef, Evidence, Fact, GoalId, Link, Oid, Opinion,
    RecordKind, RepoPath, ResultKind, Text, Time, Todo, TodoId, TurnId, is_default,
};
use crate::view::View;
use crate::workspace::{Workspace, WorkspaceError};

type Result<T> = std::result::Result<T, WorkspaceError>;

/// How many paths a row names.
const MAX_PATHS: usize = 20;

/// A turn in a list.
#[derive(Serialize)]
pub struct TurnListRow {
    turn_id: TurnId,
    goal_id: GoalId,
    todo_id: TodoId,
    text: Option<Text>,
    agent_id: AgentId,
    /// None while it is open.
    result_kind: Option<ResultKind>,
    summary: Option<Text>,
    /// When it ended, or else when it began.
    at: Time,
    slots: u64,
    paths: Vec<RepoPath>,
    total_paths: usize,
    /// This clone lacks the snapshot of some of them.
    #[serde(skip_serializing_if = "is_default")]
    not_kept: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    no_change: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code_commit: Option<Oid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    undoes: Option<TurnId>,
    /// It was a review, and gave this verdict if any.
    #[serde(skip_serializing_if = "is_default")]
    is_review: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Opinion>,
    /// It completed its todo, and had to wait for a verdict.
    #[serde(skip_serializing_if = "is_default")]
    needs_review: bool,
    /// Its work was accepted, and is not on the goal's branch: it waits, or was sent back.
    #[serde(skip_serializing_if = "is_default")]
    not_landed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    undone_by: Option<TurnId>,
    /// The lines of `git diff --stat`, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stat: Option<String>,
}

impl<'a> View<'a> {
    /// The turns of these goals, in the order in which they ended. Their evidence is not read.
    pub fn turns_without_evidence(&self, goals: &'a [GoalState]) -> Result<Vec<RecordedTurn<'a>>> {
        let mut turns = vec![];
        for goal in goals {
            let receipts = self.latest(goal, RecordKind::Receipts, usize::MAX)?;
            turns.extend(recorded::turns_of_goal(goal, receipts, vec![]));
        }
        recorded::sort_by_end(&mut turns);
        Ok(turns)
    }

    /// `changes` are the turn's own, and `undone` is what `recorded::undone_turns` gives.
    pub fn turn_row(
        &self,
        turn: &RecordedTurn,
        changes: &[Change],
        undone: &HashMap<TurnId, TurnId>,
    ) -> TurnListRow {
        let receipt = turn.last_receipt();
        let paths = paths_of(changes);
        let workspace = Workspace::of(&self.store.repo);
        let is_kept =
            workspace.is_ok_and(|it| changes.iter().all(|change| it.has_both_sides(change)));
        TurnListRow {
            turn_id: turn.id,
            goal_id: turn.goal_id().clone(),
            todo_id: receipt.todo,
            text: turn
                .goal
                .todo(receipt.todo)
                .ok()
                .map(|todo| todo.spec.text.clone()),
            agent_id: receipt.agent.clone(),
            result_kind: turn.result(),
            summary: receipt.summary.clone(),
            at: receipt.at,
            slots: turn.charge.slots,
            total_paths: paths.len(),
            paths: paths.into_iter().take(MAX_PATHS).collect(),
            not_kept: !is_kept,
            no_change: receipt.work.no_change.clone(),
            code_commit: receipt.work.commit.clone().or(landed_commit(turn)),
            undoes: turn.undoes(),
            is_review: receipt.work.is_review,
            verdict: receipt.work.verdict.map(|given| given.verdict),
            needs_review: receipt.work.needs_review,
            not_landed: !changes.is_empty() && self.has_not_landed(turn),
            undone_by: undone.get(&turn.id).copied(),
            stat: None,
        }
    }

    fn has_not_landed(&self, turn: &RecordedTurn) -> bool {
        let Ok(todo) = turn.goal.todo(turn.opened.todo) else {
            return false;
        };
        // A todo that has never had work to land was done in place, before the goal had a branch.
        let has_offered = *todo.state.branch != BranchWork::default();
        // A todo links only its latest evidence, so an earlier landing may be out of sight.
        let is_all_in_sight = todo.state.evidence.len() < Todo::MAX_LINKS;
        if turn.result() != Some(ResultKind::ValidatedCompletion)
            || !has_offered
            || !is_all_in_sight
        {
            return false;
        }
        let is_its_landing = |item: &Evidence| {
            item.turn == Some(turn.id) && matches!(item.fact, Fact::Landed { .. })
        };
        let evidence = self.records(turn.goal, &todo.state.evidence);
        evidence.is_ok_and(|all: Vec<Evidence>| !all.iter().any(is_its_landing))
    }

    /// What some turns of one todo changed together, sorted by path. That includes what they were
    /// not allowed to change, and what their checks did to tracked files. A path has several
    /// changes if other work came between them.
    pub fn changes_of(&self, turns: &[&RecordedTurn]) -> Result<Vec<Change>> {
        let mut diffs = vec![];
        for turn in turns {
            diffs.extend(self.diffs_of(turn)?);
        }
        let mut changes = net_work(&diffs);
        let by_agent: BTreeSet<RepoPath> = changes.iter().map(|it| it.path.clone()).collect();
        let last_landing = diffs.iter().rposition(|diff| diff.is_landing);
        diffs.drain(..last_landing.unwrap_or(0));
        diffs.retain(|diff| diff.by_check);
        for diff in &mut diffs {
            diff.by_check = false;
        }
        let by_checks = net_work(&diffs).into_iter();
        let head = turns.last().and_then(|turn| turn.last_commit());
        changes.extend(
            by_checks.filter(|it| !by_agent.contains(&it.path) && self.is_tracked(head, &it.path)),
        );
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(changes)
    }

    fn is_tracked(&self, commit: Option<&Oid>, path: &RepoPath) -> bool {
        let repo = &self.store.repo;
        let found = repo
            .tree_of(commit)
            .and_then(|tree| repo.lookup(tree, &path.to_bytes()));
        found.is_ok_and(|entry| entry.is_some())
    }

    /// Oldest first.
    fn diffs_of(&self, turn: &RecordedTurn) -> Result<Vec<RecordedDiff>> {
        let receipt = turn.last_receipt();
        // A diff that was recorded at a handoff, or after the turn's end, is linked only by the todo.
        let mut links: Vec<Link> = vec![];
        if let Ok(todo) = turn.goal.todo(receipt.todo) {
            links.clone_from(&todo.state.evidence);
        }
        let dropped: Vec<Link> = receipt
            .evidence
            .iter()
            .filter(|it| !links.contains(it))
            .copied()
            .collect();
        let mut evidence: Vec<Evidence> = self.records(turn.goal, dropped.iter().chain(&links))?;
        evidence.retain(|item| item.turn == Some(turn.id));
        let mut diffs = RecordedDiff::among(evidence);

        let refused = &receipt.work.refused_paths;
        if !refused.is_empty()
            && let Some(start) = self.code_if_known(turn.goal, turn.opened.code.as_ref())?
            && let Some(end) = self.code_if_known(turn.goal, receipt.code.as_ref())?
        {
            let mut changes = Workspace::of(&self.store.repo)?.changes(&start, &end)?;
            changes.retain(|change| refused.contains(&change.path));
            diffs.push(RecordedDiff {
                todo: Some(receipt.todo),
                turn: Some(turn.id),
                by_check: false,
                is_landing: false,
                changes,
                at: receipt.at,
            });
        }
        Ok(diffs)
    }

    /// None if this clone lacks the commit that the code stands on.
    pub fn code_if_known(&self, goal: &GoalState, code: Option<&CodeRef>) -> Result<Option<Code>> {
        match (code, Workspace::of(&self.store.repo)) {
            (Some(code), Ok(workspace)) if workspace.knows(code) => {
                Ok(Some(self.stored_code(goal, code)?))
            }
            _ => Ok(None),
        }
    }
}

/// The commit with which a turn's work is on its goal's branch.
fn landed_commit(turn: &RecordedTurn) -> Option<Oid> {
    let todo = turn.goal.todo(turn.opened.todo).ok()?;
    let landed = todo.state.branch.landed.as_ref()?;
    (landed.turn == turn.id).then(|| landed.commit.clone())
}

/// Each path once. The changes are sorted by path.
pub fn paths_of(changes: &[Change]) -> Vec<RepoPath> {
    let mut paths: Vec<RepoPath> = changes.iter().map(|change| change.path.clone()).collect();
    paths.dedup();
    paths
}
