//! A handoff to another worktree or clone: `handoff adopt` checks that the code came along.

use serde_json::{Value, json};

use super::{WORDS, assert_says, claimed, packet};
use crate::support::{Site, string};

/// A second worktree, at the present commit.
fn worktree(site: &Site) -> Site {
    site.git("worktree add -q -b other ../other HEAD");
    site.at("other")
}

/// bob tries to adopt the handoff, and is refused for lack of its code.
fn refused_adoption(site: &Site) -> Value {
    site.agent("bob", "handoff adopt").refused("code_missing")
}

#[test]
fn adopt_names_the_commits_and_paths_that_are_missing() {
    let (site, _) = claimed();
    let other = worktree(&site);
    site.write("src/one.css", "one\n");
    site.commit("One");
    site.write("src/two.css", "two\n");
    site.sh("rm src/app.css");
    site.agent("ann", "handoff prepare --to bob").ok();

    let commits = site.commits();
    let refusal = refused_adoption(&other);
    assert_eq!(
        refusal["missing_commits"],
        json!([site.git("rev-parse HEAD")])
    );
    assert_eq!(
        refusal["missing_paths"],
        json!(["src/app.css", "src/one.css", "src/two.css"])
    );
    other.sh(&string(&refusal["hint"]));
    other.write("src/two.css", "not the same\n");
    let refusal = refused_adoption(&other);
    assert_eq!(refusal["missing_commits"], json!([]));
    assert_eq!(
        refusal["uncommitted_paths"],
        json!(["src/app.css", "src/two.css"])
    );
    assert_eq!(
        other
            .agent("bob", "handoff adopt --accept-missing --dry-run")
            .ok()["missing_paths"],
        refusal["missing_paths"]
    );
    assert_eq!(site.commits(), commits);

    other.sh("cp ../site/src/two.css src; rm src/app.css");
    other.agent("bob", "handoff adopt").ok();
    let settled = other
        .agent("bob", "todo complete --summary 'It was all there'")
        .ok();
    assert_eq!(
        settled["evidence"][0]["paths"],
        json!(["src/app.css", "src/one.css", "src/two.css"])
    );
}

#[test]
fn code_that_was_squashed_and_built_upon_is_not_missing() {
    let (site, _) = claimed();
    let other = worktree(&site);
    site.write("src/one.css", "one\n");
    site.commit("One");
    site.write("src/two.css", "two\n");
    site.agent("ann", "handoff prepare --to bob").ok();
    site.commit("Two");
    other.git("merge -q --squash main");
    other.commit("Squashed");
    other.sh("echo more >> src/one.css; echo more >> src/two.css");
    assert_eq!(
        other.agent("bob", "handoff adopt").ok()["missing_paths"],
        json!([])
    );
}

#[test]
fn a_change_outside_the_scope_is_still_refused_after_a_handoff() {
    for to_another_worktree in [false, true] {
        let (site, _) = claimed();
        site.write("README.md", "Outside\n");
        site.write("src/app.css", "dark\n");
        site.commit("Both");
        site.agent("ann", "handoff prepare --to bob").ok();
        let there = if to_another_worktree {
            worktree(&site)
        } else {
            site
        };
        assert_says(
            &there.text("bob", "handoff adopt"),
            &["outside the scope: `README.md`"],
        );
        assert_eq!(
            there.agent("bob", "todo complete").refused("out_of_scope")["paths"],
            json!(["README.md"])
        );
        there.write("README.md", "# Site\n");
        there.agent("bob", "todo complete").ok();
    }
}

#[test]
fn a_turn_crosses_to_another_clone_and_handoffs_merge() {
    let (site, todo) = claimed();
    site.at("origin.git").git("init -q --bare");
    site.sh("git remote add origin ../origin.git; git push -q origin main");
    site.owner("share").ok();
    let other = site.at("clone").with_home("clone-home");
    other.git("clone -q ../origin.git .");
    let key = string(&other.agent("bob", "connect").ok()["public_key"]);
    site.owner(&format!("trust add '{key}'")).ok();
    other.agent("bob", "sync").ok();
    for name in ["one", "two"] {
        site.write(&format!("src/{name}.css"), name);
        site.commit(name);
    }
    assert_says(
        &site.text("ann", &format!("handoff prepare --to bob {WORDS}")),
        &["not pushed"],
    );

    let refusal = refused_adoption(&other);
    assert_eq!(
        refusal["missing_commits"],
        json!([site.git("rev-parse HEAD"), site.git("rev-parse HEAD~")])
    );
    assert_eq!(
        refusal["missing_paths"],
        json!(["src/one.css", "src/two.css"])
    );
    site.git("push -q origin main");
    other.sh(&string(&refusal["hint"]));
    other.sh(&string(&refused_adoption(&other)["hint"]));
    assert_says(
        &other.text("bob", "handoff adopt"),
        &["is yours", "Add the media query", "no markup changes"],
    );
    other.agent("bob", "todo complete --summary 'Done'").ok();

    other
        .agent(
            "bob",
            "handoff prepare --offline --decision 'From the clone'",
        )
        .ok();
    site.agent(
        "ann",
        "handoff prepare --offline --decision 'From the site'",
    )
    .ok();
    for side in [&other, &site, &other] {
        assert_eq!(side.agent("bob", "sync").ok()["conflicts"], json!([]));
    }
    for side in [&site, &other] {
        assert_says(&packet(side, "cat"), &["From the clone", "From the site"]);
        let records = side.git("ls-tree -r --name-only loopx/state goals/g/records/handoff");
        assert_eq!(records.lines().count(), 3);
        side.assert_sound();
    }
    assert_eq!(site.todo(&todo)["status"], "done");
}
