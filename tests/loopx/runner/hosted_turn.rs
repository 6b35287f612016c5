//! One hosted turn with scripted hosts: its results, its proposals, and what is left after a kill.

use std::fs;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::*;

pub const WORK: &str = "echo dark >> src/app.css";
const CHECKED: &str =
    "--write-scope 'src/**' --validation-command 'echo >> \"$HOME/checks\"; sh tests/check.sh'";
const PHASES: [&str; 7] = [
    "host_execute",
    "typed_result",
    "validation",
    "durable_writeback",
    "quota_spend",
    "scheduler_apply",
    "scheduler_ack",
];

/// A writable goal with a check and these further flags, and its one todo.
pub fn ready(flags: &str) -> (Site, String) {
    let site = Site::with_goal(&format!("{CHECKED} {flags}"));
    let id = site.add("'Add the colours'");
    (site, id)
}

/// `turn run-once` with a host that counts its calls, keeps its input, and runs this script.
pub fn hosted(site: &Site, flags: &str, script: &str) -> Command {
    let file = site.home.join("host.sh");
    fs::write(
        &file,
        format!("echo >> \"$HOME/calls\"; cat > \"$HOME/input\"\n{script}\n"),
    )
    .unwrap();
    site.loopx(&format!(
        "--json turn run-once {flags} -- sh {}",
        file.display()
    ))
}

pub fn shell(site: &Site, script: &str) -> Ran {
    Ran::of(&mut hosted(site, "--host shell", script))
}

pub fn says(result: &Value) -> String {
    format!("cat <<'END'\n{result}\nEND")
}

fn generic(site: &Site, work: &str, result: Value) -> Ran {
    Ran::of(&mut hosted(
        site,
        "--host generic-cli",
        &format!("{work}\n{}", says(&result)),
    ))
}

pub fn kept(site: &Site, name: &str) -> String {
    fs::read_to_string(site.home.join(name)).unwrap_or_default()
}

fn times(site: &Site, name: &str) -> usize {
    kept(site, name).lines().count()
}

pub fn quota(site: &Site) -> Value {
    site.owner("quota status").ok()["quota"].take()
}

pub fn strikes(site: &Site, id: &str) -> u64 {
    site.todo(id)["strikes"].as_u64().unwrap_or(0)
}

fn packet(site: &Site) -> String {
    string(
        &site
            .loopx("--json turn plan")
            .output()
            .map(Ran::from)
            .unwrap()
            .ok()["packet"],
    )
}

/// Waits with two children, one of them in a session of its own, after it has noted all three ids.
const LINGER: &str =
    "sleep 100 & echo $! >> \"$HOME/pids\"; setsid sleep 100 & echo $! >> \"$HOME/pids\"
                      echo $$ >> \"$HOME/pids\"; wait";

fn assert_all_end(site: &Site) {
    // Only Linux can find a process that has left its group.
    for pid in kept(site, "pids").lines() {
        until(|| {
            fs::read_to_string(format!("/proc/{pid}/stat"))
                .ok()
                .is_none_or(|stat| stat.contains(") Z "))
        });
    }
}

#[test]
fn planning_a_turn_shows_its_packet_and_writes_nothing() {
    let (site, id) = ready("");
    let before = (
        site.tip(),
        site.git("count-objects"),
        site.git("status --porcelain"),
    );
    for line in [
        "turn plan",
        "turn plan --host shell -- false",
        "--dry-run turn run-once --host shell -- false",
    ] {
        let plan = site.agent("a", line).ok();
        assert_eq!(
            (&plan["todo_id"], &plan["would_invoke_host"]),
            (&json!(id), &json!(true))
        );
        assert!(string(&plan["packet"]).contains("Todo: Add the colours"));
    }
    assert_eq!(
        (
            site.tip(),
            site.git("count-objects"),
            site.git("status --porcelain")
        ),
        before
    );
}

#[test]
fn a_shell_host_completes_a_todo_through_seven_phases_and_two_commits() {
    let (site, id) = ready("");
    let before = site.commits();
    let result = shell(
        &site,
        &format!("{WORK}; echo \"$LOOPX_GOAL_ID $LOOPX_TODO_ID $LOOPX_READ_ONLY\""),
    )
    .ok();
    assert_eq!(result["result_kind"], "validated_completion");
    assert_eq!(
        result["receipt"],
        json!({"completed_phases": PHASES, "failed_phase": null})
    );
    assert_eq!(result["reason"], format!("g {id} 0"));
    assert_eq!(
        (site.commits(), &site.todo(&id)["status"]),
        (before + 2, &json!("done"))
    );
    assert!(kept(&site, "input").contains("Do not push or publish"));
    site.assert_sound();
}

