//! The original LoopX's command lines, replayed as its scripts would type them.

use serde_json::{Value, json};

use crate::support::{Ran, Site, each, string};

const ANN: &str = "--goal-id g --agent-id ann";

/// A caller with no terminal and no variable: only the line says who it is.
fn run(site: &Site, line: &str) -> Ran {
    Ran::of(&mut site.loopx(&format!("--format json {line}")))
}

fn owner(site: &Site, line: &str) -> Value {
    run(site, &format!("--as-owner {line}")).ok()
}

fn add(site: &Site, line: &str) -> String {
    string(&owner(site, &format!("todo add --goal-id g {line}"))["todo_id"])
}

fn site_with_todo() -> (Site, String) {
    let site = Site::with_goal("--write-scope src");
    let todo = add(
        &site,
        "--role agent --text '[P0] Dark colours' --task-class advancement_task",
    );
    (site, todo)
}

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
    assert_eq!(
        (&goal["write_scope"], &goal["quota"]["allowed_slots"]),
        (&json!(["src/*.{css,js}", "docs"]), &json!(3))
    );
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
fn the_seven_steps_are_one_turn_charged_once() {
    let (site, todo) = site_with_todo();
    let turn = format!("{ANN} --todo-id {todo} --turn-instance-id t1");
    let ask = format!(
        "quota should-run {turn} --runtime-profile generic_cli --turn-envelope --include-detail scheduler"
    );
    let answer = run(&site, &ask).ok();
    assert_eq!(
        (&answer["effective_action"], &answer["quota"]["state"]),
        (&json!("normal_run"), &json!("eligible"))
    );
    assert_eq!(answer["selected_todo"]["claim_required_before_work"], true);

    let key = "--task-lease-idempotency-key k";
    let claim = format!("todo claim {ANN} --todo-id {todo} --claimed-by ann {key}");
    let lease = run(&site, &claim).ok()["lease"].take();
    assert_eq!(run(&site, &claim).ok()["lease"], lease);
    run(&site, &format!("{claim}2")).refused("already_claimed");

    let version = &lease["version"];
    let complete = format!(
        "todo complete {turn} {key} --task-lease-expected-version {version} --evidence 'All done' --note Dark --no-follow-up"
    );
    assert_eq!(
        run(&site, &complete).refused("evidence_required")["reason_code"],
        "evidence_required"
    );
    site.write("src/app.css", "dark");
    let done = run(&site, &complete).ok();
    assert_eq!(
        (&done["completed"], &done["status"]),
        (&json!(true), &json!("done"))
    );
    let scale = "--delivery-batch-scale implementation --delivery-outcome outcome_progress";
    assert_eq!(
        run(
            &site,
            &format!("refresh-state {turn} --classification shipped {scale}")
        )
        .ok()["appended"],
        true
    );
    let spent = run(
        &site,
        &format!("quota spend-slot {turn} --slots 1 --source heartbeat --execute"),
    )
    .ok();
    assert_eq!(
        (&spent["after"]["spent_slots"], &spent["turn_instance_id"]),
        (&json!(1), &json!("t1"))
    );
    assert_eq!(
        each(&site.todo(&todo)["notes"], "text"),
        ["shipped\nOutcome: outcome_progress"]
    );
    site.assert_sound();
}

#[test]
fn a_spend_ends_a_turn_of_progress_and_the_key_serves_again() {
    let (site, todo) = site_with_todo();
    let claim = format!("todo claim {ANN} --todo-id {todo} --task-lease-idempotency-key k");
    let spend = format!("quota spend-slot {ANN} --todo-id {todo} --source heartbeat --execute");
    let first = run(&site, &claim).ok();
    run(&site, &spend).refused("evidence_required");
    site.write("src/app.css", "half");
    assert_eq!(
        run(&site, &format!("refresh-state {ANN} --classification half")).ok()["todo_id"],
        todo
    );
    assert_eq!(run(&site, &spend).ok()["turn_id"], first["turn_id"]);
    assert_ne!(run(&site, &claim).ok()["turn_id"], first["turn_id"]);
}

