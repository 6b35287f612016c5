//! Claude Code's hooks: their entries in its settings, its tools, and the answers that it takes.
//!
//! Codex has the same forms, so its module uses these.

use serde_json::{Value, json};

use crate::host::InteractiveHost;
use crate::host::hooks::{HookEvent, TIMEOUT_SECONDS};
use crate::host::setup::entry::ConfigEntry;
use crate::ops::turn::conversation::ToolCall;

pub const AGENT_PREFIX: &str = "claude";

pub const GUARDED_TOOLS: &str = "Bash|Edit|Write|MultiEdit|NotebookEdit";

/// The entries that register loopx's hooks.
pub fn entries() -> Vec<ConfigEntry> {
    entries_for(InteractiveHost::ClaudeCode, GUARDED_TOOLS)
}

/// The entries in Claude Code's form. `guarded_tools` is a pattern for the names of tools.
pub fn entries_for(host: InteractiveHost, guarded_tools: &str) -> Vec<ConfigEntry> {
    let handler = |event: HookEvent| {
        json!({
            "command": host.hook_command(event),
            "timeout": TIMEOUT_SECONDS,
            "type": "command",
        })
    };
    // With no matcher, a SessionStart hook fires for every kind of start, compaction included.
    let session_start = json!({ "hooks": [handler(HookEvent::SessionStart)] });
    let pre_tool = json!({ "matcher": guarded_tools, "hooks": [handler(HookEvent::PreTool)] });
    let stop = json!({ "hooks": [handler(HookEvent::Stop)] });
    vec![
        ConfigEntry::member(&["hooks", "SessionStart"], session_start),
        ConfigEntry::member(&["hooks", "PreToolUse"], pre_tool),
        ConfigEntry::member(&["hooks", "Stop"], stop),
    ]
}

/// None if this is not one of Claude Code's guarded tools.
pub fn tool_call(tool: &str, input: &Value) -> Option<ToolCall> {
    let field = |name: &str| input[name].as_str().map(str::to_owned);
    match tool {
        "Bash" => field("command").map(ToolCall::Shell),
        "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => {
            let paths = ["file_path", "notebook_path"].into_iter().filter_map(field);
            Some(ToolCall::Edit(paths.collect()))
        }
        _ => None,
    }
}

pub fn answer(event: HookEvent, text: &str) -> Value {
    match event {
        HookEvent::SessionStart => json!({
            "hookSpecificOutput": {
                "hookEventName": "SessionStart",
                "additionalContext": text,
            },
        }),
        HookEvent::PreTool => json!({
            "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": text,
            },
        }),
        HookEvent::Stop => json!({ "decision": "block", "reason": text }),
    }
}

/// Adds to the agent's context before a tool call, and leaves the call's permission as it is.
pub fn news(text: &str) -> Value {
    json!({
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "additionalContext": text,
        },
    })
}
