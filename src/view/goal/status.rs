//! `status`: one screen that says what needs a person, and whether to go on.

use serde::Serialize;

use crate::kernel::decide::RunState;
use crate::kernel::gate::effect;
use crate::kernel::share::conflict;
use crate::kernel::todo::monitor;
use crate::kernel::{GoalState, Hold};
use crate::model::{
    About, AgentId, Claim, Evidence, Fact, Gate, GateId, GoalId, Id, Oid, ReceiptKind, RecordKind,
    Status, Text, Time, Todo, TodoId, excerpt, word_enum,
};
use crate::store::{Distance, LastTick, Result};
use crate::view::goal::Counts;
use crate::view::{EvidenceView, Page, ShouldRun, View};

const MAX_CLAIMS: usize = 5;

#[derive(Serialize)]
pub struct StatusView<'a> {
    state_commit: &'a Oid,
    goals: Vec<GoalStatus<'a>>,
    #[serde(flatten)]
    page: Page,
    attention: Vec<Attention<'a>>,
    attention_total: usize,
    heartbeat: Option<Heartbeat>,
    sync: Option<Sync>,
    /// The time that is shown, if it is not the present.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<Time>,
}

/// As of the last contact: `status` asks no remote.
#[derive(Serialize)]
pub struct Sync {
    pub remote: Text,
    pub ahead: usize,
    behind: usize,
    last_sync_at: Option<Time>,
    pub problem: Option<String>,
}

#[derive(Serialize)]
struct Heartbeat {
    #[serde(flatten)]
    last_tick: LastTick,
    running: bool,
}

#[derive(Serialize)]
struct GoalStatus<'a> {
    objective: &'a Text,
    #[serde(flatten)]
    decision: ShouldRun,
    read_only: bool,
    provisional: bool,
    todos: Counts,
    claims: Vec<Working<'a>>,
    claims_total: usize,
    latest_evidence: Option<EvidenceView>,
}

#[derive(Serialize)]
struct Working<'a> {
    todo_id: TodoId,
    text: &'a Text,
    claimed_by: &'a AgentId,
    expires_at: Time,
}

word_enum! {
    /// Most urgent first.
    Concern { Gate = "gate", Exec = "exec", Conflict = "conflict", Rejected = "rejected", Expired = "expired", Blocked = "blocked", Provider = "provider" }
}

#[derive(Serialize)]
pub struct Attention<'a> {
    pub kind: Concern,
    pub goal_id: &'a GoalId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate_id: Option<GateId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub todo_id: Option<TodoId>,
    pub text: String,
    pub command: String,
}

impl<'a> View<'a> {
    pub fn attention(&self, goal: &'a GoalState) -> Vec<Attention<'a>> {
        let (board, goal_id) = (self.board(goal), &goal.goal.id);
        let of_gate = |kind, gate: &Gate, verb: &str| Attention {
            kind,
            goal_id,
            gate_id: Some(gate.id),
            todo_id: None,
            text: excerpt(&gate.question, 300),
            command: format!("loopx gate {verb} {}", gate.id.short()),
        };
        let of_todo = |todo: &'a Todo| {
            let (kind, why, words) = match board.gate_on(todo) {
                Some(hold @ Hold::Rejected(..)) => (Concern::Rejected, hold.to_string(), "show"),
                Some(_) => return None,
                None if todo.state.status == Status::Blocked => {
                    (Concern::Blocked, board.hold(todo)?.to_string(), "show")
                }
                None => {
                    let lease = board
                        .lease(todo)
                        .filter(|lease| !lease.is_live() || !lease.keeps_out(self.caller))?;
                    let why = if lease.is_live() {
                        "who is no longer running"
                    } else {
                        "whose lease ran out"
                    };
                    (
                        Concern::Expired,
                        format!("was left by {}, {why}", lease.claim.agent),
                        "claim",
                    )
                }
            };
            let text = format!("\"{}\" {why}", excerpt(&todo.spec.text, 50));
            Some(Attention {
                kind,
                goal_id,
                gate_id: None,
                todo_id: Some(todo.id),
                text,
                command: format!("loopx todo {words} {}", todo.id.short()),
            })
        };
        let gates = board
            .open_gates
            .iter()
            .map(|gate| of_gate(Concern::Gate, gate, "show"));
        let approved = effect::pending(goal).map(|gate| match self.moved_head(goal, gate) {
            Some(_) => Attention {
                text: format!(
                    "{} HEAD has moved since, so it cannot run.",
                    excerpt(&gate.question, 60)
                ),
                ..of_gate(Concern::Exec, gate, "show")
            },
            None => of_gate(Concern::Exec, gate, "exec"),
        });
        let troubled = goal.todos.matching(|todo| {
            !todo.is_closed() && (todo.status == Status::Blocked || todo.flags.claimed)
        });
        let conflicts = conflict::open_conflicts(goal).filter_map(|conflict| {
            let About::Clash {
                todo,
                field,
                kept,
                lost,
            } = &conflict.about
            else {
                return None;
            };
            let of = todo.map_or("the goal".to_owned(), |id| id.short());
            let text = format!(
                "A merge kept \"{}\" over \"{}\" as the {field} of {of}",
                excerpt(kept, 40),
                excerpt(lost, 40)
            );
            Some(Attention {
                kind: Concern::Conflict,
                goal_id,
                gate_id: None,
                todo_id: *todo,
                text,
                command: "loopx conflict list".to_owned(),
            })
        });
        let unanswered = monitor::open(goal)
            .filter(|_| !self.is_past)
            .filter_map(|(todo, _)| {
                Some(Attention {
                    kind: Concern::Provider,
                    goal_id,
                    gate_id: None,
                    todo_id: Some(todo.id),
                    text: self.store.local.schedule(todo).fault?.detail,
                    command: format!("loopx monitor poll {}", todo.id.short()),
                })
            });
        gates
            .chain(approved)
            .chain(conflicts)
            .chain(troubled.filter_map(of_todo))
            .chain(unanswered)
            .collect()
    }