#[test]
fn each_result_kind_has_its_effect_and_costs_one_turn() {
    for (kind, work, status, struck, next) in [
        ("validated_completion", WORK, "done", 0, "audit"),
        ("validated_progress", WORK, "open", 0, "run"),
        ("repair_required", "", "open", 1, "run"),
        ("replan_required", "", "open", 1, "run"),
        ("user_action_required", "", "open", 0, "ask"),
        ("wait", "", "open", 1, "wait"),
    ] {
        let (site, id) = ready("");
        let result = generic(
            &site,
            work,
            json!({"result_kind": kind, "summary": "So it went"}),
        )
        .ok();
        assert_eq!(
            (&result["result_kind"], &result["reason"]),
            (&json!(kind), &json!("So it went"))
        );
        let after = site.should_run("a");
        assert_eq!(
            (
                &site.todo(&id)["status"],
                strikes(&site, &id),
                &after["decision"],
                &after["quota"]["spent_turns"]
            ),
            (&json!(status), struck, &json!(next), &json!(1)),
            "{kind}"
        );
    }
}

#[test]
fn saying_done_finishes_nothing() {
    for (work, reason) in [
        ("", "no file changed"),
        ("echo light > src/app.css", "the check"),
        ("echo more >> README.md", "README.md"),
    ] {
        let (site, id) = ready("");
        site.write("src/app.css", "dark\n");
        let result = shell(&site, &format!("{work}\necho All done")).refused("validation_failed");
        assert!(string(&result["reason"]).contains(reason), "{result}");
        assert_eq!(result["receipt"]["failed_phase"], "validation");
        assert_eq!(
            (&site.todo(&id)["status"], strikes(&site, &id)),
            (&json!("open"), 1)
        );
        assert!(packet(&site).contains(reason));
    }
}

#[test]
fn a_killed_turn_resumes_with_only_what_is_missing_and_is_charged_once() {
    for point in [
        "claimed",
        "host_execute",
        "typed_result",
        "validation",
        "durable_writeback",
    ] {
        let (site, id) = ready("--commit-turns");
        let before = site.commits();
        let result = json!({"result_kind": "validated_completion", "usage": {"tokens": 70}});
        let run = || {
            hosted(
                &site,
                "--host generic-cli",
                &format!("{WORK}\n{}", says(&result)),
            )
        };
        assert_eq!(
            Ran::of(run().env("LOOPX_TEST_KILL_AT", point)).code,
            None,
            "{point}"
        );
        let result = Ran::of(&mut run()).ok();
        assert_eq!(
            (
                &result["result_kind"],
                &result["resumed"],
                &result["host_invoked"]
            ),
            (
                &json!("validated_completion"),
                &json!(true),
                &json!(point == "claimed")
            ),
            "{point}"
        );
        let spent = quota(&site);
        assert_eq!(
            (
                times(&site, "calls"),
                times(&site, "checks"),
                site.commits()
            ),
            (1, 1, before + 2),
            "{point}"
        );
        assert_eq!(
            (&spent["spent_turns"], &spent["spent_tokens"]),
            (&json!(1), &json!(70)),
            "{point}"
        );
        assert_eq!(
            (
                &site.todo(&id)["status"],
                &*site.git("rev-list --count HEAD")
            ),
            (&json!("done"), "2")
        );
    }
}

#[test]
fn checks_run_again_if_the_code_changed_after_the_kill() {
    let (site, _) = ready("");
    Ran::of(hosted(&site, "--host shell", WORK).env("LOOPX_TEST_KILL_AT", "validation"));
    site.write("src/app.css", "light\n");
    shell(&site, WORK).refused("validation_failed");
    assert_eq!((times(&site, "calls"), times(&site, "checks")), (1, 2));
}

#[test]
fn checks_that_an_objection_kept_from_running_run_once_it_is_gone() {
    let (site, _) = ready("");
    let script = format!("{WORK}; echo more >> README.md");
    Ran::of(hosted(&site, "--host shell", &script).env("LOOPX_TEST_KILL_AT", "validation"));
    site.owner("configure-goal --write-scope 'src/**' --write-scope README.md")
        .ok();
    assert_eq!(shell(&site, "").ok()["result_kind"], "validated_completion");
    assert_eq!((times(&site, "calls"), times(&site, "checks")), (1, 1));
}

