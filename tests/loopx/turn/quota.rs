//! Whether a turn may run, what each one costs, and when a spent budget comes back.

use serde_json::Value;

use crate::support::{Site, each, string};

/// A goal with these flags and this many todos.
fn site(flags: &str, todos: usize) -> Site {
    let site = Site::with_goal(&format!(
        "--write-scope '**' --validation-command true --accept true {flags}"
    ));
    for number in 0..todos {
        site.add(&format!("'Step {number}'"));
    }
    site
}

/// One turn that lasts this long, and completes its todo with these flags.
fn turn(site: &Site, minutes: i64, flags: &str) -> Value {
    site.agent("a", "todo claim").ok();
    site.sh("echo dark >> src/app.css");
    site.wait_minutes(minutes);
    site.agent("a", &format!("todo complete --summary Done {flags}"))
        .ok()
}

fn spent_slots(site: &Site) -> Value {
    site.owner("quota status").ok()["quota"]["spent_slots"].take()
}

#[test]
fn the_first_row_that_matches_decides_and_asking_is_free() {
    let site = site("", 0);
    // The rows are those of the decision table of `quota should-run`.
    let assert_row = |state: &str, decision: &str, should_run: bool| {
        let tip = site.tip();
        let ran = site.agent("b", "quota should-run --exit-code");
        let answer = ran.json();
        let may_bypass = should_run && state == "operator_gate";
        let exit_code = if should_run { 0 } else { 1 };
        assert_eq!(answer["state"], state);
        assert_eq!(answer["decision"], decision, "{state}");
        assert_eq!(answer["should_run"], should_run, "{state}");
        assert_eq!(answer["safe_bypass_allowed"], may_bypass, "{state}");
        assert_eq!(ran.code, Some(exit_code), "{state}");
        assert_eq!(site.tip(), tip);
    };
    let owner = |line: &str| site.owner(line).ok();
    assert_row("eligible", "plan", true);
    let first = site.add("first");
    site.add("second");
    assert_row("eligible", "run", true);
    let gate = string(
        &site
            .agent("a", &format!("gate ask 'May I?' --blocks {first}"))
            .ok()["gate_id"],
    );
    assert_row("operator_gate", "run", true);
    turn(&site, 0, "");
    owner("configure-goal --quota-turns 1");
    assert_row("operator_gate", "ask", false);
    owner(&format!("gate approve {gate}"));
    assert_row("throttled", "wait", false);
    owner("configure-goal --quota-turns 2");
    site.agent("a", "todo claim").ok();
    assert_row("waiting", "wait", false);
    site.write("src/more.css", "dark\n");
    site.agent("a", "todo complete --summary Done").ok();
    assert_row("eligible", "audit", true);
    site.agent("a", "goal audit").ok();
    assert_row("terminal_no_followup", "stop", false);
    owner("configure-goal --quota-compute 0");
    assert_row("paused", "stop", false);
    owner("configure-goal --quota-compute 1");
    owner("goal pause");
    assert_row("paused", "stop", false);
    site.agent("a", "todo claim").refused("paused");
    site.forge(None, &[("goals/g/goal.yaml", Some("id: g\n"))]);
    assert_row("blocked_health", "stop", false);
}

#[test]
fn the_allowance_is_the_windows_share_in_slots() {
    for (flags, slots) in [
        ("", 1440),
        ("--quota-compute 0.4", 576),
        (
            "--quota-compute 40% --quota-window-hours 5 --quota-slot-minutes 7",
            17,
        ),
        ("--quota-compute 0.01 --quota-window-hours 1", 1),
    ] {
        assert_eq!(
            site(flags, 0).should_run("a")["quota"]["allowed_slots"],
            slots,
            "{flags}"
        );
    }
}

#[test]
fn a_turn_costs_its_elapsed_slots_from_one_to_its_lease_however_it_ends() {
    for (minutes, ending, slots) in [
        (0, "complete --summary Done", 1),
        (-30, "complete --summary Done", 1),
        (600, "complete --summary Done", 45),
        (10, "release", 11),
        (10, "supersede", 11),
        (10, "update --status deferred", 11),
    ] {
        let site = site("", 1);
        site.agent("a", "todo claim").ok();
        site.write("src/app.css", "dark\n");
        site.wait_minutes(minutes);
        site.agent("a", &format!("todo {ending}")).ok();
        assert_eq!(
            spent_slots(&site),
            slots,
            "{ending} after {minutes} minutes"
        );
    }
}

#[test]
fn an_open_turn_holds_a_slot_and_a_forgotten_one_costs_its_lease_once() {
    let site = site("--quota-window-hours 2", 1);
    site.agent("a", "todo claim --ttl-seconds 1200").ok();
    site.wait_minutes(19);
    assert_eq!(spent_slots(&site), 1);
    site.wait_minutes(100);
    assert_eq!(spent_slots(&site), 20);
    site.agent("b", "todo claim").ok();
    assert_eq!(spent_slots(&site), 21);
    site.wait_minutes(22);
    assert_eq!(spent_slots(&site), 1);
}

#[test]
fn each_limit_throttles_claims_until_the_window_slides() {
    for (flags, limit) in [
        ("--quota-compute 0.2", "slots"),
        ("--quota-turns 2", "turns"),
        ("--quota-tokens 1000", "tokens"),
        ("--quota-cost 0.8", "cost"),
    ] {
        let site = site(&format!("--quota-window-hours 1 {flags}"), 3);
        turn(&site, 5, "--tokens 500 --cost 0.7");
        assert!(turn(&site, 5, "--tokens 500 --cost 0.1 --claim-next")["next"].is_null());
        let quota = site.should_run("b")["quota"].take();
        assert_eq!(quota["reached"], limit);
        assert!(
            string(&quota["next_eligible_at"]).starts_with("2030-01-07T10:05"),
            "{quota}"
        );
        site.wait_minutes(54);
        assert_eq!(
            site.agent("b", "todo claim").refused("throttled")["next_eligible_at"],
            quota["next_eligible_at"]
        );
        site.wait_minutes(1);
        site.agent("b", "todo claim").ok();
    }
}

#[test]
fn the_plan_puts_the_least_served_goal_first() {
    let site = site("", 2);
    turn(&site, 10, "");
    site.owner("start-goal -g stopped --goal-text Stopped --quota-compute 0")
        .ok();
    site.owner("start-goal -g unserved --goal-text Unserved")
        .ok();
    assert_eq!(
        each(&site.owner("quota plan").ok()["goals"], "goal_id"),
        ["unserved", "g", "stopped"]
    );
    assert!(
        site.text("owner", "quota plan")
            .contains("\n   11 of 1440 slots")
    );
}
