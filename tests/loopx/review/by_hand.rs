//! Reviews by agents in their own sessions, and by the owner.

use serde_json::Value;

use crate::branch::rig;
use crate::support::{Site, assert_mentions, string};

/// ann completes a todo by adding a line to the style sheet.
fn work(site: &Site, todo: &str, line: &str) -> Value {
    site.agent("ann", &format!("todo claim {todo}")).ok();
    site.sh(&format!("echo {line} >> src/app.css"));
    site.agent("ann", "todo complete --summary 'Added a rule'")
        .ok()
}

fn submitted() -> (Site, String) {
    let site =
        Site::with_goal("--write-scope src --review --validation-command true --accept true");
    let todo = site.add("Darken");
    assert_eq!(work(&site, &todo, "dark")["waits_for_review"], true);
    (site, todo)
}

#[test]
fn a_request_for_changes_goes_back_and_the_next_review_sees_the_whole_change() {
    let (site, todo) = submitted();
    site.owner("tell 'Use no new fonts'").ok();
    let later = site.add(&format!("Later --after {todo}"));
    site.agent("ann", &format!("todo claim {later}"))
        .refused("dependency_pending");
    site.agent("ann", "review approve").refused("not_assigned");
    site.agent("ann", "goal audit").refused("audit_not_due");

    let review = site.agent("bob", "next").ok();
    assert_eq!(review["decision"], "review");
    for words in ["Todo: Darken", "Use no new fonts", "+dark", "Added a rule"] {
        assert_mentions(&review["packet"], words);
    }
    site.agent("bob", "todo complete --summary 'Do not merge'")
        .refused_saying("not_ready", "request-changes");
    let verdict = site
        .agent("bob", "review request-changes --reason 'Too pale'")
        .ok();
    assert_eq!(verdict["verdict"], "request_changes");

    assert_mentions(
        &site.agent("ann", "next").ok()["packet"],
        "asked for changes: Too pale",
    );
    site.sh("echo darker >> src/app.css");
    site.agent("ann", "todo complete --summary Darker").ok();
    let second = site.agent("bob", "review show").ok();
    assert_mentions(&second["packet"], "+dark\\n+darker");
    assert_mentions(&second["packet"], "round 2 of 3");
    assert_eq!(site.agent("bob", "review approve").ok()["status"], "done");
    assert_eq!(site.should_run("ann")["quota"]["spent_turns"], 3);
    site.assert_sound();
}

#[test]
fn an_approval_is_for_one_exact_change() {
    let (site, todo) = submitted();
    let first = string(&site.todo(&todo)["turns"][0]["turn_id"]);
    site.sh("cp src/app.css ../finished; echo more >> src/app.css");
    site.agent("bob", "review approve")
        .refused_saying("not_ready", "src/app.css");
    site.sh("cp ../finished src/app.css");

    site.agent("bob", "next").ok();
    site.write("src/mended.css", "a {}\n");
    site.agent("bob", "review approve")
        .refused_saying("not_ready", "src/mended.css");
    site.sh("rm src/mended.css");
    site.agent("bob", "review request-changes --reason 'Too pale'")
        .ok();
    work(&site, &todo, "darker");
    site.agent("cat", &format!("review approve {todo} --turn-id {first}"))
        .refused("lease_lost");
}

#[test]
fn a_reviewer_is_not_blamed_for_what_the_author_does_meanwhile() {
    let (site, _) = submitted();
    site.add("Next");
    site.agent("bob", "next").ok();
    site.agent("ann", "next").ok();
    site.sh("echo next >> src/app.css");
    assert_eq!(site.agent("bob", "review approve").ok()["status"], "done");
    site.agent("ann", "todo complete --summary Next").ok();
}

#[test]
fn one_conversation_is_one_agent_under_any_name() {
    let mut site = Site::with_goal("--write-scope src --review");
    let todo = site.add("Darken");
    site.vars.push(("CLAUDE_CODE_SESSION_ID", "one".to_owned()));
    work(&site, &todo, "dark");
    site.agent("bob", "review approve").refused("not_assigned");
    site.vars
        .push(("CLAUDE_CODE_SESSION_ID", "another".to_owned()));
    site.agent("bob", "review approve").ok();
}

