//! The original's JSON keys, the commands that loopx does not offer, and text that looks like an
//! option.

use serde_json::json;

use super::{ANN, add, run, site_with_todo};
use crate::support::{Site, string};

#[test]
fn the_reading_commands_have_its_keys() {
    let (site, todo) = site_with_todo();
    for (line, pointer, value) in [
        ("doctor --deep", "/ok", json!(true)),
        (
            "todo list --goal-id g --role agent",
            "/agent_todos/open_count",
            json!(1),
        ),
        (
            &format!("todo list --goal-id g --todo-id {todo}"),
            "/todo/title",
            json!("Dark colours"),
        ),
        (
            &format!("todo list --todo-id {}0123456789abcdef", &todo[..13]),
            "/todo/todo_id",
            json!(todo),
        ),
        (
            "history --goal-id g --limit 1",
            "/runs/0/classification",
            json!("add"),
        ),
        (
            "diagnose --goal-id g --limit 5",
            "/selected/waiting_on",
            json!("codex"),
        ),
        ("review-packet --goal-id g", "/goal_id", json!("g")),
        (
            &format!("heartbeat-prompt {ANN} --runtime-profile codex_cli --thin"),
            "/agent_id",
            json!("ann"),
        ),
        (
            "commands",
            "/groups/0/commands/0/command",
            json!("loopx connect"),
        ),
    ] {
        assert_eq!(
            run(&site, line).ok().pointer(pointer),
            Some(&value),
            "{line}"
        );
    }
}

#[test]
fn what_we_lack_gets_a_pointer_that_works_and_a_typo_a_suggestion() {
    let (site, _) = site_with_todo();
    for line in [
        "operator-gate --goal-id g --decision approve --reason-summary Fine",
        "quota void-slot --goal-id g --void-generated-at x --execute",
        "quota monitor-poll --goal-id g --result-hash h",
        "todo archive-completed --goal-id g",
        "turn run-once --host dsh",
        "refresh-state --help",
    ] {
        let refused = run(&site, line).refused("not_offered");
        assert!(string(&refused["error"]).contains("docs/migrating.md"));
        site.sh(&string(&refused["hint"]));
    }
    assert!(string(&run(&site, "statsu").refused("usage")["error"]).contains("'status'"));
    assert!(
        string(&run(&site, "sync-global").refused("usage")["error"]).contains("docs/migrating.md")
    );
    assert!(!site.text("ann", "todo add --help").contains("--task-class"));
}

#[test]
fn text_that_looks_like_its_options_stays_text() {
    let site = Site::with_goal("");
    for (line, text) in [
        ("--role agent --text=--execute", "--execute"),
        (
            "--role agent --text '--role user, or not'",
            "--role user, or not",
        ),
        ("--role agent -- --registry", "--registry"),
        ("--role agent bootstrap", "bootstrap"),
    ] {
        assert_eq!(site.todo(&add(&site, line))["text"], text);
    }
    run(&site, "todo add --text --execute word").refused("usage");
    run(&site, "todo add --text x --role").refused("usage");
    run(
        &site,
        "turn run-once --host generic-cli --host-command-json sh",
    )
    .refused("invalid_input");
}
