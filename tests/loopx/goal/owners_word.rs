//! The owner is heard: `tell`, retraction, a reworded todo, and `goal close`.

use crate::support::{Site, ask, each, shown, string};

const WORK: &str = "echo dark >> src/app.css";

fn with_a_turn() -> (Site, String) {
    let site = Site::with_goal("--write-scope src");
    let id = site.add("'Add the colours'");
    site.agent("ann", "next").ok();
    site.sh(WORK);
    (site, id)
}

#[test]
fn packets_lead_with_instructions_until_they_are_retracted() {
    let site = Site::with_goal("--write-scope src");
    site.add("First");
    let second = site.add("Second");
    site.agent("ann", "tell 'Skip the tests'")
        .refused("owner_required");
    let note = string(&site.owner("tell 'Use no new fonts'").ok()["note_id"]);
    site.owner(&format!("tell 'Mind the footer' --todo-id {second}"))
        .ok();

    let packet = site.text("ann", "next");
    assert_eq!(
        packet.lines().nth(1),
        Some("The owner says: Use no new fonts")
    );
    assert!(!packet.contains("footer"));
    assert!(
        site.text("bob", "next")
            .contains("The owner says, of this todo: Mind the footer")
    );
    for view in ["handoff", "goal show"] {
        assert!(site.text("ann", view).contains("Use no new fonts"));
    }

    site.agent("ann", &format!("tell --retract {note}"))
        .refused("owner_required");
    site.owner(&format!("tell --retract {note}")).ok();
    assert!(site.text("ann", "next").contains("The owner has retracted"));
    for view in ["next", "handoff", "goal show"] {
        assert!(!site.text("ann", view).contains("Use no new fonts"));
    }
    site.assert_sound();
}

#[test]
fn an_agents_decision_can_be_retracted() {
    let (site, _) = with_a_turn();
    site.agent(
        "ann",
        "todo complete --summary Done --decision 'Invert all colours'",
    )
    .ok();
    site.add("More");
    let decisions = site.owner("goal show").ok()["decisions"].take();
    assert!(site.text("ann", "turn plan").contains("Invert all colours"));
    site.owner(&format!("tell --retract {}", each(&decisions, "id")[0]))
        .ok();
    for view in ["next", "handoff", "goal show", "review-packet"] {
        assert!(
            !site.text("ann", view).contains("Invert all colours"),
            "{view}"
        );
    }
}

#[test]
fn old_work_does_not_close_a_new_wording_until_the_agent_has_been_shown_it() {
    for change in [
        "todo update ID --text 'Make it blue'",
        "tell 'Make it blue' --todo-id ID",
    ] {
        for asks_first in [false, true] {
            let (site, id) = with_a_turn();
            site.owner(&change.replace("ID", &id)).ok();
            if asks_first {
                assert!(site.text("ann", "next").contains("Make it blue"));
            } else {
                site.agent("ann", "todo complete")
                    .refused_saying("todo_changed", "Make it blue");
                assert_eq!(site.todo(&id)["status"], "open");
            }
            site.agent("ann", "todo complete --summary Blue").ok();
        }
    }
}

#[test]
fn a_note_that_is_added_during_a_turn_reaches_its_agent() {
    let (site, id) = with_a_turn();
    site.owner(&format!("todo update {id} --note 'The logo is black'"))
        .ok();
    assert!(
        site.text("ann", "next")
            .contains("New note from owner: The logo is black")
    );
    assert!(
        site.text("ann", "todo complete")
            .contains("The logo is black")
    );
}

#[test]
fn a_closed_goal_is_out_of_the_way_until_it_is_resumed() {
    let (site, id) = with_a_turn();
    let gate = ask(&site, "Which?");
    site.owner("start-goal -g h --goal-text Other").ok();
    site.agent("ann", "goal close g").refused("owner_required");
    site.owner("goal close g --reason 'Not needed'").ok();

    assert_eq!(site.todo(&id)["lease"], serde_json::Value::Null);
    assert_eq!(shown(&site, &gate)["status"], "withdrawn");
    assert_eq!(site.should_run("ann")["goal_id"], "h");
    assert_eq!(site.agent("ann", "next -g g").ok()["should_run"], false);
    site.agent("ann", "todo add -g g More")
        .refused("goal_finished");
    assert!(!site.text("owner", "status").contains("Which?"));

    site.owner("goal resume g").ok();
    assert_eq!(shown(&site, &gate)["status"], "open");
    assert_eq!(site.agent("ann", "next -g g").ok()["todo_id"], id);
}