    /// Through the todos of the latest turns, which is much less to read than a busy day's evidence.
    fn recent_evidence(&self, goal: &GoalState) -> Result<Vec<Evidence>> {
        let closed = goal
            .receipts
            .iter()
            .filter(|receipt| receipt.kind == ReceiptKind::Closed);
        let open = goal
            .claims()
            .map(|(todo, claim)| (claim.renewed_at, todo.id));
        let mut turns: Vec<(Time, TodoId)> = closed
            .map(|receipt| (receipt.at, receipt.todo))
            .chain(open)
            .collect();
        turns.sort_by_key(|(at, _)| *at);
        let todos = turns.iter().rev().filter_map(|(_, id)| goal.todo(*id).ok());
        match &todos
            .filter(|todo| !todo.state.evidence.is_empty())
            .take(3)
            .collect::<Vec<_>>()[..]
        {
            [] => self.latest(goal, RecordKind::Evidence, 10),
            todos => self.records(
                goal,
                todos
                    .iter()
                    .rev()
                    .flat_map(|todo| crate::view::last(&todo.state.evidence, 10)),
            ),
        }
    }

    /// Of one settlement's evidence, the strongest speaks for it.
    pub fn latest_evidence(&self, goal: &GoalState) -> Result<Option<EvidenceView>> {
        let strength = |evidence: &Evidence| {
            (
                evidence.at,
                evidence.grade,
                !matches!(&evidence.fact, Fact::Text { .. }),
            )
        };
        let latest = self.recent_evidence(goal)?.into_iter().max_by_key(strength);
        Ok(self.evidence(goal, latest.into_iter().collect())?.pop())
    }

    fn goal_status(&self, goal: &'a GoalState, decision: ShouldRun) -> Result<GoalStatus<'a>> {
        let working = |(todo, claim): (&'a Todo, &'a Claim)| {
            let lease = self.lease(goal, todo).filter(|lease| lease.active)?;
            Some(Working {
                todo_id: todo.id,
                text: &todo.spec.text,
                claimed_by: &claim.agent,
                expires_at: lease.expires_at,
            })
        };
        let mut claims: Vec<Working> = goal.claims().filter_map(working).collect();
        Ok(GoalStatus {
            objective: &goal.goal.objective,
            decision,
            read_only: goal.goal.write_scope.is_empty(),
            provisional: goal.goal.provisional,
            todos: Counts::of(goal),
            claims_total: Page::cut(&mut claims, MAX_CLAIMS).total,
            claims,
            latest_evidence: self.latest_evidence(goal)?,
        })
    }

    pub fn sync(&self) -> Result<Option<Sync>> {
        let Some(contact) = self
            .snapshot
            .state
            .settings
            .sharing
            .as_ref()
            .and_then(|_| self.store.remote_state())
        else {
            return Ok(None);
        };
        let Distance { ahead, behind } = self
            .store
            .distance(&contact, &self.snapshot.version.commit)?;
        Ok(Some(Sync {
            remote: contact.remote.label(),
            ahead,
            behind,
            last_sync_at: contact.synced_at,
            problem: contact.problem,
        }))
    }

    /// Finished goals come last.
    pub fn status(&self, goals: &'a [GoalState], limit: usize) -> Result<StatusView<'a>> {
        let mut attention: Vec<Attention> =
            goals.iter().flat_map(|goal| self.attention(goal)).collect();
        attention.sort_by_key(|item| item.kind);
        let mut decided: Vec<(&GoalState, ShouldRun)> = goals
            .iter()
            .map(|goal| (goal, self.should_run(goal)))
            .collect();
        decided.sort_by_key(|(goal, decision)| {
            (decision.state == RunState::Terminal, goal.goal.created_at)
        });
        Ok(StatusView {
            state_commit: &self.snapshot.version.commit,
            page: Page::cut(&mut decided, limit),
            goals: decided
                .into_iter()
                .map(|(goal, decision)| self.goal_status(goal, decision))
                .collect::<Result<_>>()?,
            attention_total: Page::cut(&mut attention, limit).total,
            attention,
            sync: if self.is_past { None } else { self.sync()? },
            at: self.is_past.then_some(self.now),
            heartbeat: self
                .store
                .local
                .latest_heartbeat()
                .filter(|_| !self.is_past)
                .map(|latest| Heartbeat {
                    last_tick: latest.tick,
                    running: latest.is_running,
                }),
        })
    }
}
