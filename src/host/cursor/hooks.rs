//! Cursor's hooks: their entries in `hooks.json`, its shell tool, and the answers that it takes.

use serde_json::{Value, json};

use crate::host::InteractiveHost;
use crate::host::hooks::{HookEvent, TIMEOUT_SECONDS};
use crate::host::setup::entry::ConfigEntry;
use crate::ops::turn::conversation::ToolCall;

pub const AGENT_PREFIX: &str = "cursor";

/// The entries that register loopx's hooks.
pub fn entries() -> Vec<ConfigEntry> {
    let session_start = handler(HookEvent::SessionStart);
    let pre_tool = handler(HookEvent::PreTool);
    let mut stop = handler(HookEvent::Stop);
    // By default Cursor ends the loop after five turns. Here the goal's budget is the limit.
    stop["loop_limit"] = Value::Null;
    vec![
        ConfigEntry::header(&["version"], 1),
        ConfigEntry::member(&["hooks", "sessionStart"], session_start),
        ConfigEntry::member(&["hooks", "beforeShellExecution"], pre_tool),
        ConfigEntry::member(&["hooks", "stop"], stop),
    ]
}

fn handler(event: HookEvent) -> Value {
    json!({
        "command": InteractiveHost::Cursor.hook_command(event),
        "timeout": TIMEOUT_SECONDS,
    })
}

/// None unless this is Cursor's shell tool, as it is named to a hook in Claude Code's form.
pub fn tool_call(tool: &str, input: &Value) -> Option<ToolCall> {
    if tool != "Shell" {
        return None;
    }
    let line = input["command"].as_str()?;
    Some(ToolCall::Shell(line.to_owned()))
}

pub fn answer(event: HookEvent, text: &str) -> Value {
    match event {
        HookEvent::SessionStart => json!({ "additional_context": text }),
        HookEvent::PreTool => json!({
            "permission": "deny",
            "user_message": text,
            "agent_message": text,
        }),
        HookEvent::Stop => json!({ "followup_message": text }),
    }
}
