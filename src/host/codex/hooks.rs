//! Codex's hooks. They have the forms of Claude Code's, but Codex edits files with a patch tool.

use serde_json::Value;

use crate::host::hooks::HookEvent;
use crate::host::setup::entry::ConfigEntry;
use crate::host::{InteractiveHost, claude_code};
use crate::ops::turn::conversation::ToolCall;

pub const AGENT_PREFIX: &str = "codex";

const GUARDED_TOOLS: &str = "Bash|apply_patch";

/// In a patch, a line that starts with one of these names a file.
const PATCH_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

/// The entries that register loopx's hooks.
pub fn entries() -> Vec<ConfigEntry> {
    claude_code::hooks::entries_for(InteractiveHost::Codex, GUARDED_TOOLS)
}

/// None unless this is Codex's patch tool. Its `Bash` is read as Claude Code's.
pub fn tool_call(tool: &str, input: &Value) -> Option<ToolCall> {
    if tool != "apply_patch" {
        return None;
    }
    let patch = input["command"].as_str()?;
    let paths = patch.lines().filter_map(path_in_header);
    Some(ToolCall::Edit(paths.collect()))
}

fn path_in_header(line: &str) -> Option<String> {
    let path = PATCH_HEADERS
        .iter()
        .find_map(|header| line.strip_prefix(header))?;
    Some(path.trim().to_owned())
}

/// Codex ignores an answer that has a key which it does not know, so none may be added for it.
pub fn answer(event: HookEvent, text: &str) -> Value {
    claude_code::hooks::answer(event, text)
}
