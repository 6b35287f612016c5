//! The original's keys that follow from our result alone.

use serde_json::{Value, json};

use crate::compat::keys::{HANDOFF_MODE, agent_todo, items, user_todo};

/// The keys for one of our commands, whose JSON is `ours`.
pub fn keys(command: &str, ours: &Value) -> Value {
    if let Some(verb) = command.strip_prefix("task-lease ") {
        return json!({ "action": verb });
    }
    let replayed = ours["replayed"] == true;
    match command {
        "todo add" | "monitor add" => added(ours, "agent", &ours["todo_id"], !replayed),
        "gate ask" => {
            let is_new = ours["created"] == true && !replayed;
            added(ours, "user", &ours["gate_id"], is_new)
        }
        "todo list" => json!({ "todo_count": ours["total"] }),
        "gate list" => {
            let todos: Vec<Value> = items(&ours["gates"]).iter().map(user_todo).collect();
            json!({ "todo_count": ours["total"], "todos": todos })
        }
        "todo show" => one_todo(&agent_todo(ours["todo"].clone())),
        "gate show" => one_todo(&user_todo(&ours["gate"])),
        "todo claim" => json!({
            "handoff_mode": HANDOFF_MODE,
            "action": "acquire",
            "acquired": !replayed,
            "idempotent": replayed,
        }),
        "todo complete" => completed(ours),
        "gate approve" | "gate reject" | "gate answer" => json!({
            "todo_id": ours["gate_id"],
            "completed": true,
            "status": "done",
            "idempotent_replay": replayed,
            "completed_at": ours["gate"]["answer"]["at"],
        }),
        "quota spend-slot" => json!({
            "dry_run": ours["dry_run"] == true,
            "idempotent_replay": ours["already_charged"],
        }),
        "handoff" | "handoff prepare" => json!({ "provider_revision": ours["state_commit"] }),
        "history" => history(ours),
        "turn plan" => turn_plan(ours),
        "turn run-once" => turn_result(ours),
        "doctor" => {
            let mut hints = items(&ours["checks"]).iter().map(|check| &check["hint"]);
            json!({ "fix": hints.find(|hint| hint.is_string()) })
        }
        "commands" => commands(ours),
        _ => json!({}),
    }
}

fn added(ours: &Value, role: &str, id: &Value, is_new: bool) -> Value {
    json!({
        "todo_id": id,
        "role": role,
        "added": is_new,
        "already_exists": !is_new,
        "dry_run": ours["dry_run"] == true,
        "status": "applied",
    })
}

fn one_todo(todo: &Value) -> Value {
    json!({ "todo_count": 1, "todos": [todo], "todo": todo })
}

fn completed(ours: &Value) -> Value {
    let last_check = items(&ours["evidence"])
        .iter()
        .rfind(|evidence| evidence["kind"] == "check");
    let receipt = last_check.map(
        |check| json!({ "passed": check["outcome"] == "passed", "exit_code": check["exit_code"] }),
    );
    let next_todos: Vec<Value> = items(&ours["next_todo_ids"])
        .iter()
        .map(|id| json!({ "todo_id": id }))
        .collect();
    let continuation = if next_todos.is_empty() {
        "active_goal"
    } else {
        "successor"
    };
    json!({
        "completed": true,
        "idempotent_replay": ours["replayed"] == true,
        "completion_continuation": continuation,
        "validation_receipt": receipt,
        "next_todos": next_todos,
    })
}

fn history(ours: &Value) -> Value {
    let mut runs = vec![];
    for event in items(&ours["events"]) {
        runs.push(json!({
            "generated_at": event["at"],
            "goal_id": event["goal_id"],
            "classification": event["op"],
            "agent_id": event["agent_id"],
            "recommended_action": event["summary"],
        }));
    }
    json!({ "run_count": ours["total"], "runs": runs })
}

fn turn_plan(ours: &Value) -> Value {
    let todo = &ours["selected_todo"];
    json!({
        "turn_envelope": {
            "action": { "selected_todo": todo, "recommended_action": todo["text"] },
        },
        "effects": { "host_invoked": false, "state_written": false, "quota_spent": false },
    })
}

fn turn_result(ours: &Value) -> Value {
    let has_spent = ours["slots"].as_u64().is_some_and(|slots| slots > 0);
    let result_kind = ours["result_kind"].as_str().unwrap_or_default();
    let is_settled = result_kind.starts_with("validated_");
    let status = if ours["ok"] == false {
        "failed"
    } else if is_settled {
        "committed"
    } else {
        "stopped"
    };
    json!({
        "status": status,
        "replayed": false,
        "resume_turn_key": ours["turn_id"],
        "quota_slot_spend_count": u8::from(has_spent),
        "receipt": { "next_phase": ours["receipt"]["failed_phase"] },
        "effects": {
            "host_invoked": ours["host_invoked"],
            "state_written": ours["commit"].is_string(),
            "quota_spent": has_spent,
            "scheduler_acknowledged": is_settled,
        },
    })
}

fn commands(ours: &Value) -> Value {
    let mut commands = vec![];
    for command in items(&ours["commands"]) {
        let name = command["name"].as_str().unwrap_or_default();
        commands.push(json!({ "command": format!("loopx {name}"), "purpose": command["about"] }));
    }
    json!({ "groups": [{ "title": "Commands", "commands": commands }] })
}
