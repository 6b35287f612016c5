//! Planning, strikes, and the gate that ends a loop which is going nowhere.

use serde_json::Value;

use crate::support::{Site, string};

fn site() -> Site {
    Site::with_goal("--write-scope '**'")
}

/// A turn that changes nothing, and so earns its todo a strike.
fn fruitless_turn(site: &Site, tried: &str) -> Value {
    site.agent("a", "todo claim").ok();
    site.agent("a", &format!("todo release --tried '{tried}'"))
        .ok()
}

/// A turn that writes a file and records it as progress.
fn fruitful_turn(site: &Site, file: &str) -> Value {
    site.agent("a", "todo claim").ok();
    site.write(file, "a {}\n");
    site.agent("a", &format!("todo update --evidence {file}"))
        .ok()
}

#[test]
fn a_goal_without_todos_gets_one_planning_turn_that_ends_in_todos_or_a_question() {
    for (outcome, next) in [
        ("todo add first", "run"),
        ("gate ask 'Which pages?' --blocks-all", "ask"),
    ] {
        let site = site();
        assert_eq!(site.agent("a", "todo claim").ok()["decision"], "plan");
        site.agent("b", "todo claim").refused("already_claimed");
        site.agent("a", "todo complete --summary Thought")
            .refused("evidence_required");
        site.agent("a", outcome).ok();
        site.agent("a", "todo complete --summary Planned").ok();
        assert_eq!(site.should_run("a")["decision"], next);
    }
}

#[test]
fn claiming_what_was_planned_closes_the_planning_turn() {
    let site = site();
    let plan = string(&site.agent("a", "todo claim").ok()["todo_id"]);
    let added = site.agent("a", "todo add first").ok();
    assert_eq!(
        site.agent("a", "todo claim").ok()["todo_id"],
        added["todo_id"]
    );
    assert_eq!(site.todo(&plan)["status"], "done");
    assert_eq!(site.should_run("a")["quota"]["spent_turns"], 2);
}

#[test]
fn planning_that_leads_nowhere_stalls_too() {
    let site = site();
    for _ in 0..3 {
        fruitless_turn(&site, "Reading");
    }
    site.agent("a", "todo claim").refused("gated");
}

#[test]
fn two_strikes_ask_for_a_replan_and_the_third_shows_the_owner_what_was_tried() {
    let site = site();
    let id = site.add("work");
    fruitless_turn(&site, "A filter");
    assert_eq!(site.should_run("a")["decision"], "run");
    fruitless_turn(&site, "A second sheet");
    assert_eq!(site.should_run("a")["decision"], "replan");
    assert!(
        site.text("a", "todo claim")
            .contains("Replan: 2 turns in a row")
    );
    site.agent("a", "todo update --note 'Nearly there'").ok();
    let gate = string(&site.agent("a", "todo release --tried Variables").ok()["gate_id"]);

    let shown = site.text("owner", &format!("gate show {gate}"));
    for part in ["3 turns", "A filter", "A second sheet", "Variables"] {
        assert!(shown.contains(part), "{part}: {shown}");
    }
    for verb in ["claim", "supersede", "update --status open"] {
        site.agent("b", &format!("todo {verb} {id}"))
            .refused("gated");
    }
    site.owner(&format!("gate approve {gate} --text 'Use a class'"))
        .ok();
    let claim = site.agent("a", "todo claim").ok();
    assert_eq!(claim["decision"], "run");
    assert!(string(&claim["packet"]).contains("Use a class"));
}

#[test]
fn only_a_change_clears_strikes_and_a_lapsed_lease_adds_one() {
    let site = site();
    let id = site.add("work");
    site.agent("a", "todo claim").ok();
    site.wait_minutes(46);
    site.agent("a", "todo claim").ok();
    assert_eq!(site.todo(&id)["strikes"], 1);
    assert_eq!(
        site.agent("a", "todo update --evidence README.md").ok()["strikes"],
        2
    );
    assert_eq!(fruitful_turn(&site, "src/new.css")["strikes"], 0);
}

#[test]
fn a_replacement_inherits_strikes_however_it_is_made() {
    for lines in [
        &["supersede ID --next-agent-todo again"][..],
        &["supersede ID", "add again"],
    ] {
        let site = site();
        let id = site.add("work");
        fruitless_turn(&site, "One way");
        fruitless_turn(&site, "Another");
        for line in lines {
            site.agent("a", &format!("todo {}", line.replace("ID", &id)))
                .ok();
        }
        assert_eq!(fruitless_turn(&site, "A third")["strikes"], 3, "{lines:?}");
        site.agent("a", "todo claim").refused("gated");
    }
}

#[test]
fn a_turn_limit_stops_even_a_todo_that_makes_progress() {
    let site = site();
    let id = site.add("work --max-turns 2");
    assert!(fruitful_turn(&site, "src/1.css")["gate_id"].is_null());
    site.agent("a", &format!("todo update {id} --max-turns 9"))
        .refused("owner_required");
    let gate = fruitful_turn(&site, "src/2.css")["gate_id"].take();
    assert_eq!(
        site.agent("a", "todo claim").refused("gated")["gate_id"],
        gate
    );
    site.owner(&format!("gate approve {}", string(&gate))).ok();
    assert!(fruitful_turn(&site, "src/3.css")["gate_id"].is_null());
}

#[test]
fn a_stalled_todo_that_the_owner_stopped_and_then_reopened_starts_afresh() {
    let site = site();
    let id = site.add("work --max-turns 3");
    fruitless_turn(&site, "One");
    fruitless_turn(&site, "Two");
    let last = fruitless_turn(&site, "Three");
    site.owner(&format!(
        "gate reject {} --reason Enough",
        string(&last["gate_id"])
    ))
    .ok();
    site.agent("a", &format!("todo claim {id}"))
        .refused("gated");
    site.owner(&format!("todo update {id} --status open")).ok();
    assert_eq!(site.agent("a", "todo claim").ok()["decision"], "run");
}
