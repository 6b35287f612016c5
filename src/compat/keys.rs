//! The JSON keys that the original's scripts read. They are worked out from ours, and never replace one.

use serde_json::{Value, json};

use crate::cli::Session;
use crate::compat::{CompatStep, Original};
use crate::kernel::decide::{Action, RunState};
use crate::kernel::{GateStatus, GoalState};
use crate::model::Status;
use crate::ops::{Context, TodoTarget};
use crate::store::Snapshot;
use crate::view::{ShouldRun, TodoFilter};

/// The nearer of the original's two modes: neither a key nor a version is asked for.
pub const HANDOFF_MODE: &str = "soft_claim";
const MAX_LISTED: usize = 5;

/// Adds what `ours` lacks, at any depth.
fn fill(ours: &mut Value, theirs: Value) {
    if let (Value::Object(ours), Value::Object(theirs)) = (ours, theirs) {
        for (key, value) in theirs {
            match ours.get_mut(&key) {
                Some(own) => fill(own, value),
                None => drop(ours.insert(key, value)),
            }
        }
    }
}

fn fill_at(ours: &mut Value, key: &str, theirs: Value) {
    if let Some(own) = ours.get_mut(key) {
        fill(own, theirs);
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn add(original: &Original, session: &Session, result: &mut Value) {
    let mut keys = of_result(&original.command, result);
    // The command has had its effect, so a state that cannot be read now costs only these keys.
    if matches!(
        original.step,
        CompatStep::Register(_) | CompatStep::HandoffMode | CompatStep::Refresh { .. }
    ) {
        keys = json!({});
    } else if let Ok(ctx) = session.open()
        && let Ok(snapshot) = ctx.read()
    {
        fill(
            &mut keys,
            KeyReader {
                ctx: &ctx,
                snapshot: &snapshot,
                original,
            }
            .keys(result)
            .unwrap_or_default(),
        );
    }
    fill(result, keys);
    if let Some(id) = &original.turn_instance {
        fill(result, json!({ "turn_instance_id": id }));
    }
    if !original.remarks.is_empty() {
        fill(result, json!({ "ignored": original.remarks }));
    }
    if result["lease"].is_object() {
        let status = if result["lease"]["active"] == true {
            "active"
        } else {
            "expired"
        };
        let lease = json!({ "todo_id": result["todo_id"], "version": 1, "lease_epoch": 1, "status": status });
        fill_at(result, "lease", lease);
    }
    if let Some(Value::Array(todos)) = result
        .get_mut("todos")
        .filter(|_| original.command == "todo list")
    {
        todos
            .iter_mut()
            .for_each(|todo| *todo = agent_todo(todo.take()));
    }
}

fn agent_todo(mut todo: Value) -> Value {
    let (title, done) = (todo["text"].clone(), todo["status"] == "done");
    fill(
        &mut todo,
        json!({ "role": "agent", "task_class": "advancement_task", "title": title, "done": done }),
    );
    todo
}

fn user_todo(gate: &Value) -> Value {
    let blocks = gate["blocks_all"] == true || items(&gate["blocks"]).next().is_some();
    json!({
        "todo_id": gate["gate_id"],
        "role": "user",
        "task_class": if blocks { "user_gate" } else { "user_action" },
        "text": gate["question"],
        "status": if gate["status"] == "open" { "open" } else { "done" },
    })
}

/// The keys that follow from our result alone.
fn of_result(command: &str, ours: &Value) -> Value {
    let (replayed, dry_run) = (ours["replayed"] == true, ours["dry_run"] == true);
    let added = |role: &str, id: &Value, is_new: bool| json!({ "todo_id": id, "role": role, "added": is_new, "already_exists": !is_new, "dry_run": dry_run, "status": "applied" });
    match command {
        "todo add" | "monitor add" => added("agent", &ours["todo_id"], !replayed),
        "gate ask" => added(
            "user",
            &ours["gate_id"],
            ours["created"] == true && !replayed,
        ),
        "todo list" => json!({ "todo_count": ours["total"] }),
        "gate list" => {
            json!({ "todo_count": ours["total"], "todos": items(&ours["gates"]).map(user_todo).collect::<Vec<_>>() })
        }
        "todo show" => {
            let todo = agent_todo(ours["todo"].clone());
            json!({ "todo_count": 1, "todos": [todo], "todo": todo })
        }
        "gate show" => {
            json!({ "todo_count": 1, "todos": [user_todo(&ours["gate"])], "todo": user_todo(&ours["gate"]) })
        }
        "todo claim" => {
            json!({ "handoff_mode": HANDOFF_MODE, "action": "acquire", "acquired": !replayed, "idempotent": replayed })
        }
        "todo complete" => {
            let check = items(&ours["evidence"])
                .filter(|evidence| evidence["kind"] == "check")
                .last();
            let next: Vec<Value> = items(&ours["next_todo_ids"])
                .map(|id| json!({ "todo_id": id }))
                .collect();
            json!({
                "completed": true,
                "idempotent_replay": replayed,
                "completion_continuation": if next.is_empty() { "active_goal" } else { "successor" },
                "validation_receipt": check.map(|check| json!({ "passed": check["outcome"] == "passed", "exit_code": check["exit_code"] })),
                "next_todos": next,
            })
        }
        "gate approve" | "gate reject" | "gate answer" => json!({
            "todo_id": ours["gate_id"],
            "completed": true,
            "status": "done",
            "idempotent_replay": replayed,
            "completed_at": ours["gate"]["answer"]["at"],
        }),
        "quota spend-slot" => {
            json!({ "dry_run": dry_run, "idempotent_replay": ours["already_charged"] })
        }
        "handoff" | "handoff prepare" => json!({ "provider_revision": ours["state_commit"] }),
        "history" => {
            let run = |event: &Value| json!({ "generated_at": event["at"], "goal_id": event["goal_id"], "classification": event["op"], "agent_id": event["agent_id"], "recommended_action": event["summary"] });
            json!({ "run_count": ours["total"], "runs": items(&ours["events"]).map(run).collect::<Vec<_>>() })
        }
        "turn plan" => json!({
            "turn_envelope": { "action": { "selected_todo": ours["selected_todo"], "recommended_action": ours["selected_todo"]["text"] } },
            "effects": { "host_invoked": false, "state_written": false, "quota_spent": false },
        }),
        "turn run-once" => {
            let spent = ours["slots"].as_u64() > Some(0);
            let settled = ours["result_kind"]
                .as_str()
                .is_some_and(|kind| kind.starts_with("validated_"));
            json!({
                "status": if ours["ok"] == false { "failed" } else if settled { "committed" } else { "stopped" },
                "replayed": false,
                "resume_turn_key": ours["turn_id"],
                "quota_slot_spend_count": u8::from(spent),
                "receipt": { "next_phase": ours["receipt"]["failed_phase"] },
                "effects": {
                    "host_invoked": ours["host_invoked"],
                    "state_written": ours["commit"].is_string(),
                    "quota_spent": spent,
                    "scheduler_acknowledged": settled,
                },
            })
        }
        "doctor" => {
            json!({ "fix": items(&ours["checks"]).map(|check| &check["hint"]).find(|hint| hint.is_string()) })
        }
        "commands" => {
            let row = |command: &Value| json!({ "command": format!("loopx {}", command["name"].as_str().unwrap_or("")), "purpose": command["about"] });
            json!({ "groups": [{ "title": "Commands", "commands": items(&ours["commands"]).map(row).collect::<Vec<_>>() }] })
        }
        other => other
            .strip_prefix("task-lease ")
            .map_or(json!({}), |verb| json!({ "action": verb })),
    }
}

fn waiting_on(answer: &ShouldRun) -> &'static str {
    match answer.decision {
        Action::Ask | Action::Stop => "user_or_controller",
        Action::Wait if answer.state != RunState::Throttled => "external_evidence",
        _ => "codex",
    }
}

/// For the keys that need the state.
struct KeyReader<'a> {
    ctx: &'a Context,
    snapshot: &'a Snapshot,
    original: &'a Original,
}

