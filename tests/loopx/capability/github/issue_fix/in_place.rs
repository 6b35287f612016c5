//! A goal with no branch, as every goal of release 0.1.0 is: it works in the caller's checkout.

use serde_json::json;

use super::{
    BRANCH, START, head, hub, is_finished, is_published, open_gates, own_branch, poll, published,
    push_as_other, pushed, reply, run, run_with,
};
use crate::capability::github::mock::Hub;
use crate::support::{Site, assert_mentions, string};

/// An agent takes the next todo, which must have these words, and completes it after a script.
#[track_caller]
fn by_hand(site: &Site, words: &str, script: &str) {
    assert_mentions(&site.agent("ann", "next").ok()["packet"], words);
    site.sh(script);
    site.agent("ann", "todo complete --summary Done").ok();
}

fn approve_and_push(site: &Site) {
    assert!(poll(site).contains("is ready to be pushed"));
    let gate = string(&open_gates(site)[0]["gate_id"]);
    reply(site, "Push", "approve");
    site.agent("ann", &format!("gate exec {gate}")).ok();
}

#[test]
#[ignore = "needs gh"]
fn a_script_drives_it_by_hand_on_a_branch_of_its_own() {
    let hub = hub();
    let site = &hub.site;
    site.owner(&format!("{START} --branch {BRANCH} --base main"))
        .ok();
    site.git("switch -q -c mine");
    by_hand(
        site,
        "Reproduce",
        "echo 'grep -q dark src/app.css' > tests/check.sh",
    );
    site.git("commit -qam Reproduce");
    by_hand(site, "Fix issue", "echo dark >> src/app.css");
    site.git("commit -qam Fix");
    approve_and_push(site);
    assert_eq!(pushed(&hub), head(&hub));

    let base = push_as_other(&hub, "main", "echo light >> src/app.css");
    hub.edit_pull(100, json!({ "mergeable": false }));
    assert!(poll(site).contains("has conflicts"));
    let merge = "git pull -q --no-rebase origin main || true
        printf 'dark\\nlight\\n' > src/app.css; git commit -qam Merge";
    by_hand(site, "Resolve the conflicts", merge);
    hub.edit_pull(100, json!({ "mergeable": true }));
    approve_and_push(site);
    assert!(is_published(&hub, &base));

    push_as_other(&hub, BRANCH, "echo more > more");
    assert!(poll(site).contains("somebody pushed"));
    let pull = format!("git pull --no-rebase origin {BRANCH}");
    assert_mentions(&site.agent("ann", "next").ok()["packet"], &pull);
    site.sh(&pull);
    site.agent("ann", "todo complete --no-change Merged").ok();
    assert!(poll(site).contains("nothing new to push"));

    hub.merge(100);
    poll(site);
    // The owner confirms the todo that needed no change.
    let gate = string(&site.agent("ann", "goal audit").ok()["gate_id"]);
    site.owner(&format!("gate approve {gate}")).ok();
    assert!(is_finished(site));
    assert_eq!(site.git("branch --list 'fix/*'"), "");
    site.assert_sound();
}

/// The base has moved on, and the owner is asked who merges it. Returns the base's commit.
fn conflict(hub: &Hub) -> String {
    let base = push_as_other(hub, "main", "echo light >> src/app.css");
    hub.edit_pull(100, json!({ "mergeable": false }));
    assert_eq!(run(hub), 0);
    base
}

#[test]
#[ignore = "needs gh"]
fn a_hosts_goal_gets_a_branch_when_it_first_needs_a_merge() {
    for switch in ["true", "git switch -q -c mine"] {
        let hub = published();
        let site = &hub.site;
        site.sh(switch);
        let base = conflict(&hub);
        let question = string(&open_gates(site)[0]["question"]);
        let command = question.split('`').nth(1).unwrap();
        site.sh(&format!("export LOOPX_AS_OWNER=1; {command}"));

        let ran = own_branch::run(&hub);
        assert_eq!(ran.turns, 1, "{}", ran.events);
        hub.edit_pull(100, json!({ "mergeable": true }));
        reply(site, "to update pull request #100", "approve");
        own_branch::run(&hub);
        assert!(is_published(&hub, &base));
        hub.merge(100);
        own_branch::run(&hub);
        assert!(is_finished(site));
        site.assert_sound();
    }
}

#[test]
#[ignore = "needs gh"]
fn the_owner_can_leave_the_merge_to_a_host_that_may_use_git() {
    let hub = published();
    let base = conflict(&hub);
    reply(&hub.site, "Who merges origin/main", "approve");
    let host = "git pull -q --no-rebase origin main
        printf 'dark\\nlight\\n' > src/app.css; git commit -qam Merge; echo Merged";
    assert_eq!(run_with(&hub, host).turns, 1);
    hub.edit_pull(100, json!({ "mergeable": true }));
    reply(&hub.site, "to update pull request #100", "approve");
    assert_eq!(run(&hub), 0);
    assert!(is_published(&hub, &base));
}

#[test]
#[ignore = "needs gh"]
fn the_question_goes_once_the_owner_has_merged() {
    let hub = published();
    let site = &hub.site;
    site.add("'Make it darker'");
    assert_eq!(run(&hub), 1);
    let theirs = push_as_other(&hub, BRANCH, "echo more > more");
    assert_eq!(run(&hub), 0);
    let gates = open_gates(site);
    assert_eq!(gates.len(), 1, "{gates:#?}");
    assert_mentions(&gates[0], "Who merges origin/fix/issue-7");

    site.git(&format!("pull -q --no-rebase --no-edit origin {BRANCH}"));
    assert_eq!(run(&hub), 0);
    reply(site, "to update pull request #100", "approve");
    assert_eq!(run(&hub), 0);
    assert_eq!(pushed(&hub), head(&hub));
    assert!(is_published(&hub, &theirs));
}