#[test]
fn the_next_actions_run_as_given_and_our_keys_stay() {
    let (site, todo) = site_with_todo();
    let (ours, theirs) = (
        site.should_run("ann"),
        run(&site, &format!("quota should-run {ANN}")).ok(),
    );
    assert_eq!(ours.get("interaction_contract"), None);
    for (key, value) in ours.as_object().unwrap() {
        match value.as_object() {
            Some(inner) => inner
                .iter()
                .for_each(|(name, value)| assert_eq!(&theirs[key][name], value)),
            None => assert_eq!(&theirs[key], value),
        }
    }
    let follow = || {
        let answer = run(&site, &format!("quota should-run {ANN}")).ok();
        site.sh(&string(
            &answer["interaction_contract"]["cli_channel"]["next_cli_actions"][0],
        ))
    };
    follow();
    site.write("src/app.css", "dark");
    follow();
    assert_eq!(site.todo(&todo)["status"], "done");
    assert!(follow().contains("gate"), "the audit asks the owner");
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
    assert_eq!(
        (&answer["should_run"], &answer["effective_action"]),
        (&json!(false), &json!("operator_gate_notify"))
    );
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
    assert_eq!(
        (&blocked["status"], &blocked["reason"]),
        (&json!("blocked"), &json!("No Mac"))
    );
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
    assert_eq!(
        (
            &refused["validation_blocked_completion"],
            &refused["check"]["exit_code"]
        ),
        (&json!(true), &json!(1))
    );
}

#[test]
fn a_lease_is_acquired_renewed_handed_over_and_released() {
    let (site, todo) = site_with_todo();
    let on = format!("--goal-id g --todo-id {todo}");
    let lease = |line: &str| {
        run(
            &site,
            &format!("task-lease {line} {on} --idempotency-key k --expected-version 1"),
        )
    };
    assert_eq!(
        lease("acquire --owner ann --ttl-seconds 600 --write-scope 'src/**'").ok()["acquired"],
        true
    );
    run(
        &site,
        &format!("todo claim {on} --claimed-by ann --task-lease-idempotency-key k"),
    )
    .ok();
    lease("acquire --owner bob").refused("already_claimed");
    assert_ne!(
        lease("renew --owner ann").ok()["lease"],
        lease("renew --owner ann").ok()["lease"]
    );

    let context = json!({ "work_summary": "Half done", "key_decisions": [{ "decision": "Grey", "rationale": "softer" }] });
    site.write("../context.json", context.to_string());
    let ids = "--session-id s --operation-id o --expected-revision r";
    run(
        &site,
        &format!("handoff prepare {on} --agent-id ann {ids} --from-context ../context.json"),
    )
    .ok();
    let shown = Ran::of(&mut site.loopx(&format!(
        "handoff inspect {on} --agent-id bob --format digest"
    )))
    .succeeded();
    assert!(
        shown.contains("Half done") && shown.contains("Grey: softer"),
        "{shown}"
    );
    lease("transfer --owner ann --new-owner bob --new-idempotency-key k2 --transfer-claim").ok();
    run(&site, &format!("handoff adopt {on} --agent-id bob {ids}")).ok();
    assert_eq!(
        run(&site, &format!("task-lease inspect {on}")).ok()["lease"]["owner"],
        "bob"
    );
    lease("release --owner bob").ok();
    assert_eq!(site.todo(&todo)["claimed_by"], Value::Null);
}

