//! The original's keys that take another look at the state, after our command has run.

use serde_json::{Value, json};

use crate::compat::keys::{add_missing, agent_todo, items, user_todo};
use crate::kernel::decide::{Action, RunState};
use crate::kernel::{GateStatus, GoalState};
use crate::model::{Status, Todo};
use crate::ops::{Context, TodoTarget};
use crate::store::Snapshot;
use crate::view::{ShouldRun, TodoFilter};

/// How many open gates a summary lists.
const MAX_LISTED: usize = 5;

/// The keys for one of our commands, whose JSON is `ours`. None if there are none to be had.
pub fn keys(ctx: &Context, command: &str, ours: &Value) -> Option<Value> {
    let snapshot = ctx.read().ok()?;
    let reader = StateReader {
        ctx,
        snapshot: &snapshot,
    };
    reader.keys(command, ours)
}

struct StateReader<'a> {
    ctx: &'a Context,
    snapshot: &'a Snapshot,
}

impl<'a> StateReader<'a> {
    fn keys(&self, command: &str, ours: &Value) -> Option<Value> {
        let named = self.ctx.options.goal.as_ref();
        let goals = self.snapshot.state.goals_within(named).ok()?;
        match command {
            "status" if ours["attention"].is_array() && self.is_current(ours) => {
                let queue: Vec<Value> = goals.iter().map(|goal| self.outlook(goal)).collect();
                Some(json!({ "goal_count": goals.len(), "attention_queue": { "items": queue } }))
            }
            "history" => Some(json!({ "goal_count": goals.len() })),
            _ => match self.todo_of(ours) {
                Some((goal, todo)) => self.keys_in_goal(command, ours, goal, Some(todo)),
                None => self.keys_in_goal(command, ours, self.ctx.goal(self.snapshot).ok()?, None),
            },
        }
    }

    /// Whether the result is about the state as it is now, and not an earlier version.
    fn is_current(&self, ours: &Value) -> bool {
        ours["state_commit"] == json!(self.snapshot.version.commit)
    }

    fn todo_of(&self, ours: &Value) -> Option<(&'a GoalState, &'a Todo)> {
        let id = ours["todo_id"].as_str()?.parse().ok()?;
        let target = TodoTarget {
            todo: Some(id),
            turn: None,
        };
        self.ctx.todo(self.snapshot, target).ok()
    }

    fn keys_in_goal(
        &self,
        command: &str,
        ours: &Value,
        goal: &'a GoalState,
        todo: Option<&'a Todo>,
    ) -> Option<Value> {
        let goal_id = &goal.goal.id;
        let keys = match command {
            "quota should-run" => self.should_run_keys(goal, ours),
            "quota spend-slot" => self.spend_keys(goal, ours),
            "todo add" | "monitor add" => {
                let row = self.ctx.view(self.snapshot).row(goal, todo?);
                json!({ "goal_id": goal_id, "todo": agent_todo(json!(row)) })
            }
            "gate ask" => {
                let gates = self.open_gates(goal);
                let asked = gates.iter().find(|gate| gate["gate_id"] == ours["gate_id"]);
                json!({ "goal_id": goal_id, "todo": asked.map(user_todo) })
            }
            "todo list" => json!({
                "user_todos": self.user_todos(goal),
                "agent_todos": self.agent_todos(goal),
            }),
            "todo complete" => {
                let state = &todo?.state;
                json!({ "goal_id": goal_id, "status": state.status, "completed_at": state.closed_at })
            }
            "diagnose" if self.is_current(ours) => {
                let outlook = self.outlook(goal);
                json!({
                    "selected_goal_id": goal_id,
                    "status_ok": true,
                    "goals": [outlook],
                    "selected": outlook,
                })
            }
            "review-packet" => {
                json!({ "goal_id": goal_id, "waiting_on": waiting_on(&self.decision(goal)) })
            }
            "heartbeat-prompt" => json!({ "agent_id": self.ctx.caller.agent }),
            _ => return None,
        };
        Some(keys)
    }

    fn decision(&self, goal: &'a GoalState) -> ShouldRun {
        self.ctx.view(self.snapshot).should_run(goal)
    }

    fn open_gates(&self, goal: &'a GoalState) -> Vec<Value> {
        let view = self.ctx.view(self.snapshot);
        let gates = view.gates(std::slice::from_ref(goal), Some(GateStatus::Open));
        gates.iter().map(|gate| json!(gate)).collect()
    }

    fn user_todos(&self, goal: &'a GoalState) -> Value {
        let gates = self.open_gates(goal);
        let listed: Vec<Value> = gates.iter().take(MAX_LISTED).map(user_todo).collect();
        json!({ "open_count": gates.len(), "items": listed })
    }

    fn agent_todos(&self, goal: &'a GoalState) -> Value {
        let filter = TodoFilter {
            status: Some(Status::Open),
            ready: false,
            limit: 1,
        };
        let (_, page) = self.ctx.view(self.snapshot).todos(goal, filter);
        json!({ "open_count": page.total })
    }

