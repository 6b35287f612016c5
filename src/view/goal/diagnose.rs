//! `diagnose`: why the loop is not moving, and for each cause the command that mends it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::kernel::decide::{self, Action, RunState};
use crate::kernel::goal::audit;
use crate::kernel::goal::quota::{Budget, Limit};
use crate::kernel::{Board, GoalState, Hold};
use crate::model::{
    Condition, GateId, GateKind, GoalId, Id, Oid, Role, Status, Todo, TodoId, counted, excerpt,
    listed, shell_word, word_enum,
};
use crate::store::keys::Keys;
use crate::store::{Result, StoreError};
use crate::view::goal::status::{Attention, Concern};
use crate::view::{Page, View};

word_enum! {
    /// What stops the most comes first.
    Cause {
        Health = "health",
        Untrusted = "untrusted_key",
        NoGoal = "no_goal",
        Paused = "paused",
        Budget = "budget",
        Stall = "stall",
        Gate = "gate",
        Exec = "exec",
        Rejected = "rejected",
        Blocked = "blocked",
        Expired = "expired",
        Conflict = "conflict",
        Provider = "provider",
        Failing = "failing",
        Waiting = "waiting",
        Idle = "idle",
        Unpushed = "unpushed",
        Stale = "stale_evidence",
    }
}

#[derive(Serialize)]
struct Finding {
    kind: Cause,
    goal_id: Option<GoalId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gate_id: Option<GateId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    todo_id: Option<TodoId>,
    text: String,
    /// How many further todos wait for this, directly or through others.
    holds_up: usize,
    command: String,
    /// Only the owner can run the command.
    for_owner: bool,
}

#[derive(Serialize)]
pub struct Diagnosis {
    state_commit: Option<Oid>,
    /// Whether any goal has a turn to give or one under way.
    moving: bool,
    finished: bool,
    findings: Vec<Finding>,
    #[serde(flatten)]
    page: Page,
}

impl Finding {
    fn new(kind: Cause, text: impl ToString, command: impl Into<String>) -> Self {
        let (text, command) = (text.to_string(), command.into());
        Self {
            kind,
            goal_id: None,
            gate_id: None,
            todo_id: None,
            text,
            holds_up: 0,
            command,
            for_owner: false,
        }
    }

    fn of_todo(kind: Cause, todo: &Todo, why: impl std::fmt::Display, command: String) -> Self {
        Self {
            todo_id: Some(todo.id),
            ..Self::new(
                kind,
                format!("\"{}\" {why}", excerpt(&todo.spec.text, 50)),
                command,
            )
        }
    }

    fn for_owner(self) -> Self {
        Self {
            for_owner: true,
            ..self
        }
    }
}

impl Diagnosis {
    pub fn of_damage(fault: &StoreError) -> Self {
        let findings = vec![Finding::new(Cause::Health, fault, "loopx repair")];
        Self {
            state_commit: None,
            moving: false,
            finished: false,
            findings,
            page: Page {
                total: 1,
                truncated: false,
            },
        }
    }
}

/// The unfinished todos that wait for each todo.
struct Dependents(HashMap<TodoId, Vec<TodoId>>);

impl Dependents {
    fn of(goal: &GoalState) -> Self {
        let mut map: HashMap<TodoId, Vec<TodoId>> = HashMap::new();
        for todo in goal.todos.iter() {
            // Whoever waits for a superseded todo waits for its replacements.
            let awaited = if todo.is_closed() {
                &todo.state.replaced_by
            } else {
                &todo.spec.after
            };
            awaited
                .iter()
                .for_each(|id| map.entry(*id).or_default().push(todo.id));
        }
        Self(map)
    }

    fn behind(&self, goal: &GoalState, roots: &[TodoId]) -> HashSet<TodoId> {
        let (mut pending, mut seen) = (roots.to_vec(), HashSet::new());
        while let Some(id) = pending.pop() {
            pending.extend(
                self.0
                    .get(&id)
                    .into_iter()
                    .flatten()
                    .filter(|next| seen.insert(**next)),
            );
        }
        seen.retain(|id| goal.todo(*id).is_ok_and(|todo| !todo.is_closed()));
        seen
    }
}

