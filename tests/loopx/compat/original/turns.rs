//! The original's turn: its steps, its leases and handoffs, and its generic host.

use serde_json::{Value, json};

use super::{ANN, run, site_with_todo};
use crate::support::{Ran, each, string};

#[test]
fn the_seven_steps_are_one_turn_charged_once() {
    let (site, todo) = site_with_todo();
    let turn = format!("{ANN} --todo-id {todo} --turn-instance-id t1");
    let ask = format!(
        "quota should-run {turn} --runtime-profile generic_cli --turn-envelope --include-detail scheduler"
    );
    let answer = run(&site, &ask).ok();
    assert_eq!(answer["effective_action"], "normal_run");
    assert_eq!(answer["quota"]["state"], "eligible");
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
    assert_eq!(done["completed"], true);
    assert_eq!(done["status"], "done");
    let scale = "--delivery-batch-scale implementation --delivery-outcome outcome_progress";
    let refresh = format!("refresh-state {turn} --classification shipped {scale}");
    assert_eq!(run(&site, &refresh).ok()["appended"], true);
    let spent = run(
        &site,
        &format!("quota spend-slot {turn} --slots 1 --source heartbeat --execute"),
    )
    .ok();
    assert_eq!(spent["after"]["spent_slots"], 1);
    assert_eq!(spent["turn_instance_id"], "t1");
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
fn a_step_that_names_no_todo_replays_after_the_agent_has_gone_on_to_another() {
    let (site, first) = site_with_todo();
    let second = site.add("Second");
    let steps = [
        format!("refresh-state {ANN} --next-action More --idempotency-key r"),
        format!("quota spend-slot {ANN} --source heartbeat --idempotency-key s"),
    ];
    run(&site, &format!("todo claim {ANN} --todo-id {first}")).ok();
    site.write("src/app.css", "half");
    for step in &steps {
        run(&site, step).ok();
    }
    run(&site, &format!("todo claim {ANN} --todo-id {second}")).ok();
    let tip = site.tip();
    for step in &steps {
        run(&site, step).ok();
    }
    assert_eq!(site.tip(), tip);
}

#[test]
fn the_next_actions_run_as_given_and_our_keys_stay() {
    let (site, todo) = site_with_todo();
    let ours = site.should_run("ann");
    let theirs = run(&site, &format!("quota should-run {ANN}")).ok();
    assert_eq!(ours.get("interaction_contract"), None);
    for (key, value) in ours.as_object().unwrap() {
        let Some(inner) = value.as_object() else {
            assert_eq!(&theirs[key], value, "{key}");
            continue;
        };
        for (name, value) in inner {
            assert_eq!(&theirs[key][name], value, "{key}.{name}");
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
    let renewed = lease("renew --owner ann").ok();
    let renewed_again = lease("renew --owner ann").ok();
    assert_ne!(renewed["lease"], renewed_again["lease"]);

    let context = json!({
        "work_summary": "Half done",
        "key_decisions": [{ "decision": "Grey", "rationale": "softer" }],
    });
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
    assert!(shown.contains("Half done"), "{shown}");
    assert!(shown.contains("Grey: softer"), "{shown}");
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
    assert_eq!(failed["status"], "failed");
    assert_eq!(site.todo(&todo)["status"], "open");
    site.wait_minutes(60);
    let done = turn("dark_added").ok();
    assert_eq!(done["status"], "committed");
    assert_eq!(done["reason"], "dark_added");
    assert_eq!(site.todo(&todo)["status"], "done");
    let request: Value = serde_json::from_str(&site.read("../request.json")).unwrap();
    let action = &request["turn_envelope"]["action"];
    assert_eq!(request["schema_version"], "loopx_turn_host_request_v0");
    assert_eq!(action["selected_todo"]["todo_id"], todo);
    assert_eq!(action["recommended_action"], "Dark colours");
}
