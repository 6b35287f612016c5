//! What completes a todo, and what a check may write.

use serde_json::json;

use super::{TERMS, begin, complete, review, turn};
use crate::support::{Site, assert_mentions, each, shown, string};

#[test]
fn a_passing_goal_check_and_an_old_file_show_no_work() {
    let site = Site::with_goal(TERMS);
    let id = begin(&site, "Work", "true");
    let refusal = complete(&site, "").refused("evidence_required");
    assert_mentions(&refusal["hint"], "--no-change");
    complete(&site, "--evidence README.md").refused("evidence_required");
    complete(&site, "--evidence HEAD").refused("evidence_required");
    assert_eq!(site.todo(&id)["status"], "open");
}

#[test]
fn work_from_before_the_claim_counts_once_if_it_is_named() {
    for after_the_edit in ["true", "git add -A; git commit -qm Early"] {
        let site = Site::with_goal(TERMS);
        site.sh(&format!("echo dark >> src/app.css; {after_the_edit}"));
        begin(&site, "Work", "true");
        complete(&site, "").refused("evidence_required");
        complete(&site, "--evidence src/app.css").ok();
        begin(&site, "More work", "true");
        complete(&site, "--evidence src/app.css").refused("evidence_required");
    }
}

#[test]
fn todos_with_no_change_are_never_verified_and_are_confirmed_at_one_gate() {
    let site = Site::with_goal(TERMS);
    for text in ["Run the tests", "Check the contrast"] {
        begin(&site, text, "true");
        let settled = complete(&site, "--no-change 'It was right already'").ok();
        assert_eq!(
            each(&settled["evidence"], "grade"),
            ["observed", "asserted"]
        );
    }
    assert_eq!(review(&site)["unchanged_todos"][1]["confirmed"], false);

    let audit = site.owner("goal audit").ok();
    assert_eq!(audit["passed"], false);
    let gate = string(&audit["gate_id"]);
    let asked = &shown(&site, &gate)["todos_in_question"];
    assert_eq!(each(asked, "no_change"), ["It was right already"; 2]);
    site.owner(&format!("gate approve {gate}")).ok();
    assert_eq!(site.should_run("ann")["state"], "terminal_no_followup");
    assert_eq!(review(&site)["unchanged_todos"][1]["confirmed"], true);
}

#[test]
fn the_owner_sends_back_a_todo_that_needed_a_change_after_all() {
    let site = Site::with_goal(TERMS);
    let id = begin(&site, "Work", "true");
    complete(&site, "--no-change Fine").ok();
    site.owner("goal audit").ok();
    assert!(
        site.text("owner", "gate show")
            .contains("loopx turn undo todo_")
    );
    site.owner(&format!("turn undo {id} --reason 'The footer is white'"))
        .ok();
    assert!(site.text("ann", "next").contains("The footer is white"));
    site.sh("echo dark >> src/app.css");
    complete(&site, "").ok();
    assert_eq!(site.owner("goal audit").ok()["passed"], true);
}

#[test]
fn what_the_owners_check_writes_is_the_checks_and_is_accounted_for() {
    let site = Site::new();
    site.write("deps.lock", "1\n");
    site.commit("Lock");
    let check = "echo 2 >> deps.lock; sed -i s/DARK/dark/ src/app.css; grep -q dark src/app.css";
    site.owner(&format!(
        "start-goal --goal-text Dark --write-scope src --validation-command '{check}'"
    ))
    .ok();
    begin(&site, "Work", "echo light >> src/app.css");
    complete(&site, "").refused("validation_failed");
    site.sh("echo DARK >> src/app.css");
    complete(&site, "").ok();
    turn(&site, "More work", "echo more > src/more.css");
    site.commit("All of it");
    site.owner("review-packet --check").ok();

    begin(
        &site,
        "Cheat",
        "echo 3 >> deps.lock; echo more >> src/more.css",
    );
    assert_eq!(
        complete(&site, "").refused("out_of_scope")["paths"],
        json!(["deps.lock"])
    );
}

#[test]
fn tests_may_be_added_and_a_new_one_fixed_but_an_old_one_not_changed() {
    let site = Site::with_goal(&format!("{TERMS} --protect-existing 'tests/**'"));
    turn(
        &site,
        "Add a test",
        "echo one > tests/new.sh; git add -A; git commit -qm Test",
    );
    turn(&site, "Extend it", "echo two >> tests/new.sh");
    begin(&site, "Weaken", "echo true > tests/check.sh");
    let refusal = complete(&site, "").refused("out_of_scope");
    assert_eq!(refusal["paths"], json!(["tests/check.sh"]));
    // An older loopx would not enforce this, so it must refuse the store.
    assert!(site.state_file("loopx.yaml").contains("format: 2"));
}

#[test]
fn an_audit_of_a_finished_goal_runs_and_tells_the_truth() {
    let site = Site::with_goal("--write-scope src --accept 'sh tests/check.sh'");
    turn(&site, "Work", "echo dark >> src/app.css");
    site.owner("goal audit").ok();
    site.write("tests/check.sh", "false\n");
    let audit = site.owner("goal audit").refused("validation_failed");
    assert_eq!(audit["passed"], false);
}

#[test]
fn a_check_that_rewrites_a_protected_file_is_named_and_one_answer_settles_it() {
    for answer in ["approve", "reject"] {
        let check = "sed -i s/grep/GREP/ tests/check.sh";
        let site = Site::with_goal(&format!(
            "--write-scope '**' --protect tests --validation-command '{check}'"
        ));
        begin(&site, "Work", "echo dark >> src/app.css");
        site.agent("ann", "gate ask Keep? --protected")
            .refused("invalid_input");
        let refusal = complete(&site, "").refused("out_of_scope");
        assert_mentions(&refusal["error"], "the check itself changed tests/check.sh");
        let gate = string(
            &site
                .agent("ann", &string(&refusal["hint"])["loopx ".len()..])
                .ok()["gate_id"],
        );
        assert!(
            site.text("owner", "status")
                .contains("protected tests/check.sh")
        );
        assert!(site.text("owner", "gate show").contains("+GREP"));
        site.owner(&format!("gate {answer} {gate}")).ok();
        if answer == "approve" {
            site.sh("cp tests/check.sh ../accepted; echo true >> tests/check.sh");
        }
        complete(&site, "").refused("out_of_scope");
        if answer == "approve" {
            site.sh("cp ../accepted tests/check.sh");
            complete(&site, "").ok();
        }
    }
}

#[test]
fn the_next_turn_is_told_what_progress_was_made() {
    let site = Site::with_goal(TERMS);
    begin(&site, "Work", "echo dark >> src/app.css");
    site.agent("ann", "todo update --evidence 'the footer is left'")
        .ok();
    let packet = site.text("bob", "next");
    assert!(
        packet.contains("progress, not checked: the footer is left"),
        "{packet}"
    );
    assert!(
        packet.contains("Earlier turns on this todo changed src/app.css"),
        "{packet}"
    );
}
