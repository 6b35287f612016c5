//! What a host is charged, and the limits at which it is stopped.

use std::fs;

use serde_json::{Value, json};

use super::{WORK, ended, generic, hosted, quota, ready, says, shell, strikes, under_way};
use crate::support::assert_mentions;
use crate::support::{Ran, Site, each, string, until};

fn uses(usage: &Value) -> String {
    says(&json!({ "usage": usage }))
}

#[test]
fn usage_is_read_as_hosts_write_it_or_else_is_unknown() {
    for (written, read) in [
        (
            json!({"tokens": 5000.0, "cost": "3.5"}),
            json!({"tokens": 5000, "cost": 3.5}),
        ),
        (
            json!({"tokens": "12"}),
            json!({"tokens": 12, "cost_unknown": true}),
        ),
        (
            json!({"tokens": "many", "cost": -1}),
            json!({"tokens_unknown": true, "cost_unknown": true}),
        ),
    ] {
        let (site, _) = ready("--quota-cost 10");
        let result = json!({"result_kind": "validated_completion", "usage": written});
        assert_eq!(generic(&site, WORK, result).ok()["usage"], read);
        let is_said = site
            .text("owner", "status")
            .contains("of 10.0 (unknown for 1 turn)");
        assert_eq!(is_said, read["cost_unknown"] == true, "{written}");
    }
}

#[test]
fn a_figure_that_the_result_leaves_out_stays_as_it_was_reported() {
    let (site, _) = ready("");
    let work = format!("{WORK}\n{}", uses(&json!({"tokens": 10, "cost": 4})));
    let turn = generic(
        &site,
        &work,
        json!({"result_kind": "validated_completion", "usage": {"tokens": 20}}),
    );
    assert_eq!(turn.ok()["usage"], json!({"tokens": 20, "cost": 4.0}));
}

#[test]
fn a_turn_is_stopped_when_it_passes_a_limit_and_the_next_waits_for_room() {
    for (limit, key) in [
        ("--quota-tokens 100", "tokens"),
        ("--quota-cost 100", "cost"),
    ] {
        let (site, id) = ready(limit);
        let progress =
            |amount: u64| json!({"result_kind": "validated_progress", "usage": {key: amount}});
        for amount in [15, 40] {
            generic(&site, WORK, progress(amount)).ok();
            site.wait_minutes(60);
        }
        let script = format!(
            "{WORK}\n{}\n{}\nsleep 100",
            uses(&json!({key: 30})),
            uses(&json!({key: 50}))
        );
        let turn = Ran::of(&mut hosted(&site, "--host generic-cli", &script)).json();
        assert_eq!(turn["failure"], "cost_limit");
        assert_eq!(turn["usage"][key].as_f64(), Some(50.0));
        assert_eq!(strikes(&site, &id), 0);
        // The first turn has left the window, and that makes no room for a whole one.
        site.wait_minutes(22 * 60 + 30);
        assert_mentions(&site.should_run("a"), "no room for another whole turn");
        site.wait_minutes(2 * 60);
        assert_eq!(site.should_run("a")["should_run"], true);
    }
}

#[test]
fn a_todo_that_reaches_its_cost_limit_asks_the_owner_and_others_go_on() {
    let (site, id) = ready("");
    site.agent("ann", &format!("todo update {id} --max-cost 1"))
        .refused("owner_required");
    site.owner(&format!("todo update {id} --max-cost 1")).ok();
    let other = site.add("Other");
    generic(
        &site,
        WORK,
        json!({"result_kind": "validated_progress", "usage": {"cost": 0.7}}),
    )
    .ok();
    let script = format!("{}\nsleep 100", uses(&json!({"cost": 0.4})));
    let turn = Ran::of(&mut hosted(&site, "--host generic-cli", &script)).json();
    assert_eq!(turn["failure"], "cost_limit");
    assert_eq!(site.todo(&id)["cost"], 1.1);
    assert_eq!(shell(&site, WORK).ok()["todo_id"], other);
    let gates = site.owner("gate list").ok();
    assert_eq!(
        each(&gates["gates"], "question"),
        ["\"Add the colours\" has reached its cost limit, at 1.10. Let it go on?"]
    );
    site.owner(&format!("gate approve {}", string(&turn["gate_id"])))
        .ok();
    assert_eq!(shell(&site, WORK).ok()["todo_id"], id);
}

#[test]
fn the_usage_of_a_host_whose_runner_was_killed_is_still_charged() {
    let (site, _) = ready("");
    let mut runner = under_way(&site, "--host generic-cli", &uses(&json!({"tokens": 30})));
    until(|| {
        site.owner("status").ok()["goals"][0]["claims"][0]["activity"]["usage"]["tokens"] == 30
    });
    runner.kill().unwrap();
    runner.wait().unwrap();
    generic(
        &site,
        WORK,
        json!({"result_kind": "validated_completion", "usage": {"tokens": 5}}),
    )
    .ok();
    assert_eq!(quota(&site)["spent_tokens"], 35);
    assert_eq!(quota(&site)["turns_of_unknown_tokens"], 1);
}

#[test]
fn a_host_that_settles_or_asks_and_works_on_is_charged_for_all_its_time() {
    for step in [
        "loopx todo complete",
        "loopx gate ask Why? --blocks $LOOPX_TODO_ID",
    ] {
        let (mut site, _) = ready("");
        move_with(&mut site, "2030-01-07T10:00:00Z");
        let runner = under_way(&site, "--host shell", &format!("{WORK}; {step}"));
        move_with(&mut site, "2030-01-07T10:40:00Z");
        fs::write(site.home.join("go"), "").unwrap();
        assert_eq!(ended(runner).json()["slots"], 40, "{step}");
    }
}

/// Sets a clock that running processes follow too.
fn move_with(site: &mut Site, time: &str) {
    site.write("../clock.new", time);
    site.sh("mv ../clock.new ../clock");
    let file = site.root.path().join("clock");
    site.vars = vec![("LOOPX_TEST_CLOCK_FILE", file.display().to_string())];
}
