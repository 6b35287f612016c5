//! A goal has only the authority that the owner gave it.

use serde_json::json;

use crate::support::{Site, shown, string};

const PROPOSAL: &str =
    "start-goal -g g --goal-text Restyle --write-scope 'src/**' --quota-turns 500 --allow-relay";

/// A goal that ann proposed, and the gate that asks the owner to grant it.
fn proposed() -> (Site, String) {
    let site = Site::new();
    let gate = string(&site.agent("ann", PROPOSAL).ok()["gate_id"]);
    (site, gate)
}

/// Asserts the terms that are in force for the goal `g`.
#[track_caller]
fn assert_terms(site: &Site, status: &str, scope: &[&str], turns: u64, relay: Relay) {
    let goal = site.owner("goal show g").ok()["goal"].take();
    assert_eq!(goal["status"], status);
    assert_eq!(goal["write_scope"], json!(scope));
    assert_eq!(goal["quota"]["allowed_turns"], turns);
    assert_eq!(goal["allow_relay"], relay == Relay::Allowed);
}

/// Whether an agent may pass on the owner's answers.
#[derive(PartialEq)]
enum Relay {
    Allowed,
    Forbidden,
}

#[test]
fn an_agents_goal_is_read_only_until_one_approval_grants_what_it_proposed() {
    let (site, gate) = proposed();
    assert_terms(&site, "proposed", &[], 10, Relay::Forbidden);
    assert_eq!(site.agent("ann", PROPOSAL).ok()["gate_id"], gate);
    site.agent("ann", "todo add Edit").ok();
    site.agent("ann", "todo claim").ok();
    site.write("src/app.css", "dark\n");
    site.agent("ann", "todo complete --summary Edited")
        .refused("out_of_scope");
    site.owner(&format!("gate approve {gate}")).ok();
    assert_terms(&site, "active", &["src/**"], 500, Relay::Allowed);
    site.agent("ann", "todo complete --summary Edited").ok();
    site.assert_sound();
}

#[test]
fn agents_goals_share_ten_turns_a_day() {
    let site = Site::new();
    let claim = |goal: &str| {
        site.agent("ann", &format!("start-goal -g {goal} --goal-text Survey"))
            .ok();
        site.agent("ann", &format!("todo add -g {goal} Look --read-only"))
            .ok();
        site.agent("ann", &format!("todo claim -g {goal}"))
    };
    for goal in ["a", "b"].repeat(5) {
        claim(goal).ok();
        site.agent("ann", "todo complete --summary Seen").ok();
    }
    claim("c").refused("throttled");
    site.wait_minutes(24 * 60);
    claim("c").ok();
}

#[test]
fn a_rejected_goal_stays_stopped_until_the_owner_gives_it_terms() {
    let (site, gate) = proposed();
    site.owner(&format!("gate reject {gate}")).ok();
    assert_eq!(site.should_run("ann")["state"], "paused");
    site.agent("ann", "todo claim").refused("paused");
    site.agent("ann", PROPOSAL).refused("owner_required");
    assert!(
        string(&site.owner("goal resume").refused("paused")["error"]).contains("configure-goal")
    );
    site.owner("configure-goal --write-scope 'docs/**'").ok();
    assert_terms(&site, "active", &["docs/**"], 100, Relay::Forbidden);
}

#[test]
fn pausing_and_resuming_a_proposed_goal_grants_it_nothing() {
    let (site, gate) = proposed();
    site.owner("goal pause --reason Later").ok();
    site.agent("ann", "todo claim").refused("paused");
    site.owner("goal resume").ok();
    assert_terms(&site, "proposed", &[], 10, Relay::Forbidden);
    assert_eq!(shown(&site, &gate)["status"], "open");
}

#[test]
fn a_todo_that_needs_more_scope_asks_before_the_work() {
    let site = Site::with_goal("--write-scope 'src/**'");
    let added = site
        .agent("ann", "todo add Document --required-write-scope 'docs/**'")
        .ok();
    let gate = string(&added["gate_id"]);
    assert_eq!(
        site.agent("ann", "todo claim").refused("gated")["gate_id"],
        gate
    );
    site.owner(&format!("gate approve {gate}")).ok();
    let goal = site.owner("goal show g").ok()["goal"].take();
    assert_eq!(goal["write_scope"], json!(["src/**", "docs/**"]));
    assert_eq!(
        site.agent("ann", "todo claim").ok()["todo_id"],
        added["todo_id"]
    );
}

#[test]
fn configuring_changes_only_what_is_named_and_refuses_bad_terms() {
    let site = Site::with_goal("--write-scope 'src/**' --allow-relay");
    site.owner("configure-goal --quota-turns 5").ok();
    let tip = site.tip();
    for flags in [
        "",
        "--quota-window-hours 0",
        "--check-timeout 0",
        "--allow-command \"'\"",
    ] {
        site.owner(&format!("configure-goal {flags}"))
            .refused("invalid_input");
    }
    site.owner("start-goal -g g --goal-text Other")
        .refused("goal_exists");
    site.owner("goal resume").ok();
    assert_terms(&site, "active", &["src/**"], 5, Relay::Allowed);
    assert_eq!(site.tip(), tip);
    site.owner("configure-goal --write-scope '' --allow-relay=false")
        .ok();
    assert_terms(&site, "active", &[], 5, Relay::Forbidden);
}

#[test]
fn an_objective_whose_words_look_like_a_key_gets_an_id_that_can_be_read_back() {
    let start = "start-goal --goal-text 'Add sk (Slovak) translations everywhere'";
    let owners = Site::new();
    assert_eq!(
        owners.owner(start).ok()["goal_id"],
        "add-sk-slovak-translations"
    );
    assert_eq!(owners.owner("goal show").ok()["goal"]["status"], "active");
    owners.owner("verify").ok();

    let agents = Site::new();
    assert_eq!(
        agents.agent("ann", start).ok()["goal_id"],
        "add-sk-slovak-translations"
    );
    assert_eq!(agents.owner("goal show").ok()["goal"]["status"], "proposed");
}
