//! The original's goals, todos and user gates.

use serde_json::json;

use super::{ANN, add, owner, run, site_with_todo};
use crate::support::{Site, each, string};

#[test]
fn a_goal_is_set_up_with_its_lines() {
    let site = Site::new();
    let started = owner(
        &site,
        "connect --objective 'Add dark mode' --no-global-sync --goal-doc GOAL.md",
    );
    assert_eq!(started["goal_id"], "site-goal");
    assert!(string(&started["ignored"][0]).starts_with("--goal-doc"));
    assert_eq!(
        owner(&site, "bootstrap --objective 'Add dark mode'")["created"],
        false
    );
    let before = site.tip();
    let registered = owner(
        &site,
        "register-agent --goal-id site-goal --agent-id ann --agent-id bob --execute",
    );
    assert_eq!(registered["registered_agents"], json!(["ann", "bob"]));
    owner(
        &site,
        "handoff-mode set --goal-id site-goal --mode soft_claim",
    );
    run(&site, "register-agent --goal-id other --agent-id ann").refused("not_found");
    assert_eq!(site.tip(), before);

    let terms =
        "--quota-compute 0.05 --quota-window-hours 1 --write-scope 'src/*.{css,js},docs' --execute";
    let goal = owner(
        &site,
        &format!("configure-goal --goal-id site-goal {terms}"),
    )["goal"]
        .take();
    assert_eq!(goal["write_scope"], json!(["src/*.{css,js}", "docs"]));
    assert_eq!(goal["quota"]["allowed_slots"], 3);
    let elsewhere = "--registry ../site/.loopx/registry.json --runtime-root /nowhere status";
    assert_eq!(
        owner(&site.at("elsewhere"), elsewhere)["attention_queue"]["items"][0]["goal_id"],
        "site-goal"
    );
    owner(
        &site,
        "start-goal --guided --project . --goal-text Other --goal-id other --host-surface shell",
    );
}

#[test]
fn a_user_gate_is_answered_by_the_owner_alone() {
    let (site, todo) = site_with_todo();
    let scope = "--decision-scope direction:action:colours --blocks-agent ann --goal-bound";
    let gate = add(
        &site,
        &format!(
            "--role user --task-class user_gate --text 'Black?' --unblocks-todo-id {todo} {scope}"
        ),
    );
    let chore = add(
        &site,
        "--role user --task-class user_action --text 'Renew the domain' --note Soon --priority P2",
    );
    let answer = run(&site, &format!("quota should-run {ANN}")).ok();
    assert_eq!(answer["should_run"], false);
    assert_eq!(answer["effective_action"], "operator_gate_notify");
    assert_eq!(
        answer["interaction_contract"]["user_channel"]["actions"],
        json!(["Black?", "Renew the domain\nSoon"])
    );
    assert_eq!(
        each(
            &owner(&site, "todo list --role user")["todos"],
            "task_class"
        ),
        ["user_gate", "user_action"]
    );

    let approve = format!(
        "todo complete --goal-id g --todo-id {gate} --decision-outcome approve --evidence Yes"
    );
    run(&site, &format!("{approve} --agent-id ann --as-owner")).refused("owner_required");
    assert_eq!(owner(&site, &approve)["completed"], true);
    assert_eq!(site.should_run("ann")["should_run"], true);
    owner(&site, &format!("todo complete --todo-id {chore}"));
    assert_eq!(
        owner(&site, &format!("todo list --todo-id {chore}"))["todo"]["status"],
        "done"
    );

    let all = add(
        &site,
        "--role user --task-class user_gate --text 'Go on?' --global-gate",
    );
    owner(
        &site,
        &format!("todo complete --todo-id {all} --decision-outcome reject"),
    );
    assert_eq!(site.todo(&todo)["status"], "blocked");
}

#[test]
fn todos_keep_their_notes_statuses_checks_and_cadence() {
    let site = Site::with_goal("--write-scope src,docs");
    let blocked = site.todo(&add(
        &site,
        "--text Safari --status blocked --note 'No Mac' --required-write-scope src,docs",
    ));
    assert_eq!(blocked["status"], "blocked");
    assert_eq!(blocked["reason"], "No Mac");
    assert_eq!(blocked["required_write_scopes"], json!(["src", "docs"]));
    run(&site, "todo add --text Free --status done").refused("invalid_input");

    let watch = "--task-class continuous_monitor --target-key ci --cadence 30m --expires-at 2031-01-01T00:00:00Z";
    let recurring = add(
        &site,
        &format!("--role agent --text 'Watch CI' {watch} --watch-only"),
    );
    assert_eq!(site.todo(&recurring)["standing"], "waiting");
    site.wait_minutes(31);
    assert_eq!(
        site.should_run("ann")["selected_todo"]["text"],
        "Watch CI (ci)"
    );
    let probed = add(&site, &format!("--text Probed {watch} --probe true"));
    assert_eq!(
        each(&site.owner("monitor list").ok()["monitors"], "todo_id"),
        [probed]
    );

    let checked = add(
        &site,
        r#"--text Checked --claimed-by ann --validation-command-json '["test", "a b", "=", "c"]'"#,
    );
    run(
        &site,
        &format!("todo claim --todo-id {checked} --claimed-by ann"),
    )
    .ok();
    let refused = run(&site, &format!("todo complete {ANN}")).refused("validation_failed");
    assert_eq!(refused["validation_blocked_completion"], true);
    assert_eq!(refused["check"]["exit_code"], 1);
}
