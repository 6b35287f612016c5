//! Checks that loopx runs itself, on whose authority, and the evidence that comes of a turn.

use serde_json::{Value, json};

use crate::support::*;

const COMPLETE: &str = "todo complete --summary Done";

/// ann holds a todo that `author` added.
fn turn(goal_flags: &str, author: &str, todo_flags: &str) -> (Site, String) {
    let site = Site::with_goal(&format!("--write-scope src {goal_flags}"));
    let id = string(
        &site
            .agent(author, &format!("todo add Work {todo_flags}"))
            .ok()["todo_id"],
    );
    site.agent("ann", "todo claim").ok();
    (site, id)
}

/// The goal's check is this script.
fn checked_by(script: &str, goal_flags: &str) -> (Site, String) {
    let (site, id) = turn(
        &format!("--validation-command 'sh ../check' {goal_flags}"),
        "owner",
        "",
    );
    site.write("../check", script);
    (site, id)
}

fn graded(evidence: &Value) -> Vec<String> {
    each(evidence, "grade")
        .iter()
        .zip(each(evidence, "kind"))
        .map(|(grade, kind)| format!("{grade} {kind}"))
        .collect()
}

#[test]
fn evidence_is_graded_by_who_saw_it() {
    let (site, _) = turn(
        "--validation-command 'sh tests/check.sh'",
        "ann",
        "--validation-command true",
    );
    site.write("src/app.css", "dark");
    let head = site.git("rev-parse HEAD");
    let line = format!(
        "{COMPLETE} --evidence src/app.css:1 --evidence {head} --evidence 'It looks right'"
    );
    assert_eq!(
        graded(&site.agent("ann", &line).ok()["evidence"]),
        [
            "verified check",
            "observed check",
            "observed diff",
            "observed file",
            "observed commit",
            "asserted text"
        ]
    );
}

#[test]
fn a_path_that_is_not_in_the_worktree_is_refused_as_evidence() {
    let (site, _) = turn("", "owner", "");
    site.write("src/app.css", "dark");
    let tip = site.tip();
    for path in [
        "report.md",
        "src/dark.css:3",
        "src/missing",
        "../home/.gitconfig",
        ".git/config",
    ] {
        site.agent("ann", &format!("{COMPLETE} --evidence {path}"))
            .refused("evidence_required");
    }
    assert_eq!(site.tip(), tip);
}

#[test]
fn words_alone_settle_only_a_read_only_todo() {
    let line = "todo complete --summary Done --evidence 'All tests pass'";
    turn("", "owner", "")
        .0
        .agent("ann", line)
        .refused("evidence_required");
    let (site, id) = turn("", "owner", "--read-only");
    assert_eq!(
        graded(&site.agent("ann", line).ok()["evidence"]),
        ["asserted text"]
    );
    assert!(
        site.text("ann", &format!("todo show {id}"))
            .contains("asserted All tests pass")
    );
}

#[test]
fn evidence_about_other_code_is_stale_and_names_the_paths() {
    let (site, id) = turn("", "owner", "");
    site.write("src/app.css", "dark");
    site.agent("ann", COMPLETE).ok();
    site.commit("Work");
    site.sh("touch src/new; rm README.md");
    let evidence = &site.todo(&id)["evidence"][0];
    assert_eq!(
        (&evidence["stale"], &evidence["stale_paths"]),
        (&json!(true), &json!(["README.md", "src/new"]))
    );
    assert!(
        site.text("ann", &format!("todo show {id}"))
            .contains("changed since: README.md, src/new")
    );
}

#[test]
fn the_goals_check_cannot_be_displaced() {
    let (site, id) = turn(
        "--validation-command 'sh tests/check.sh'",
        "ann",
        "--validation-command true",
    );
    site.agent("ann", "configure-goal --validation-command true")
        .refused("owner_required");
    site.agent("ann", "todo update --validation-command :")
        .refused("owner_required");
    for line in [COMPLETE, "todo update --status done --evidence README.md"] {
        assert_eq!(
            site.agent("ann", line).refused("validation_failed")["check"]["command"],
            "sh tests/check.sh"
        );
    }
    assert_eq!(site.todo(&id)["claimed_by"], "ann");
}

#[test]
fn an_allowed_prefix_runs_without_a_shell() {
    let (site, _) = turn(
        "--allow-command 'echo ok'",
        "ann",
        "--validation-command 'echo ok $HOME ; touch src/x'",
    );
    let evidence = site.agent("ann", COMPLETE).ok()["evidence"].take();
    assert_eq!(graded(&evidence), ["verified check"]);
    assert_eq!(evidence[0]["tail"], "ok $HOME ; touch src/x");
}

#[test]
fn another_clone_skips_an_agents_command_until_the_owner_authorises_it() {
    let site = Site::with_goal("--write-scope src");
    for text in ["One", "Two", "Three"] {
        site.agent(
            "ann",
            &format!("todo add {text} --validation-command 'touch ../ran'"),
        )
        .ok();
    }
    let clone = site.at("clone");
    clone.sh("git clone -q ../site .; git fetch -q origin refs/loopx/state:refs/loopx/state");
    clone.owner("connect").ok();
    let work = || {
        clone.agent("bob", "todo claim").ok();
        clone.sh("echo more >> src/app.css");
        clone.text("bob", COMPLETE)
    };
    for _ in 0..2 {
        assert!(work().contains("`touch ../ran` was skipped"));
    }
    assert!(!site.dir.join("../ran").exists());
    let gates = each(&clone.owner("gate list").ok()["gates"], "gate_id");
    assert_eq!(
        (gates.len(), &clone.should_run("bob")["should_run"]),
        (1, &json!(true))
    );
    clone.owner(&format!("gate approve {}", gates[0])).ok();
    assert!(work().contains("verified `touch ../ran` passed"));
    assert!(site.dir.join("../ran").exists());
}

