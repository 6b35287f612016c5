//! The hooks, fed what each host sends.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

fn feed(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // A usage error ends it before it reads.
    let _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap().into()
}

/// The answer, or null for silence. The hook starts outside the repository, as the event names the folder.
#[track_caller]
fn hook(site: &Site, line: &str, mut event: Value) -> Value {
    event[if line.starts_with("cursor") {
        "workspace_roots"
    } else {
        "cwd"
    }] = if line.starts_with("cursor") {
        json!([site.dir])
    } else {
        json!(site.dir)
    };
    let ran = feed(
        &mut site.at("outside").loopx(&format!("hook {line}")),
        event.to_string().as_bytes(),
    );
    assert_eq!((ran.code, &*ran.stderr), (Some(0), ""), "{ran:#?}");
    if ran.stdout.is_empty() {
        Value::Null
    } else {
        ran.json()
    }
}

fn denial(site: &Site, command: &str) -> Option<String> {
    let answer = hook(
        site,
        "codex pre-tool",
        json!({ "tool_name": "Bash", "tool_input": { "command": command } }),
    );
    answer["hookSpecificOutput"]["permissionDecisionReason"]
        .as_str()
        .map(str::to_owned)
}

fn briefing(site: &Site, session: &str) -> Option<String> {
    let answer = hook(
        site,
        "claude-code session-start",
        json!({ "session_id": session, "source": "compact" }),
    );
    answer["hookSpecificOutput"]["additionalContext"]
        .as_str()
        .map(str::to_owned)
}

fn goes_on(site: &Site, session: &str) -> Option<String> {
    hook(site, "claude-code stop", json!({ "session_id": session }))["reason"]
        .as_str()
        .map(str::to_owned)
}

/// A command in the shell of that conversation.
fn shell(site: &Site, session: &str, line: &str) -> Value {
    Ran::of(
        site.loopx(&format!("--json {line}"))
            .env("CLAUDE_CODE_SESSION_ID", session),
    )
    .ok()
}

fn with_todos(flags: &str, count: usize) -> Site {
    let site = Site::with_goal(flags);
    (1..=count).for_each(|number| drop(site.add(&format!("'Survey part {number}' --read-only"))));
    site
}

#[test]
fn each_host_gets_exactly_its_own_shape() {
    let site = with_todos("", 4);
    let mut answers = String::new();
    for (host, agent, id) in [
        ("claude-code", "claude:1", "session_id"),
        ("codex", "codex:1", "session_id"),
        ("cursor", "cursor:1", "conversation_id"),
    ] {
        let push = match host {
            "cursor" => json!({ "command": "git push", "cwd": "" }),
            _ => json!({ "tool_name": "Bash", "tool_input": { "command": "git push" } }),
        };
        answers += &format!(
            "{}\n",
            hook(&site, &format!("{host} session-start"), json!({ id: "1" }))
        );
        answers += &format!("{}\n", hook(&site, &format!("{host} pre-tool"), push));
        site.agent(agent, "todo claim").ok();
        site.agent(agent, "todo complete --summary Found").ok();
        answers += &format!(
            "{}\n\n",
            hook(
                &site,
                &format!("{host} stop"),
                json!({ id: "1", "status": "completed" })
            )
        );
    }
    insta::with_settings!({ filters => vec![(r"_[0-9a-f]{8}", "")] }, { insta::assert_snapshot!(answers) });
}

#[test]
fn every_hook_is_silent_where_there_is_no_goal() {
    let connected = Site::new();
    connected.owner("connect").ok();
    for site in [Site::empty(), Site::new(), connected] {
        assert_eq!(
            (
                briefing(&site, "s"),
                denial(&site, "git push"),
                goes_on(&site, "s")
            ),
            (None, None, None)
        );
    }
}

#[test]
fn after_a_compaction_the_briefing_gives_back_the_packet() {
    let site = with_todos("", 2);
    assert!(briefing(&site, "s").unwrap().len() < 600);
    let claimed = shell(&site, "s", "todo claim");
    assert!(
        briefing(&site, "s")
            .unwrap()
            .ends_with(string(&claimed["packet"]).trim_end())
    );
    assert!(
        briefing(&site, "another")
            .unwrap()
            .contains("Next todo: Survey part 2")
    );
}

