//! Which files each host reads, and what loopx puts in them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::host::setup::content::Kind::{Header, Key, Member};
use crate::host::setup::content::{Content, Setting};
use crate::host::setup::project::Project;
use crate::model::word_enum;

word_enum! {
    Host { ClaudeCode = "claude-code", Codex = "codex", Cursor = "cursor" }
}

const SKILL: &str = include_str!("../../../templates/setup/SKILL.md");
const BLOCK: &str = include_str!("../../../templates/setup/block.md");

pub const AGENTS: &str = "AGENTS.md";
const CLAUDE_INSTRUCTIONS: [&str; 2] = ["CLAUDE.md", ".claude/CLAUDE.md"];
/// Unlike `settings.json`, it is read from a subdirectory too, and its `allow` list needs no trust.
pub const CLAUDE_SETTINGS: &str = ".claude/settings.local.json";
pub const CODEX_CONFIG: &str = ".codex/config.toml";
const CURSOR_SANDBOX: &str = ".cursor/sandbox.json";

const HOOK_SECONDS: u32 = 30;
/// A completion runs checks, each of up to 30 minutes.
const TOOL_SECONDS: u32 = 3600;
/// Codex gives an MCP server only HOME, PATH, LANG, TMPDIR and what is named. No owner key may be.
const PASSED_ON: [&str; 6] = [
    "XDG_CONFIG_HOME",
    "USER",
    "LOOPX_AGENT_ID",
    "LOOPX_SIGNING_KEY",
    "LOOPX_CHILD",
    "LOOPX_REMOTE_TIMEOUT",
];

pub struct Piece {
    /// From the top of the worktree.
    pub path: &'static str,
    pub holds: &'static str,
    pub content: Content,
}

fn piece(path: &'static str, holds: &'static str, content: Content) -> Piece {
    Piece {
        path,
        holds,
        content,
    }
}

fn members(path: &[&str], values: impl IntoIterator<Item = impl Into<Value>>) -> Vec<Setting> {
    values
        .into_iter()
        .map(|value| Setting::new(Member, path, value))
        .collect()
}

fn texts(paths: &[PathBuf]) -> impl Iterator<Item = String> {
    paths.iter().map(|path| path.to_string_lossy().into_owned())
}

fn mcp_server() -> Content {
    let server = json!({ "type": "stdio", "command": "loopx", "args": ["mcp"] });
    Content::Json(vec![Setting::new(Key, &["mcpServers", "loopx"], server)])
}

impl Host {
    pub const ALL: [Self; 3] = [Self::ClaudeCode, Self::Codex, Self::Cursor];