/// What lifts a hold that no gate and no other todo is the cause of.
fn waiting(board: &Board, todo: &Todo, hold: Hold) -> Option<Finding> {
    let id = todo.id.short();
    let command = match hold {
        Hold::Parked(Status::Deferred, _) => format!("loopx todo update {id} --status open"),
        Hold::MeantFor(agent) => format!("loopx todo claim {id} --agent-id {}", shell_word(agent)),
        Hold::Author(_) | Hold::NotFor(_) => format!("loopx todo claim {id} --agent-id reviewer"),
        Hold::Capability(name) => format!(
            "loopx todo claim {id} --available-capability {}",
            shell_word(name)
        ),
        Hold::Watching | Hold::Waits(Condition::MonitorChanged { .. }) => {
            decide::command(board, "monitor poll")
        }
        Hold::NotBefore(_) | Hold::Waits(_) => format!("loopx todo show {id}"),
        _ => return None,
    };
    Some(Finding::of_todo(Cause::Waiting, todo, hold, command))
}

fn failing(todo: &Todo) -> Option<Finding> {
    let why = match Action::on(todo) {
        _ if !todo.state.out_of_scope.is_empty() => {
            format!(
                "left changes outside its scope: {}",
                listed(
                    todo.state
                        .out_of_scope
                        .iter()
                        .map(|stray| &stray.change.path),
                    3
                )
            )
        }
        Action::Replan => format!(
            "made no progress in {} in a row",
            counted(todo.state.strikes as usize, "turn")
        ),
        Action::Repair => "failed its last check".to_owned(),
        _ => return None,
    };
    Some(Finding::of_todo(
        Cause::Failing,
        todo,
        why,
        format!("loopx todo show {}", todo.id.short()),
    ))
}

/// Twice the limit that is reached.
fn raise(board: &Board, budget: &Budget) -> Option<String> {
    if board.goal.goal.provisional {
        return Some(decide::command(board, "gate list"));
    }
    let flag = match budget.reached? {
        Limit::Slots => format!("compute {}", (budget.compute * 2.0).clamp(0.1, 1000.0)),
        Limit::Turns => format!("turns {}", budget.spent_turns.max(1).saturating_mul(2)),
        Limit::Tokens => format!("tokens {}", budget.spent_tokens.saturating_mul(2)),
        Limit::Cost => format!("cost {:.2}", budget.spent_cost * 2.0),
    };
    Some(decide::command(
        board,
        &format!("configure-goal --quota-{flag}"),
    ))
}

impl<'a> View<'a> {
    /// An item of the attention queue, with the command that ends it in place of the one that shows it.
    fn recovery(&self, goal: &'a GoalState, item: Attention) -> Finding {
        let gate = item.gate_id.and_then(|id| goal.gate(id).ok());
        let reopen = item
            .todo_id
            .map(|id| format!("loopx todo update {} --status open", id.short()));
        let (kind, command) = match (item.kind, gate) {
            (Concern::Gate, Some(gate)) if gate.kind == GateKind::Stall => {
                (Cause::Stall, self.gate_row(goal, gate).next_command)
            }
            (Concern::Gate, gate) => (
                Cause::Gate,
                gate.and_then(|gate| self.gate_row(goal, gate).next_command),
            ),
            (Concern::Exec, _) => (Cause::Exec, None),
            (Concern::Provider, _) => (Cause::Provider, None),
            (Concern::Conflict, _) => (Cause::Conflict, None),
            (Concern::Expired, _) => (Cause::Expired, None),
            (Concern::Rejected, _) => (Cause::Rejected, reopen),
            (Concern::Blocked, _) => (Cause::Blocked, reopen),
        };
        Finding {
            gate_id: item.gate_id,
            todo_id: item.todo_id,
            for_owner: matches!(item.kind, Concern::Gate | Concern::Rejected),
            ..Finding::new(kind, item.text, command.unwrap_or(item.command))
        }
    }

