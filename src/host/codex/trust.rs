//! Whether Codex trusts this project and loopx's hooks. It silently skips what it does not trust.
//!
//! Codex records trust in the user's `config.toml`: a level for each project, and a hash for each
//! hook. loopx only reads them. Granting trust is left to the user, in Codex. A hosted turn is given
//! the hash of loopx's own hook on its command line, which holds for that one process.

use std::path::Path;

use serde_json::{Value, json};

use crate::host::InteractiveHost;
use crate::host::codex::setup::{LAYOUT, user_config_file};
use crate::host::setup::project::ProjectFiles;
use crate::host::setup::status::SetupStatus;
use crate::model::Digest;

/// The two ways in which Codex spells an event.
struct EventNames {
    in_hooks_file: &'static str,
    in_trust_record: &'static str,
}

const EVENTS: [EventNames; 3] = [
    EventNames {
        in_hooks_file: "SessionStart",
        in_trust_record: "session_start",
    },
    EventNames {
        in_hooks_file: "PreToolUse",
        in_trust_record: "pre_tool_use",
    },
    EventNames {
        in_hooks_file: "Stop",
        in_trust_record: "stop",
    },
];

pub fn add_to_status(project: &ProjectFiles, status: &mut SetupStatus) {
    let config = project.config(&user_config_file(project));
    let main = main_worktree(project);
    let level = trust_level(&config, project.top).or(trust_level(&config, main.top));
    if level != Some("trusted") {
        status.add_problem(
            "Codex does not trust this project, so it ignores .codex/",
            "start codex here, and trust the folder",
        );
    }

    let is_linked_worktree = main.top != project.top;
    if is_linked_worktree && !InteractiveHost::Codex.is_set_up(&main) {
        status.add_problem(
            "in a linked worktree, Codex takes its hooks from the main one",
            format!("run `loopx setup codex` in {}", main.top.display()),
        );
        return;
    }
    let skipped = skipped_events(&main, &config);
    if !skipped.is_empty() {
        let events = skipped.join(", ");
        status.add_problem(
            format!("Codex skips hooks that are not trusted, or changed since: {events}"),
            "type /hooks in codex, and trust those of loopx",
        );
    }
}

/// The worktree that holds `.git`, or this one if none does.
fn main_worktree<'a>(project: &ProjectFiles<'a>) -> ProjectFiles<'a> {
    let git_dir = &project.store.repo.common_dir;
    let top = match git_dir.parent() {
        Some(parent) if git_dir.ends_with(".git") => parent,
        _ => project.top,
    };
    ProjectFiles { top, ..*project }
}

fn trust_level<'a>(config: &'a Value, folder: &Path) -> Option<&'a str> {
    config["projects"][&*folder.to_string_lossy()]["trust_level"].as_str()
}

/// The events at which Codex will not run loopx's hook.
fn skipped_events(main: &ProjectFiles, config: &Value) -> Vec<&'static str> {
    let file = main.top.join(LAYOUT.hooks_file);
    let hooks = main.config(&file);
    let mut skipped = vec![];
    for event in EVENTS {
        let groups = items(&hooks["hooks"][event.in_hooks_file]);
        if !has_trusted_hook(config, &file, event.in_trust_record, groups) {
            skipped.push(event.in_hooks_file);
        }
    }
    skipped
}

/// Whether a hook of loopx's in one of these groups is enabled, and trusted as it stands.
fn has_trusted_hook(config: &Value, file: &Path, event: &str, groups: &[Value]) -> bool {
    for (group_index, group) in groups.iter().enumerate() {
        for (handler_index, handler) in items(&group["hooks"]).iter().enumerate() {
            let command = handler["command"].as_str().unwrap_or("");
            if !command.starts_with("loopx hook ") {
                continue;
            }
            let key = format!("{}:{event}:{group_index}:{handler_index}", file.display());
            let record = &config["hooks"]["state"][key];
            if record["enabled"] != false
                && record["trusted_hash"] == trust_hash(event, group, handler)
            {
                return true;
            }
        }
    }
    false
}

/// The hash that Codex stores when a hook is trusted. It is of the hook's definition, with the
/// defaults filled in and the keys sorted.
pub(super) fn trust_hash(event: &str, group: &Value, handler: &Value) -> String {
    let mut handler = handler.clone();
    if handler.get("async").is_none() {
        handler["async"] = json!(false);
    }
    if handler.get("timeout").is_none() {
        handler["timeout"] = json!(600);
    }
    let mut definition = json!({ "event_name": event, "hooks": [handler] });
    if let Some(matcher) = group.get("matcher")
        && event != "stop"
    {
        definition["matcher"] = matcher.clone();
    }
    definition.sort_all_objects();
    let digest = Digest::of(definition.to_string().as_bytes());
    format!("sha256:{}", digest.hex())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
