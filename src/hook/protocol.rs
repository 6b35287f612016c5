//! What each host sends, and the exact answer that it takes. Codex ignores an answer with one key too many.

use std::io::Read;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::setup::Host;
use crate::model::{Invalid, decode, word_enum};
use crate::ops::turn::conversation::Action;
use crate::sys::files;

/// An edit's payload holds the whole file.
const MAX_INPUT_BYTES: usize = 32 << 20;
const PATCH_HEADS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

word_enum! {
    Event { SessionStart = "session-start", PreTool = "pre-tool", Stop = "stop" }
}

/// What the names of a host's agents start with.
pub fn family(host: Host) -> &'static str {
    match host {
        Host::ClaudeCode => "claude",
        Host::Codex => "codex",
        Host::Cursor => "cursor",
    }
}

/// The fields of all three hosts. They do not clash, and Cursor also runs hooks that were set up for Claude Code.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    tool_name: Option<String>,
    /// Its shape is the tool's own.
    tool_input: Value,
    conversation_id: Option<String>,
    workspace_roots: Vec<PathBuf>,
    command: Option<String>,
    status: Option<String>,
    cursor_version: Option<String>,
}

impl Payload {
    pub fn read(input: impl Read) -> Result<Self, Invalid> {
        let bytes = files::read_bounded(input, MAX_INPUT_BYTES)
            .map_err(|error| Invalid(error.to_string()))?;
        let text = decode(
            &bytes.ok_or_else(|| Invalid(format!("it is over {} MB", MAX_INPUT_BYTES >> 20)))?,
        )?;
        serde_json::from_str(&text)
            .map_err(|error| Invalid(error.to_string()).at("the host's event on stdin"))
    }

    pub fn folder(&self) -> Option<&PathBuf> {
        self.cwd
            .iter()
            .chain(&self.workspace_roots)
            .find(|folder| folder.is_dir())
    }

    pub fn conversation(&self) -> Option<&str> {
        self.conversation_id
            .as_deref()
            .or(self.session_id.as_deref())
            .filter(|id| !id.is_empty())
    }

    /// Whether Cursor is running another host's hook, beside its own.
    pub fn is_an_echo(&self, host: Host) -> bool {
        host != Host::Cursor && self.cursor_version.is_some()
    }

    /// A conversation that a person broke off, or that has no id to count its turns by, is not continued.
    pub fn may_be_continued(&self) -> bool {
        self.conversation().is_some()
            && self
                .status
                .as_deref()
                .is_none_or(|status| status == "completed")
    }

    pub fn action(&self) -> Option<Action> {
        let field = |name: &str| self.tool_input[name].as_str().map(str::to_owned);
        match self.tool_name.as_deref() {
            None => self.command.clone().map(Action::Shell),
            Some("Bash" | "Shell") => field("command").map(Action::Shell),
            Some("Edit" | "Write" | "MultiEdit" | "NotebookEdit") => Some(Action::Edit(
                ["file_path", "notebook_path"]
                    .into_iter()
                    .filter_map(field)
                    .collect(),
            )),
            Some("apply_patch") => {
                let path = |line: &str| {
                    Some(
                        PATCH_HEADS
                            .iter()
                            .find_map(|head| line.strip_prefix(head))?
                            .trim()
                            .to_owned(),
                    )
                };
                Some(Action::Edit(
                    field("command")?.lines().filter_map(path).collect(),
                ))
            }
            Some(_) => None,
        }
    }
}

/// `text` is the briefing, the reason for a denial, or what to go on with.
pub fn answer(host: Host, event: Event, text: &str) -> String {
    let answer = match (host, event) {
        (Host::Cursor, Event::SessionStart) => json!({ "additional_context": text }),
        (Host::Cursor, Event::PreTool) => {
            json!({ "permission": "deny", "user_message": text, "agent_message": text })
        }
        (Host::Cursor, Event::Stop) => json!({ "followup_message": text }),
        (_, Event::SessionStart) => {
            json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": text } })
        }
        (_, Event::PreTool) => json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": text,
        } }),
        (_, Event::Stop) => json!({ "decision": "block", "reason": text }),
    };
    format!("{answer}\n")
}
