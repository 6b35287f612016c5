//! Which changes are a turn's: not earlier edits, pulled commits, the work of a neighbour (another
//! turn in the same worktree), or the output of a check.

use serde_json::json;

use super::{SCOPE, WORK, complete, credited_paths, refused_paths, turn_after};
use crate::support::{Site, assert_mentions};

#[test]
fn what_was_dirty_before_the_claim_is_not_the_turns_until_it_is_touched() {
    let (site, _) = turn_after("echo mine >> README.md; echo mine > notes; rm tests/check.sh");
    site.sh("echo more >> README.md");
    assert_eq!(refused_paths(&site, "ann"), json!(["README.md"]));
    site.sh("git checkout -q README.md; echo mine >> README.md");
    site.commit("Everything");
    assert_eq!(credited_paths(&site, "ann"), json!(["src/app.css"]));
}

/// The remote is one commit ahead: it changes the end of `long`, a protected file, and deletes
/// another.
const UPSTREAM: &str = "seq 20 > long; git add .; git commit -qm Long; git clone -q . ../up
    (cd ../up; echo theirs >> long; echo true > tests/check.sh; git rm -q README.md; git commit -qam Theirs)
    git remote add origin ../up; git fetch -q; git branch -qu origin/main";
const EDIT_LONG: &str = "(echo first; seq 20) > long; git commit -qm First long";

#[test]
fn what_is_pulled_or_merged_in_is_not_the_turns() {
    for (before, during) in [
        ("", "git pull -q --ff-only"),
        (
            "",
            "git commit -qam Work; git pull -q --no-rebase --no-edit",
        ),
        ("", "git commit -qam Work; git pull -q --rebase"),
        (
            "",
            "git commit -qam Work; git merge -q --no-commit origin/main; git commit -q --no-edit",
        ),
        (
            EDIT_LONG,
            "git commit -qam Work; git pull -q --no-rebase --no-edit",
        ),
        (EDIT_LONG, "git commit -qam Work; git pull -q --rebase"),
        (
            "git switch -qc side; touch x; git add x; git commit -qm Side; git switch -q main",
            "git merge -q side",
        ),
    ] {
        let (site, _) = turn_after(&format!("{UPSTREAM}; {before}"));
        site.sh(during);
        assert_eq!(
            credited_paths(&site, "ann"),
            json!(["src/app.css"]),
            "{during}"
        );
    }
}

#[test]
fn the_turns_own_commits_stay_its_own_wherever_they_travel() {
    for during in [
        format!(
            "git switch -qc side; {EDIT_LONG}; git switch -q main; git merge -q --no-ff --no-edit side"
        ),
        format!(
            "{EDIT_LONG}; git push -q origin HEAD:side; git reset -q --hard HEAD~; git pull -q origin side"
        ),
        format!("{EDIT_LONG}; git pull -q --no-rebase --no-edit"),
        format!("{EDIT_LONG}; git pull -q --rebase --autostash"),
        "git pull -q; echo more >> long".to_owned(),
    ] {
        let (site, _) = turn_after(UPSTREAM);
        site.sh(&during);
        assert_eq!(refused_paths(&site, "ann"), json!(["long"]), "{during}");
    }
}

#[test]
fn a_neighbours_declared_scope_is_excused_but_never_a_protected_path() {
    let site = Site::with_goal(SCOPE);
    for (who, scope) in [("ann", "src"), ("bob", "tests")] {
        let id = site.add(&format!("Work --required-write-scope {scope}"));
        site.agent(who, &format!("todo claim {id}")).ok();
    }
    site.sh(&format!(
        "{WORK}; touch tests/new; echo true > tests/check.sh"
    ));
    assert_eq!(refused_paths(&site, "ann"), json!(["tests/check.sh"]));
    site.git("checkout tests/check.sh");
    assert_eq!(credited_paths(&site, "ann"), json!(["src/app.css"]));
    assert_eq!(credited_paths(&site, "bob"), json!(["tests/new"]));
}

#[test]
fn the_files_that_a_check_makes_are_nobodys_fault_in_this_turn_or_the_next() {
    let site = Site::with_goal(&format!(
        "{SCOPE} --validation-command 'echo ran >> report; sh tests/check.sh'"
    ));
    site.add("First");
    site.add("Second");
    site.agent("ann", "todo claim").ok();
    complete(&site, "ann").refused("validation_failed");
    site.sh(WORK);
    assert_eq!(credited_paths(&site, "ann"), json!(["src/app.css"]));
    site.agent("ann", "todo claim").ok();
    site.sh(WORK);
    assert_eq!(credited_paths(&site, "ann"), json!(["src/app.css"]));
}

#[test]
fn only_a_neighbour_that_was_there_at_the_time_excuses_a_change() {
    let site = Site::with_goal("--write-scope src --write-scope tests");
    site.git("worktree add -q ../other");
    let other = site.at("other");
    let lapsed = site.add("Lapsed --required-write-scope tests/a");
    site.add("Closed --read-only");
    let elsewhere = site.add("Elsewhere --required-write-scope tests/c");
    let over = site.add("Over --required-write-scope tests/d");
    let work = site.add("Work --required-write-scope src");

    // Before ann claims, bob's lease lapses and cy's turn ends.
    site.agent("bob", &format!("todo claim {lapsed} --ttl-seconds 60"))
        .ok();
    site.agent("cy", &format!("todo claim {over}")).ok();
    site.agent("cy", "todo release").ok();
    site.wait_minutes(5);

    // This turn runs at the same time as hers, but in another worktree.
    other.agent("cy", &format!("todo claim {elsewhere}")).ok();
    site.agent("ann", &format!("todo claim {work}")).ok();
    site.sh("touch src/new tests/a tests/c tests/d");
    site.agent("ann", "todo complete --summary Done")
        .refused_saying("out_of_scope", r#"["tests/a","tests/c","tests/d"]"#);
    other.agent("cy", "todo release").ok();
    site.agent("ann", "todo complete --summary Done")
        .refused_saying("out_of_scope", r#"["tests/a","tests/c","tests/d"]"#);
}

#[test]
fn a_turn_keeps_its_own_scope_though_a_neighbour_had_it_too() {
    let site = Site::with_goal("--write-scope src");
    let ours = site.add("Ours --required-write-scope src");
    let theirs = site.add("Theirs --required-write-scope src");
    site.agent("ann", &format!("todo claim {ours} --ttl-seconds 60"))
        .ok();
    site.wait_minutes(5);
    site.agent("bob", &format!("todo claim {theirs}")).ok();
    site.agent("bob", "todo release").ok();
    site.sh("touch src/new");
    let settled = site
        .agent("ann", &format!("todo complete {ours} --summary Done"))
        .ok();
    assert_mentions(&settled, "src/new");
}
