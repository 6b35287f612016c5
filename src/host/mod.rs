//! Agent hosts: the programs in which an agent works, such as Claude Code.
//!
//! loopx meets a host in three ways, and each has a shared part here:
//!
//! - `run` starts a host without a person, for one turn, and reads its result;
//! - `hooks` reads the events that a host sends during a person's conversation, and answers them;
//! - `setup` writes loopx's skill, hooks, MCP server and sandbox rules into a project's files.
//!
//! What only one host does is in the module of that name. `generic` and `shell` are the two forms
//! in which any other program can be a host; they can only be run. The variables by which a host's
//! shell is recognised are in `ops::caller`, since every command needs them.

mod claude_code;
mod codex;
mod cursor;
mod generic;
pub mod hooks;
pub mod run;
pub mod setup;
mod shell;

use crate::model::word_enum;

word_enum! {
    /// A host that can run a turn: the value of `--host`.
    Host {
        ClaudeCode = "claude-code",
        Codex = "codex",
        Cursor = "cursor",
        Generic = "generic-cli",
        Shell = "shell",
    }
}

word_enum! {
    /// A host that a person also works in, and so one that has hooks and a setup.
    InteractiveHost {
        ClaudeCode = "claude-code",
        Codex = "codex",
        Cursor = "cursor",
    }
}

impl InteractiveHost {
    pub const ALL: [Self; 3] = [Self::ClaudeCode, Self::Codex, Self::Cursor];
}