#[test]
fn its_generic_host_and_validator_run_unchanged() {
    let (site, todo) = site_with_todo();
    site.write(
        "../host.sh",
        r#"cat > ../request.json; echo dark >> src/app.css
key=$(sed 's/.*"turn_key":"\([^"]*\)".*/\1/' ../request.json)
printf '{"schema_version": "loopx_turn_result_v0", "turn_key": "%s", "result_kind": "validated_completion",
"completed_phases": ["host_execute", "typed_result"], "classification": "dark_added", "next_action": "None",
"delivery_outcome": "outcome_progress", "work_evidence": ["src/gone.css"]}' "$key""#,
    );
    let turn = |wanted: &str| {
        let host = r#"--host generic-cli --host-command-json '["sh", "../host.sh"]' --turn-instance-id t --execute"#;
        run(
            &site,
            &format!(
                r#"turn run-once {ANN} --project . {host} --validation-command-json '["grep", "{wanted}"]'"#
            ),
        )
    };
    let plan = run(
        &site,
        &format!("turn plan {ANN} --host generic-cli --execution-mode isolated-headless"),
    )
    .ok();
    assert_eq!(plan["route"]["kind"], "ready_for_host");
    let failed = turn("something else").refused("validation_failed");
    assert_eq!(
        (&failed["status"], &site.todo(&todo)["status"]),
        (&json!("failed"), &json!("open"))
    );
    site.wait_minutes(60);
    let done = turn("dark_added").ok();
    assert_eq!(
        (&done["status"], &done["reason"]),
        (&json!("committed"), &json!("dark_added"))
    );
    assert_eq!(site.todo(&todo)["status"], "done");
    let request: Value = serde_json::from_str(&site.read("../request.json")).unwrap();
    let action = &request["turn_envelope"]["action"];
    assert_eq!(request["schema_version"], "loopx_turn_host_request_v0");
    assert_eq!(
        (
            &action["selected_todo"]["todo_id"],
            &action["recommended_action"]
        ),
        (&json!(todo), &json!("Dark colours"))
    );
}

#[test]
fn the_reading_commands_have_its_keys() {
    let (site, todo) = site_with_todo();
    for (line, pointer, value) in [
        ("doctor --deep", "/ok", json!(true)),
        (
            "todo list --goal-id g --role agent",
            "/agent_todos/open_count",
            json!(1),
        ),
        (
            &format!("todo list --goal-id g --todo-id {todo}"),
            "/todo/title",
            json!("Dark colours"),
        ),
        (
            &format!("todo list --todo-id {}0123456789abcdef", &todo[..13]),
            "/todo/todo_id",
            json!(todo),
        ),
        (
            "history --goal-id g --limit 1",
            "/runs/0/classification",
            json!("add"),
        ),
        (
            "diagnose --goal-id g --limit 5",
            "/selected/waiting_on",
            json!("codex"),
        ),
        ("review-packet --goal-id g", "/goal_id", json!("g")),
        (
            &format!("heartbeat-prompt {ANN} --runtime-profile codex_cli --thin"),
            "/agent_id",
            json!("ann"),
        ),
        (
            "commands",
            "/groups/0/commands/0/command",
            json!("loopx connect"),
        ),
    ] {
        assert_eq!(
            run(&site, line).ok().pointer(pointer),
            Some(&value),
            "{line}"
        );
    }
}

#[test]
fn what_we_lack_gets_a_pointer_that_works_and_a_typo_a_suggestion() {
    let (site, _) = site_with_todo();
    for line in [
        "operator-gate --goal-id g --decision approve --reason-summary Fine",
        "quota void-slot --goal-id g --void-generated-at x --execute",
        "quota monitor-poll --goal-id g --result-hash h",
        "todo archive-completed --goal-id g",
        "turn run-once --host dsh",
        "refresh-state --help",
    ] {
        let refused = run(&site, line).refused("not_offered");
        assert!(string(&refused["error"]).contains("docs/migrating.md"));
        site.sh(&string(&refused["hint"]));
    }
    assert!(string(&run(&site, "statsu").refused("usage")["error"]).contains("'status'"));
    assert!(
        string(&run(&site, "sync-global").refused("usage")["error"]).contains("docs/migrating.md")
    );
    assert!(!site.text("ann", "todo add --help").contains("--task-class"));
}

#[test]
fn text_that_looks_like_its_options_stays_text() {
    let site = Site::with_goal("");
    for (line, text) in [
        ("--role agent --text=--execute", "--execute"),
        (
            "--role agent --text '--role user, or not'",
            "--role user, or not",
        ),
        ("--role agent -- --registry", "--registry"),
        ("--role agent bootstrap", "bootstrap"),
    ] {
        assert_eq!(site.todo(&add(&site, line))["text"], text);
    }
    run(&site, "todo add --text --execute word").refused("usage");
    run(&site, "todo add --text x --role").refused("usage");
    run(
        &site,
        "turn run-once --host generic-cli --host-command-json sh",
    )
    .refused("invalid_input");
}
