//! A goal's latest turns, each with its evidence and its commits.

use std::cmp::Reverse;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::model::{
    AgentId, Claim, CodeRef, Evidence, Oid, Receipt, ReceiptKind, ResultKind, Text, Time, Todo,
    TurnId, last_n,
};
use crate::store::Result;
use crate::view::{EvidenceView, View};

const MAX_TURNS: usize = 30;
const MAX_EVIDENCE: usize = 8;
/// How far back the log is searched for the turns' commits.
const MAX_COMMITS: usize = 1000;

#[derive(Serialize)]
pub struct Timeline<'a> {
    turns: Vec<TimelineTurn<'a>>,
    truncated: bool,
}

#[derive(Serialize)]
struct TimelineTurn<'a> {
    turn_id: TurnId,
    todo: Option<&'a Text>,
    agent_id: AgentId,
    /// None while it is open.
    result_kind: Option<ResultKind>,
    summary: Option<Text>,
    evidence: Vec<EvidenceView>,
    evidence_total: usize,
    code: Option<CodeRef>,
    /// The last commit of the state that names it.
    state_commit: Option<Oid>,
    at: Time,
}

impl<'a> View<'a> {
    fn open_turn(
        &self,
        goal: &GoalState,
        todo: &'a Todo,
        claim: &Claim,
    ) -> Result<TimelineTurn<'a>> {
        let mut evidence: Vec<Evidence> =
            self.records(goal, last_n(&todo.state.evidence, MAX_EVIDENCE))?;
        evidence.retain(|evidence| evidence.turn == Some(claim.turn));
        Ok(TimelineTurn {
            turn_id: claim.turn,
            todo: Some(&todo.spec.text),
            agent_id: claim.agent.clone(),
            result_kind: None,
            summary: None,
            evidence_total: evidence.len(),
            evidence: self.evidence(goal, evidence)?,
            code: Some(claim.code.clone()),
            state_commit: None,
            at: claim.opened_at,
        })
    }

    fn closed_turn(&self, goal: &'a GoalState, receipt: &Receipt) -> Result<TimelineTurn<'a>> {
        let mut evidence: Vec<Evidence> = self.records(goal, &receipt.evidence)?;
        evidence.sort_by_key(|evidence| Reverse(evidence.grade));
        let evidence_total = evidence.len();
        evidence.truncate(MAX_EVIDENCE);
        Ok(TimelineTurn {
            turn_id: receipt.turn,
            todo: goal.todo(receipt.todo).ok().map(|todo| &todo.spec.text),
            agent_id: receipt.agent.clone(),
            result_kind: receipt.result,
            summary: receipt.summary.clone(),
            evidence_total,
            evidence: self.evidence(goal, evidence)?,
            code: receipt.code.clone(),
            state_commit: None,
            at: receipt.at,
        })
    }

    /// Open turns, then the closed ones in `receipts`, which are newest first.
    pub(super) fn timeline(
        &self,
        goal: &'a GoalState,
        receipts: &[Receipt],
    ) -> Result<Timeline<'a>> {
        let mut turns = vec![];
        let mut closed = receipts
            .iter()
            .filter(|receipt| receipt.kind == ReceiptKind::Closed);
        for (todo, claim) in goal.claims().take(MAX_TURNS) {
            turns.push(self.open_turn(goal, todo, claim)?);
        }
        for receipt in closed.by_ref().take(MAX_TURNS - turns.len()) {
            turns.push(self.closed_turn(goal, receipt)?);
        }
        let truncated = goal.claims().count() > MAX_TURNS || closed.next().is_some();
        self.find_state_commits(&mut turns)?;
        Ok(Timeline { turns, truncated })
    }

    /// Gives each turn the latest commit of the state that names it.
    fn find_state_commits(&self, turns: &mut [TimelineTurn]) -> Result<()> {
        let log = self.store.repo.log(&self.snapshot.version.commit);
        for commit in log.take(MAX_COMMITS) {
            if turns.iter().all(|turn| turn.state_commit.is_some()) {
                break;
            }
            let commit = commit?;
            let named = commit.message.turn_id;
            if let Some(turn) = turns.iter_mut().find(|turn| Some(turn.turn_id) == named) {
                turn.state_commit.get_or_insert(commit.id);
            }
        }
        Ok(())
    }
}
