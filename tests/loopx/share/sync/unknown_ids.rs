//! Reads that name something which another machine has made since this one last fetched.

use super::{machine, shared};
use crate::support::{Ran, ask, string};

#[test]
fn a_read_fetches_an_id_that_this_clone_does_not_know() {
    let (site, origin) = shared("");
    let other = machine(&site, &origin, "");

    ask(&site, "'Which red?' --blocks-all");
    assert_eq!(
        other.owner("gate show").ok()["gate"]["question"],
        "Which red?"
    );
    let gate = ask(&site, "'Which blue?'");
    other
        .owner(&format!("--offline gate show {gate}"))
        .refused("not_found");
    let shown = other
        .at(".")
        .owner(&format!("--project other gate show {gate}"));
    assert_eq!(shown.ok()["gate"]["gate_id"], gate);

    for read in ["todo show", "history --todo-id"] {
        let todo = site.add(&format!("'For {read}'"));
        other.agent("bob", &format!("{read} {todo}")).ok();
    }
    for (goal, read) in [
        ("h", "goal show"),
        ("i", "status -g"),
        ("j", "todo list -g"),
    ] {
        site.owner(&format!("start-goal -g {goal} --goal-text More"))
            .ok();
        other.agent("bob", &format!("{read} {goal}")).ok();
    }
    site.add("-g h Work");
    let turn = string(&site.agent("ann", "todo claim -g h").ok()["turn_id"]);
    site.agent("ann", "todo complete --no-change Fine").ok();
    other.agent("bob", &format!("turn diff {turn}")).ok();
}

#[test]
fn an_id_that_nobody_knows_is_not_found_and_a_failed_fetch_is_mentioned() {
    let (site, _origin) = shared("");
    let show = || Ran::of(&mut site.command("ann", "--json todo show todo_12345678"));
    let ran = show();
    ran.refused("not_found");
    assert_eq!(ran.stderr, "");

    site.sh("mv ../origin.git ../away.git");
    let ran = show();
    ran.refused("not_found");
    assert!(ran.stderr.contains("origin cannot be reached"), "{ran:?}");
}
