//! What `setup claude-code` puts in a project, and what can keep that from working.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::host::claude_code::hooks;
use crate::host::setup::entry::ConfigEntry;
use crate::host::setup::parts::{AGENTS_FILE, HostLayout, SetupPart};
use crate::host::setup::project::ProjectFiles;
use crate::host::setup::status::SetupStatus;

/// Unlike `settings.json`, this file is also read when Claude Code starts in a subdirectory, and
/// its `allow` list holds without the user trusting the folder.
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const TOP_INSTRUCTIONS: &str = "CLAUDE.md";
const NESTED_INSTRUCTIONS: &str = ".claude/CLAUDE.md";

pub const LAYOUT: HostLayout = HostLayout {
    folder: ".claude",
    programs: &["claude"],
    hooks_file: LOCAL_SETTINGS,
    sandbox_file: LOCAL_SETTINGS,
    other_instruction_files: &[TOP_INSTRUCTIONS, NESTED_INSTRUCTIONS, AGENTS_FILE],
    reads_json_comments: false,
};

pub fn parts(project: &ProjectFiles) -> Vec<SetupPart> {
    let mut settings = hooks::entries();
    settings.extend(permissions(project));
    vec![
        SetupPart::skill(".claude/skills/loopx/SKILL.md"),
        SetupPart::instructions(instructions_file(project)),
        SetupPart::json(LOCAL_SETTINGS, "hooks, sandbox", settings),
        SetupPart::mcp_server(".mcp.json"),
    ]
}

/// Claude Code reads AGENTS.md only if there is no CLAUDE.md, or if that imports it. So a new
/// CLAUDE.md is made only where it hides no AGENTS.md.
fn instructions_file(project: &ProjectFiles) -> &'static str {
    let exists = |name: &str| project.top.join(name).symlink_metadata().is_ok();
    if exists(TOP_INSTRUCTIONS) {
        if imports_agents_file(project) {
            AGENTS_FILE
        } else {
            TOP_INSTRUCTIONS
        }
    } else if exists(NESTED_INSTRUCTIONS) {
        NESTED_INSTRUCTIONS
    } else if exists(AGENTS_FILE) {
        AGENTS_FILE
    } else {
        TOP_INSTRUCTIONS
    }
}

fn imports_agents_file(project: &ProjectFiles) -> bool {
    let Ok(Some(text)) = project.read(Path::new(TOP_INSTRUCTIONS)) else {
        return false;
    };
    text.lines().any(|line| {
        let line = line.trim_start_matches('\u{feff}').trim();
        matches!(line, "@AGENTS.md" | "@./AGENTS.md")
    })
}

/// The MCP tools are allowed, since they run only what the owner authorised. `Bash(loopx *)` is
/// not: it would let any command run unasked, as a todo's check.
fn permissions(project: &ProjectFiles) -> Vec<ConfigEntry> {
    let secrets = project.owner_secrets();
    let mut entries = vec![
        ConfigEntry::member(&["enabledMcpjsonServers"], "loopx"),
        ConfigEntry::member(&["permissions", "allow"], "mcp__loopx"),
    ];
    for secret in &secrets {
        // In a rule, an absolute path starts with two slashes.
        let rule = format!("Read(/{})", secret.display());
        entries.push(ConfigEntry::member(&["permissions", "deny"], rule));
    }
    for folder in project.state_folders() {
        let list = ["sandbox", "filesystem", "allowWrite"];
        entries.push(ConfigEntry::member(&list, folder.to_string_lossy()));
    }
    for secret in &secrets {
        let list = ["sandbox", "filesystem", "denyRead"];
        entries.push(ConfigEntry::member(&list, secret.to_string_lossy()));
    }
    entries
}

/// Adds what the user's own settings keep from working.
pub fn add_to_status(project: &ProjectFiles, status: &mut SetupStatus) {
    if let Some(disabled) = effective_setting(project, "/disableAllHooks")
        && disabled.value == true
    {
        let fix = format!("remove `disableAllHooks` from {}", disabled.file.display());
        status.add_problem("all hooks are turned off", fix);
    }
    let sandbox = effective_setting(project, "/sandbox/enabled");
    let has_sandbox = sandbox.is_some_and(|enabled| enabled.value == true);
    if !has_sandbox {
        status.add_note(
            "Claude Code's sandbox is off, so a shell command can read the owner key; \
             /sandbox turns it on",
        );
    }
}

struct FoundSetting {
    file: PathBuf,
    value: Value,
}

/// The value at this JSON pointer that wins among Claude Code's settings files.
fn effective_setting(project: &ProjectFiles, pointer: &str) -> Option<FoundSetting> {
    let strongest_first = [
        PathBuf::from(LOCAL_SETTINGS),
        PathBuf::from(".claude/settings.json"),
        project.user_config_file("CLAUDE_CONFIG_DIR", LAYOUT.folder, "settings.json"),
    ];
    for file in strongest_first {
        if let Some(value) = project.config(&file).pointer(pointer) {
            let value = value.clone();
            return Some(FoundSetting { file, value });
        }
    }
    None
}