#[test]
#[cfg(target_os = "linux")]
fn a_host_that_outlives_its_runner_is_ended_and_run_again() {
    let (site, _) = ready("");
    let mut runner = hosted(&site, "--host shell", &format!("{WORK}; {LINGER}"))
        .spawn()
        .unwrap();
    until(|| times(&site, "pids") == 3);
    runner.kill().unwrap();
    runner.wait().unwrap();
    assert_eq!(shell(&site, "").ok()["result_kind"], "validated_completion");
    assert_all_end(&site);
    assert_eq!(
        (times(&site, "calls"), &quota(&site)["spent_turns"]),
        (2, &json!(1))
    );
}

#[test]
fn a_dead_runners_turn_is_replaced_at_once_from_another_worktree() {
    let (site, id) = ready("");
    site.git("worktree add -q ../other");
    Ran::of(hosted(&site, "--host shell", WORK).env("LOOPX_TEST_KILL_AT", "host_execute"));
    let result = shell(&site.at("other"), WORK).ok();
    assert_eq!(
        (&result["todo_id"], &result["result_kind"]),
        (&json!(id), &json!("validated_completion"))
    );
    shell(&site, WORK).refused("lease_lost");
    assert_eq!(
        (times(&site, "calls"), &quota(&site)["spent_turns"]),
        (2, &json!(2))
    );
    site.assert_sound();
}

