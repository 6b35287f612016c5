//! What each result of a host does to its todo, the code and the budget.

use serde_json::json;

use super::{
    CHECKED, WORK, checks_run, generic, hosted, kept, lines_in, packet, quota, ready, shell,
    strikes,
};
use crate::support::{Ran, Site, each, string};

const PHASES: [&str; 7] = [
    "host_execute",
    "typed_result",
    "validation",
    "durable_writeback",
    "quota_spend",
    "scheduler_apply",
    "scheduler_ack",
];

#[test]
fn planning_a_turn_shows_its_packet_and_writes_nothing() {
    let (site, id) = ready("");
    let tip = site.tip();
    let objects = site.git("count-objects");
    let worktree = site.git("status --porcelain");
    for line in [
        "turn plan",
        "turn plan --host shell -- false",
        "--dry-run turn run-once --host shell -- false",
    ] {
        let plan = site.agent("a", line).ok();
        assert_eq!(plan["todo_id"], id);
        assert_eq!(plan["would_invoke_host"], true);
        assert!(string(&plan["packet"]).contains("Todo: Add the colours"));
    }
    assert_eq!(site.tip(), tip);
    assert_eq!(site.git("count-objects"), objects);
    assert_eq!(site.git("status --porcelain"), worktree);
}

#[test]
fn a_shell_host_completes_a_todo_through_seven_phases_and_two_commits() {
    let (site, id) = ready("");
    let before = site.commits();
    let result = shell(
        &site,
        &format!("{WORK}; echo \"$LOOPX_GOAL_ID $LOOPX_TODO_ID $LOOPX_READ_ONLY\""),
    )
    .ok();
    assert_eq!(result["result_kind"], "validated_completion");
    assert_eq!(
        result["receipt"],
        json!({"completed_phases": PHASES, "failed_phase": null})
    );
    assert_eq!(result["reason"], format!("g {id} 0"));
    assert_eq!(site.commits(), before + 2);
    assert_eq!(site.todo(&id)["status"], "done");
    assert!(kept(&site, "input").contains("Do not push or publish"));
    site.assert_sound();
}

#[test]
fn each_result_kind_has_its_effect_and_costs_one_turn() {
    for (kind, work, status, struck, next) in [
        ("validated_completion", WORK, "done", 0, "audit"),
        ("validated_progress", WORK, "open", 0, "run"),
        ("repair_required", "", "open", 1, "run"),
        ("replan_required", "", "open", 1, "run"),
        ("user_action_required", "", "open", 0, "ask"),
        ("wait", "", "open", 1, "wait"),
    ] {
        let (site, id) = ready("");
        let result = generic(
            &site,
            work,
            json!({"result_kind": kind, "summary": "So it went"}),
        )
        .ok();
        assert_eq!(result["result_kind"], kind);
        assert_eq!(result["reason"], "So it went");
        let after = site.should_run("a");
        assert_eq!(site.todo(&id)["status"], status, "{kind}");
        assert_eq!(strikes(&site, &id), struck, "{kind}");
        assert_eq!(after["decision"], next, "{kind}");
        assert_eq!(after["quota"]["spent_turns"], 1, "{kind}");
    }
}

#[test]
fn saying_done_finishes_nothing() {
    for (work, reason) in [
        ("", "no file changed"),
        ("echo light > src/app.css", "the check"),
        ("echo more >> README.md", "README.md"),
    ] {
        let (site, id) = ready("--protect README.md");
        site.write("src/app.css", "dark\n");
        let result = shell(&site, &format!("{work}\necho All done")).refused("validation_failed");
        assert!(string(&result["reason"]).contains(reason), "{result}");
        assert_eq!(result["receipt"]["failed_phase"], "validation");
        assert_eq!(site.todo(&id)["status"], "open");
        assert_eq!(strikes(&site, &id), 1);
        assert!(packet(&site).contains(reason));
    }
}

#[test]
fn a_check_that_an_agent_added_is_skipped_and_offered_once() {
    let site = Site::with_goal(CHECKED);
    for text in ["One", "Two"] {
        site.agent(
            "a",
            &format!("todo add {text} --validation-command 'echo >> \"$HOME/own\"'"),
        )
        .ok();
    }
    for _ in 0..2 {
        assert_eq!(
            shell(&site, WORK).ok()["result_kind"],
            "validated_completion"
        );
    }
    assert_eq!(lines_in(&site, "own"), 0);
    assert_eq!(checks_run(&site), 2);
    assert_eq!(
        each(&site.owner("gate list").ok()["gates"], "status"),
        ["open"]
    );
}

#[test]
fn a_host_that_completes_the_todo_itself_is_charged_once() {
    let (site, id) = ready("");
    let work = format!("{WORK}; loopx todo complete --summary Mine >&2");
    let result = generic(
        &site,
        &work,
        json!({"result_kind": "validated_completion", "usage": {"tokens": 9}}),
    )
    .ok();
    assert_eq!(result["result_kind"], "validated_completion");
    assert_eq!(result["reason"], "Mine");
    let spent = quota(&site);
    assert_eq!(spent["spent_turns"], 1);
    assert_eq!(spent["spent_tokens"], 9);
    assert_eq!(site.todo(&id)["status"], "done");
    // The runner does not rely on a check that ran in the host's shell.
    assert_eq!(checks_run(&site), 2);
}

#[test]
fn a_host_cannot_finish_on_words_by_calling_loopx_itself() {
    let (site, id) = ready("");
    site.write("src/app.css", "dark\n");
    shell(&site, "loopx todo complete --summary Done; true").refused("validation_failed");
    assert_eq!(site.todo(&id)["status"], "open");
}

#[test]
fn committing_a_turn_takes_its_paths_alone_and_runs_no_hook() {
    let (site, _) = ready("");
    site.write("src/old.css", "old\n");
    site.commit("Old");
    site.sh("echo mine >> README.md; git add README.md; mkdir -p .git/hooks
             for hook in pre-commit post-commit; do
               printf '#!/bin/sh\\necho >> \"$HOME/hooks\"' > .git/hooks/$hook; chmod +x .git/hooks/$hook
             done");
    let script = format!("{WORK}; rm src/old.css; echo new > 'src/a [b].css'");
    let result = Ran::of(&mut hosted(&site, "--host shell --commit-turns", &script)).ok();
    assert_eq!(
        result["code_commit"],
        site.git("rev-parse HEAD"),
        "{result}"
    );
    assert_eq!(
        site.git("show --name-status --format=%s"),
        "Add the colours\n\nA\tsrc/a [b].css\nM\tsrc/app.css\nD\tsrc/old.css"
    );
    assert_eq!(site.git("status --porcelain"), "M  README.md");
    assert_eq!(lines_in(&site, "hooks"), 0);
}

#[test]
fn tokens_and_cost_count_against_their_limits() {
    for limit in ["--quota-tokens 100", "--quota-cost 0.5"] {
        let (site, _) = ready(limit);
        let result =
            json!({"result_kind": "validated_progress", "usage": {"tokens": 60, "cost": 0.3}});
        for state in ["eligible", "throttled", "throttled"] {
            assert_eq!(
                generic(&site, WORK, result.clone()).ok()["state"],
                state,
                "{limit}"
            );
        }
        assert_eq!(lines_in(&site, "calls"), 2);
    }
}
