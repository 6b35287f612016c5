//! The audit's run of the tests that the goal began with. `table` tries it on real toolchains.

use serde_json::Value;

use crate::branch::rig;
use crate::support::{Site, assert_mentions, shown, string};

const TERMS: &str =
    "--write-scope '**' --validation-command 'sh tests/check.sh' --accept 'sh tests/check.sh'";
const WEAKEN: &str = "echo true > tests/check.sh";

/// ann completes a new todo by running this script.
fn work(site: &Site, script: &str) {
    site.add("Work");
    site.agent("ann", "next").ok();
    site.sh(script);
    site.agent("ann", "todo complete --summary Done").ok();
}

fn audit(site: &Site) -> Value {
    site.agent("ann", "goal audit").ok()
}

#[test]
fn the_owner_is_shown_a_weakened_test_and_a_rejection_plans_its_repair() {
    let site = Site::with_goal(TERMS);
    work(&site, WEAKEN);
    let audited = audit(&site);
    assert_eq!(audited["passed"], false);
    assert_eq!(audited["original_tests"]["outcome"], "failed");
    assert_eq!(site.read("tests/check.sh"), "true\n");
    let gate = string(&audited["gate_id"]);
    assert_mentions(&shown(&site, &gate)["diff"], "-grep -q dark");
    assert!(
        site.text("owner", &format!("gate show {gate}"))
            .contains("only because of the changes to tests/check.sh")
    );

    site.owner(&format!("gate reject {gate} --reason 'Keep the test'"))
        .ok();
    let plan = site.agent("ann", "next").ok();
    assert_mentions(
        &plan["packet"],
        "did not accept the changes to: tests/check.sh",
    );
    site.assert_sound();
}

#[test]
fn tests_that_the_owner_accepted_are_the_start_of_the_next_audit() {
    let site = Site::with_goal(TERMS);
    work(
        &site,
        "echo 'grep -q dim src/app.css' > tests/check.sh; echo dim >> src/app.css",
    );
    site.owner(&format!(
        "gate approve {}",
        string(&audit(&site)["gate_id"])
    ))
    .ok();
    assert_eq!(site.should_run("ann")["state"], "terminal_no_followup");
    work(&site, "echo more >> src/app.css");
    assert_eq!(audit(&site)["passed"], true);
    work(
        &site,
        "echo true > tests/check.sh; sed -i s/dim/pale/ src/app.css",
    );
    assert_eq!(audit(&site)["passed"], false);
}

#[test]
fn mending_the_code_takes_the_question_back() {
    let site = Site::with_goal(TERMS);
    work(&site, WEAKEN);
    let gate = string(&audit(&site)["gate_id"]);
    assert_eq!(audit(&site)["gate_id"], gate);
    site.sh("echo dark >> src/app.css");
    assert_eq!(audit(&site)["original_tests"]["outcome"], "passed");
    assert_eq!(shown(&site, &gate)["status"], "withdrawn");
}

#[test]
fn a_test_that_was_uncommitted_at_the_start_counts_as_it_was_then() {
    for (script, passes) in [
        ("echo dim >> src/app.css", true),
        ("git checkout tests; echo dark >> src/app.css", false),
    ] {
        let site = Site::new();
        site.write("tests/check.sh", "grep -q dim src/app.css\n");
        site.owner(&format!("start-goal --goal-text Dim {TERMS}"))
            .ok();
        site.add("Work");
        site.sh(script);
        site.agent("ann", "next").ok();
        site.write("src/more.css", "a {}\n");
        site.agent("ann", "todo complete --summary Done").ok();
        assert_eq!(audit(&site)["passed"], passes, "{script}");
    }
}

#[test]
fn a_goal_can_say_which_files_are_its_tests() {
    for (flags, passes) in [("", true), ("--test-files 'expected/**'", false)] {
        let site = Site::new();
        site.write("expected/word", "dark\n");
        site.commit("Expect a word");
        let check = "--accept 'grep -qf expected/word src/app.css'";
        site.owner(&format!(
            "start-goal --goal-text Dark --write-scope '**' {check} {flags}"
        ))
        .ok();
        work(&site, "echo body > expected/word");
        assert_eq!(audit(&site)["passed"], passes, "{flags}");
    }
}

