//! The tools: what they do, how they are listed, and as whom they act.

use std::process::Stdio;

use serde_json::{Value, json};

use super::TERMS;
use super::client::Client;
use crate::support::{Ran, Site, each, string};

#[test]
fn a_goal_is_planned_and_worked_through_tools() {
    let site = Site::with_goal(TERMS);
    let mut client = Client::start(
        site.command("a", "-v mcp")
            .env("CLICOLOR_FORCE", "1")
            .stderr(Stdio::null()),
    );
    assert!(client.ok("todo_claim", json!({})).contains("Add dark mode"));
    let todos = json!([
        {"text": "Write \"dark\": 深色 🌙\nin two lines", "key": "write", "priority": null, "after": []},
        {"text": "Survey", "after": ["write"], "read_only": true},
    ]);
    let added = client.ok("todo_add", json!({"todos": todos}));
    assert_eq!(added.lines().count(), 2);
    let packet = client.ok(
        "todo_complete",
        json!({"summary": "Planned", "claim_next": true}),
    );
    assert!(packet.starts_with("Done: "), "{packet}");
    assert!(packet.contains("Todo: Write \"dark\": 深色 🌙"), "{packet}");

    client.ok(
        "todo_update",
        json!({"note": "Only app.css matters", "todo_id": ""}),
    );
    client.refused(
        "todo_complete",
        json!({"summary": "Too early"}),
        "validation_failed",
    );
    client.ok("todo_release", json!({"tried": ["Doing nothing"]}));
    let packet = client.ok("todo_claim", json!({}));
    assert!(packet.contains("Only app.css matters"), "{packet}");
    assert!(packet.contains("Doing nothing"), "{packet}");
    site.write("src/app.css", "/* dark */\n");
    client.ok(
        "handoff_prepare",
        json!({"summary": "Written, not checked"}),
    );
    assert_eq!(client.ok("handoff", json!({})), site.text("a", "handoff"));
    let mut next = Client::of(&site, "b");
    next.ok("handoff_adopt", json!({}));
    assert!(
        next.ok("todo_complete", json!({"summary": "Dark"}))
            .contains("verified")
    );

    next.ok(
        "gate_ask",
        json!({"question": "Black or grey?", "option": ["black", "grey"]}),
    );
    assert!(next.ok("status", json!({})).contains("Black or grey?"));
    site.assert_sound();
}

#[test]
fn the_tool_list_is_small_annotated_and_true_to_the_command_line() {
    let site = Site::empty();
    let mut client = Client::of(&site, "a");
    let tools = client.ask("tools/list", json!({}))["result"]["tools"].take();
    // That is under 2,000 tokens, since compact JSON takes about four bytes to a token.
    assert!(
        tools.to_string().len() < 7000,
        "{} bytes",
        tools.to_string().len()
    );
    for tool in tools.as_array().unwrap() {
        let name = string(&tool["name"]);
        let hints = &tool["annotations"];
        assert!(
            hints["readOnlyHint"] == true || hints["destructiveHint"] == false,
            "{name}"
        );
        assert_eq!(hints["openWorldHint"], false);
        let mut arguments = json!({});
        for (key, schema) in tool["inputSchema"]["properties"].as_object().unwrap() {
            arguments[key] = sample_argument(key, schema);
        }
        // This refusal comes only after all the arguments have been accepted.
        client.refused(&name, arguments, "not_a_repository");
    }
}

/// A value that fits an argument's schema.
fn sample_argument(key: &str, schema: &Value) -> Value {
    let is_id = ["turn_id", "todo_id", "blocks"].contains(&key);
    let word = match key {
        "verdict" => "approve",
        _ if is_id => "abcd",
        _ => "word",
    };
    match schema["type"].as_str() {
        Some("string") => json!(word),
        Some("array") => json!([word]),
        Some("boolean") => json!(true),
        _ => panic!("{key} has an unexpected type: {schema}"),
    }
}

#[test]
fn the_agent_is_the_one_that_the_hosts_shell_would_be() {
    let site = Site::with_goal("");
    let claim = |client: &mut Client, arguments: Value| {
        let id = site.add("Survey --read-only");
        client.ok("todo_claim", arguments);
        assert_eq!(site.todo(&id)["status"], "open");
        id
    };
    let finishes = |variable: &str, value: &str, id: String| {
        let settled = Ran::of(
            site.loopx("--json todo complete --summary Found")
                .env(variable, value),
        )
        .ok();
        assert_eq!(settled["todo_id"], id);
    };
    let mut claude = Client::start(site.loopx("mcp").env("CLAUDE_CODE_SESSION_ID", "s-1"));
    finishes(
        "CLAUDE_CODE_SESSION_ID",
        "s-1",
        claim(&mut claude, json!({})),
    );
    finishes(
        "LOOPX_AGENT_ID",
        "named",
        claim(&mut claude, json!({"agent_id": "named"})),
    );
    let mut codex = Client::start(&mut site.loopx("mcp"));
    for thread in ["t-1", "t-2"] {
        codex.meta = json!({"threadId": thread});
        finishes("CODEX_THREAD_ID", thread, claim(&mut codex, json!({})));
    }
    let mut fixed = Client::start(&mut site.loopx("mcp --agent-id fixed"));
    finishes("LOOPX_AGENT_ID", "fixed", claim(&mut fixed, json!({})));
}

#[test]
fn it_is_never_the_owner_and_runs_no_command_of_the_agents() {
    let site = Site::with_goal("--write-scope 'src/**'");
    let mut client = Client::start(&mut site.command("owner", "mcp --as-owner"));
    client.ok(
        "todo_add",
        json!({"todos": [{"text": "Write", "validation_command": "touch ../ran"}]}),
    );
    client.ok("todo_claim", json!({}));
    site.write("README.md", "Outside the scope\n");
    for name in ["accept_paths", "as_owner", "summary_file"] {
        client.refused(
            "todo_complete",
            json!({"summary": "Wrote", name: true}),
            "usage",
        );
    }
    client.refused(
        "todo_complete",
        json!({"summary": "--accept-paths"}),
        "out_of_scope",
    );
    site.git("checkout README.md");
    site.write("src/app.css", "/* dark */\n");
    assert!(
        client
            .ok("todo_complete", json!({"summary": "-"}))
            .contains("skipped")
    );
    assert!(!site.root.path().join("ran").exists());
    assert_eq!(
        each(&site.owner("gate list").ok()["gates"], "status"),
        ["open"]
    );
    assert_eq!(
        client.ask("tools/call", json!({"name": "gate_approve"}))["error"]["code"],
        -32602
    );
}

#[test]
fn a_tool_fetches_a_goal_that_this_clone_does_not_know() {
    let site = Site::with_goal("");
    site.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main");
    site.owner("share").ok();
    let other = site.at("other");
    other.git("clone -q ../origin.git .");
    other.owner("connect").ok();
    site.owner("start-goal -g h --goal-text 'Add a logo'").ok();
    let said = Client::of(&other, "bob").ok("handoff", json!({ "goal_id": "h" }));
    assert!(said.contains("Add a logo"), "{said}");
}
