//! What Codex's config says of this project. Codex skips in silence whatever it does not trust.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::host::setup::hosts::{CODEX_CONFIG, Host};
use crate::host::setup::project::Project;
use crate::host::setup::status::Gap;
use crate::model::Digest;

fn users_config(project: &Project) -> PathBuf {
    project.users_file("CODEX_HOME", ".codex", "config.toml")
}

/// Where the user has chosen a sandbox. Our profile would replace that choice, or be ignored because of it.
pub fn own_sandbox(project: &Project) -> Option<String> {
    [CODEX_CONFIG.into(), users_config(project)]
        .into_iter()
        .find_map(|file: PathBuf| {
            let config = project.settings(&file);
            let is_set = |key: &&str| config.get(key).is_some_and(|value| value != "loopx");
            let key = [
                "sandbox_mode",
                "sandbox_workspace_write",
                "default_permissions",
            ]
            .into_iter()
            .find(is_set)?;
            Some(format!("`{key}` in {}", file.display()))
        })
}

/// The digest that Codex stores when a hook is trusted: of its definition, with defaults filled in and keys sorted.
fn trust_hash(event: &str, group: &Value, handler: &Value) -> String {
    let mut handler = handler.clone();
    for (key, default) in [("async", json!(false)), ("timeout", json!(600))] {
        handler[key] = handler.get(key).cloned().unwrap_or(default);
    }
    let mut identity = json!({ "event_name": event, "hooks": [handler] });
    if let Some(matcher) = group.get("matcher").filter(|_| event != "stop") {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    format!(
        "sha256:{}",
        Digest::of(identity.to_string().as_bytes()).hex()
    )
}

/// Our hooks in `file` that Codex will not run.
fn skipped_hooks(project: &Project, config: &Value, file: &Path) -> Vec<&'static str> {
    let hooks = project.settings(file);
    let list = |value: &Value| {
        value
            .as_array()
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .enumerate()
    };
    let is_live = |name: &str, event: &str| {
        list(&hooks["hooks"][name]).any(|(outer, group)| {
            list(&group["hooks"]).any(|(inner, handler)| {
                let state = &config["hooks"]["state"]
                    [format!("{}:{event}:{outer}:{inner}", file.display())];
                handler["command"]
                    .as_str()
                    .is_some_and(|command| command.starts_with("loopx hook "))
                    && state["enabled"] != false
                    && state["trusted_hash"] == trust_hash(event, &group, &handler)
            })
        })
    };
    let events = [
        ("SessionStart", "session_start"),
        ("PreToolUse", "pre_tool_use"),
        ("Stop", "stop"),
    ];
    events
        .into_iter()
        .filter(|(name, event)| !is_live(name, event))
        .map(|(name, _)| name)
        .collect()
}

pub fn gaps(project: &Project) -> Vec<Gap> {
    let (config, repo) = (project.settings(users_config(project)), &project.store.repo);
    let main = repo
        .common_dir
        .parent()
        .filter(|_| repo.common_dir.ends_with(".git"))
        .unwrap_or(project.top);
    let level =
        |folder: &Path| config["projects"][&*folder.to_string_lossy()]["trust_level"].as_str();
    let mut gaps = vec![];
    if level(project.top).or(level(main)) != Some("trusted") {
        let problem = "Codex does not trust this project, so it ignores .codex/";
        gaps.push(Gap::new(problem, "start codex here, and trust the folder"));
    }
    let skipped = skipped_hooks(project, &config, &main.join(Host::Codex.hooks_file()));
    if main != project.top
        && !Host::Codex.is_set_up(&Project {
            top: main,
            ..*project
        })
    {
        let problem = "in a linked worktree, Codex takes its hooks from the main one";
        gaps.push(Gap::new(
            problem,
            format!("run `loopx setup codex` in {}", main.display()),
        ));
    } else if !skipped.is_empty() {
        let problem = format!(
            "Codex skips hooks that are not trusted, or changed since: {}",
            skipped.join(", ")
        );
        gaps.push(Gap::new(
            problem,
            "type /hooks in codex, and trust those of loopx",
        ));
    }
    gaps
}