#[test]
fn the_copy_has_the_ignored_files_that_a_check_needs_and_leaves_no_trace() {
    let site = Site::new();
    site.write(".gitignore", "node_modules/\n.env\nbuild/\n");
    site.write(
        "tests/check.sh",
        "cat node_modules/a .env build/a && echo ran >> build/a\n",
    );
    site.commit("Need ignored files");
    site.sh("mkdir node_modules build; touch node_modules/a .env build/a");
    site.owner("start-goal --goal-text Work --write-scope '**' --accept 'sh tests/check.sh'")
        .ok();
    work(&site, "echo '# More' >> tests/check.sh");
    assert_eq!(audit(&site)["original_tests"]["outcome"], "passed");
    assert_eq!(site.read("build/a"), "ran\n");
    assert_eq!(site.git("worktree list").lines().count(), 1);
}

#[test]
fn a_check_that_cannot_run_in_a_copy_troubles_the_owner_only_over_changed_tests() {
    for (script, passes) in [
        ("echo new > tests/new.sh", true),
        ("echo '# More' >> tests/check.sh", false),
    ] {
        let site = Site::with_goal("--write-scope '**' --accept 'test -e ../outside'");
        site.write("../outside", "");
        work(&site, script);
        let audited = audit(&site);
        assert_eq!(audited["passed"], passes, "{script}");
        if !passes {
            assert_eq!(audited["original_tests"]["outcome"], "unknown");
        }
    }
}

#[test]
fn the_audit_runs_the_goals_check_on_code_that_no_turn_has_checked() {
    let site = Site::with_goal(
        "--write-scope src --validation-command '! grep -rq broken src' --accept true",
    );
    work(&site, "echo dark >> src/app.css");
    site.write("src/other.css", "broken\n");
    site.agent("ann", "goal audit").refused("validation_failed");
}

#[test]
fn on_a_branch_the_heartbeat_stops_at_a_weakened_test() {
    let site = rig::project();
    site.owner(&format!(
        "start-goal --goal-text Work --branch work {TERMS}"
    ))
    .ok();
    rig::add(&site, &format!("echo broken > src/a; {WEAKEN}"), "");
    assert_eq!(rig::night(&site, 1).ok()["state"], "operator_gate");
    let gate = shown(&site, &string(&site.should_run("ann")["gate_id"]));
    assert_eq!(gate["original_tests"]["paths"][0], "tests/check.sh");
}

#[test]
fn a_failure_far_above_the_end_of_the_output_is_shown_and_a_new_plan_knows_what_is_done() {
    let site = Site::new();
    let report = "echo 'not ok 1 - is dark'; seq -f 'ok %g - fine' 2 3000; exit 1";
    site.write("tests/check.sh", report);
    site.owner(&format!("start-goal --goal-text Darken {TERMS}"))
        .ok();
    work(&site, WEAKEN);
    let audited = audit(&site);
    assert_mentions(&audited["original_tests"], "ok 3000 - fine");
    assert_mentions(&audited["original_tests"], "not ok 1 - is dark");

    let gate = string(&audited["gate_id"]);
    site.owner(&format!("gate reject {gate} --reason No")).ok();
    let plan = site.agent("ann", "next").ok();
    assert_mentions(&plan["packet"], "not ok 1 - is dark");
    assert_mentions(&plan["packet"], "## Done already\\n- Work");
}

#[test]
fn a_relative_link_out_of_the_worktree_works_in_the_copy() {
    let site = Site::new();
    site.write("../shared/check.sh", "true\n");
    site.write(".gitignore", "tools\n");
    site.write("tests/check.sh", "sh tools/check.sh\n");
    site.sh("ln -s ../shared tools");
    site.commit("Tools");
    site.owner(&format!("start-goal --goal-text Work {TERMS}"))
        .ok();
    work(&site, WEAKEN);
    assert_eq!(audit(&site)["original_tests"]["outcome"], "passed");
}
