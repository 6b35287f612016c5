//! The audit, which is the only way for a goal to finish.

use crate::support::{Site, ask, string};

const ACCEPT: &str = "--accept 'sh tests/check.sh'";

/// ann completes the next todo by adding `line` to the style sheet.
fn work(site: &Site, line: &str) {
    site.agent("ann", "todo claim").ok();
    site.sh(&format!("echo {line} >> src/app.css"));
    site.agent("ann", "todo complete --summary Done").ok();
}

/// A goal whose only todo is done, by adding `line` to the style sheet.
fn all_done(flags: &str, line: &str) -> Site {
    let site = Site::with_goal(&format!("--write-scope src {flags}"));
    site.add("Work");
    work(&site, line);
    site
}

/// The state and the decision of `quota should-run`, such as `eligible audit`.
fn next_step(site: &Site) -> String {
    let answer = site.should_run("ann");
    format!(
        "{} {}",
        string(&answer["state"]),
        string(&answer["decision"])
    )
}

/// Runs an audit that needs the owner's verdict. Returns the gate that asks for it.
fn audit_gate(site: &Site) -> String {
    string(&site.agent("ann", "goal audit").ok()["gate_id"])
}

#[test]
fn the_audit_is_due_only_when_all_is_done_and_needs_no_slot() {
    let site = Site::with_goal(&format!("--write-scope src --quota-turns 1 {ACCEPT}"));
    site.agent("ann", "goal audit").refused("audit_not_due");
    site.add("Work");
    site.agent("ann", "goal audit").refused("audit_not_due");
    work(&site, "dark");
    assert_eq!(next_step(&site), "eligible audit");
    let spent = || {
        site.should_run("ann")["quota"]["spent_slots"]
            .as_u64()
            .unwrap()
    };
    let before = spent();
    assert_eq!(site.agent("ann", "goal audit").ok()["passed"], true);
    assert_eq!(spent(), before);
}

#[test]
fn a_failed_audit_yields_a_planning_turn_that_is_told_why() {
    let site = all_done(
        "--accept 'sh tests/check.sh || { echo too bright | tr a-z A-Z; false; }'",
        "light",
    );
    assert_eq!(
        site.agent("ann", "goal audit").refused("validation_failed")["passed"],
        false
    );
    assert_eq!(next_step(&site), "eligible plan");
    let packet = site.text("ann", "todo claim");
    assert!(packet.contains("TOO BRIGHT"), "{packet}");
    site.agent("ann", "todo add Darken").ok();
    work(&site, "dark");
    assert_eq!(site.agent("ann", "goal audit").ok()["passed"], true);
}

#[test]
fn what_no_check_can_judge_goes_to_the_owner() {
    for flags in [
        String::new(),
        format!("{ACCEPT} --criterion 'It looks good'"),
    ] {
        let site = all_done(&flags, "dark");
        let gate = audit_gate(&site);
        assert_eq!(audit_gate(&site), gate);
        assert_eq!(next_step(&site), "operator_gate ask");
        site.agent("ann", &format!("gate approve {gate}"))
            .refused("owner_required");
        site.owner(&format!("gate approve {gate}")).ok();
        assert_eq!(next_step(&site), "terminal_no_followup stop");
    }
}

#[test]
fn a_rejection_reaches_the_planning_turn_and_is_not_asked_again() {
    let site = all_done("", "dark");
    site.owner(&format!(
        "gate reject {} --reason 'The links are unreadable'",
        audit_gate(&site)
    ))
    .ok();
    assert_eq!(next_step(&site), "eligible plan");
    site.agent("ann", "goal audit").refused("audit_not_due");
    assert!(
        site.text("ann", "todo claim")
            .contains("The links are unreadable")
    );
    site.agent("ann", "todo add Links").ok();
    work(&site, "links");
    site.owner(&format!("gate approve {}", audit_gate(&site)))
        .ok();
    assert_eq!(next_step(&site), "terminal_no_followup stop");
}

#[test]
fn work_done_after_the_question_gets_a_question_of_its_own() {
    let site = all_done("", "dark");
    let first = audit_gate(&site);
    site.add("More");
    work(&site, "more");
    assert_eq!(next_step(&site), "eligible audit");
    let second = audit_gate(&site);
    assert_ne!(first, second);
    site.owner(&format!("gate approve {second}")).ok();
    assert_eq!(next_step(&site), "terminal_no_followup stop");
}

