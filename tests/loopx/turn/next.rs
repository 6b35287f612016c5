//! `loopx next` leads an agent on, whatever has happened.

use crate::support::{Site, ask, assert_mentions, string};

const TERMS: &str =
    "--write-scope src --validation-command 'grep -q dark src/app.css' --accept true";

/// A goal with one todo, which ann holds.
fn held() -> (Site, String) {
    let site = Site::with_goal(TERMS);
    let todo = site.add("Style");
    site.agent("ann", "next").ok();
    (site, todo)
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let found = rest.split_once(part);
        rest = found
            .unwrap_or_else(|| panic!("no {part} in its place:\n{text}"))
            .1;
    }
}

#[test]
fn it_takes_a_goal_from_its_plan_to_its_end() {
    let site = Site::with_goal(TERMS);
    let next = || site.agent("ann", "next").ok();
    assert_eq!(next()["decision"], "plan");
    assert_eq!(next()["resumed"], true);
    let todo = site.add_as("ann", "Style");
    let turn = next();
    assert_eq!(turn["todo_id"], todo);
    assert_eq!(turn["resumed"], false);
    assert_eq!(turn["should_run"], true);

    site.write("src/app.css", "dark");
    site.agent("ann", "todo complete").ok();
    let idle = next();
    assert_eq!(idle["should_run"], false);
    assert_eq!(idle["next_command"], "loopx goal audit");
    site.agent("ann", "goal audit").ok();
    assert_eq!(next()["state"], "terminal_no_followup");
}

#[test]
fn it_resumes_the_same_turn_without_a_write_and_shows_a_failed_check() {
    let (site, todo) = held();
    site.add("Another");
    site.write("src/app.css", "grey");
    let failed = site
        .agent("ann", "todo complete")
        .refused("validation_failed");
    let tip = site.tip();
    let turn = site.agent("ann", "next").ok();
    assert_eq!(turn["todo_id"], todo);
    assert_eq!(turn["turn_id"], failed["turn_id"]);
    assert_eq!(turn["decision"], "repair");
    assert_mentions(&turn["packet"], "What failed before");
    assert_eq!(site.tip(), tip);
}

#[test]
fn it_brings_back_an_expired_lease() {
    let (site, todo) = held();
    site.wait_minutes(120);
    let turn = site.agent("ann", "next").ok();
    assert_eq!(turn["resumed"], true);
    assert_eq!(turn["lease"]["active"], true);
    assert_eq!(site.todo(&todo)["strikes"], 0);
}

#[test]
fn it_does_other_work_during_a_gate_and_then_resumes_with_the_answer_first() {
    let (site, todo) = held();
    let gate = ask(
        &site,
        &format!("Which? --option warm --option cool --blocks {todo}"),
    );
    let idle = site.agent("ann", "next").ok();
    assert_eq!(idle["should_run"], false);
    assert_eq!(idle["gate_id"], gate);

    let other = site.add("Survey --read-only");
    assert_eq!(site.agent("ann", "next").ok()["todo_id"], other);
    site.agent("ann", &format!("todo release {other}")).ok();

    site.owner(&format!("gate answer {gate} --option warm"))
        .ok();
    let turn = site.agent("ann", "next").ok();
    assert_eq!(turn["todo_id"], todo);
    assert_in_order(&string(&turn["packet"]), &["Choice: warm", "Todo: Style"]);
}

#[test]
fn it_leads_from_a_rejection_through_a_second_asking_to_the_end() {
    let (site, todo) = held();
    let push = format!("Push? --command 'echo pushed' --blocks {todo}");
    let packet = || site.text("ann", "next");
    let first = ask(&site, &push);
    site.owner(&format!("gate reject {first} --reason 'Make it dark'"))
        .ok();
    assert_in_order(&packet(), &["Make it dark", "same question again", "Todo:"]);

    site.write("src/app.css", "dark");
    let second = ask(&site, &push);
    assert_in_order(&packet(), &["No turn now"]);
    site.owner(&format!("gate approve {second}")).ok();
    assert_in_order(&packet(), &["loopx gate exec", "Todo:"]);
    assert!(!packet().contains("Rejected"));
    site.agent("ann", &format!("gate exec {second}")).ok();
    assert_in_order(
        &packet(),
        &["`echo pushed` has run, and took effect", "Todo:"],
    );
    site.agent("ann", "todo complete").ok();
}

#[test]
fn a_new_turn_is_told_that_its_approved_command_failed_and_why() {
    let site = Site::with_goal(TERMS);
    let todo = site.add("Style");
    let gate = ask(
        &site,
        &format!("Push? --command 'seq 41 42; false' --blocks {todo}"),
    );
    site.owner(&format!("gate approve {gate}")).ok();
    site.agent("ann", &format!("gate exec {gate}"))
        .refused("effect_failed");
    assert_in_order(
        &site.text("bob", "next"),
        &["has run, and failed", "| 41\n  | 42"],
    );
}

