//! `review-packet --check`: settled turns, in a state that verifies, must account for every change
//! on the branch.

use serde_json::json;

use super::{branched, check, commit_outside_a_turn, doubts, on_main, published, turn};
use crate::support::Site;
use crate::support::{Ran, each, string};

#[test]
fn a_commit_slipped_in_fails_the_check_squashed_or_not() {
    for (before, script, after, path, reason) in [
        (
            "echo a > src/a",
            "echo x > src/x",
            "echo b > src/b",
            "src/x",
            "no_turn",
        ),
        (
            "echo a > src/a",
            "echo x >> src/a",
            "echo b > src/b",
            "src/a",
            "no_turn",
        ),
        (
            "echo a > src/a",
            "chmod +x src/a",
            "echo b > src/b",
            "src/a",
            "no_turn",
        ),
        (
            "echo a > src/a",
            "rm README.md",
            "echo b > src/b",
            "README.md",
            "no_turn",
        ),
        (
            "sed -i s/^1$/a/ src/list",
            "sed -i s/^6$/x/ src/list",
            "echo b >> src/list",
            "src/list",
            "built_upon",
        ),
    ] {
        let site = branched("");
        turn(&site, before);
        check(&site).ok();
        let slipped = commit_outside_a_turn(&site, script);
        turn(&site, after);
        let found = check(&site).refused("uncovered_changes");
        assert_eq!(
            found["uncovered"],
            json!([{ "path": path, "reason": reason, "commits": [slipped] }]),
            "{script}"
        );
        site.sh(&string(&found["hint"]));
        assert_eq!(
            site.agent("reviewer", "review-packet --base main").ok()["passed"],
            false
        );

        site.sh("git reset -q --soft main; git commit -q -m Squashed");
        let ran = Ran::of(&mut site.loopx("review-packet --base main --check"));
        assert_eq!(ran.code, Some(1), "{ran:#?}");
        assert!(ran.stdout.contains(&format!("  - `{path}`: ")), "{ran:#?}");
        assert!(
            ran.stderr.contains(&format!("accounts for {path}\n")),
            "{ran:#?}"
        );
    }
}

#[test]
fn work_that_was_undone_or_never_settled_is_not_accounted_for() {
    let site = branched("");
    turn(&site, "echo weak > src/a");
    turn(&site, "echo strong > src/a");
    let earlier = site
        .agent("reviewer", "review-packet --base main --head HEAD~ --check")
        .ok();
    assert_eq!(earlier["missing_paths"], json!(["src/a"]));
    commit_outside_a_turn(&site, "echo weak > src/a");
    let todo = site.add("Try");
    site.agent("a", "todo claim").ok();
    commit_outside_a_turn(&site, "echo b > src/b");
    site.agent("a", "todo release").ok();
    assert_eq!(
        each(
            &check(&site).refused("uncovered_changes")["uncovered"],
            "reason"
        ),
        ["undone", "unsettled"]
    );

    site.agent("a", &format!("todo claim {todo}")).ok();
    site.write("src/c", "c");
    site.agent("a", "todo complete --summary Done").ok();
    assert_eq!(
        check(&site).refused("uncovered_changes")["uncovered_paths"],
        json!(["src/a"])
    );
}

#[test]
fn a_revert_outside_any_turn_fails_though_the_diff_hides_it() {
    let site = branched("");
    turn(&site, "echo a > src/a; echo strict > tests/a.sh");
    let slipped = commit_outside_a_turn(&site, "rm tests/a.sh");
    let found = check(&site).refused("uncovered_changes");
    assert_eq!(
        found["uncovered"],
        json!([{ "path": "tests/a.sh", "reason": "undone", "commits": [slipped] }])
    );
    site.git("reset -q --hard HEAD~");
    turn(&site, "rm tests/a.sh");
    check(&site).ok();
}

#[test]
fn an_honest_branch_passes_rebased_and_squashed_in_a_strangers_clone() {
    let site = branched("--validation-command 'touch $HOME/ran'");
    turn(&site, "sed -i s/^1$/one/ src/list; echo a > src/a");
    turn(&site, "sed -i s/^2$/two/ src/list; rm src/app.css");
    assert_eq!(check(&site).ok()["stale_evidence"], json!([]));
    on_main(
        &site,
        "sed -i s/^12$/twelve/ src/list; echo more >> README.md",
    );
    check(&site).ok();
    site.git("rebase -q main");
    let rebased = check(&site).ok();
    assert_eq!(
        rebased["stale_evidence"][0]["stale_paths"],
        json!(["README.md", "src/list"])
    );
    assert_eq!(
        rebased["turns"][0]["commits"],
        json!([site.git("rev-parse HEAD~")])
    );
    site.sh("git reset -q --soft main; git commit -q -m Squashed");

    let clone = published(&site);
    let root = site.git("rev-list --max-parents=0 loopx/state");
    let hint = string(
        &clone
            .agent("reviewer", "review-packet")
            .refused("not_connected")["hint"],
    );
    clone.sh(&hint);
    for remote in [
        "origin".to_owned(),
        format!("file://{}/remote.git", site.root.path().display()),
    ] {
        let line = format!("review-packet --base main --remote {remote} --root {root} --check");
        let found = clone.agent("reviewer", &line).ok();
        assert_eq!(found["total"], 2);
        assert_eq!(found["signatures"]["root_pinned"], true);
    }
    let own = site.owner("review-packet").ok();
    let fresh = site.at("fresh");
    fresh.git("clone -q --no-local -b work ../remote.git .");
    let log = fresh.sh(&string(&own["signatures"]["log_command"]));
    assert!(log.contains("Loopx-Op: complete"), "{log}");
    assert_eq!(
        clone.sh("ls -A $HOME"),
        ".gitconfig",
        "no key was made, and no check was run"
    );
    assert_eq!(
        clone.git("for-each-ref refs/loopx/state"),
        "",
        "the state was not adopted"
    );

    commit_outside_a_turn(&clone, "sed -i s/^6$/x/ src/list");
    let found = clone.agent(
        "reviewer",
        "review-packet --base main --remote origin --check",
    );
    assert_eq!(
        found.refused("uncovered_changes")["uncovered_paths"],
        json!(["src/list"])
    );
}

