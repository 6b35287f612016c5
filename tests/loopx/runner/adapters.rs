//! The adapters for each kind of host, tried with scripts that stand in for the hosts or misbehave.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::hosted_turn::{WORK, hosted, kept, quota, ready, says, strikes};
use crate::support::{Ran, Site, each};

/// Runs a turn with a script in the host's place. Returns the result, and the script's arguments on
/// one line.
pub fn stand_in(site: &Site, host: &str, flags: &str, script: &str) -> (Ran, String) {
    let name = match host {
        "claude-code" => "claude",
        "cursor" => "cursor-agent",
        other => other,
    };
    let folder = site.at("stand-ins").dir;
    let text =
        format!("#!/bin/sh\necho \"$*\" > \"$HOME/arguments\"; cat > \"$HOME/input\"\n{script}\n");
    fs::write(folder.join(name), text).unwrap();
    fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = site.loopx(&format!("--json turn run-once --host {host} {flags}"));
    let tools = site.sh("echo \"$PATH\"");
    command.env("PATH", format!("{}:{tools}", folder.display()));
    let ran = Ran::of(&mut command);
    let arguments = kept(site, "arguments").replace('\n', " ");
    (ran, arguments)
}

/// A script that answers in the host's own format, from conversation `c1`.
pub fn answer(host: &str, kind: &str, tokens: u64) -> String {
    let result = json!({"result_kind": kind, "summary": "Seen"});
    match host {
        "claude-code" => says(&json!({
            "type": "result", "is_error": false, "session_id": "c1", "structured_output": result,
            "total_cost_usd": tokens as f64 / 1000.0, "modelUsage": {"m": {"inputTokens": tokens - 1, "outputTokens": 1}},
        })),
        "codex" => [
            json!({"type": "thread.started", "thread_id": "c1"}),
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": result.to_string()}}),
            json!({"type": "turn.completed", "usage": {"input_tokens": tokens - 1, "output_tokens": 1}}),
        ]
        .map(|event| says(&event))
        .join("\n"),
        _ => says(&json!({
            "type": "result", "session_id": "c1", "result": format!("Here it is:\n```json\n{result}\n```"),
            "usage": {"inputTokens": tokens - 1, "outputTokens": 1},
        })),
    }
}

#[test]
fn a_missing_program_opens_no_turn() {
    let (site, _) = ready("");
    let tip = site.tip();
    for host in ["claude-code", "codex", "cursor", "shell -- no-such-program"] {
        let result = site
            .agent("a", &format!("turn run-once --host {host}"))
            .refused("host_failure");
        assert_eq!(result["failure"], "missing_binary");
        assert_eq!(result["turn_id"], Value::Null);
    }
    assert_eq!(site.tip(), tip);
}

#[test]
fn each_bad_host_gives_its_typed_failure_and_loses_no_work() {
    for (script, failure, phase, struck) in [
        (
            r#"echo '{"host_error": {"kind": "not_logged_in"}}'"#,
            "not_logged_in",
            "host_execute",
            0,
        ),
        (
            r#"echo '{"host_error": {"kind": "rate_limited"}}'; exit 1"#,
            "rate_limited",
            "host_execute",
            0,
        ),
        (
            "echo 'HTTP 429: not logged in' >&2; exit 1",
            "crashed",
            "host_execute",
            1,
        ),
        ("kill -9 $$", "crashed", "host_execute", 1),
        ("yes", "too_much_output", "host_execute", 1),
        ("true", "no_result", "typed_result", 1),
        ("echo Done", "invalid_result", "typed_result", 1),
        (
            r#"echo '{"result_kind": "host_failure"}'"#,
            "invalid_result",
            "typed_result",
            1,
        ),
        (
            r#"echo '{"result_kind": "wait", "turn_key": "sha256:0"}'"#,
            "wrong_turn_key",
            "typed_result",
            1,
        ),
    ] {
        let (site, id) = ready("");
        let result = Ran::of(&mut hosted(
            &site,
            "--host generic-cli",
            &format!("{WORK}; {script}"),
        ))
        .refused("host_failure");
        assert_eq!(result["failure"], failure);
        assert_eq!(result["receipt"]["failed_phase"], phase);
        assert_eq!(strikes(&site, &id), struck);
        let next = Ran::of(&mut hosted(&site, "--host shell", "")).ok();
        assert_eq!(next["result_kind"], "validated_completion", "{script}");
    }
}

#[test]
fn a_result_may_repeat_the_key_of_its_request() {
    let (site, _) = ready("");
    let script = r#"sed 's/.*\("turn_key":"[^"]*"\).*/{"result_kind": "wait", \1}/' "$HOME/input""#;
    assert_eq!(
        Ran::of(&mut hosted(&site, "--host generic-cli", script)).ok()["result_kind"],
        "wait"
    );
}

#[test]
fn known_hosts_start_in_the_todos_mode_and_bypass_nothing() {
    for (host, read_only, writable) in [
        (
            "claude-code",
            "--permission-mode dontAsk --tools Read,Grep,Glob,Bash",
            "acceptEdits --allowedTools Bash(",
        ),
        (
            "codex",
            r#"extends=":read-only""#,
            r#"extends=":workspace""#,
        ),
        (
            "cursor",
            "--mode ask",
            "-p --output-format json --trust # todo_",
        ),
    ] {
        let (site, _) = ready("");
        site.write("src/app.css", "dark\n");
        site.add("Survey --read-only --priority P0");
        for (work, wanted, unwanted) in [("", read_only, writable), (WORK, writable, read_only)] {
            let (ran, arguments) = stand_in(
                &site,
                host,
                "",
                &format!("{work}\n{}", answer(host, "validated_completion", 10)),
            );
            assert_eq!(ran.ok()["result_kind"], "validated_completion");
            assert!(arguments.contains(wanted), "{arguments}");
            assert!(!arguments.contains(unwanted), "{arguments}");
            for word in ["bypass", "danger", "--force", "resume"] {
                assert!(!arguments.contains(word), "{arguments}");
            }
            assert!((arguments + &kept(&site, "input")).contains("Objective (g): Add dark mode"));
        }
    }
}

