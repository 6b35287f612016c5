//! The review of a goal's branch.

use serde_json::json;

use crate::branch::rig::{
    add, assert_finished, commit_on_branch, follow, night, project, run_once, with_goal,
};

const STRICT: &str = "review-packet --check --strict";

#[test]
fn the_owners_commit_is_named_and_can_be_vouched_for() {
    let site = with_goal("");
    for name in ["a", "b"] {
        add(&site, &format!("echo {name} >> src/list"), "");
    }
    run_once(&site).ok();
    commit_on_branch(&site, "sed -i s/first/First/ src/list");
    let typo = site.git("rev-parse work");
    assert_finished(&night(&site, 1));

    let refused = site.owner(STRICT).refused("uncovered_changes");
    assert_eq!(refused["uncovered"][0]["commits"], json!([typo]));
    follow(&site, &refused["hint"]);
    assert_eq!(site.owner(STRICT).ok()["doubts"], json!([]));
}

#[test]
fn a_night_with_a_set_up_a_conflict_and_a_merge_raises_no_doubt() {
    let site = project();
    let terms = "--branch work --write-scope src --validation-command 'sh tests/check.sh' \
        --accept 'test -f src/list' --worktree-setup 'echo made > made.json'";
    site.owner(&format!("start-goal -g g --goal-text Work {terms}"))
        .ok();
    for name in ["a", "b"] {
        add(&site, &format!("meet start 2; echo {name} >> src/list"), "");
    }
    assert_finished(&night(&site, 2));
    assert_eq!(site.owner(STRICT).ok()["doubts"], json!([]));

    site.sh("echo more >> README.md; git commit -qam More");
    site.owner("branch update").ok();
    assert_finished(&night(&site, 1));
    for range in ["", "--base main --head work"] {
        let packet = site.owner(&format!("{STRICT} {range}")).ok();
        assert_eq!(packet["doubts"], json!([]), "{range}");
    }
}