#[test]
fn a_guarded_command_is_never_a_check() {
    let (site, _) = turn(
        "--guard-command 'make deploy'",
        "owner",
        "--validation-command 'touch ../ran'",
    );
    for (who, line) in [
        (
            "ann",
            "todo add X --validation-command 'true && git -C . push'",
        ),
        ("ann", "todo add X --validation-command 'rm -rf ../other'"),
        ("owner", "todo add X --validation-command 'make deploy'"),
        ("owner", "configure-goal --validation-command 'git push'"),
        ("owner", "configure-goal --accept 'cargo publish'"),
    ] {
        site.agent(who, line).refused("guarded_command");
    }
    site.owner("configure-goal --guard-command touch").ok();
    site.agent("ann", COMPLETE).refused("guarded_command");
    assert!(!site.dir.join("../ran").exists());
}

#[test]
fn exit_75_waits_with_no_strike() {
    let (site, _) = checked_by("exit 75", "");
    assert_eq!(
        site.agent("ann", COMPLETE).refused("not_yet")["result_kind"],
        "wait"
    );
    let released = site.agent("ann", "todo release").ok();
    assert_eq!(
        (&released["result_kind"], &released["strikes"]),
        (&json!("wait"), &json!(0))
    );
    assert_eq!(site.should_run("ann")["state"], "waiting");
    site.wait_minutes(6);
    assert_eq!(site.should_run("ann")["decision"], "run");
}

#[test]
fn a_check_that_the_owner_starts_cannot_act_as_the_owner() {
    let (site, id) = checked_by(
        "loopx --json --as-owner configure-goal --write-scope '**'",
        "",
    );
    let refusal = site
        .owner(&format!("todo complete {id} --summary Done"))
        .refused("validation_failed");
    assert!(
        string(&refusal["check"]["tail"]).contains("owner_required"),
        "{refusal}"
    );
}

#[cfg(target_os = "linux")]
mod hanging {
    use super::*;

    const HANG: &str = "sleep 100 & echo $! > ../new; setsid sleep 100 & echo $! $$ >> ../new; mv ../new ../pids; wait";

    fn await_the_end_of_its_processes(site: &Site) {
        let pids = site.read("../pids");
        assert_eq!(pids.split_whitespace().count(), 3);
        for pid in pids.split_whitespace() {
            until(|| {
                std::fs::read_to_string(format!("/proc/{pid}/stat"))
                    .map_or(true, |stat| stat.contains(") Z"))
            });
        }
    }

    #[test]
    fn the_time_limit_ends_a_check_and_its_children() {
        let (site, _) = checked_by(&format!("trap '' TERM; {HANG}"), "--check-timeout 2");
        assert_eq!(
            site.agent("ann", COMPLETE).refused("validation_failed")["check"]["outcome"],
            "timed_out"
        );
        await_the_end_of_its_processes(&site);
    }

    #[test]
    fn ctrl_c_ends_a_check_and_records_nothing() {
        let (site, _) = checked_by(HANG, "");
        let tip = site.tip();
        let child = site
            .command("ann", &format!("--json {COMPLETE}"))
            .spawn()
            .unwrap();
        until(|| site.dir.join("../pids").exists());
        site.sh(&format!("kill -INT {}", child.id()));
        assert_eq!(
            Ran::from(child.wait_with_output().unwrap()).json()["error_code"],
            "interrupted"
        );
        await_the_end_of_its_processes(&site);
        assert_eq!(site.tip(), tip);
    }
}

#[test]
fn a_flood_of_invalid_text_leaves_a_short_tail() {
    let (site, _) = checked_by(
        r"head -c 20000000 /dev/zero; printf '\377\376\n\033[31mthe end\033[0m'; exit 3",
        "",
    );
    let check = site.agent("ann", COMPLETE).refused("validation_failed")["check"].take();
    let tail = string(&check["tail"]);
    assert!(
        tail.ends_with("\u{fffd}\nthe end") && tail.chars().count() <= 1501 && !tail.contains('\0'),
        "{tail}"
    );
    assert_eq!(check["exit_code"], 3);
}

#[test]
fn output_is_scrubbed_before_it_is_committed() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let (site, _) = checked_by(
        &format!("echo saw {token} and $DEPLOY_TOKEN in $PWD/src"),
        "",
    );
    Ran::of(
        site.command("ann", COMPLETE)
            .env("DEPLOY_TOKEN", "plain-words"),
    )
    .succeeded();
    let state = site.git("log -p refs/loopx/state");
    assert!(state.contains(" in ./src"), "{state}");
    assert!(
        ![&*token, "plain-words", site.dir.to_str().unwrap()]
            .iter()
            .any(|secret| state.contains(secret))
    );
}
