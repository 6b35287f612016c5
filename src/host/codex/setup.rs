//! What `setup codex` puts in a project, and what can keep that from working.

use std::path::PathBuf;

use serde_json::json;

use crate::host::codex::{hooks, trust};
use crate::host::setup::entry::ConfigEntry;
use crate::host::setup::parts::{AGENTS_FILE, HostLayout, SHARED_SKILL_FILE, SetupPart};
use crate::host::setup::project::ProjectFiles;
use crate::host::setup::status::SetupStatus;

const PROJECT_CONFIG: &str = ".codex/config.toml";

pub const LAYOUT: HostLayout = HostLayout {
    folder: ".codex",
    programs: &["codex"],
    hooks_file: ".codex/hooks.json",
    sandbox_file: PROJECT_CONFIG,
    other_instruction_files: &[],
    reads_json_comments: false,
};

/// Completing a todo runs its checks, and each may take 30 minutes.
const TOOL_TIMEOUT_SECONDS: u32 = 3600;

/// Codex gives an MCP server only HOME, PATH, LANG, TMPDIR and the variables named here. Checks need
/// those that find a toolchain. None that leads to an owner key may be among them, as
/// `SSH_AUTH_SOCK` could.
const MCP_VARIABLES: &[&str] = &[
    "XDG_CONFIG_HOME",
    "USER",
    "LOOPX_AGENT_ID",
    "LOOPX_SIGNING_KEY",
    "LOOPX_CHILD",
    "LOOPX_REMOTE_TIMEOUT",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "JAVA_HOME",
    "GOPATH",
    "GOROOT",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYTHONPATH",
    "NODE_PATH",
];

/// The keys by which a user chooses a sandbox.
const SANDBOX_KEYS: [&str; 3] = [
    "sandbox_mode",
    "sandbox_workspace_write",
    "default_permissions",
];

pub fn parts(project: &ProjectFiles) -> Vec<SetupPart> {
    let mut config = vec![mcp_server()];
    if users_sandbox_choice(project).is_none() {
        config.extend(sandbox_profile(project));
    }
    vec![
        SetupPart::skill(SHARED_SKILL_FILE),
        SetupPart::instructions(AGENTS_FILE),
        SetupPart::json(LAYOUT.hooks_file, "hooks", hooks::entries()),
        SetupPart::toml(PROJECT_CONFIG, "MCP server, sandbox", config),
    ]
}

fn mcp_server() -> ConfigEntry {
    let server = json!({
        "command": "loopx",
        "args": ["mcp"],
        "env_vars": MCP_VARIABLES,
        "tool_timeout_sec": TOOL_TIMEOUT_SECONDS,
    });
    ConfigEntry::key(&["mcp_servers", "loopx"], server)
}

/// Its paths are absolute, since `.git/…` is wrong from a subdirectory and in a linked worktree.
fn sandbox_profile(project: &ProjectFiles) -> Vec<ConfigEntry> {
    let rule = |path: PathBuf, access: &str| {
        let path = path.to_string_lossy();
        ConfigEntry::key(&["permissions", "loopx", "filesystem", &path], access)
    };
    let profile = json!({ "extends": ":workspace" });
    let mut entries = vec![
        ConfigEntry::key(&["default_permissions"], "loopx"),
        ConfigEntry::key(&["permissions", "loopx"], profile),
    ];
    for folder in project.state_folders() {
        entries.push(rule(folder, "write"));
    }
    for secret in project.owner_secrets() {
        entries.push(rule(secret, "deny"));
    }
    entries
}

pub(super) fn user_config_file(project: &ProjectFiles) -> PathBuf {
    project.user_config_file("CODEX_HOME", LAYOUT.folder, "config.toml")
}

/// Says where the user has chosen a sandbox, if they have. loopx's profile would replace that
/// choice, or be ignored because of it.
fn users_sandbox_choice(project: &ProjectFiles) -> Option<String> {
    for file in [PathBuf::from(PROJECT_CONFIG), user_config_file(project)] {
        let config = project.config(&file);
        for key in SANDBOX_KEYS {
            if config.get(key).is_some_and(|value| value != "loopx") {
                return Some(format!("`{key}` in {}", file.display()));
            }
        }
    }
    None
}

/// Adds what Codex does not trust, and what follows from the user's own choices.
pub fn add_to_status(project: &ProjectFiles, status: &mut SetupStatus) {
    trust::add_to_status(project, status);
    if project.top.join("AGENTS.override.md").is_file() {
        status.add_note(format!(
            "Codex reads AGENTS.override.md in place of {AGENTS_FILE}, so copy the block there"
        ));
    }
    if project.store.remote_state().is_some() {
        status.add_note(
            "the state is shared, and Codex's sandbox has no network: an agent claims through \
             the MCP tools, which need a remote that works without an SSH agent",
        );
    }
    if let Some(choice) = users_sandbox_choice(project) {
        status.add_note(format!(
            "the sandbox is left as {choice} has it: the owner key is not hidden, \
             and state may be writable only through MCP"
        ));
    }
}
