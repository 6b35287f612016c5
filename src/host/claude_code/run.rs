//! Starting Claude Code without a person: `claude -p`, with the goal's access in its own terms.

use serde_json::{Value, json};

use crate::host::InteractiveHost;
use crate::host::claude_code::allowed_tools;
use crate::host::claude_code::hooks::GUARDED_TOOLS;
use crate::host::claude_code::stream::ClaudeSession;
use crate::host::run::proposal;
use crate::host::run::{
    Adapter, HostCommand, HostProfile, HostTurn, Session, has_option, package_caches, text_of,
};
use crate::model::Access;
use crate::ops::Result;
use crate::ops::turn::conversation::{self, ToolCall};

const PERMISSION_OPTIONS: &[&str] = &["--permission-mode", "--dangerously-skip-permissions"];
const WEB_TOOLS: [&str; 2] = ["WebFetch", "WebSearch"];

pub struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn profile(&self) -> HostProfile {
        HostProfile {
            programs: &["claude"],
            reports_steps: true,
            // The first that has `--permission-prompts`.
            oldest_version: Some("2.1.259"),
            ..HostProfile::default()
        }
    }

    fn start<'a>(&self, turn: &'a HostTurn<'a>) -> Result<(HostCommand, Box<dyn Session + 'a>)> {
        let mut variables = vec![];
        if turn.access() == Access::Full {
            // Root may bypass permissions only where this says that it is in a container.
            variables.push(("IS_SANDBOX", "1".to_owned()));
        }
        let command = HostCommand {
            arguments: arguments(turn),
            variables,
            stdin: Some(turn.input.packet_with_allowed_commands()),
        };
        let session = ClaudeSession::new(Box::new(|tool, input| access_needed(turn, tool, input)));
        Ok((command, Box::new(session)))
    }
}

fn arguments(turn: &HostTurn) -> Vec<String> {
    let mut words = vec![
        "-p",
        "--output-format",
        "stream-json",
        "--verbose",
        "--json-schema",
        proposal::schema(turn.input.todo),
    ];
    if !has_option(turn.options, PERMISSION_OPTIONS) {
        words.extend(["--permission-prompts", "none"]);
        words.extend(permission_mode(turn));
    }
    if let Some(id) = turn.resume_id {
        words.extend(["--resume", id]);
    }

    let mut arguments: Vec<String> = words.into_iter().map(str::to_owned).collect();
    let mut add = |option: &str, values: Vec<String>| {
        if !values.is_empty() {
            arguments.push(option.to_owned());
            arguments.extend(values);
        }
    };
    if let Some(cost_left) = turn.input.allowance.cost
        && !has_option(turn.options, &["--max-budget-usd"])
    {
        add(
            "--max-budget-usd",
            vec![format!("{:.2}", cost_left.max(0.01))],
        );
    }
    let mut allowed = allowed_tools::rules(turn.input);
    if turn.access() > Access::Edits {
        allowed.extend(WEB_TOOLS.map(str::to_owned));
    }
    add("--allowedTools", allowed);
    // In a rule, an absolute path starts with two slashes.
    let hidden = turn
        .secrets
        .iter()
        .map(|secret| format!("Read(/{})", secret.display()));
    add("--disallowedTools", hidden.collect());
    // Of two such options the last counts alone, so the user's replaces all of these settings.
    add("--settings", vec![settings(turn).to_string()]);
    arguments.extend_from_slice(turn.options);
    arguments
}

fn permission_mode(turn: &HostTurn) -> Vec<&'static str> {
    let (mode, tools) = match (turn.input.is_read_only(), turn.access()) {
        (true, Access::Edits) => ("dontAsk", Some("Read,Grep,Glob,Bash")),
        (true, _) => ("dontAsk", Some("Read,Grep,Glob,Bash,WebFetch,WebSearch")),
        (false, Access::Full) => ("bypassPermissions", None),
        (false, _) => ("acceptEdits", None),
    };
    let mut words = vec!["--permission-mode", mode];
    if let Some(tools) = tools {
        words.extend(["--tools", tools]);
    }
    words
}

fn settings(turn: &HostTurn) -> Value {
    let mut settings = json!({});
    if let Ok(hook) = InteractiveHost::ClaudeCode.hook_of_hosted_turn() {
        // News must not come with the call that gives the result, when it is too late to act on it.
        settings["hooks"] =
            json!({ "PreToolUse": [{ "matcher": GUARDED_TOOLS, "hooks": [hook] }] });
    }
    if turn.access() == Access::Sandbox && !turn.input.is_read_only() {
        let text = |path: &std::path::PathBuf| path.to_string_lossy().into_owned();
        let caches: Vec<String> = package_caches(turn.ctx.env()).iter().map(text).collect();
        let secrets: Vec<String> = turn.secrets.iter().map(text).collect();
        // The sandbox's own auto-allow leaves out loops and substitutions. Allowing every command
        // is safe only while the sandbox can be neither missing nor left.
        settings["permissions"] = json!({ "allow": ["Bash"] });
        settings["sandbox"] = json!({
            "enabled": true,
            "failIfUnavailable": true,
            "allowUnsandboxedCommands": false,
            "network": { "allowedDomains": ["*"], "allowLocalBinding": true },
            "filesystem": { "allowWrite": caches, "denyRead": secrets },
        });
        if turn.input.goal.goal.branch.is_some() {
            // In a linked worktree the sandbox would open the whole repository, with the owner's
            // index, branches and stash. In a pooled one loopx does the git work.
            let repository = text(&turn.ctx.store.repo.common_dir);
            settings["sandbox"]["filesystem"]["denyWrite"] = json!([repository]);
        }
    }
    settings
}

/// The access with which a call that was denied would have gone ahead.
fn access_needed(turn: &HostTurn, tool: &str, input: &Value) -> Option<Access> {
    if WEB_TOOLS.contains(&tool) {
        return Some(Access::Sandbox);
    }
    let line = text_of(&input["command"]);
    if tool != "Bash" || turn.names_a_secret(line) {
        return None;
    }
    let by_hook = conversation::denial(turn.ctx, &ToolCall::Shell(line.to_owned()));
    matches!(by_hook, Ok(None)).then_some(Access::Sandbox)
}