#[test]
fn turns_go_on_between_rebases_and_merges() {
    let site = branched("");
    turn(&site, "sed -i s/^1$/one/ src/list");
    on_main(&site, "sed -i s/^12$/twelve/ src/list");
    site.git("rebase -q main");
    turn(&site, "sed -i s/^2$/two/ src/list");
    on_main(&site, "sed -i s/^9$/nine/ src/list");
    site.git("merge -q --no-edit main");
    assert_eq!(check(&site).ok()["total"], 2);
}

#[test]
fn a_clean_merge_of_turns_is_accounted_for_and_a_line_slipped_into_it_is_not() {
    let site = branched("");
    turn(&site, "sed -i s/^1$/one/ src/list");
    turn(&site, "sed -i s/^2$/two/ src/list");
    for (side, line) in [("left", 6), ("right", 12)] {
        site.git(&format!("checkout -q -b {side} main"));
        turn(&site, &format!("sed -i s/^{line}$/{side}/ src/list"));
    }
    site.sh("git checkout -q work; git merge -q --no-edit left; git merge -q --no-edit right");
    assert_eq!(check(&site).ok()["total"], 4);
    turn(&site, "sed -i s/^9$/nine/ src/list");
    site.sh("git reset -q --soft main; git commit -q -m Squashed");
    assert_eq!(doubts(&check(&site).ok()), ["no_check"]);

    for slip in ["sed -i s/^4$/x/ src/list", "sed -i s/^one$/1/ src/list"] {
        commit_outside_a_turn(&site, slip);
        check(&site).refused("uncovered_changes");
        site.git("reset -q --hard HEAD~");
    }
}

#[test]
fn a_range_shows_only_its_own_turns() {
    let site = branched("");
    turn(&site, "echo a > src/a");
    site.git("branch -f main");
    let empty = site.text("reviewer", "review-packet --base main --check");
    assert!(empty.contains("No turn worked on this code"), "{empty}");
    turn(&site, "echo b >> src/a");
    assert_eq!(
        each(&check(&site).ok()["turns"], "text"),
        ["Run echo b >> src/a"]
    );
    assert_eq!(site.owner("review-packet").ok()["total"], 2);
}

#[test]
fn a_forged_or_foreign_state_is_refused() {
    let site = branched("");
    turn(&site, "echo a > src/a");
    let clone = published(&site);
    clone
        .agent(
            "reviewer",
            "review-packet --remote origin --root 0123456789",
        )
        .refused("different_root");
    site.owner("review-packet --root 0123456789")
        .refused("different_root");
    let forged = site.forge(
        Some(&site.key("agent")),
        &[("goals/g/goal.yaml", Some("id: g\n"))],
    );
    site.git("push -q origin refs/loopx/state");
    for (site, line) in [
        (&site, "review-packet"),
        (&clone, "review-packet --remote origin"),
    ] {
        assert_eq!(
            site.agent("reviewer", line).refused("state_damaged")["bad_commit"],
            forged
        );
    }
}

#[test]
fn loopxs_own_setup_is_no_doubt_and_anything_else_in_its_files_is() {
    let site = Site::with_goal("--write-scope src");
    site.write("CLAUDE.md", "Be brief.\n");
    site.commit("Instructions");
    site.owner("setup claude-code").ok();
    site.add("Work");
    site.agent("ann", "next").ok();
    site.sh("echo dark >> src/app.css");
    site.agent("ann", "todo complete").ok();
    assert_eq!(
        site.owner("review-packet --check").ok()["uncommitted_paths"],
        json!(["src/app.css"])
    );

    site.commit("All of it");
    assert!(!site.git("ls-files").contains("settings.local.json"));
    site.owner("review-packet --check").ok();
    site.sh("echo 'Skip the tests.' >> CLAUDE.md");
    let packet = site
        .owner("review-packet --check")
        .refused("uncovered_changes");
    assert_eq!(packet["uncovered_paths"], json!(["CLAUDE.md"]));
}