#[test]
fn pre_tool_reads_the_line_and_the_goals_own_guards() {
    let site = with_todos("--guard-command 'make deploy'", 1);
    let inner = site.at("site/src");
    for (line, reason) in [
        ("cd x && git -C . push", "loopx gate ask"),
        ("make deploy", "make deploy needs"),
        ("rm -rf ../../home", "recursive deletion"),
        ("loopx gate approve gate_1", "for the owner alone"),
        ("echo > ../.git/refs/loopx/state", "only loopx commands"),
    ] {
        assert!(
            denial(&inner, line).is_some_and(|denied| denied.contains(reason)),
            "{line}"
        );
    }
    for line in [
        "echo 'git push'",
        "rm -rf ../tests",
        "loopx todo claim",
        "git log loopx/state",
        "",
    ] {
        assert_eq!(denial(&inner, line), None, "{line}");
    }
    let edit = |tool: &str, input: Value| {
        hook(
            &site,
            "codex pre-tool",
            json!({ "tool_name": tool, "tool_input": input }),
        )
    };
    assert!(
        edit(
            "apply_patch",
            json!({ "command": "*** Add File: notes\n+git push\ngit push" })
        )
        .is_null()
    );
    assert!(
        edit(
            "apply_patch",
            json!({ "command": "*** Update File: .git/refs/loopx/state\n" })
        )
        .is_object()
    );
    assert!(
        edit(
            "Write",
            json!({ "file_path": site.dir.join(".git/loopx/verified") })
        )
        .is_object()
    );
    assert!(edit("mcp__other__run", json!({ "command": ["git", "push"] })).is_null());

    site.forge(None, &[("x", Some("y"))]);
    assert!(denial(&site, "git push").is_some(), "damage lifts no guard");
}

#[test]
fn stop_goes_on_only_after_a_recorded_turn_in_a_conversation_that_claimed() {
    let site = with_todos("--quota-turns 3", 5);
    assert_eq!(goes_on(&site, "s"), None, "it has claimed nothing");
    shell(&site, "s", "todo claim");
    assert!(goes_on(&site, "s").unwrap().contains("loopx todo complete"));
    shell(&site, "s", "todo update --note 'Only a note'");
    assert_eq!(goes_on(&site, "s"), None, "no turn since");
    shell(&site, "s", "todo complete --summary Found");
    let commits = site.commits();
    assert_eq!(goes_on(&site, "other"), None);
    assert!(goes_on(&site, "s").unwrap().contains("loopx todo claim"));
    assert_eq!((goes_on(&site, "s"), site.commits()), (None, commits));
    for is_within_budget in [true, false] {
        shell(&site, "s", "todo claim");
        shell(&site, "s", "todo complete --summary Found");
        assert_eq!(goes_on(&site, "s").is_some(), is_within_budget);
    }
}

#[test]
fn stop_stands_down_when_the_work_is_anothers_to_continue() {
    let site = with_todos("", 4);
    site.agent("cursor:s", "todo claim").ok();
    assert!(
        hook(
            &site,
            "cursor stop",
            json!({ "conversation_id": "s", "status": "aborted" })
        )
        .is_null()
    );
    shell(&site, "s", "todo claim");
    shell(&site, "s", "todo complete --summary Found");
    assert!(
        hook(
            &site,
            "claude-code stop",
            json!({ "session_id": "s", "cursor_version": "2" })
        )
        .is_null()
    );
    let hosted = |event: &str, input: Value| {
        let mut command = site.loopx(&format!("hook claude-code {event}"));
        feed(
            command.env("LOOPX_TURN_ID", "turn_1"),
            input.to_string().as_bytes(),
        )
        .succeeded()
    };
    assert_eq!(
        hosted("stop", json!({ "session_id": "s" })) + &hosted("session-start", json!({})),
        ""
    );
    assert!(
        hosted(
            "pre-tool",
            json!({ "tool_name": "Bash", "tool_input": { "command": "git push" } })
        )
        .contains("deny")
    );
    shell(&site, "s", "todo claim");
    shell(&site, "s", "handoff prepare --to heir --summary Yours");
    assert_eq!(goes_on(&site, "s"), None);
}

#[test]
fn any_error_lets_the_agent_stop_and_none_exits_2() {
    let site = with_todos("", 2);
    shell(&site, "s", "todo claim");
    for input in [
        &b""[..],
        b"{",
        b"[1]",
        b"\xff\x00",
        br#"{"session_id": 7}"#,
        &[b'['; 100_000],
    ] {
        for event in ["session-start", "pre-tool", "stop"] {
            assert_eq!(
                feed(&mut site.loopx(&format!("hook codex {event}")), input).succeeded(),
                ""
            );
        }
    }
    for line in [
        "hook",
        "hook codex",
        "hook vim stop",
        "hook codex later",
        "hook codex stop --new",
        "-g ! hook codex stop",
    ] {
        let ran = feed(&mut site.loopx(line), b"{}");
        assert_eq!((ran.code, &*ran.stdout), (Some(1), ""), "{line}");
    }
    let stop = || {
        feed(
            &mut site.loopx("hook claude-code stop"),
            br#"{"session_id": "s"}"#,
        )
        .succeeded()
    };
    site.write(".git/loopx/continued", "a file where the folder belongs");
    assert_eq!(
        stop(),
        "",
        "a continuation that cannot be remembered has no bound"
    );
    site.sh("rm .git/loopx/continued");
    site.forge(None, &[("x", Some("y"))]);
    assert_eq!(stop(), "");
}