    /// A goal as an item of the original's attention queue.
    fn outlook(&self, goal: &'a GoalState) -> Value {
        let decision = self.decision(goal);
        let user_todos = self.user_todos(goal);
        json!({
            "goal_id": goal.goal.id,
            "status": decision.state,
            "machine_signal": decision.decision,
            "waiting_on": waiting_on(&decision),
            "recommended_action": decision.next_command,
            "user_question": user_todos["items"][0]["text"],
            "quota": decision.quota,
            "user_todos": user_todos,
            "agent_todos": self.agent_todos(goal),
        })
    }

    fn spend_keys(&self, goal: &'a GoalState, ours: &Value) -> Value {
        let decision = self.decision(goal);
        let mut after = ours["quota"].clone();
        let standing = json!({ "state": decision.state, "should_run": decision.should_run });
        add_missing(&mut after, standing);
        json!({
            "after": after,
            "would_throttle": decision.state == RunState::Throttled,
            "reason": decision.reason,
        })
    }

    fn should_run_keys(&self, goal: &'a GoalState, ours: &Value) -> Value {
        let decision = self.decision(goal);
        let selected = decision.selected_todo.as_ref();
        let selected_id = selected.map(|todo| todo.todo_id);
        let board = self.ctx.board(self.snapshot, goal);
        let is_held = board
            .callers_claims()
            .any(|held| Some(held.id) == selected_id);
        let user_todos = self.user_todos(goal);
        let must_ask = user_todos["open_count"] != 0;
        let questions: Vec<&Value> = items(&user_todos["items"])
            .iter()
            .map(|todo| &todo["text"])
            .collect();
        let mode = effective_action(&decision);
        let mut keys = json!({
            "effective_action": mode,
            "recommended_action": selected.map_or(&decision.reason, |todo| &todo.text),
            "waiting_on": waiting_on(&decision),
            "requires_user_action": must_ask,
            "action_required": must_ask,
            "normal_delivery_allowed": decision.should_run,
            "quota": { "state": ours["state"], "reason": ours["reason"] },
            "user_todo_summary": user_todos,
            "agent_todo_summary": self.agent_todos(goal),
            "interaction_contract": {
                "mode": mode,
                "user_channel": {
                    "action_required": must_ask,
                    "notify": if must_ask { "NOTIFY" } else { "DONT_NOTIFY" },
                    "actions": questions,
                },
                "agent_channel": { "must_attempt": decision.should_run, "required_reads": [] },
                "cli_channel": {
                    "selection_required": false,
                    "next_cli_actions": self.next_actions(&decision, is_held),
                },
            },
        });
        if let Some(id) = selected_id
            && let Ok(todo) = goal.todo(id)
        {
            keys["selected_todo"] = json!({
                "status": todo.state.status,
                "role": "agent",
                "task_class": "advancement_task",
                "claim_required_before_work": !is_held,
            });
        }
        keys
    }

    /// Whole commands with nothing to fill in. They name the goal and the caller, as the call did.
    fn next_actions(&self, decision: &ShouldRun, is_held: bool) -> Vec<String> {
        if !decision.should_run && !is_held {
            return vec![];
        }
        let options = &self.ctx.options;
        let mut identity = String::new();
        if let Some(goal) = &decision.goal_id {
            identity += &format!(" --goal-id {goal}");
        }
        if let Some(agent) = &options.agent {
            identity += &format!(" --agent-id {agent}");
        }
        let mut capabilities = String::new();
        for name in &options.capabilities {
            capabilities += &format!(" --available-capability {name}");
        }

        if decision.decision == Action::Audit {
            return vec![format!("loopx goal audit{identity}")];
        }
        let Some(todo) = &decision.selected_todo else {
            return vec![format!("loopx todo claim{capabilities}{identity}")];
        };
        let id = todo.todo_id;
        let mut actions = vec![];
        if !is_held {
            actions.push(format!(
                "loopx todo claim --todo-id {id}{capabilities}{identity}"
            ));
        }
        actions.push(format!("loopx todo complete --todo-id {id}{identity}"));
        actions
    }
}

fn waiting_on(decision: &ShouldRun) -> &'static str {
    match decision.decision {
        Action::Ask | Action::Stop => "user_or_controller",
        Action::Wait if decision.state != RunState::Throttled => "external_evidence",
        _ => "codex",
    }
}

fn effective_action(decision: &ShouldRun) -> &'static str {
    if matches!(decision.decision, Action::Plan | Action::Replan) {
        return "autonomous_replan_required";
    }
    if decision.should_run {
        return "normal_run";
    }
    match (decision.decision, decision.state) {
        (_, RunState::Throttled) => "throttled_skip",
        (Action::Ask, _) => "operator_gate_notify",
        (Action::Stop, RunState::Paused | RunState::BlockedHealth) => "quota_skip",
        (Action::Stop, _) => "terminal_no_followup",
        _ => "quota_skip",
    }
}
