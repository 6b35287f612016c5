//! What must hold for any event that a hook is sent, and any file of instructions that `setup` edits.

use crate::fuzz::Target;
use crate::host::hooks::HookPayload;
use crate::host::setup::block;
use crate::model::parse_json;

pub const FILES_OF_HOSTS: Target = Target {
    name: "host-files",
    samples: SAMPLES,
    check,
};

const SAMPLES: &[&str] = &[
    r#"{"tool_name": "Bash", "tool_input": {"command": "git push # \ud83d"}, "cwd": "/repo"}"#,
    r#"{"tool_name": "apply_patch", "tool_input": {"command": "*** Begin Patch\n*** Update File: a\n*** Move to: b\n"}}"#,
    r#"{"tool_name": "Edit", "tool_input": {"file_path": "/repo/\ud83d\ude42"}, "session_id": "s"}"#,
    "# Rules\n\n<!-- loopx:begin -->\nOld\n<!-- loopx:end -->\n\nMore\n",
];

fn check(text: &str) {
    if let Ok(payload) = HookPayload::read(text.as_bytes()) {
        payload.tool_call();
    }
    if let Ok(strict) = serde_json::from_str::<serde_json::Value>(text) {
        assert_eq!(parse_json(text).ok(), Some(strict));
    }
    if let Ok(once) = block::put(text, "New\n") {
        assert_eq!(block::put(&once, "New\n").as_ref(), Ok(&once));
        assert_eq!(block::find(&block::remove(&once).unwrap()), Ok(None));
    }
}