impl<'a> KeyReader<'a> {
    fn keys(&self, ours: &Value) -> Option<Value> {
        let (ctx, snapshot) = (self.ctx, self.snapshot);
        let (view, command) = (ctx.view(snapshot), &*self.original.command);
        let goals = snapshot
            .state
            .goals_within(ctx.options.goal.as_ref())
            .ok()?;
        if command == "status"
            && ours["attention"].is_array()
            && ours["state_commit"] == json!(snapshot.version.commit)
        {
            let queue: Vec<Value> = goals.iter().map(|goal| self.outlook(goal)).collect();
            return Some(
                json!({ "goal_count": goals.len(), "attention_queue": { "items": queue } }),
            );
        } else if command == "history" {
            return Some(json!({ "goal_count": goals.len() }));
        }
        let id = ours["todo_id"].as_str().and_then(|id| id.parse().ok());
        let todo = id.and_then(|id| {
            ctx.todo(
                snapshot,
                TodoTarget {
                    todo: Some(id),
                    turn: None,
                },
            )
            .ok()
        });
        let goal = todo
            .map(|(goal, _)| goal)
            .or_else(|| ctx.goal(snapshot).ok())?;
        let goal_id = &goal.goal.id;
        Some(match command {
            "quota should-run" => self.should_run(goal, ours),
            "todo add" | "monitor add" => {
                json!({ "goal_id": goal_id, "todo": agent_todo(json!(view.row(goal, todo?.1))) })
            }
            "gate ask" => {
                let gates = json!(view.gates(std::slice::from_ref(goal), Some(GateStatus::Open)));
                json!({ "goal_id": goal_id, "todo": items(&gates).find(|gate| gate["gate_id"] == ours["gate_id"]).map(user_todo) })
            }
            "todo list" => {
                json!({ "user_todos": self.user_todos(goal), "agent_todos": self.agent_todos(goal) })
            }
            "todo complete" => {
                json!({ "goal_id": goal_id, "status": todo?.1.state.status, "completed_at": todo?.1.state.closed_at })
            }
            "quota spend-slot" => {
                let answer = view.should_run(goal);
                let mut after = ours["quota"].clone();
                fill(
                    &mut after,
                    json!({ "state": answer.state, "should_run": answer.should_run }),
                );
                json!({ "after": after, "would_throttle": answer.state == RunState::Throttled, "reason": answer.reason })
            }
            "diagnose" if ours["state_commit"] == json!(snapshot.version.commit) => {
                let outlook = self.outlook(goal);
                json!({ "selected_goal_id": goal_id, "status_ok": true, "goals": [outlook], "selected": outlook })
            }
            "review-packet" => {
                json!({ "goal_id": goal_id, "waiting_on": waiting_on(&view.should_run(goal)) })
            }
            "heartbeat-prompt" => json!({ "agent_id": ctx.caller.agent }),
            _ => return None,
        })
    }

