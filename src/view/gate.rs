//! A gate as its owner needs to see it: the question, what is at stake, what is known, and the line that answers it.

use serde::Serialize;

use crate::kernel::gate::effect;
use crate::kernel::goal::quota::{self, Budget};
use crate::kernel::{self, GateStatus, GoalState};
use crate::model::{
    AgentId, Answer, Effect, Gate, GateId, GateKind, GoalId, Id, Link, Note, Oid, RecordKind, Text,
    Time, Todo, TodoId, Verdict, last,
};
use crate::store::Result;
use crate::view::goal::TermsView;
use crate::view::todo::TurnView;
use crate::view::{EvidenceView, View};

const MAX_SHOWN: usize = 10;

#[derive(Serialize)]
pub struct GateRow<'a> {
    pub gate_id: GateId,
    pub goal_id: &'a GoalId,
    pub question: &'a Text,
    pub status: GateStatus,
    #[serde(flatten)]
    pub kind: &'a GateKind,
    pub blocks: &'a [TodoId],
    pub blocks_all: bool,
    pub asked_by: &'a AgentId,
    pub asked_at: Time,
    pub answer: Option<&'a Answer>,
    pub relayed: bool,
    /// What to run next: the answer while it is open, then the command if that was approved.
    pub next_command: Option<String>,
}

#[derive(Serialize)]
pub struct GateView<'a> {
    #[serde(flatten)]
    pub row: GateRow<'a>,
    blocked_todos: Vec<Blocked<'a>>,
    /// For a grant: the goal as it would be.
    #[serde(skip_serializing_if = "Option::is_none")]
    would_be: Option<Granted>,
    /// For an audit: what the owner is to judge.
    #[serde(skip_serializing_if = "Option::is_none")]
    judged: Option<TermsView>,
    /// For a command: today's HEAD, if the command would not run on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    moved_head: Option<Oid>,
    /// For an outcome: the command in doubt.
    #[serde(skip_serializing_if = "Option::is_none")]
    in_doubt: Option<&'a GateKind>,
    /// The owner's reason, if the same command was rejected before.
    #[serde(skip_serializing_if = "Option::is_none")]
    rejected_before: Option<&'a Answer>,
    receipt: Option<&'a Effect>,
    turns: Vec<TurnView>,
    tried: Vec<Note>,
    evidence: Vec<EvidenceView>,
}

#[derive(Serialize)]
struct Blocked<'a> {
    todo_id: TodoId,
    text: &'a Text,
}

#[derive(Serialize)]
struct Granted {
    #[serde(flatten)]
    terms: TermsView,
    quota: Budget,
}

fn next_command(goal: &GoalState, gate: &Gate, status: GateStatus) -> Option<String> {
    let id = gate.id.short();
    match (&gate.kind, status) {
        (GateKind::Question { options }, GateStatus::Open) if options.is_empty() => {
            Some(format!("loopx gate answer {id} --text 'Your answer'"))
        }
        (GateKind::Question { .. }, GateStatus::Open) => {
            Some(format!("loopx gate answer {id} --option 1"))
        }
        (_, GateStatus::Open) => Some(format!("loopx gate approve {id}")),
        _ => effect::pending(goal)
            .any(|pending| pending.id == gate.id)
            .then(|| format!("loopx gate exec {id}")),
    }
}

