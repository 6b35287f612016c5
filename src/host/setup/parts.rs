//! What a host's setup is made of: a list of files, each with loopx's part of it.

use serde_json::json;

use crate::host::setup::content::PartContent;
use crate::host::setup::document::ConfigFormat;
use crate::host::setup::entry::ConfigEntry;
use crate::host::setup::project::ProjectFiles;
use crate::host::{InteractiveHost, claude_code, codex, cursor};
use crate::model::Invalid;

const SKILL: &str = include_str!("../../../templates/setup/SKILL.md");
const INSTRUCTIONS: &str = include_str!("../../../templates/setup/block.md");

/// The instructions file that several hosts read.
pub const AGENTS_FILE: &str = "AGENTS.md";
/// Where several hosts look for loopx's skill.
pub const SHARED_SKILL_FILE: &str = ".agents/skills/loopx/SKILL.md";

/// Where a host keeps its files. Paths are from the top of the worktree.
pub struct HostLayout {
    /// Its folder, in a project or in the user's home.
    pub folder: &'static str,
    /// The programs on PATH that show that the user has it.
    pub programs: &'static [&'static str],
    pub hooks_file: &'static str,
    /// This one names the machine's folders, so it must not be committed.
    pub sandbox_file: &'static str,
    /// Where else an earlier setup may have put the instructions, when other files existed.
    pub other_instruction_files: &'static [&'static str],
    /// Whether it accepts comments and trailing commas in its JSON files.
    pub reads_json_comments: bool,
}

/// loopx's part of one file.
pub struct SetupPart {
    /// From the top of the worktree.
    pub path: &'static str,
    /// What the part is, in a word or two for the user.
    pub label: &'static str,
    pub(super) content: PartContent,
}

impl SetupPart {
    pub fn skill(path: &'static str) -> Self {
        Self {
            path,
            label: "skill",
            content: PartContent::WholeFile(SKILL),
        }
    }

    pub fn instructions(path: &'static str) -> Self {
        Self {
            path,
            label: "instructions",
            content: PartContent::Block(INSTRUCTIONS),
        }
    }

    /// The MCP server, in the JSON form that Claude Code and Cursor share.
    pub fn mcp_server(path: &'static str) -> Self {
        let server = json!({ "type": "stdio", "command": "loopx", "args": ["mcp"] });
        let entry = ConfigEntry::key(&["mcpServers", "loopx"], server);
        Self::json(path, "MCP server", vec![entry])
    }

    pub fn json(path: &'static str, label: &'static str, entries: Vec<ConfigEntry>) -> Self {
        Self {
            path,
            label,
            content: PartContent::Entries(ConfigFormat::Json, entries),
        }
    }

    pub fn toml(path: &'static str, label: &'static str, entries: Vec<ConfigEntry>) -> Self {
        Self {
            path,
            label,
            content: PartContent::Entries(ConfigFormat::Toml, entries),
        }
    }

    /// The error that stops a whole install or removal, for a problem with this part's file.
    pub(super) fn refusal(&self, problem: &Invalid) -> Invalid {
        Invalid(format!(
            "{}: {problem}. Nothing was changed; fix that, and run this again",
            self.path
        ))
    }
}

impl InteractiveHost {
    pub(super) fn layout(self) -> HostLayout {
        match self {
            Self::ClaudeCode => claude_code::setup::LAYOUT,
            Self::Codex => codex::setup::LAYOUT,
            Self::Cursor => cursor::setup::LAYOUT,
        }
    }

    /// What a setup of this host puts in the project as it stands.
    pub(super) fn parts(self, project: &ProjectFiles) -> Vec<SetupPart> {
        match self {
            Self::ClaudeCode => claude_code::setup::parts(project),
            Self::Codex => codex::setup::parts(project),
            Self::Cursor => cursor::setup::parts(project),
        }
    }
}
