//! A goal's latest turns, each with its evidence and its commits.

use std::cmp::Reverse;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::model::{
    AgentId, Claim, CodeRef, Evidence, Oid, Receipt, ReceiptKind, ResultKind, Text, Time, Todo,
    TurnId, last,
};
use crate::store::Result;
use crate::view::{EvidenceView, Page, View};

const MAX_TURNS: usize = 30;
const MAX_EVIDENCE: usize = 8;
/// How far back the log is searched for the turns' commits.
const MAX_COMMITS: usize = 1000;

#[derive(Serialize)]
pub struct Timeline<'a> {
    turns: Vec<Turn<'a>>,
    truncated: bool,
}

#[derive(Serialize)]
struct Turn<'a> {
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
    fn open_turn(&self, goal: &GoalState, todo: &'a Todo, claim: &Claim) -> Result<Turn<'a>> {
        let mut evidence: Vec<Evidence> =
            self.records(goal, last(&todo.state.evidence, MAX_EVIDENCE))?;
        evidence.retain(|evidence| evidence.turn == Some(claim.turn));
        Ok(Turn {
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

    fn closed_turn(&self, goal: &'a GoalState, receipt: &Receipt) -> Result<Turn<'a>> {
        let mut evidence: Vec<Evidence> = self.records(goal, &receipt.evidence)?;
        evidence.sort_by_key(|evidence| Reverse(evidence.grade));
        Ok(Turn {
            turn_id: receipt.turn,
            todo: goal.todo(receipt.todo).ok().map(|todo| &todo.spec.text),
            agent_id: receipt.agent.clone(),
            result_kind: receipt.result,
            summary: receipt.summary.clone(),
            evidence_total: Page::cut(&mut evidence, MAX_EVIDENCE).total,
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
        let open = goal
            .claims()
            .map(|(todo, claim)| self.open_turn(goal, todo, claim));
        let closed = receipts
            .iter()
            .filter(|receipt| receipt.kind == ReceiptKind::Closed);
        let all = open.chain(closed.map(|receipt| self.closed_turn(goal, receipt)));
        let mut turns: Vec<Turn> = all.take(MAX_TURNS + 1).collect::<Result<_>>()?;
        let truncated = Page::cut(&mut turns, MAX_TURNS).truncated;
        for commit in self
            .store
            .repo
            .log(&self.snapshot.version.commit)
            .take(MAX_COMMITS)
        {
            if turns.iter().all(|turn| turn.state_commit.is_some()) {
                break;
            }
            let commit = commit?;
            if let Some(turn) = turns
                .iter_mut()
                .find(|turn| Some(turn.turn_id) == commit.message.turn_id)
            {
                turn.state_commit.get_or_insert(commit.id);
            }
        }
        Ok(Timeline { turns, truncated })
    }
}