    fn user_todos(&self, goal: &'a GoalState) -> Value {
        let gates = self
            .ctx
            .view(self.snapshot)
            .gates(std::slice::from_ref(goal), Some(GateStatus::Open));
        let listed: Vec<Value> = gates
            .iter()
            .take(MAX_LISTED)
            .map(|gate| user_todo(&json!(gate)))
            .collect();
        json!({ "open_count": gates.len(), "items": listed })
    }

    fn agent_todos(&self, goal: &'a GoalState) -> Value {
        let filter = TodoFilter {
            status: Some(Status::Open),
            ready: false,
            limit: 1,
        };
        json!({ "open_count": json!(self.ctx.view(self.snapshot).todos(goal, filter).1)["total"] })
    }

    fn outlook(&self, goal: &'a GoalState) -> Value {
        let (answer, user_todos) = (
            self.ctx.view(self.snapshot).should_run(goal),
            self.user_todos(goal),
        );
        json!({
            "goal_id": goal.goal.id,
            "status": answer.state,
            "machine_signal": answer.decision,
            "waiting_on": waiting_on(&answer),
            "recommended_action": answer.next_command,
            "user_question": user_todos["items"][0]["text"],
            "quota": answer.quota,
            "user_todos": user_todos,
            "agent_todos": self.agent_todos(goal),
        })
    }

