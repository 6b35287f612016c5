//! Replacing a todo with `todo supersede`. What waited for the old todo waits for the new one, and
//! an agent cannot shed a bound that way: an assignee, a turn limit, a check, or the rule that
//! nobody reviews their own work.

use super::verbs::{finish, ready, site};
use crate::support::{Site, each, string};

#[test]
fn a_todo_waits_for_its_dependencies_and_for_whatever_replaces_them() {
    let site = site();
    let first = site.add("first");
    let second = site.add(&format!("second --after {first}"));
    site.agent("a", &format!("todo claim {second}"))
        .refused("dependency_pending");
    let new = site
        .agent(
            "a",
            &format!("todo supersede {first} --next-agent-todo instead"),
        )
        .ok();
    assert_eq!(ready(&site, "a"), ["instead"]);
    assert_eq!(
        each(
            &site.agent("a", "todo list --status superseded").ok()["todos"],
            "text"
        ),
        ["first"]
    );
    finish(&site, "a", &string(&new["replaced_by"][0]));
    assert_eq!(ready(&site, "a"), ["second"]);
}

#[test]
fn replacements_that_waited_for_the_dropped_todo_do_not_wait_for_each_other() {
    let site = site();
    let old = site.add("old");
    let [left, right] = ["left", "right"].map(|text| site.add(&format!("{text} --after {old}")));
    site.agent(
        "a",
        &format!("todo supersede {old} --by {left} --by {right}"),
    )
    .ok();
    assert_eq!(ready(&site, "a"), ["left", "right"]);
}

#[test]
fn a_throwaway_todo_cannot_overwrite_the_bounds_of_its_replacement() {
    let site = site();
    let [work, other] = ["work", "other"].map(|text| site.add(text));
    let bound = site.add(&format!(
        "review --for b --not-by-author-of {work} --max-turns 2"
    ));
    let replace = |flags: &str| {
        let throwaway = site.add_as("a", &format!("throwaway {flags}"));
        site.agent("a", &format!("todo supersede {throwaway} --by {bound}"))
    };
    replace("--for a").refused("owner_required");
    replace(&format!("--not-by-author-of {other}")).refused("owner_required");
    replace("--max-turns 99").ok();
    assert_eq!(site.todo(&bound)["max_turns"], 2);
    site.agent("a", &format!("gate ask 'May I?' --blocks {bound}"))
        .ok();
    replace("").refused("gated");
}

#[test]
fn nobody_reviews_their_own_work() {
    let site = site();
    let work = site.add("work");
    let review = site.add(&format!("review --not-by-author-of {work}"));
    site.agent("b", &format!("todo claim {review}"))
        .refused("dependency_pending");
    finish(&site, "a", &work);
    site.agent("a", &format!("todo claim {review}"))
        .refused("not_assigned");
    site.agent("a", &format!("todo supersede {review}"))
        .refused("owner_required");
    site.agent(
        "a",
        &format!("todo supersede {review} --next-agent-todo glance"),
    )
    .ok();
    assert!(ready(&site, "a").is_empty());
    site.agent("b", "todo claim").ok();
    site.agent("b", "task-lease transfer --new-owner a")
        .refused("not_assigned");
}

#[test]
fn an_agent_neither_loosens_nor_drops_the_bounds_of_a_todo() {
    let site = Site::with_goal("");
    let work = site.add("Work");
    let limited = site.add("Limited --max-turns 2 --for bob");
    let review = site.add(&format!("Review --not-by-author-of {work}"));
    site.agent("ann", &format!("todo update {limited} --max-turns 9"))
        .refused("owner_required");
    site.agent("ann", &format!("todo update {limited} --for ann"))
        .refused("owner_required");
    site.agent("ann", &format!("todo supersede {limited}"))
        .refused("owner_required");
    site.agent("ann", &format!("todo supersede {review}"))
        .refused("owner_required");

    // A replacement inherits the bounds.
    let heir = site.add("Heir");
    site.agent("ann", &format!("todo supersede {limited} --by {heir}"))
        .ok();
    site.agent("ann", &format!("todo claim {heir}"))
        .refused("not_assigned");
    site.agent("ann", &format!("todo supersede {heir}"))
        .refused("owner_required");

    // A replacement cannot bring a check that displaces the old one.
    let checked = site.add("Checked --validation-command false");
    let lenient = site.add("Lenient --validation-command true");
    site.agent("ann", &format!("todo supersede {checked} --by {lenient}"))
        .refused("owner_required");

    // A replacement without a check inherits the old one.
    let unchecked = site.add("Unchecked --read-only");
    site.agent("ann", &format!("todo supersede {checked} --by {unchecked}"))
        .ok();
    site.agent("ann", &format!("todo claim {unchecked}")).ok();
    site.agent("ann", "todo complete --summary Done")
        .refused("validation_failed");
}

#[test]
fn a_replacement_is_another_todo_that_is_open_and_free() {
    let site = Site::with_goal("");
    let planning = string(&site.agent("ann", "todo claim").ok()["todo_id"]);
    site.agent("ann", &format!("todo supersede {planning}"))
        .refused("owner_required");

    let work = site.add_as("ann", "Work");
    let closed = site.add_as("ann", "Closed");
    let held = site.add_as("ann", "Held");
    site.agent("ann", &format!("todo supersede {closed}")).ok();
    site.agent("bob", &format!("todo claim {held}")).ok();
    site.agent("ann", &format!("todo supersede {closed}"))
        .refused("todo_closed");
    site.agent("ann", &format!("todo claim {closed}"))
        .refused("todo_closed");
    site.agent("ann", &format!("todo update {closed} --text Other"))
        .refused("todo_closed");
    site.agent("ann", &format!("todo supersede {work} --by {work}"))
        .refused("invalid_input");
    site.agent("ann", &format!("todo supersede {work} --by {closed}"))
        .refused("invalid_input");
    site.agent("ann", &format!("todo supersede {work} --by {held}"))
        .refused("invalid_input");

    // Adding the same text again is no way around a gate.
    site.agent("ann", &format!("gate ask Q --blocks {work}"))
        .ok();
    site.agent("ann", "todo add work").refused("gated");
}

#[test]
fn a_review_reaches_its_author_by_no_route() {
    let site = Site::with_goal("");
    let work = site.add("Work --read-only");
    let review = site.add(&format!("Review --not-by-author-of {work}"));
    let heir = site.add("Heir");
    site.agent("ann", &format!("todo claim {work}")).ok();
    site.agent("ann", "todo complete --summary Found").ok();

    site.agent("ann", &format!("todo supersede {review} --by {heir}"))
        .ok();
    site.agent("ann", &format!("todo claim {heir}"))
        .refused("not_assigned");
    site.agent("bob", &format!("todo claim {heir}")).ok();
    site.agent("ann", &format!("todo claim {heir} --take-over"))
        .refused("not_assigned");
    site.agent("bob", "task-lease transfer --new-owner ann")
        .refused("not_assigned");
    site.agent("bob", "handoff prepare").ok();
    site.agent("ann", "handoff adopt").refused("not_assigned");

    // A todo can also name the agents that it is not for.
    let judge = site.add("Judge");
    let path = site.state_path(&judge);
    site.forge_as_agent(&path, &(site.state_file(&path) + "not_for: [ann]\n"));
    site.agent("ann", &format!("todo claim {judge}"))
        .refused("not_assigned");
}
