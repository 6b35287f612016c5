//! `--access`: what each host is started with, and the gate that a denial raises.

use serde_json::{Value, json};

use super::adapters::{answer, stand_in};
use super::hosted_turn::{WORK, ready, says, strikes};
use crate::support::{Site, assert_mentions, each, shown, string};

fn arguments(site: &Site, host: &str, flags: &str) -> String {
    let script = format!("{WORK}\n{}", answer(host, "validated_progress", 10));
    stand_in(site, host, flags, &script).1
}

#[test]
fn each_level_is_put_in_the_hosts_terms_and_the_owner_key_is_hidden() {
    for (host, access, wanted, unwanted) in [
        ("claude-code", "edits", "owner.key)", "\"sandbox\""),
        (
            "claude-code",
            "sandbox",
            "\"failIfUnavailable\":true",
            "bypassPermissions",
        ),
        ("claude-code", "full", "bypassPermissions", "\"sandbox\""),
        ("codex", "edits", "owner.key\"=\"deny\"", "network"),
        ("codex", "sandbox", ".npm\"=\"write\"", "danger"),
        ("codex", "full", "-s danger-full-access", "permissions"),
    ] {
        let (site, _) = ready(&format!("--access {access}"));
        let arguments = arguments(&site, host, "");
        assert!(arguments.contains(wanted), "{host} {access}: {arguments}");
        assert!(
            !arguments.contains(unwanted),
            "{host} {access}: {arguments}"
        );
    }
}

#[test]
fn the_users_own_sandbox_for_codex_wins() {
    let (site, _) = ready("");
    for (options, start) in [
        ("-c sandbox_mode=read-only", "exec -c approval_policy"),
        ("--approve-for-me", "exec --approve-for-me -c hooks="),
        (
            "-c sandbox_workspace_write.network_access=true",
            "exec -s workspace-write",
        ),
    ] {
        let arguments = arguments(&site, "codex", &format!("-- {options}"));
        assert!(arguments.starts_with(start), "{arguments}");
    }
}

#[test]
fn only_the_owner_gives_access() {
    let site = Site::new();
    site.agent("ann", "start-goal --goal-text Work --access full")
        .ok();
    assert_eq!(site.owner("goal show").ok()["goal"]["access"], "edits");
    site.agent("ann", "configure-goal --access full")
        .refused("owner_required");
    let gate = each(&site.owner("gate list").ok()["gates"], "gate_id").remove(0);
    assert!(
        site.text("owner", &format!("gate show {gate}"))
            .contains("with no sandbox")
    );
}

/// A turn of Claude Code's in which it was denied this command.
fn denied(site: &Site, line: &str, work: &str, kind: &str) -> Value {
    let result = json!({
        "type": "result", "structured_output": {"result_kind": kind},
        "permission_denials": [{"tool_name": "Bash", "tool_input": {"command": line}}],
    });
    stand_in(
        site,
        "claude-code",
        "",
        &format!("{work}\n{}", says(&result)),
    )
    .0
    .json()
}

#[test]
fn denials_become_one_gate_which_holds_all_work_once_two_todos_have_fallen_short() {
    let (site, first) = ready("");
    let [second, third, _] = ["Second", "Third", "Fourth"].map(|text| site.add(text));
    let turn = denied(&site, "npm install left-pad", "", "repair_required");
    assert_eq!(turn["denied"], json!(["npm install left-pad"]));
    denied(&site, "make", WORK, "validated_completion");
    assert_eq!(site.todo(&second)["status"], "done");
    assert_eq!(
        denied(&site, "make", "", "user_action_required")["todo_id"],
        third
    );
    assert_eq!(strikes(&site, &first), 0);
    assert_eq!(site.should_run("a")["decision"], "ask");

    let gate = string(&turn["gate_id"]);
    assert_eq!(
        each(&site.owner("gate list").ok()["gates"], "gate_id"),
        [&*gate]
    );
    assert_mentions(&shown(&site, &gate), "denied `npm install left-pad`");
    site.agent("ann", &format!("gate approve {gate}"))
        .refused("owner_required");
    site.owner(&format!("gate approve {gate}")).ok();
    assert!(arguments(&site, "claude-code", "").contains("\"sandbox\""));
    site.assert_sound();
}

#[test]
fn after_a_no_the_owner_is_not_asked_again() {
    let (site, id) = ready("");
    let gate = string(&denied(&site, "make", "", "repair_required")["gate_id"]);
    site.owner(&format!("gate reject {gate}")).ok();
    assert_eq!(
        denied(&site, "make", "", "repair_required")["gate_id"],
        Value::Null
    );
    assert_eq!(strikes(&site, &id), 1);
}

#[test]
fn what_no_access_would_allow_is_recorded_and_raises_no_gate() {
    let (site, _) = ready("");
    for line in ["git push", "cat ~/.config/loopx/owner.key"] {
        let turn = denied(&site, line, WORK, "validated_progress");
        assert_eq!(turn["denied"], json!([line]));
        assert_eq!(turn["gate_id"], Value::Null);
    }
}