#[test]
fn it_adopts_a_handoff_that_is_for_the_caller_or_for_anybody() {
    for (flag, taker) in [("--to bob", "bob"), ("", "cat")] {
        let (site, todo) = held();
        site.write("src/app.css", "half");
        site.agent(
            "ann",
            &format!("handoff prepare --summary 'Half done' {flag}"),
        )
        .ok();
        if taker == "bob" {
            assert_eq!(site.agent("cat", "next").ok()["should_run"], false);
        }
        let turn = site.agent(taker, "next").ok();
        assert_eq!(turn["todo_id"], todo);
        assert_eq!(turn["lease"]["owner"], taker);
        assert_mentions(&turn["packet"], "Half done");
        assert_eq!(site.agent("ann", "next").ok()["should_run"], false);
    }
}

#[test]
fn a_worktree_without_a_handoffs_code_gets_other_work_unless_the_handoff_is_its_own() {
    for flag in ["--to bob", ""] {
        let (site, _) = held();
        let other = site.add("Another");
        site.git("worktree add -q ../second");
        site.write("src/app.css", "half");
        site.agent("ann", &format!("handoff prepare {flag}")).ok();
        let ran = site.at("second").agent("bob", "next");
        if flag.is_empty() {
            assert_eq!(ran.ok()["todo_id"], other);
        } else {
            ran.refused("code_missing");
        }
    }
}

#[test]
fn it_finds_the_callers_turn_among_several_goals() {
    let (site, todo) = held();
    site.owner("start-goal -g h --goal-text Other").ok();
    assert_eq!(site.agent("ann", "next").ok()["todo_id"], todo);
    site.agent("bob", "next").refused("ambiguous");
}

#[test]
fn a_pause_stops_even_the_holder_and_a_named_todo_is_refused_with_its_reason() {
    let (site, todo) = held();
    site.agent("bob", &format!("next {todo}"))
        .refused("already_claimed");
    site.owner("goal pause").ok();
    let idle = site.agent("ann", "next").ok();
    assert_eq!(idle["should_run"], false);
    assert_eq!(idle["state"], "paused");
}

#[test]
fn hints_lead_there_under_the_callers_name() {
    let (site, _) = held();
    let refused = site.agent("ann", "todo claim").refused("already_claimed");
    assert_eq!(refused["hint"], "loopx next");
    site.write("src/app.css", "dark");
    site.add("Another");
    let done = site.agent("ann", "todo complete --agent-id ann").ok();
    assert_eq!(done["next_command"], "loopx next --agent-id ann");
}

#[test]
fn a_failed_command_still_needs_the_owner_after_its_todo_is_done() {
    let (site, todo) = held();
    site.add("Another");
    let gate = ask(&site, &format!("Push? --command false --blocks {todo}"));
    site.owner(&format!("gate approve {gate}")).ok();
    site.agent("ann", &format!("gate exec {gate}"))
        .refused("effect_failed");
    site.write("src/app.css", "dark");
    site.agent("ann", "todo complete").ok();
    assert_eq!(site.owner("status").ok()["attention"][0]["kind"], "failed");
}

#[test]
fn it_does_not_lead_to_a_command_that_was_approved_for_other_code() {
    let (site, _) = held();
    let gate = ask(&site, "Push? --command 'echo pushed'");
    site.owner(&format!("gate approve {gate}")).ok();
    let next_command = || string(&site.agent("bob", "next").ok()["next_command"]);
    assert!(next_command().contains("gate exec"));
    site.git("commit -q --allow-empty -m Later");
    assert!(!next_command().contains("gate exec"));
}

#[test]
fn it_leaves_a_handoff_for_anybody_to_an_agent_that_has_the_capability() {
    let site = Site::with_goal(TERMS);
    let todo = site.add("Train --required-capability gpu");
    let with_gpu = "next --available-capability gpu";
    site.agent("ann", with_gpu).ok();
    site.agent("ann", "handoff prepare").ok();
    assert_eq!(site.agent("bob", "next").ok()["should_run"], false);
    assert_eq!(site.agent("bob", with_gpu).ok()["todo_id"], todo);
}

#[test]
fn the_hint_to_finish_a_second_turn_names_the_caller() {
    let (site, todo) = held();
    let survey = site.add("Survey --read-only");
    site.agent("ann", &format!("todo claim {survey}")).ok();
    site.write("src/app.css", "dark");
    let done = site
        .agent("ann", &format!("todo complete {todo} --agent-id ann"))
        .ok();
    assert_in_order(
        &string(&done["next_command"]),
        &["todo complete", "--agent-id ann"],
    );
}
