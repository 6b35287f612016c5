//! The runner judges the code that a host leaves, by the rules that hold for any agent.

use serde_json::json;

use super::{WORK, generic, hosted, kept, lines_in, packet, ready, shell, strikes};
use crate::support::{Ran, Site, assert_mentions, shown, string};

#[test]
fn a_step_that_needs_no_change_takes_one_turn_and_is_labelled() {
    let site = Site::with_goal("--write-scope src --validation-command true");
    let first = site.add("'Run the tests'");
    let second = site.add("'Run the linter'");
    assert_eq!(
        shell(&site, "echo 'NO CHANGE: all pass'").ok()["no_change"],
        "all pass"
    );
    let answer = json!({"result_kind": "validated_completion", "no_change": "it is clean"});
    assert_eq!(generic(&site, "", answer).ok()["no_change"], "it is clean");
    for id in [first, second] {
        assert_eq!(site.todo(&id)["status"], "done");
    }
}

#[test]
fn a_hosts_own_completion_is_a_proposal_that_its_runner_settles_and_commits() {
    let (site, id) = ready("--commit-turns");
    let script = format!(
        "{WORK}; loopx todo complete --summary Mine > \"$HOME/said\"; echo late > src/late.css"
    );
    let result = shell(&site, &script).ok();
    assert!(kept(&site, "said").contains("End now"));
    assert_eq!(result["reason"], "Mine");
    assert_eq!(site.todo(&id)["status"], "done");
    assert_eq!(
        site.git("show --name-only --format="),
        "src/app.css\nsrc/late.css"
    );
}

#[test]
fn a_stray_lock_file_raises_one_gate_with_its_diff_and_other_todos_go_on() {
    let (site, first) = ready("");
    let second = site.add("'Add the footer'");
    let refused =
        shell(&site, &format!("{WORK}; echo left-pad > deps.lock")).refused("validation_failed");
    let gate = string(&refused["gate_id"]);
    assert_mentions(&shown(&site, &gate)["diff"], "+left-pad");
    assert!(site.text("owner", "status").contains("deps.lock"));
    assert_eq!(strikes(&site, &first), 0);
    assert_eq!(
        shell(&site, "echo footer > src/footer.css").ok()["todo_id"],
        second
    );

    site.owner(&format!("gate approve {gate}")).ok();
    assert_eq!(shell(&site, "true").ok()["todo_id"], first);
    assert!(!kept(&site, "input").contains("Undo that"));
    site.owner("review-packet --check").ok();
}

#[test]
fn a_problem_drops_out_of_the_packet_once_it_is_solved() {
    let (site, _) = ready("--protect src/fixed.css");
    shell(&site, "echo light >> src/app.css; echo x > src/fixed.css").refused("validation_failed");
    assert!(packet(&site).contains("Undo that: src/fixed.css"));
    generic(
        &site,
        "rm src/fixed.css; echo grey >> src/app.css",
        json!({"result_kind": "validated_progress"}),
    )
    .ok();
    let packet = packet(&site);
    assert!(!packet.contains("Undo that"), "{packet}");
}

#[test]
fn a_todo_that_is_reworded_under_a_host_counts_as_progress() {
    let (site, id) = ready("");
    let as_owner = "env -u LOOPX_AGENT_ID -u LOOPX_CHILD -u LOOPX_TURN_ID loopx --as-owner";
    let script = format!("{WORK}; {as_owner} todo update {id} --text 'Add blue'");
    assert_eq!(
        shell(&site, &script).ok()["result_kind"],
        "validated_progress"
    );
    assert_eq!(site.todo(&id)["status"], "open");
    assert!(packet(&site).contains("Todo: Add blue"));
}

#[test]
fn a_host_takes_up_a_turn_that_was_handed_to_its_agent() {
    let (site, id) = ready("");
    let turn = site.agent("ann", "next").ok()["turn_id"].take();
    site.agent("ann", "handoff prepare --to bob --summary 'Colours chosen'")
        .ok();
    let result = Ran::of(&mut hosted(&site, "--agent-id bob --host shell", WORK)).ok();
    assert_eq!(result["turn_id"], turn);
    assert_eq!(site.todo(&id)["status"], "done");
    assert_eq!(lines_in(&site, "calls"), 1);
    assert!(kept(&site, "input").contains("Colours chosen"));
}

#[test]
fn another_turn_may_clean_up_a_stray_and_a_rejected_one_stays_refused() {
    let (site, first) = ready("");
    site.add("'Add the footer'");
    let stray = "echo x >> README.md";
    let gate =
        string(&shell(&site, &format!("{WORK}; {stray}")).refused("validation_failed")["gate_id"]);
    shell(
        &site,
        "git checkout -q README.md; echo footer > src/footer.css",
    )
    .ok();
    site.owner(&format!("gate reject {gate}")).ok();
    shell(&site, stray).refused_saying("validation_failed", "README.md");
    assert_eq!(
        shell(&site, "git checkout -q README.md").ok()["todo_id"],
        first
    );
}