    fn should_run(&self, goal: &'a GoalState, ours: &Value) -> Value {
        let ctx = self.ctx;
        let (answer, user_todos) = (
            ctx.view(self.snapshot).should_run(goal),
            self.user_todos(goal),
        );
        let selected = answer.selected_todo.as_ref().map(|todo| todo.todo_id);
        let holds = ctx
            .board(self.snapshot, goal)
            .callers_claims()
            .any(|own| Some(own.id) == selected);
        let effective_action = match (answer.decision, answer.state) {
            (Action::Plan | Action::Replan, _) => "autonomous_replan_required",
            _ if answer.should_run => "normal_run",
            (_, RunState::Throttled) => "throttled_skip",
            (Action::Ask, _) => "operator_gate_notify",
            (Action::Stop, RunState::Paused | RunState::BlockedHealth) => "quota_skip",
            (Action::Stop, _) => "terminal_no_followup",
            _ => "quota_skip",
        };
        let asks = user_todos["open_count"] != 0;
        let questions: Vec<&Value> = items(&user_todos["items"])
            .map(|todo| &todo["text"])
            .collect();
        let mut keys = json!({
            "effective_action": effective_action,
            "recommended_action": answer.selected_todo.as_ref().map_or(&answer.reason, |todo| &todo.text),
            "waiting_on": waiting_on(&answer),
            "requires_user_action": asks,
            "action_required": asks,
            "normal_delivery_allowed": answer.should_run,
            "quota": { "state": ours["state"], "reason": ours["reason"] },
            "user_todo_summary": user_todos,
            "agent_todo_summary": self.agent_todos(goal),
            "interaction_contract": {
                "mode": effective_action,
                "user_channel": { "action_required": asks, "notify": if asks { "NOTIFY" } else { "DONT_NOTIFY" }, "actions": questions },
                "agent_channel": { "must_attempt": answer.should_run, "required_reads": [] },
                "cli_channel": { "selection_required": false, "next_cli_actions": self.next_actions(&answer, holds) },
            },
        });
        if let Some(todo) = selected.and_then(|id| goal.todo(id).ok()) {
            keys["selected_todo"] = json!({ "status": todo.state.status, "role": "agent", "task_class": "advancement_task", "claim_required_before_work": !holds });
        }
        keys
    }

    /// Whole commands, with nothing to fill in: they name the caller and the goal, as the call did.
    fn next_actions(&self, answer: &ShouldRun, holds: bool) -> Vec<String> {
        let options = &self.ctx.options;
        let goal = answer
            .goal_id
            .iter()
            .map(|goal| format!(" --goal-id {goal}"));
        let agent = options
            .agent
            .iter()
            .map(|agent| format!(" --agent-id {agent}"));
        let who: String = goal.chain(agent).collect();
        let able: String = options
            .capabilities
            .iter()
            .map(|name| format!(" --available-capability {name}"))
            .collect();
        let commands = match &answer.selected_todo {
            _ if !answer.should_run && !holds => vec![],
            _ if answer.decision == Action::Audit => vec!["goal audit".to_owned()],
            None => vec![format!("todo claim{able}")],
            Some(todo) => {
                let id = todo.todo_id;
                let claim = (!holds).then(|| format!("todo claim --todo-id {id}{able}"));
                claim
                    .into_iter()
                    .chain([format!("todo complete --todo-id {id}")])
                    .collect()
            }
        };
        commands
            .into_iter()
            .map(|command| format!("loopx {command}{who}"))
            .collect()
    }
}
