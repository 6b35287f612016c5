//! The JSON keys that the original's scripts read.
//!
//! They are worked out from our result, and are added beside our own keys. None ever replaces one
//! of ours. `from_result` has those that follow from the result alone, and `from_state` the rest.

mod from_result;
mod from_state;

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::compat::OriginalCall;
use crate::compat::steps::ExtraStep;
use crate::model::ErrorCode;
use crate::ops::{Context, Options};
use crate::sys::Env;

/// The nearer of the original's two modes: neither a key nor a version is asked for.
pub const HANDOFF_MODE: &str = "soft_claim";

impl OriginalCall {
    /// Adds the original's keys to the JSON of our command.
    pub fn add_keys(&self, env: &Arc<Env>, options: &Options, result: &mut Value) {
        // A substitute's answer is in the original's keys already.
        if !matches!(self.step, ExtraStep::Instead(_)) {
            let mut keys = from_result::keys(&self.command, result);
            // The command has had its effect, so a state that cannot be read costs only these keys.
            if let Ok(ctx) = Context::open(env.clone(), options.clone())
                && let Some(more) = from_state::keys(&ctx, &self.command, result)
            {
                add_missing(&mut keys, more);
            }
            add_missing(result, keys);
        }
        if let Some(id) = &self.turn_instance {
            add_missing(result, json!({ "turn_instance_id": id }));
        }
        if !self.remarks.is_empty() {
            add_missing(result, json!({ "ignored": self.remarks }));
        }
        if result["lease"].is_object() {
            let keys = lease_keys(result);
            add_missing(&mut result["lease"], keys);
        }
        if self.command == "todo list"
            && let Some(Value::Array(todos)) = result.get_mut("todos")
        {
            for todo in todos {
                *todo = agent_todo(todo.take());
            }
        }
    }
}

/// The JSON of a refusal, with the original's keys after `ok`.
pub fn with_refusal_keys(code: ErrorCode, ours: Value) -> Value {
    let mut all = Map::new();
    all.insert("ok".to_owned(), false.into());
    if code == ErrorCode::ValidationFailed {
        all.insert("validation_blocked_completion".to_owned(), true.into());
    }
    all.insert("reason".to_owned(), ours["error"].clone());
    all.insert("reason_code".to_owned(), json!(code));
    if let Value::Object(ours) = ours {
        all.extend(ours);
    }
    all.into()
}

/// Adds the keys that `ours` lacks, at any depth.
fn add_missing(ours: &mut Value, theirs: Value) {
    let (Value::Object(ours), Value::Object(theirs)) = (ours, theirs) else {
        return;
    };
    for (key, value) in theirs {
        if let Some(existing) = ours.get_mut(&key) {
            add_missing(existing, value);
        } else {
            ours.insert(key, value);
        }
    }
}

/// The items of a JSON list. Anything else has none.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn lease_keys(result: &Value) -> Value {
    let is_active = result["lease"]["active"] == true;
    json!({
        "todo_id": result["todo_id"],
        "version": 1,
        "lease_epoch": 1,
        "status": if is_active { "active" } else { "expired" },
    })
}

/// A todo of ours as the original's todo for an agent.
fn agent_todo(mut todo: Value) -> Value {
    let keys = json!({
        "role": "agent",
        "task_class": "advancement_task",
        "title": todo["text"],
        "done": todo["status"] == "done",
    });
    add_missing(&mut todo, keys);
    todo
}

/// A gate as the original's todo for the user.
fn user_todo(gate: &Value) -> Value {
    let blocks = gate["blocks_all"] == true || !items(&gate["blocks"]).is_empty();
    json!({
        "todo_id": gate["gate_id"],
        "role": "user",
        "task_class": if blocks { "user_gate" } else { "user_action" },
        "text": gate["question"],
        "status": if gate["status"] == "open" { "open" } else { "done" },
    })
}