impl<'a> View<'a> {
    pub fn gate_row(&self, goal: &'a GoalState, gate: &'a Gate) -> GateRow<'a> {
        let (status, answer) = (goal.status(gate), goal.answer(gate));
        GateRow {
            gate_id: gate.id,
            goal_id: &goal.goal.id,
            question: &gate.question,
            status,
            kind: &gate.kind,
            blocks: &gate.blocks,
            blocks_all: gate.blocks_all,
            asked_by: &gate.asked_by,
            asked_at: gate.at,
            answer,
            relayed: answer.is_some_and(|answer| answer.relayed),
            next_command: next_command(goal, gate, status),
        }
    }

    /// Open gates first, oldest first; then the rest, newest first.
    pub fn gates(&self, goals: &'a [GoalState], status: Option<GateStatus>) -> Vec<GateRow<'a>> {
        let mut rows: Vec<GateRow> = goals
            .iter()
            .flat_map(|goal| goal.gates.iter().map(|gate| self.gate_row(goal, gate)))
            .collect();
        rows.retain(|row| status.is_none_or(|status| row.status == status));
        rows.sort_by_key(|row| {
            if row.status == GateStatus::Open {
                Ok(row.asked_at)
            } else {
                Err(std::cmp::Reverse(row.asked_at))
            }
        });
        rows
    }

    /// Today's HEAD, if the gate has a command that has not started and would not run on it.
    pub(super) fn moved_head(&self, goal: &GoalState, gate: &Gate) -> Option<Oid> {
        let GateKind::Command { command, code, .. } = &gate.kind else {
            return None;
        };
        let bound = goal
            .answer(gate)
            .map_or(code.head.as_ref(), |answer| answer.code_commit.as_ref());
        let depends_on_head = !self.is_past
            && effect::latest(goal, gate.id).is_none()
            && !bound.is_some_and(|commit| effect::names(command, commit));
        depends_on_head
            .then(|| self.store.repo.resolve("HEAD"))
            .flatten()
            .filter(|head| Some(head) != bound)
    }

    pub fn gate(&self, goal: &'a GoalState, gate: &'a Gate) -> Result<GateView<'a>> {
        let row = self.gate_row(goal, gate);
        let blocked: Vec<&Todo> = gate
            .blocks
            .iter()
            .take(MAX_SHOWN)
            .filter_map(|id| goal.todo(*id).ok())
            .collect();
        let links: Vec<Link> = blocked
            .iter()
            .flat_map(|todo| last(&todo.state.evidence, 4))
            .copied()
            .collect();
        let evidence = match last(&links, MAX_SHOWN) {
            [] => self
                .latest(goal, RecordKind::Evidence, 4)?
                .into_iter()
                .rev()
                .collect(),
            links => self.records(goal, links)?,
        };
        let tried: Vec<Link> = blocked
            .iter()
            .flat_map(|todo| &todo.state.notes)
            .filter(|link| link.kind == RecordKind::Tried)
            .copied()
            .collect();
        let mut view = GateView {
            blocked_todos: blocked
                .iter()
                .map(|todo| Blocked {
                    todo_id: todo.id,
                    text: &todo.spec.text,
                })
                .collect(),
            would_be: None,
            judged: None,
            moved_head: None,
            in_doubt: None,
            rejected_before: None,
            receipt: effect::latest(
                goal,
                if let GateKind::Outcome { of } = gate.kind {
                    of
                } else {
                    gate.id
                },
            ),
            turns: vec![],
            tried: self.records(goal, last(&tried, MAX_SHOWN))?,
            evidence: self.evidence(goal, evidence)?,
            row,
        };
        match &gate.kind {
            GateKind::Grant { proposal } => {
                view.would_be =
                    kernel::goal::granted(proposal, &goal.goal, crate::shell::find_guard)
                        .ok()
                        .map(|granted| Granted {
                            quota: quota::budget(
                                &self.snapshot.state,
                                &GoalState::new(granted.clone()),
                                self.now,
                            ),
                            terms: granted.into(),
                        });
            }
            GateKind::Audit { .. } => view.judged = Some(goal.goal.clone().into()),
            GateKind::Outcome { of } => view.in_doubt = goal.gate(*of).ok().map(|gate| &gate.kind),
            GateKind::Stall => {
                view.turns = blocked
                    .first()
                    .map(|todo| self.turns(goal, todo, 5))
                    .transpose()?
                    .unwrap_or_default()
            }
            GateKind::Command { command, .. } => {
                view.moved_head = view
                    .row
                    .next_command
                    .as_ref()
                    .and_then(|_| self.moved_head(goal, gate));
                let same = goal.gates.iter().filter(|other| {
                    other.id != gate.id
                        && matches!(&other.kind, GateKind::Command { command: theirs, .. } if theirs == command)
                });
                view.rejected_before = same
                    .filter_map(|other| goal.answer(other))
                    .rfind(|answer| answer.verdict == Verdict::Rejected);
            }
            _ => {}
        }
        Ok(view)
    }
}