    /// Its folder in a project or a home, and its programs.
    pub fn signs(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::ClaudeCode => (".claude", &["claude"]),
            Self::Codex => (".codex", &["codex"]),
            Self::Cursor => (".cursor", &["cursor", "cursor-agent"]),
        }
    }

    pub fn hooks_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => CLAUDE_SETTINGS,
            Self::Codex => ".codex/hooks.json",
            Self::Cursor => ".cursor/hooks.json",
        }
    }

    /// The file that names this machine's folders.
    pub fn sandbox_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => CLAUDE_SETTINGS,
            Self::Codex => CODEX_CONFIG,
            Self::Cursor => CURSOR_SANDBOX,
        }
    }

    /// A SessionStart hook with no matcher fires for every source, compaction included.
    pub fn hooks(self) -> Vec<Setting> {
        let handler = |event: &str| json!({ "command": format!("loopx hook {self} {event}"), "timeout": HOOK_SECONDS });
        let [mut start, mut tool, mut stop] = ["session-start", "pre-tool", "stop"].map(handler);
        let entries = if self == Self::Cursor {
            // By default Cursor ends the loop after five turns. The goal's budget is the limit.
            stop["loop_limit"] = Value::Null;
            [
                ("sessionStart", start),
                ("beforeShellExecution", tool),
                ("stop", stop),
            ]
        } else {
            [&mut start, &mut tool, &mut stop]
                .into_iter()
                .for_each(|handler| handler["type"] = "command".into());
            let tools = if self == Self::Codex {
                "Bash|apply_patch"
            } else {
                "Bash|Edit|Write|MultiEdit|NotebookEdit"
            };
            [
                ("SessionStart", json!({ "hooks": [start] })),
                ("PreToolUse", json!({ "matcher": tools, "hooks": [tool] })),
                ("Stop", json!({ "hooks": [stop] })),
            ]
        };
        entries
            .into_iter()
            .map(|(event, entry)| Setting::new(Member, &["hooks", event], entry))
            .collect()
    }

    /// Claude Code reads AGENTS.md only if there is no CLAUDE.md or that imports it, so a new CLAUDE.md would hide it.
    fn instructions(self, project: &Project) -> &'static str {
        let exists = |name: &&str| project.top.join(name).symlink_metadata().is_ok();
        let imports = |name| {
            let text = project
                .read(Path::new(name))
                .ok()
                .flatten()
                .unwrap_or_default();
            text.lines().any(|line| {
                matches!(
                    line.trim_start_matches('\u{feff}').trim(),
                    "@AGENTS.md" | "@./AGENTS.md"
                )
            })
        };
        match CLAUDE_INSTRUCTIONS.into_iter().find(exists) {
            _ if self != Self::ClaudeCode => AGENTS,
            Some(name) if name == CLAUDE_INSTRUCTIONS[0] && imports(name) => AGENTS,
            Some(name) => name,
            None if exists(&AGENTS) => AGENTS,
            None => CLAUDE_INSTRUCTIONS[0],
        }
    }

    /// Where else an earlier setup may have put the block.
    pub fn former_pieces(self) -> Vec<Piece> {
        let names = CLAUDE_INSTRUCTIONS
            .into_iter()
            .chain([AGENTS])
            .filter(|_| self == Self::ClaudeCode);
        names
            .map(|name| piece(name, "instructions", Content::Block(BLOCK)))
            .collect()
    }

    pub fn pieces(self, project: &Project) -> Vec<Piece> {
        let skill = if self == Self::ClaudeCode {
            ".claude/skills/loopx/SKILL.md"
        } else {
            ".agents/skills/loopx/SKILL.md"
        };
        let mut pieces = vec![
            piece(skill, "skill", Content::Whole(SKILL)),
            piece(
                self.instructions(project),
                "instructions",
                Content::Block(BLOCK),
            ),
        ];
        pieces.extend(match self {
            Self::ClaudeCode => vec![
                piece(
                    CLAUDE_SETTINGS,
                    "hooks, sandbox",
                    Content::Json([self.hooks(), claude(project)].concat()),
                ),
                piece(".mcp.json", "MCP server", mcp_server()),
            ],
            Self::Codex => vec![
                piece(self.hooks_file(), "hooks", Content::Json(self.hooks())),
                piece(
                    CODEX_CONFIG,
                    "MCP server, sandbox",
                    Content::Toml(codex(project)),
                ),
            ],
            Self::Cursor => {
                let hooks = [vec![Setting::new(Header, &["version"], 1)], self.hooks()].concat();
                let writable = members(
                    &["additionalReadwritePaths"],
                    texts(&project.state_folders()),
                );
                vec![
                    piece(self.hooks_file(), "hooks", Content::Json(hooks)),
                    piece(".cursor/mcp.json", "MCP server", mcp_server()),
                    piece(CURSOR_SANDBOX, "sandbox", Content::Json(writable)),
                ]
            }
        });
        pieces
    }
}

/// The MCP tools are allowed, since they run only what the owner authorised. `Bash(loopx *)` is not: it would let
/// any command run unasked, as a todo's check.
fn claude(project: &Project) -> Vec<Setting> {
    let keys = project.owner_secrets();
    let settings = [
        members(&["enabledMcpjsonServers"], ["loopx"]),
        members(&["permissions", "allow"], ["mcp__loopx"]),
        // In a rule, an absolute path starts with two slashes.
        members(
            &["permissions", "deny"],
            texts(&keys).map(|key| format!("Read(/{key})")),
        ),
        members(
            &["sandbox", "filesystem", "allowWrite"],
            texts(&project.state_folders()),
        ),
        members(&["sandbox", "filesystem", "denyRead"], texts(&keys)),
    ];
    settings.concat()
}

/// Paths are absolute, since `.git/…` is wrong from a subdirectory and in a linked worktree.
fn codex(project: &Project) -> Vec<Setting> {
    let server = json!({ "command": "loopx", "args": ["mcp"], "env_vars": PASSED_ON, "tool_timeout_sec": TOOL_SECONDS });
    let mut settings = vec![Setting::new(Key, &["mcp_servers", "loopx"], server)];
    if crate::host::setup::codex::own_sandbox(project).is_none() {
        let rule = |path: String, access| {
            Setting::new(Key, &["permissions", "loopx", "filesystem", &path], access)
        };
        settings.push(Setting::new(Key, &["default_permissions"], "loopx"));
        settings.push(Setting::new(
            Key,
            &["permissions", "loopx"],
            json!({ "extends": ":workspace" }),
        ));
        settings.extend(texts(&project.state_folders()).map(|folder| rule(folder, "write")));
        settings.extend(texts(&project.owner_secrets()).map(|key| rule(key, "deny")));
    }
    settings
}