#[test]
fn a_resumed_conversation_is_charged_for_this_turn_alone() {
    for (host, resumed, tokens, cost) in [
        ("claude-code", "--resume c1", 250, 0.25),
        ("codex", " c1 -", 250, 0.0),
        ("cursor", "--resume c1", 350, 0.0),
    ] {
        let (site, _) = ready("");
        for reported in [100, 250] {
            let script = format!("{WORK}\n{}", answer(host, "validated_progress", reported));
            let (ran, arguments) = stand_in(&site, host, "--iteration-context resume", &script);
            ran.ok();
            assert_eq!(arguments.contains(resumed), reported == 250, "{arguments}");
        }
        let spent = quota(&site);
        assert_eq!(spent["spent_tokens"], tokens, "{host}");
        assert_eq!(spent["spent_cost"], json!(cost), "{host}");
    }
}

#[test]
fn a_forgotten_conversation_starts_afresh_in_the_same_turn() {
    let (site, _) = ready("");
    let script = format!(
        "case \"$*\" in *--resume*) exit 1;; esac; {WORK}\n{}",
        answer("claude-code", "validated_progress", 10)
    );
    for _ in 0..2 {
        let (ran, _) = stand_in(&site, "claude-code", "--iteration-context resume", &script);
        assert_eq!(ran.ok()["usage"]["tokens"], 10);
    }
}

#[test]
fn known_hosts_failures_are_read_from_their_own_formats() {
    for (host, event, failure) in [
        (
            "claude-code",
            json!({"type": "result", "is_error": true, "api_error_status": 401}),
            "not_logged_in",
        ),
        (
            "claude-code",
            json!({"type": "result", "is_error": true, "api_error_status": 429}),
            "rate_limited",
        ),
        (
            "claude-code",
            json!({"type": "result", "is_error": false, "result": "Done"}),
            "no_result",
        ),
        (
            "codex",
            json!({"type": "turn.failed", "error": {"message": "last status: 429"}}),
            "rate_limited",
        ),
        (
            "codex",
            json!({"type": "turn.failed", "error": {"message": "Selected model is at capacity"}}),
            "rate_limited",
        ),
        (
            "codex",
            json!({"type": "turn.failed", "error": {"message": "No room in the context window"}}),
            "crashed",
        ),
        (
            "claude-code",
            json!({"type": "result", "is_error": true, "terminal_reason": "api_error"}),
            "rate_limited",
        ),
        (
            "claude-code",
            json!({"type": "result", "is_error": true, "result": "See test_rate_limit.py"}),
            "crashed",
        ),
        ("codex", json!({"type": "turn.completed"}), "no_result"),
        (
            "cursor",
            json!({"type": "result", "result": "Done"}),
            "invalid_result",
        ),
    ] {
        let (site, _) = ready("");
        let (ran, _) = stand_in(&site, host, "", &says(&event));
        assert_eq!(ran.refused("host_failure")["failure"], failure);
    }
}

#[test]
fn a_known_host_that_has_answered_or_cannot_reach_its_service_may_hang() {
    let (site, _) = ready("");
    let offline = says(&json!({"type": "error", "message": "Reconnecting... waiting for network"}));
    let (ran, _) = stand_in(
        &site,
        "codex",
        "--idle-timeout 1",
        &format!("{offline}\nsleep 100"),
    );
    assert_eq!(ran.json()["failure"], "rate_limited");
    let script = format!(
        "{WORK}\n{}\nsleep 100",
        answer("claude-code", "validated_completion", 10)
    );
    assert_eq!(
        stand_in(&site, "claude-code", "", &script).0.ok()["result_kind"],
        "validated_completion"
    );
}

#[test]
fn doctor_says_which_hosts_are_too_old() {
    let mut site = Site::with_goal("");
    let folder = site.at("stand-ins");
    for (name, printed) in [
        ("claude", "2.1.258 (Claude Code)"),
        ("codex", "codex-cli 0.200.0"),
        ("gemini", "Hello"),
    ] {
        folder.write(name, format!("#!/bin/sh\necho '{printed}'\n"));
    }
    folder.sh("chmod +x *");
    site.vars = vec![(
        "PATH",
        format!("{}:{}", folder.dir.display(), site.sh("echo $PATH")),
    )];
    let report = site.owner("doctor").ok();
    let checks = report["checks"].as_array().unwrap().iter();
    let of_hosts: Value = checks
        .filter(|check| check["name"] == "host")
        .cloned()
        .collect();
    assert_eq!(each(&of_hosts, "status"), ["warn", "ok", "warn"]);
    assert_eq!(
        of_hosts[0]["detail"],
        "claude-code 2.1.258 is older than 2.1.259, the oldest that is known to work"
    );
}

#[test]
fn a_cost_limit_in_the_hosts_own_options_is_a_strike_and_the_goals_is_none() {
    for (quota, struck) in [("--quota-cost 0.504", 0), ("--quota-cost 9", 1)] {
        let (site, id) = ready(quota);
        let stopped = json!({"type": "result", "is_error": true, "subtype": "error_max_budget_usd", "total_cost_usd": 0.5});
        let (ran, _) = stand_in(&site, "claude-code", "", &says(&stopped));
        assert_eq!(ran.json()["failure"], "cost_limit");
        assert_eq!(strikes(&site, &id), struck);
    }
}
