//! Each cause that `diagnose` names is ended by the command that it gives.

use serde_json::Value;

use crate::support::{Ran, Site, string};

/// The first finding of this kind that `diagnose` reports.
fn finding(site: &Site, kind: &str) -> Option<Value> {
    let diagnosis = site.owner("diagnose --limit 0").ok();
    diagnosis["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["kind"] == kind)
        .cloned()
}

/// The owner runs the command that the finding gives, which must clear it. Returns the finding.
#[track_caller]
fn run_remedy(site: &Site, kind: &str) -> Value {
    let found = finding(site, kind)
        .unwrap_or_else(|| panic!("no {kind}: {}", site.text("owner", "diagnose")));
    site.owner(string(&found["command"]).strip_prefix("loopx ").unwrap())
        .ok();
    assert_eq!(finding(site, kind), None);
    found
}

#[test]
fn a_gate_and_a_blocked_todo_say_how_much_waits_behind_them() {
    let site = Site::with_goal("");
    let first = site.add("First");
    let second = site.add(&format!("Second --after {first}"));
    site.add(&format!("Third --after {second}"));
    site.agent(
        "a",
        &format!("gate ask 'Which palette?' --option warm --option cool --blocks {first}"),
    )
    .ok();
    let filters = vec![(r"_[0-9a-f]{8}", "")];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!(site.text("a", "diagnose"));
    });
    let gate = run_remedy(&site, "gate");
    assert_eq!(gate["holds_up"], 3);
    assert_eq!(gate["for_owner"], true);

    site.owner(&format!(
        "todo update {first} --status blocked --reason 'No key'"
    ))
    .ok();
    assert_eq!(site.owner("diagnose").ok()["moving"], false);
    assert_eq!(run_remedy(&site, "blocked")["holds_up"], 2);
    site.owner(&format!(
        "todo update {first} --status deferred --reason Later"
    ))
    .ok();
    run_remedy(&site, "waiting");
    run_remedy(&site, "idle");
    assert_eq!(
        site.text("a", "diagnose"),
        "Moving: nothing is in the way.\n"
    );
}

#[test]
fn a_holder_that_is_gone_is_replaced() {
    let site = Site::with_goal("");
    site.add("First");
    Ran::of(
        site.command("a", "--json todo claim")
            .env("LOOPX_TEST_BOOT", "before"),
    )
    .ok();
    let dead = Ran::of(
        site.command("b", "--json diagnose")
            .env("LOOPX_TEST_BOOT", "after"),
    )
    .ok();
    assert!(
        string(&dead["findings"][0]["text"]).ends_with("was left by a, who is no longer running"),
        "{dead}"
    );
    site.wait_minutes(50);
    assert!(string(&run_remedy(&site, "expired")["text"]).ends_with("whose lease ran out"));
}

#[test]
fn a_stall_a_spent_budget_and_a_pause_are_the_owners_to_lift() {
    let site = Site::with_goal("--quota-turns 3");
    site.add("First");
    for turn in 1..=3 {
        site.agent("a", "todo claim").ok();
        site.agent("a", "todo release --reason Stuck").ok();
        assert_eq!(finding(&site, "failing").is_some(), turn == 2);
    }
    run_remedy(&site, "stall");
    run_remedy(&site, "budget");
    site.owner("goal pause").ok();
    run_remedy(&site, "paused");
    assert_eq!(site.should_run("a")["should_run"], true);
}

#[test]
fn stale_evidence_names_what_changed() {
    let site = Site::with_goal("--write-scope src --validation-command 'sh tests/check.sh'");
    site.add("First");
    site.add("Second");
    site.agent("a", "todo claim").ok();
    site.write("src/app.css", "dark\n");
    site.agent("a", "todo complete").ok();
    assert_eq!(finding(&site, "stale_evidence"), None);
    site.write("README.md", "Changed by hand\n");
    assert!(string(&run_remedy(&site, "stale_evidence")["text"]).ends_with(": README.md"));
}

#[test]
fn an_approval_for_another_commit_is_not_offered_for_running() {
    let site = Site::with_goal("");
    let gate = string(&site.agent("a", "gate ask 'Ship?' --command true").ok()["gate_id"]);
    site.owner(&format!("gate approve {gate}")).ok();
    site.commit("Move on");
    assert!(string(&finding(&site, "exec").unwrap()["command"]).starts_with("loopx gate show"));
    site.git("reset -q --hard HEAD~");
    run_remedy(&site, "exec");
}

#[test]
fn unpushed_state_conflicts_an_untrusted_key_and_damage_are_found() {
    let site = Site::with_goal("");
    let id = site.add("First");
    site.git("init -q --bare ../hub.git");
    site.git("remote add origin ../hub.git");
    site.owner("share").ok();
    site.git("clone -q ../hub.git ../other");
    let other = site.at("other");
    other.owner("connect").ok();
    other.owner(&format!("todo update {id} --text Theirs")).ok();
    site.owner(&format!("todo update {id} --text Ours --offline"))
        .ok();
    run_remedy(&site, "unpushed");
    assert_eq!(
        finding(&site, "conflict").unwrap()["command"],
        "loopx conflict list"
    );

    let stranger = site.with_home("stranger");
    stranger.agent("a", "connect").ok();
    let trust = string(&finding(&stranger, "untrusted_key").unwrap()["command"]);
    site.owner(trust.strip_prefix("loopx ").unwrap()).ok();
    assert_eq!(finding(&stranger, "untrusted_key"), None);

    site.forge(None, &[("x", Some("y"))]);
    run_remedy(&site, "health");
}