    /// A goal's findings, and whether it is moving.
    fn examine(&self, goal: &'a GoalState) -> Result<(Vec<Finding>, bool)> {
        let board = self.board(goal);
        let (decision, queue) = (decide::decide(&board), board.queue());
        let is_worked_on = queue
            .iter()
            .any(|todo| matches!(board.hold(todo), Some(Hold::Held(_))));
        let mut found: Vec<Finding> = self
            .attention(goal)
            .into_iter()
            .map(|item| self.recovery(goal, item))
            .collect();
        found.extend(
            queue
                .iter()
                .filter(|todo| board.gate_on(todo).is_none())
                .filter_map(|todo| failing(todo)),
        );
        let is_driven = self.is_past
            || self
                .store
                .local
                .latest_heartbeat()
                .is_some_and(|heartbeat| heartbeat.is_running);
        match (
            decision.state,
            decision
                .budget
                .throttle()
                .zip(raise(&board, &decision.budget)),
        ) {
            (RunState::Terminal, _) => {}
            (RunState::Paused, _) => {
                let words = if goal.goal.paused {
                    "goal resume"
                } else {
                    "configure-goal --quota-compute 1"
                };
                found.push(
                    Finding::new(
                        Cause::Paused,
                        &decision.reason,
                        decide::command(&board, words),
                    )
                    .for_owner(),
                );
            }
            (_, Some((why, command))) => {
                found.push(Finding::new(Cause::Budget, why, command).for_owner())
            }
            _ if !decision.action.runs() => {
                found.extend(
                    queue
                        .iter()
                        .filter_map(|todo| waiting(&board, todo, board.hold(todo)?)),
                );
            }
            _ if is_worked_on || is_driven => {}
            _ => {
                let text = format!(
                    "{}, but no turn is open and no heartbeat runs here",
                    decision.reason
                );
                found.push(Finding::new(
                    Cause::Idle,
                    text,
                    crate::view::next_step::command_line(&decision.next),
                ));
            }
        }
        // While a turn is open, the code is meant to differ from its evidence.
        if let Some(stale) = self
            .latest_evidence(goal)?
            .filter(|it| it.stale && goal.claims().next().is_none())
        {
            let paths = Some(listed(&stale.stale_paths, 3)).filter(|paths| !paths.is_empty());
            let text = format!(
                "the code has changed since the latest evidence, and no check has seen that{}",
                paths.map(|paths| format!(": {paths}")).unwrap_or_default()
            );
            let can_check = decision
                .action
                .runs()
                .then(|| crate::view::next_step::command_line(&decision.next));
            let command = can_check.unwrap_or_else(|| decide::command(&board, "review-packet"));
            found.push(Finding::new(Cause::Stale, text, command));
        }
        let dependents = Dependents::of(goal);
        for finding in &mut found {
            finding.goal_id = Some(goal.goal.id.clone());
            finding.holds_up = match finding.gate_id.and_then(|id| goal.gate(id).ok()) {
                Some(gate) => {
                    let is_held = |todo: &&&Todo| matches!(board.gate_on(todo), Some(Hold::Gated(at)) if at.id == gate.id);
                    let held: Vec<TodoId> =
                        queue.iter().filter(is_held).map(|todo| todo.id).collect();
                    dependents
                        .behind(goal, &held)
                        .union(&held.iter().copied().collect())
                        .count()
                }
                None => dependents.behind(goal, finding.todo_id.as_slice()).len(),
            };
        }
        Ok((
            found,
            decision.action.runs() || (is_worked_on && decision.state != RunState::Paused),
        ))
    }

    /// What is about this clone, and not about a goal.
    fn examine_clone(&self) -> Result<Vec<Finding>> {
        let mut found = vec![];
        let key = Keys(&self.store.repo.env)
            .existing_agent()
            .and_then(Result::ok)
            .map(|signer| signer.public());
        if let Some(key) = key.filter(|key| !self.snapshot.state.trust.allows(key, Role::Agent)) {
            let text = "this machine's key is not trusted, so nothing can be written from here";
            found.push(
                Finding::new(Cause::Untrusted, text, format!("loopx trust add '{key}'"))
                    .for_owner(),
            );
        }
        if let Some(sync) = self
            .sync()?
            .filter(|sync| sync.ahead > 0 || sync.problem.is_some())
        {
            let unpushed = (sync.ahead > 0)
                .then(|| format!("{} lacks {}", sync.remote, counted(sync.ahead, "commit")));
            let text: Vec<String> = unpushed.into_iter().chain(sync.problem).collect();
            found.push(Finding::new(Cause::Unpushed, text.join("; "), "loopx sync"));
        }
        Ok(found)
    }

    pub fn diagnose(&self, goals: &'a [GoalState], limit: usize) -> Result<Diagnosis> {
        let mut findings = if self.is_past {
            vec![]
        } else {
            self.examine_clone()?
        };
        let mut moving = false;
        for goal in goals {
            let (found, moves) = self.examine(goal)?;
            findings.extend(found);
            moving |= moves;
        }
        if goals.is_empty() {
            findings.push(Finding::new(
                Cause::NoGoal,
                "there is no goal yet",
                "loopx start-goal --guided",
            ));
        }
        findings.sort_by_key(|finding| (finding.kind, Reverse(finding.holds_up)));
        Ok(Diagnosis {
            state_commit: Some(self.snapshot.version.commit.clone()),
            moving,
            finished: !goals.is_empty() && goals.iter().all(audit::finished),
            page: Page::cut(&mut findings, limit),
            findings,
        })
    }
}
