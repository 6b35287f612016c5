//! What a host sends to a hook, and the answer that it takes.
//!
//! A host runs `loopx hook HOST EVENT` with a JSON payload on standard input. The `hook` front end
//! decides what to say. Each host's `hooks` module has its tools, its form of answer, and the
//! entries that register the hooks.

use std::io::Read;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::{InteractiveHost, claude_code, codex, cursor};
use crate::model::{Invalid, decode, parse_json, shell_word, word_enum};
use crate::ops::turn::conversation::ToolCall;
use crate::sys::files;

/// The payload of an edit holds the whole file.
const MAX_PAYLOAD_BYTES: usize = 32 << 20;

/// How long a host waits for a hook's answer.
pub(super) const TIMEOUT_SECONDS: u32 = 30;

word_enum! {
    /// The moments at which a host calls loopx.
    HookEvent {
        /// A conversation starts, or goes on after its context was compacted.
        SessionStart = "session-start",
        /// The agent is about to run a command or edit a file.
        PreTool = "pre-tool",
        /// The agent is about to end its reply.
        Stop = "stop",
    }
}

/// A hook's input, with the fields of every host.
///
/// One type reads them all, because Cursor also runs the hooks that were set up for Claude Code,
/// with its own payload. No field means one thing to one host and another to the next.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct HookPayload {
    // Claude Code and Codex.
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    /// Set only in a subagent.
    agent_id: Option<String>,
    tool_name: Option<String>,
    /// Its shape depends on the tool.
    tool_input: Value,

    // Cursor.
    conversation_id: Option<String>,
    workspace_roots: Vec<PathBuf>,
    command: Option<String>,
    status: Option<String>,
    cursor_version: Option<String>,
}

impl HookPayload {
    pub fn read(input: impl Read) -> Result<Self, Invalid> {
        let bytes = files::read_bounded(input, MAX_PAYLOAD_BYTES)
            .map_err(|error| Invalid(error.to_string()))?;
        let Some(bytes) = bytes else {
            let megabytes = MAX_PAYLOAD_BYTES >> 20;
            return Err(Invalid(format!("it is over {megabytes} MB")));
        };
        parse_json(&decode(&bytes)?)
            .map_err(|error| Invalid(error.to_string()).at("the host's event on stdin"))
    }

    /// The folder in which the agent works.
    pub fn folder(&self) -> Option<&PathBuf> {
        let mut candidates = self.cwd.iter().chain(&self.workspace_roots);
        candidates.find(|folder| folder.is_dir())
    }

    pub fn conversation_id(&self) -> Option<&str> {
        let id = self.conversation_id.as_ref().or(self.session_id.as_ref());
        id.map(String::as_str).filter(|id| !id.is_empty())
    }

    /// Whether Cursor is running a hook that was set up for another host.
    pub fn is_cursor_running_hook_of(&self, host: InteractiveHost) -> bool {
        host != InteractiveHost::Cursor && self.cursor_version.is_some()
    }

    pub fn is_from_a_subagent(&self) -> bool {
        self.agent_id.is_some()
    }

    /// False if a person broke the conversation off, or if it has no id to count its turns by.
    pub fn may_be_continued(&self) -> bool {
        let ended_by_itself = matches!(self.status.as_deref(), None | Some("completed"));
        ended_by_itself && self.conversation_id().is_some()
    }

    /// What the agent is about to do. None for a tool that loopx does not guard.
    pub fn tool_call(&self) -> Option<ToolCall> {
        let Some(tool) = self.tool_name.as_deref() else {
            // Cursor's `beforeShellExecution` names no tool.
            return self.command.clone().map(ToolCall::Shell);
        };
        claude_code::hooks::tool_call(tool, &self.tool_input)
            .or_else(|| codex::hooks::tool_call(tool, &self.tool_input))
            .or_else(|| cursor::hooks::tool_call(tool, &self.tool_input))
    }
}

impl InteractiveHost {
    /// What the names of this host's agents start with, as in `claude:CONVERSATION_ID`.
    pub fn agent_prefix(self) -> &'static str {
        match self {
            Self::ClaudeCode => claude_code::hooks::AGENT_PREFIX,
            Self::Codex => codex::hooks::AGENT_PREFIX,
            Self::Cursor => cursor::hooks::AGENT_PREFIX,
        }
    }

    /// The line that a hook prints. Depending on the event, `text` is the briefing, the reason for
    /// a denial, or what to go on with.
    pub fn hook_answer(self, event: HookEvent, text: &str) -> String {
        let answer = match self {
            Self::ClaudeCode => claude_code::hooks::answer(event, text),
            Self::Codex => codex::hooks::answer(event, text),
            Self::Cursor => cursor::hooks::answer(event, text),
        };
        format!("{answer}\n")
    }

    /// The line that tells an agent something before a tool call. Cursor shows an agent only the
    /// reason for a denial, so there the call is denied once.
    pub fn hook_news(self, text: &str) -> String {
        if self == Self::Cursor {
            let text = format!("{text}\nYour command has not run. Run it again if it still fits.");
            return self.hook_answer(HookEvent::PreTool, &text);
        }
        format!("{}\n", claude_code::hooks::news(text))
    }

    /// The pre-tool hook that a hosted turn gets, whether or not the project is set up. It keeps
    /// guarded commands guarded at any access, and brings the owner's words into the turn.
    pub(super) fn hook_of_hosted_turn(self) -> std::io::Result<Value> {
        let program = shell_word(&std::env::current_exe()?.to_string_lossy());
        let command = format!("{program} hook {self} {}", HookEvent::PreTool);
        Ok(json!({ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS }))
    }

    /// The command that this host runs at an event.
    pub(super) fn hook_command(self, event: HookEvent) -> String {
        format!("loopx hook {self} {event}")
    }
}
