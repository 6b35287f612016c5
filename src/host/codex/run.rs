//! Starting Codex without a person: `codex exec --json`, with the goal's access in its own terms.

use std::path::Path;

use serde_json::json;

use crate::host::InteractiveHost;
use crate::host::codex::rollout::Rollout;
use crate::host::codex::stream::CodexSession;
use crate::host::codex::trust::trust_hash;
use crate::host::run::{
    Adapter, HostCommand, HostProfile, HostTurn, Session, has_option, package_caches, proposal,
};
use crate::kernel::turn::review;
use crate::model::Access;
use crate::ops::Result;
use crate::sys::files;

const SANDBOX_OPTIONS: &[&str] = &[
    "-s",
    "--sandbox",
    "--approve-for-me",
    "--yolo",
    "--dangerously-bypass-approvals-and-sandbox",
];

/// A profile is merged with any of the same name in the user's files, such as that of `setup codex`.
const PROFILE: &str = "loopx-turn";

pub struct Codex;

impl Adapter for Codex {
    fn profile(&self) -> HostProfile {
        HostProfile {
            programs: &["codex"],
            reports_steps: true,
            oldest_version: Some("0.177.3"),
            ..HostProfile::default()
        }
    }

    fn start<'a>(&self, turn: &'a HostTurn<'a>) -> Result<(HostCommand, Box<dyn Session + 'a>)> {
        let is_review = review::asks_for_verdict(turn.input.todo);
        let schema_file = turn.ctx.store.local.result_schema_file(is_review);
        files::replace(&schema_file, proposal::schema(turn.input.todo).as_bytes())?;
        let command = HostCommand {
            arguments: arguments(turn, &schema_file),
            stdin: Some(turn.input.packet.clone()),
            ..HostCommand::default()
        };
        let rollout = Rollout::new(turn.ctx.env(), turn.resume_id);
        let mut session = CodexSession::new(rollout, turn.ctx.now());
        session.names_a_secret = Box::new(|line| turn.names_a_secret(line));
        Ok((command, Box::new(session)))
    }
}

fn arguments(turn: &HostTurn, schema_file: &Path) -> Vec<String> {
    let schema_file = schema_file.to_string_lossy();
    // A resumed thread would keep its last sandbox, so that is given every time. It must come before
    // `resume`, or Codex refuses it.
    let sandbox = sandbox_options(turn);
    let hook = hook_option();
    let mut words = vec!["exec"];
    words.extend(sandbox.iter().map(String::as_str));
    if !has_option(turn.options, &["--approve-for-me"]) {
        words.extend(["-c", "approval_policy=\"never\""]);
    }
    words.extend(turn.options.iter().map(String::as_str));
    if let Some(hook) = &hook {
        words.extend(["-c", hook]);
    }
    if turn.resume_id.is_some() {
        words.push("resume");
    }
    words.extend(["--json", "--output-schema", &schema_file]);
    words.extend(turn.resume_id);
    // The prompt is on standard input.
    words.push("-");
    words.into_iter().map(str::to_owned).collect()
}

/// The turn's hook, with the hash without which Codex would skip it. No other hook gains by that.
fn hook_option() -> Option<String> {
    let hook = InteractiveHost::Codex.hook_of_hosted_turn().ok()?;
    let hash = trust_hash("pre_tool_use", &json!({}), &hook);
    let handler = format!(
        "{{type=\"command\",command={},timeout={}}}",
        hook["command"], hook["timeout"]
    );
    let state = format!(
        "{{\"/<session-flags>/config.toml:pre_tool_use:0:0\"={{trusted_hash=\"{hash}\"}}}}"
    );
    Some(format!(
        "hooks={{PreToolUse=[{{hooks=[{handler}]}}],state={state}}}"
    ))
}

/// A permission profile, since `-s` cannot hide a file. The user's own choice of a sandbox wins.
fn sandbox_options(turn: &HostTurn) -> Vec<String> {
    let sets = |key: &str| {
        let mut settings = turn
            .options
            .iter()
            .map(|word| word.trim_start_matches("--config="));
        settings.any(|setting| setting.starts_with(key))
    };
    if has_option(turn.options, SANDBOX_OPTIONS)
        || sets("sandbox_mode")
        || sets("default_permissions")
    {
        return vec![];
    }
    let is_read_only = turn.input.is_read_only();
    let mode = |name: &str| vec!["-s".to_owned(), name.to_owned()];
    if !is_read_only && turn.access() == Access::Full {
        return mode("danger-full-access");
    }
    // Such settings do nothing under a profile.
    if !is_read_only && sets("sandbox_workspace_write") {
        return mode("workspace-write");
    }

    // A JSON string is a TOML string too.
    let rule =
        |path: &Path, access: &str| format!("{}=\"{access}\"", json!(path.to_string_lossy()));
    let mut rules: Vec<String> = turn
        .secrets
        .iter()
        .map(|secret| rule(secret, "deny"))
        .collect();
    rules.sort();
    rules.dedup();
    let mut profile = vec![];
    if is_read_only {
        profile.push("extends=\":read-only\"".to_owned());
    } else {
        profile.push("extends=\":workspace\"".to_owned());
    }
    if !is_read_only && turn.access() == Access::Sandbox {
        let caches = package_caches(turn.ctx.env());
        rules.extend(caches.iter().map(|cache| rule(cache, "write")));
        profile.push("network={enabled=true}".to_owned());
    }
    profile.push(format!("filesystem={{{}}}", rules.join(",")));
    vec![
        "-c".to_owned(),
        format!("default_permissions=\"{PROFILE}\""),
        "-c".to_owned(),
        format!("permissions.{PROFILE}={{{}}}", profile.join(",")),
    ]
}