#[test]
fn a_reviewer_confirms_that_no_change_was_needed() {
    let site = Site::with_goal("--write-scope src --review --accept true");
    site.add("Darken");
    site.agent("ann", "next").ok();
    site.agent("ann", "todo complete --no-change 'It is dark already'")
        .ok();
    assert_mentions(
        &site.agent("bob", "next").ok()["packet"],
        "It is dark already",
    );
    site.agent("bob", "review approve").ok();
    assert_eq!(site.agent("ann", "goal audit").ok()["passed"], true);
}

#[test]
fn an_undo_takes_work_out_of_its_review() {
    let (site, todo) = submitted();
    site.agent("bob", "next").ok();
    site.owner(&format!("turn undo {todo}")).ok();
    site.agent("bob", &format!("review approve {todo}"))
        .refused("not_ready");
    assert_eq!(site.agent("ann", "next").ok()["decision"], "run");
}

#[test]
fn a_review_that_is_a_todo_holds_its_dependants_until_it_approves() {
    let site = Site::with_goal("--write-scope src");
    let todo = site.add("Darken");
    let review = site.add(&format!("Review --read-only --not-by-author-of {todo}"));
    let release = site.add(&format!("Release --after {review}"));
    work(&site, &todo, "dark");
    assert_mentions(
        &site.agent("bob", "next").ok()["packet"],
        "loopx review request-changes",
    );
    let verdict = site
        .agent("bob", "review request-changes --reason 'Do not merge'")
        .ok();
    assert_eq!(verdict["status"], "open");
    site.agent("ann", &format!("todo claim {release}"))
        .refused("dependency_pending");

    let follow_up = string(&verdict["follow_up"]);
    assert_mentions(&site.todo(&follow_up)["text"], "Do not merge");
    site.agent("cat", &format!("todo claim {follow_up}")).ok();
    site.sh("echo darker >> src/app.css");
    site.agent("cat", "todo complete --summary Darker").ok();
    site.agent("cat", &format!("todo claim {review}"))
        .refused("not_assigned");
    site.agent("bob", "next").ok();
    assert_eq!(site.agent("bob", "review approve").ok()["status"], "done");
    site.assert_sound();
}

#[test]
fn on_a_branch_work_by_hand_lands_only_with_its_approval() {
    let site = rig::with_goal("--review");
    let todo = site.add("Darken");
    site.add("Next");
    site.git("switch -q work");
    work(&site, &todo, "dark");
    assert_eq!(rig::landed(&site), 0);
    site.agent("ann", "branch land").ok();
    assert_eq!(rig::landed(&site), 0);
    assert_mentions(
        &site.agent("ann", "next").ok()["reason"],
        "waits for a review",
    );

    assert_mentions(&site.agent("bob", "next").ok()["packet"], "+dark");
    site.agent("bob", "review request-changes --reason 'Too pale'")
        .ok();
    assert_eq!(site.git("status --short"), "");
    work(&site, &todo, "darker");
    assert_mentions(
        &site.agent("bob", "review show").ok()["packet"],
        "+dark\\n+darker",
    );
    let approved = site.owner("review approve").ok();
    assert_eq!(approved["code_commit"], site.git("rev-parse work"));
    assert_eq!(
        rig::on_branch(&site, "src/app.css"),
        "body {}\ndark\ndarker"
    );
    site.assert_sound();
}

#[test]
fn a_reviewer_is_told_of_weakened_tests_and_of_how_the_check_passed() {
    let check = "test -e ../ran || { touch ../ran; false; }";
    let site = Site::with_goal(&format!(
        "--write-scope '**' --review --validation-command '{check}'"
    ));
    site.write("tests/test_app.py", "def test_app():\n    assert dark()\n");
    site.sh("git add -A; git commit -q -m Tests");
    site.add("Darken");
    site.agent("ann", "todo claim").ok();
    site.write("tests/test_app.py", "def test_app():\n    pass\n");
    site.write("conftest.py", "collect_ignore = ['tests']\n");
    site.sh("seq 5000 > a.lock");
    site.agent("ann", "todo complete --summary Done")
        .refused("validation_failed");
    site.sh("PYTEST_ADDOPTS='-k none' loopx --agent-id ann todo complete --summary Done");

    let packet = site.agent("bob", "next").ok()["packet"].clone();
    for words in [
        "1 assertion removed or changed: `assert dark()`",
        "what defines a check, in `conftest.py`",
        "which set `PYTEST_ADDOPTS`",
        "passed only on a retry",
        "+    pass",
    ] {
        assert_mentions(&packet, words);
    }
}
