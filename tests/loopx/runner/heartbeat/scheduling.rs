//! What the heartbeat does at each tick: run a turn, audit, or wait.

use super::{WORKS, WRITABLE, beat, calls, host};
use crate::support::{Ran, Site, checklist, string};

#[test]
fn a_host_that_only_talks_is_stopped_after_three_turns_and_the_owner_is_told_once() {
    let site = Site::with_goal(&format!(
        "{WRITABLE} --notify-command 'echo $LOOPX_EVENT >> ../told'"
    ));
    site.add("Work");
    let flags = format!("--max-ticks 12 {}", host(&site, "shell", "echo All done"));
    for turns in [3, 0] {
        let ran = beat(&site, &flags);
        assert_eq!(ran.ok()["turns"], turns);
        assert_eq!(ran.ok()["state"], "operator_gate");
    }
    assert_eq!(calls(&site).len(), 3);
    assert_eq!(site.read("../told"), "stall\n");
}

#[test]
fn a_hundred_ticks_at_a_gate_cost_nothing_and_give_the_reason_once() {
    let site = Site::with_goal(WRITABLE);
    site.add("Work");
    site.agent("ann", "gate ask 'Which blue?' --blocks-all")
        .ok();
    let tip = site.tip();
    let ran = beat(
        &site,
        &format!("--max-ticks 100 {}", host(&site, "shell", WORKS)),
    );
    assert_eq!(ran.ok()["ticks"], 100);
    assert_eq!(site.tip(), tip);
    assert_eq!(calls(&site).len(), 0);
    assert_eq!(ran.stderr.matches("Which blue?").count(), 1, "{ran:#?}");
    assert_eq!(ran.stderr.lines().count(), 3, "{ran:#?}");
}

#[test]
fn three_worktrees_share_thirty_todos_and_do_none_twice() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept true"));
    site.write("../plan.md", checklist("Part", 0..30));
    let ids = site.owner("todo add --from ../plan.md").ok()["todo_ids"].take();
    let host = host(&site, "shell", WORKS);
    let trees = ["one", "two", "three"].map(|name| {
        site.git(&format!("worktree add -q ../{name}"));
        site.at(name)
    });
    let line = format!("--json heartbeat --until-idle {host}");
    let results = Ran::race(trees.iter().map(|tree| tree.command("owner", &line)));
    let turns = results
        .iter()
        .map(|ran| ran.ok()["turns"].as_u64().unwrap());
    assert_eq!(turns.sum::<u64>(), 30, "{results:#?}");
    let mut wanted: Vec<_> = ids
        .as_array()
        .unwrap()
        .iter()
        .map(|id| format!("g {}", string(id)))
        .collect();
    let mut called = calls(&site);
    wanted.sort();
    called.sort();
    assert_eq!(called, wanted);
    // Nothing has brought the three worktrees' code together, so no audit can pass.
    assert_eq!(site.should_run("ann")["state"], "operator_gate");
    assert!(
        site.text("owner", "status")
            .contains("The code lacks the work of")
    );
    site.assert_sound();
}

#[test]
fn goals_are_served_by_their_compute_share() {
    let site = Site::with_goal(WRITABLE);
    site.owner(&format!(
        "start-goal -g small --goal-text Other {WRITABLE} --quota-compute 0.25"
    ))
    .ok();
    site.write("../plan.md", checklist("Part", 0..10));
    for goal in ["g", "small"] {
        site.owner(&format!("todo add -g {goal} --from ../plan.md"))
            .ok();
    }
    let host = host(&site, "shell", WORKS);
    let ran = beat(&site, &format!("--max-turns 10 {host}"));
    assert_eq!(ran.ok()["turns"], 10);
    let calls = calls(&site);
    let for_small = calls.iter().filter(|call| call.starts_with("small "));
    assert_eq!(for_small.count(), 2);
}

#[test]
fn a_spent_budget_is_waited_out() {
    let site = Site::with_goal(&format!(
        "{WRITABLE} --quota-turns 1 --quota-window-hours 1 --accept true"
    ));
    site.add("One");
    site.add("Two");
    let host = host(&site, "shell", WORKS);
    assert_eq!(
        beat(&site, &format!("--until-idle {host}")).ok()["state"],
        "throttled"
    );
    assert_eq!(calls(&site).len(), 1);
    assert_eq!(
        beat(&site, &format!("--max-ticks 12 {host}")).ok()["state"],
        "terminal_no_followup"
    );
}

#[test]
fn a_failed_audit_is_followed_by_a_plan_and_a_repair() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept 'sh tests/check.sh'"));
    site.add("Work");
    let script = r#"case $(wc -l < ../calls | tr -d ' ') in
1) echo light > src/app.css;;
2) echo '- [ ] Make it dark';;
*) echo dark > src/app.css;;
esac"#;
    let ran = beat(
        &site,
        &format!("--max-ticks 20 {}", host(&site, "shell", script)),
    );
    assert_eq!(ran.ok()["state"], "terminal_no_followup");
    assert_eq!(ran.ok()["turns"], 3);
    assert_eq!(
        ran.stderr.matches("the audit failed").count(),
        1,
        "{ran:#?}"
    );
}

#[test]
fn an_audit_that_says_not_yet_is_tried_again_at_no_cost() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept 'echo >> ../audits; exit 75'"));
    site.add("Work");
    let host = host(&site, "shell", WORKS);
    beat(&site, &format!("--max-turns 1 {host}")).ok();
    let tip = site.tip();
    let ran = beat(&site, &format!("--max-ticks 10 {host}"));
    assert_eq!(ran.ok()["turns"], 0, "{ran:#?}");
    assert_eq!(site.tip(), tip, "{ran:#?}");
    assert_eq!(ran.stderr.lines().count(), 3, "{ran:#?}");
    assert_eq!(site.read("../audits").lines().count(), 10);
}

#[test]
fn an_interval_of_nothing_is_refused() {
    beat(&Site::with_goal(""), "--interval-seconds 0 --host codex").refused("usage");
}

#[test]
fn the_prompt_for_a_timer_names_its_goal_and_agent_and_writes_nothing() {
    let site = Site::with_goal("");
    let tip = site.tip();
    let body = string(&site.agent("ann", "heartbeat-prompt --agent-id ann").ok()["task_body"]);
    assert!(
        body.starts_with("Do at most one turn of the loopx goal g: Add dark mode\n"),
        "{body}"
    );
    assert!(
        body.contains("`loopx quota should-run -g g --agent-id ann`"),
        "{body}"
    );
    assert_eq!(site.tip(), tip);
}
