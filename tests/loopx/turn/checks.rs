//! The checks that loopx runs when a turn ends, and on whose authority it runs them.

use serde_json::Value;

use crate::support::{Ran, Site, assert_mentions, each, string};

pub const COMPLETE: &str = "todo complete --summary Done";

/// ann holds a todo that `author` added.
pub fn claimed(goal_flags: &str, author: &str, todo_flags: &str) -> (Site, String) {
    let site = Site::with_goal(&format!("--write-scope src {goal_flags}"));
    let id = site.add_as(author, &format!("Work {todo_flags}"));
    site.agent("ann", "todo claim").ok();
    (site, id)
}

/// ann holds a todo, and the goal's check is this script.
pub fn checked_by(script: &str, goal_flags: &str) -> (Site, String) {
    let (site, id) = claimed(
        &format!("--validation-command 'sh ../check' {goal_flags}"),
        "owner",
        "",
    );
    site.write("../check", script);
    (site, id)
}

/// The grade and the kind of each piece of evidence, such as `verified check`.
pub fn graded(evidence: &Value) -> Vec<String> {
    each(evidence, "grade")
        .iter()
        .zip(each(evidence, "kind"))
        .map(|(grade, kind)| format!("{grade} {kind}"))
        .collect()
}

#[test]
fn the_goals_check_cannot_be_displaced() {
    let (site, id) = claimed(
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
    let (site, _) = claimed(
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
    assert_eq!(gates.len(), 1);
    assert_eq!(clone.should_run("bob")["should_run"], true);
    clone.owner(&format!("gate approve {}", gates[0])).ok();
    assert!(work().contains("verified `touch ../ran` passed"));
    assert!(site.dir.join("../ran").exists());
}

#[test]
fn a_guarded_command_is_never_a_check() {
    let (site, _) = claimed(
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
    assert_eq!(released["result_kind"], "wait");
    assert_eq!(released["strikes"], 0);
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

#[test]
fn a_flood_of_invalid_text_leaves_a_short_tail() {
    let (site, _) = checked_by(
        r"head -c 20000000 /dev/zero; printf '\377\376\n\033[31mthe end\033[0m'; exit 3",
        "",
    );
    let check = site.agent("ann", COMPLETE).refused("validation_failed")["check"].take();
    let tail = string(&check["tail"]);
    assert!(tail.ends_with("\u{fffd}\nthe end"), "{tail}");
    assert!(tail.chars().count() <= 1501, "{tail}");
    assert!(!tail.contains('\0'), "{tail}");
    assert_eq!(check["exit_code"], 3);
}

#[test]
fn output_is_scrubbed_before_it_is_committed() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let (site, _) = checked_by(
        &format!("echo saw {token} and $DEPLOY_TOKEN in $PWD/src"),
        "",
    );
    site.write("src/app.css", "dark\n");
    Ran::of(
        site.command("ann", COMPLETE)
            .env("DEPLOY_TOKEN", "plain-words"),
    )
    .succeeded();
    let state = site.git("log -p refs/loopx/state");
    assert!(state.contains(" in ./src"), "{state}");
    for secret in [&*token, "plain-words", site.dir.to_str().unwrap()] {
        assert!(!state.contains(secret), "{secret}");
    }
}

#[test]
fn a_command_has_authority_only_from_the_owner() {
    let site = Site::with_goal("--allow-command 'echo ok'");
    site.agent(
        "ann",
        "todo add Work --read-only --validation-command 'echo other'",
    )
    .ok();
    site.agent("ann", "todo claim").ok();
    let settled = site.agent("ann", "todo complete --summary Done").ok();
    assert_mentions(&settled, r#""grade":"observed""#);

    // The check of a goal that an agent proposed has no authority either.
    site.agent(
        "ann",
        "start-goal -g own --goal-text Own --validation-command true",
    )
    .ok();
    site.agent("ann", "todo add -g own Look --read-only").ok();
    site.agent("ann", "todo claim -g own").ok();
    let settled = site
        .agent("ann", "todo complete -g own --summary Done")
        .ok();
    assert_mentions(&settled, r#""grade":"observed""#);
}

#[test]
fn a_failed_approach_is_kept_once_although_the_check_fails() {
    let site = Site::with_goal("--write-scope src --validation-command 'grep -q dark src/app.css'");
    let todo = site.add("Style");
    site.agent("ann", "todo claim").ok();
    let tried = || each(&site.todo(&todo)["notes"], "text");
    let complete = "todo complete --summary Done --tried 'A filter'";
    site.write("src/app.css", "grey");
    for _ in 0..2 {
        site.agent("ann", complete).refused("validation_failed");
        assert_eq!(tried(), ["A filter"]);
    }
    site.write("src/app.css", "dark");
    site.agent("ann", complete).ok();
    assert_eq!(tried(), ["A filter"]);
}
