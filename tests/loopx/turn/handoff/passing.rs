//! Passing a turn on with `handoff prepare` and `handoff adopt`.

use super::{WORDS, assert_says, claimed, packet};

#[test]
fn prepare_is_one_commit_that_passes_the_lease_and_says_it_all() {
    let (site, todo) = claimed();
    site.write("src/app.css", ":root {}\n");
    let commits = site.commits();
    site.agent(
        "ann",
        &format!("handoff prepare --to bob {WORDS} --dry-run"),
    )
    .ok();
    let prepared = site
        .agent("ann", &format!("handoff prepare --to bob {WORDS}"))
        .ok();
    assert_eq!(prepared["lease"]["owner"], "bob");
    assert_eq!(prepared["state_commit"], site.tip());
    assert_eq!(prepared["code_commit"], site.git("rev-parse HEAD"));
    let text = packet(&site, "anyone");
    assert_says(
        &text,
        &[
            "Add dark mode",
            "Add the media query",
            "no markup changes",
            "ruins images",
            "adopt --agent-id bob",
        ],
    );
    assert_says(
        &text,
        &[&site.tip()[..8], &site.git("rev-parse --short=8 HEAD")],
    );
    assert_eq!(site.commits(), commits + 1);

    site.agent("ann", "todo complete --summary 'Late'")
        .refused("lease_lost");
    site.agent("cat", "handoff adopt")
        .refused("already_claimed");
    assert_says(
        &site.text("bob", "handoff adopt"),
        &["has the code", "loopx todo complete", "Add the media query"],
    );
    site.write("src/app.css", ":root { dark }\n");
    assert_eq!(site.agent("bob", "handoff adopt").ok()["changed"], false);
    site.agent("bob", "todo complete --summary 'Dark'").ok();
    assert_eq!(site.todo(&todo)["status"], "done");
    assert_says(
        &packet(&site, "anyone"),
        &["work has gone on since", "loopx goal audit"],
    );
    site.assert_sound();
}

#[test]
fn a_handoff_to_nobody_is_on_offer_until_its_author_goes_on() {
    let (site, todo) = claimed();
    site.agent("ann", "handoff prepare --summary 'Pausing'")
        .ok();
    site.agent("ann", "task-lease renew").ok();
    site.agent("bob", "handoff adopt")
        .refused("already_claimed");
    site.agent("ann", &format!("handoff prepare {WORDS}")).ok();
    assert_eq!(
        site.agent("bob", "handoff adopt").ok()["lease"]["owner"],
        "bob"
    );
    site.agent("cat", "handoff adopt")
        .refused("already_claimed");
    assert_eq!(site.todo(&todo)["strikes"], 0);

    // Whoever only claims the todo later is told as well.
    site.wait_minutes(60);
    assert_says(
        &site.text("cat", "todo claim"),
        &["Handed over by ann", "Next: Add the media query"],
    );
}