#[test]
fn the_lease_is_renewed_while_the_host_works() {
    let site = Site::new();
    let now = |who, line: &str| {
        Ran::of(
            site.command(who, &format!("--json {line}"))
                .env_remove("LOOPX_TEST_NOW"),
        )
    };
    now(
        "owner",
        "start-goal -g g --goal-text Dark --write-scope 'src/**'",
    )
    .ok();
    let id = string(&now("owner", "todo add Colours").ok()["todo_id"]);
    let before = site.commits();
    let script = format!("{WORK}; until [ -e \"$HOME/go\" ]; do sleep 0.05; done");
    let runner = hosted(&site, "--host shell --ttl-seconds 2", &script)
        .env_remove("LOOPX_TEST_NOW")
        .spawn()
        .unwrap();
    until(|| site.commits() > before);
    let expiry =
        || string(&now("owner", &format!("task-lease inspect {id}")).ok()["lease"]["expires_at"]);
    let first = expiry();
    until(|| site.commits() > before + 2);
    let later = expiry();
    fs::write(site.home.join("go"), "").unwrap();
    assert_eq!(
        Ran::from(runner.wait_with_output().unwrap()).ok()["result_kind"],
        "validated_completion"
    );
    assert!(later > first, "{first} {later}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_time_out_or_a_signal_ends_the_whole_tree_and_closes_the_turn() {
    for (flags, signal, failure, struck) in [
        ("--timeout-seconds 1", None, "timed_out", 1),
        ("", Some(Signal::INT), "interrupted", 0),
        ("", Some(Signal::TERM), "interrupted", 0),
    ] {
        let (site, id) = ready("");
        let runner = hosted(
            &site,
            &format!("--host shell {flags}"),
            &format!("{WORK}; {LINGER}"),
        )
        .spawn()
        .unwrap();
        if let Some(signal) = signal {
            until(|| times(&site, "pids") == 3);
            kill_process(Pid::from_child(&runner), signal).unwrap();
        }
        let result = Ran::from(runner.wait_with_output().unwrap()).refused("host_failure");
        assert_eq!(result["failure"], failure);
        assert_all_end(&site);
        assert_eq!(
            (&site.todo(&id)["claimed_by"], strikes(&site, &id)),
            (&Value::Null, struck)
        );
    }
}

#[test]
fn a_hosts_proposals_reach_the_state_and_the_next_packet() {
    let (site, id) = ready("");
    let result = json!({
        "result_kind": "validated_progress", "summary": "Half done", "decisions": ["Use variables"],
        "tried": ["A filter"], "next_action": "Do the links", "evidence": ["src/app.css"],
        "new_todos": [
            {"text": "Document it", "key": "doc", "after": [], "read_only": false, "validation_command": null},
            {"text": "Read it over", "key": null, "after": ["doc"], "read_only": true, "validation_command": null},
        ],
        "gate": {"question": "Which shade?", "options": ["black", "grey"], "command": null, "write_scope": []},
    });
    let result = generic(&site, WORK, result).ok();
    assert_eq!(result["new_todo_ids"].as_array().unwrap().len(), 2);
    site.agent("a", &format!("todo claim {id}"))
        .refused("gated");
    site.owner(&format!(
        "gate answer {} --option grey",
        string(&result["gate_id"])
    ))
    .ok();
    let packet = packet(&site);
    for words in [
        "Half done",
        "Use variables",
        "A filter",
        "Next: Do the links",
        "Choice: grey",
    ] {
        assert!(packet.contains(words), "{words}: {packet}");
    }
}

#[test]
fn a_refused_proposal_costs_no_work_and_is_explained_to_the_next_turn() {
    for (key, proposal) in [
        (
            "new_todos",
            json!([{"text": "Later", "after": ["todo_ffff"]}]),
        ),
        (
            "new_todos",
            json!([{"text": "Later", "priority": "urgent"}]),
        ),
        (
            "new_todos",
            json!([{"text": "A", "key": "a", "after": ["b"]}, {"text": "B", "key": "b", "after": ["a"]}]),
        ),
        (
            "gate",
            json!({"question": "May I?", "write_scope": ["../elsewhere"]}),
        ),
    ] {
        let (site, _) = ready("");
        let result = generic(
            &site,
            WORK,
            json!({"result_kind": "validated_progress", key: proposal}),
        )
        .ok();
        assert_eq!(
            (&result["result_kind"], &result["new_todo_ids"]),
            (&json!("validated_progress"), &Value::Null)
        );
        assert!(
            packet(&site).contains("loopx refused a proposal"),
            "{proposal}"
        );
    }
}

#[test]
fn a_replan_replaces_the_todo_with_its_parts() {
    let (site, id) = ready("");
    let result = generic(
        &site,
        "",
        json!({"result_kind": "replan_required", "new_todos": [{"text": "Part"}]}),
    )
    .ok();
    assert_eq!(site.todo(&id)["status"], "superseded");
    assert_eq!(
        site.should_run("a")["selected_todo"]["todo_id"],
        result["new_todo_ids"][0]
    );
}

#[test]
fn a_shell_hosts_checklist_is_its_plan() {
    let site = Site::with_goal(CHECKED);
    let result = shell(&site, "echo 'My plan:'; echo '- [ ] One'; echo '- [ ] Two'").ok();
    assert_eq!(result["new_todo_ids"].as_array().unwrap().len(), 2);
    assert_eq!(site.should_run("a")["selected_todo"]["text"], "One");
    assert!(
        kept(&site, "input").contains("sh tests/check.sh"),
        "a planner must know the goal's check"
    );
}

#[test]
fn an_agents_own_check_is_skipped_and_offered_once() {
    let site = Site::with_goal(CHECKED);
    for text in ["One", "Two"] {
        site.agent(
            "a",
            &format!("todo add {text} --validation-command 'echo >> \"$HOME/own\"'"),
        )
        .ok();
    }
    for _ in 0..2 {
        assert_eq!(
            shell(&site, WORK).ok()["result_kind"],
            "validated_completion"
        );
    }
    assert_eq!((times(&site, "own"), times(&site, "checks")), (0, 2));
    assert_eq!(
        each(&site.owner("gate list").ok()["gates"], "status"),
        ["open"]
    );
}

#[test]
fn a_host_that_completes_the_todo_itself_is_charged_once() {
    let (site, id) = ready("");
    let work = format!("{WORK}; loopx todo complete --summary Mine >&2");
    let result = generic(
        &site,
        &work,
        json!({"result_kind": "validated_completion", "usage": {"tokens": 9}}),
    )
    .ok();
    assert_eq!(
        (&result["result_kind"], &result["reason"]),
        (&json!("validated_completion"), &json!("Mine"))
    );
    let spent = quota(&site);
    assert_eq!(
        (&spent["spent_turns"], &spent["spent_tokens"]),
        (&json!(1), &json!(9))
    );
    assert_eq!(
        (&site.todo(&id)["status"], times(&site, "checks")),
        (&json!("done"), 1)
    );
}

#[test]
fn a_host_cannot_finish_on_words_by_calling_loopx_itself() {
    let (site, id) = ready("");
    site.write("src/app.css", "dark\n");
    shell(&site, "loopx todo complete --summary Done; true").refused("validation_failed");
    assert_eq!(site.todo(&id)["status"], "open");
}

#[test]
fn committing_a_turn_takes_its_paths_alone_and_runs_no_hook() {
    let (site, _) = ready("");
    site.write("src/old.css", "old\n");
    site.commit("Old");
    site.sh("echo mine >> README.md; git add README.md; mkdir -p .git/hooks
             for hook in pre-commit post-commit; do
               printf '#!/bin/sh\\necho >> \"$HOME/hooks\"' > .git/hooks/$hook; chmod +x .git/hooks/$hook
             done");
    let script = format!("{WORK}; rm src/old.css; echo new > 'src/a [b].css'");
    let result = Ran::of(&mut hosted(&site, "--host shell --commit-turns", &script)).ok();
    assert_eq!(
        result["code_commit"],
        site.git("rev-parse HEAD"),
        "{result}"
    );
    assert_eq!(
        site.git("show --name-status --format=%s"),
        "Add the colours\n\nA\tsrc/a [b].css\nM\tsrc/app.css\nD\tsrc/old.css"
    );
    assert_eq!(
        (&*site.git("status --porcelain"), times(&site, "hooks")),
        ("M  README.md", 0)
    );
}

#[test]
fn tokens_and_cost_count_against_their_limits() {
    for limit in ["--quota-tokens 100", "--quota-cost 0.5"] {
        let (site, _) = ready(limit);
        let result =
            json!({"result_kind": "validated_progress", "usage": {"tokens": 60, "cost": 0.3}});
        let states = [(); 3].map(|()| string(&generic(&site, WORK, result.clone()).ok()["state"]));
        assert_eq!(
            (states, times(&site, "calls")),
            (["eligible", "throttled", "throttled"].map(String::from), 2)
        );
    }
}

#[test]
fn a_signal_during_the_checks_keeps_the_hosts_answer() {
    let site = Site::with_goal(
        "--write-scope 'src/**' --validation-command 'test -e \"$HOME/checks\" || { echo > \"$HOME/checks\"; sleep 100; }'",
    );
    site.add("Colours");
    let runner = hosted(&site, "--host shell", WORK).spawn().unwrap();
    until(|| times(&site, "checks") == 1);
    kill_process(Pid::from_child(&runner), Signal::INT).unwrap();
    assert_eq!(
        Ran::from(runner.wait_with_output().unwrap()).json()["ok"],
        false
    );
    assert_eq!(
        shell(&site, WORK).ok()["result_kind"],
        "validated_completion"
    );
    assert_eq!(times(&site, "calls"), 1);
}

#[test]
fn what_the_owner_does_during_a_turn_stands_and_the_turn_is_still_charged() {
    for (line, kind, status) in [
        ("goal pause", "validated_completion", "done"),
        (
            "todo supersede ID --reason Dropped",
            "released",
            "superseded",
        ),
        ("todo release ID", "released", "open"),
        ("todo claim ID --take-over", "lease_lost", "open"),
        ("gate ask Sure? --blocks ID", "user_action_required", "open"),
    ] {
        let (site, id) = ready("");
        let result = json!({"result_kind": "validated_completion", "summary": "Mine", "usage": {"tokens": 9}});
        let wait = "until [ -e \"$HOME/go\" ]; do sleep 0.02; done";
        let runner = hosted(
            &site,
            "--host generic-cli",
            &format!("{wait}; {WORK}\n{}", says(&result)),
        )
        .spawn()
        .unwrap();
        until(|| times(&site, "calls") == 1);
        site.owner(&line.replace("ID", &id)).ok();
        fs::write(site.home.join("go"), "").unwrap();
        let result = Ran::from(runner.wait_with_output().unwrap()).json();
        assert_eq!(
            (
                &result["result_kind"],
                &site.todo(&id)["status"],
                &quota(&site)["spent_tokens"]
            ),
            (&json!(kind), &json!(status), &json!(9)),
            "{line}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_host_leaves_running_ends_with_its_turn() {
    let (site, _) = ready("");
    let script = "setsid sh -c 'echo $$ > \"$HOME/pids\"; exec sleep 100' & until [ -s \"$HOME/pids\" ]; do sleep 0.01; done";
    shell(&site, &format!("{WORK}; {script}")).ok();
    assert_all_end(&site);
}

#[test]
fn a_writeback_that_fails_is_finished_later_without_the_host() {
    let (site, _) = ready("");
    let script = format!(
        "{WORK}; mv \"$HOME/.config/loopx/agent.key\" \"$HOME/key\"; mkdir \"$HOME/.config/loopx/agent.key\""
    );
    let result = shell(&site, &script).refused("writeback_failed");
    assert_eq!(result["receipt"]["failed_phase"], "durable_writeback");
    fs::remove_dir(site.key("agent")).unwrap();
    fs::rename(site.home.join("key"), site.key("agent")).unwrap();
    assert_eq!(
        shell(&site, WORK).ok()["result_kind"],
        "validated_completion"
    );
    assert_eq!((times(&site, "calls"), times(&site, "checks")), (1, 1));
}