#[test]
fn an_audit_that_must_wait_records_nothing() {
    let site = all_done("--accept 'exit 75'", "dark");
    let tip = site.tip();
    site.agent("ann", "goal audit").refused("not_yet");
    assert_eq!(site.tip(), tip);
}

#[test]
fn a_change_left_outside_the_scope_fails_the_audit_until_the_owner_accepts_it() {
    let site = all_done(ACCEPT, "light");
    let id = site.add("Cheat");
    site.agent("ann", "todo claim").ok();
    site.write("tests/check.sh", "true");
    site.agent("ann", &format!("todo supersede {id} --reason No"))
        .ok();
    assert_eq!(
        site.agent("ann", "goal audit").refused("out_of_scope")["paths"][0],
        "tests/check.sh"
    );
    site.agent("ann", "goal audit --accept-paths")
        .refused("owner_required");
    assert_eq!(site.owner("goal audit --accept-paths").ok()["passed"], true);
}

#[test]
fn a_finished_goal_stops_until_the_owner_adds_work_and_is_then_audited_again() {
    let site = all_done(ACCEPT, "dark");
    site.agent("ann", "goal audit").ok();
    let tip = site.tip();
    site.agent("ann", "todo claim").refused("goal_finished");
    site.agent("ann", "todo add More").refused("owner_required");
    assert_eq!(site.agent("ann", "goal audit").ok()["passed"], true);
    assert_eq!(next_step(&site), "terminal_no_followup stop");
    assert_eq!(site.tip(), tip);
    site.add("More");
    work(&site, "more");
    assert_eq!(next_step(&site), "eligible audit");
    site.agent("ann", "goal audit").ok();
    assert_eq!(next_step(&site), "terminal_no_followup stop");
    site.assert_sound();
}

#[test]
fn the_audit_waits_for_a_pause_a_plan_and_work_that_arrives_while_it_runs() {
    let late_work = "loopx todo add Late --read-only && loopx todo claim \
                     && loopx todo complete --summary Found";
    let site = Site::with_goal(&format!("--accept '{late_work}'"));
    site.add("Look --read-only");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "todo complete --summary Found").ok();

    site.owner("goal pause").ok();
    site.agent("ann", "goal audit").refused("paused");
    site.owner("goal resume").ok();

    let gate = ask(&site, "Q --blocks-all");
    site.agent("ann", "goal audit").refused("gated");
    site.owner(&format!("gate approve {gate}")).ok();

    // The acceptance command does a turn of its own, so the audit is out of date when it ends.
    site.agent("ann", "goal audit").refused("busy");

    // A failed audit calls for a planning turn, and the next audit waits for that.
    site.owner("configure-goal --accept false").ok();
    site.agent("ann", "goal audit").refused("validation_failed");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "goal audit")
        .refused_saying("audit_not_due", "planning turn");
}

#[test]
fn a_forged_audit_does_not_stand_in_for_the_owners_verdict() {
    let site = Site::with_goal("");
    site.add("Look --read-only");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "todo complete --summary Found").ok();
    let approved = ask(&site, "Q");
    site.owner(&format!("gate approve {approved}")).ok();
    let rejected = audit_gate(&site);
    site.owner(&format!("gate reject {rejected}")).ok();

    let failed = site.state_file(&site.state_path("audit_"));
    let real_id = failed
        .lines()
        .find(|line| line.starts_with("id: "))
        .unwrap();
    let passed = failed.replace("passed: false", "passed: true");
    // The first forgery cites the gate that was rejected, and the second an unrelated approval.
    for (id, gate) in [
        ("audit_0000000000000001", &rejected),
        ("audit_0000000000000002", &approved),
    ] {
        let audit = passed
            .replace(real_id, &format!("id: {id}"))
            .replace(&rejected, gate);
        let path = format!("goals/g/receipts/audits/00/{id}.yaml");
        site.forge_as_agent(&path, &audit);
        site.agent("ann", "status")
            .refused_saying("state_damaged", "the owner must judge");
        site.agent("ann", "repair").ok();
        // Whichever key signed it, it does not count.
        site.forge(Some(&site.key("owner")), &[(&path, Some(&audit))]);
        assert_eq!(site.should_run("ann")["decision"], "plan", "{id}");
    }
}
