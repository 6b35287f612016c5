//! `import loopx`: the state of the original LoopX.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{assert_skipped, lines, ready};
use crate::support::{Site, each, string};

const STATE: &str = ".loopx/goals/shop/ACTIVE_GOAL_STATE.md";
const RUNS: &str = "../runtime/goals/shop/runs";
const IMPORT: &str = "import loopx . --runtime-root ../runtime --limit 0";
/// The state file of a goal in the original LoopX.
const PAGE: &str = r#"---
objective: "Open the \"shop\""
---
## Non-Goals
- No payments
## User Todo / Owner Review Reading Queue
- [ ] [P0] Which name?
  <!-- loopx:todo todo_id=todo_a1000000aaaa status=open task_class=user_gate decision_scope=direction:goal:name -->
- [x] [P0] May we launch?
  <!-- loopx:todo todo_id=todo_a2000000aaaa status=done task_class=user_gate decision_outcome=approve unblocks_todo_id=todo_b4000000bbbb -->
- [x] May we stock up?
  <!-- loopx:todo todo_id=todo_a3000000aaaa status=done task_class=user_gate decision_outcome=approve unblocks_todo_id=todo_b1000000bbbb -->
- [ ] Look at the window
  <!-- loopx:todo todo_id=todo_a4000000aaaa status=open task_class=user_action -->
## Agent Todo
<!-- loopx:todo-region-v0 role=agent begin -->
<!-- loopx:todo-section-projection-v0 role=agent provider_revision=sqlite:abc:7 -->
- [x] [P0] Stock the shelves
  <!-- loopx:todo todo_id=todo_b1000000bbbb status=done claimed_by=ann evidence=%E8%B4%A7%20in -->
- [ ] [P2] Price the goods
  <!-- loopx:todo todo_id=todo_b2000000bbbb status=open claimed_by=ann validation_command=touch%20ran note=password%3Dhunter2hunter2 -->
- [ ] [P1] Paint the sign
  <!-- loopx:todo todo_id=todo_b3000000bbbb status=open required_decision_scopes=direction:goal:name -->
- [ ] [P1] Launch
  <!-- loopx:todo todo_id=todo_b4000000bbbb status=open validation_command=git%20push -->
- [-] [P3] Count the till
  <!-- loopx:todo todo_id=todo_b5000000bbbb status=deferred resume_when=todo_done:todo_b2000000bbbb validation_command=count%20--token%3Dhunter2hunter2 -->
- [ ] Watch the door
  <!-- loopx:todo todo_id=todo_b6000000bbbb status=open task_class=continuous_monitor cadence=2h next_due_at=2030-01-07T11:00:00Z -->
<!-- loopx:todo-region-v0 role=agent end -->
"#;

/// A project of the original LoopX that was copied from another machine, so that its absolute paths
/// lead nowhere.
fn shop() -> Site {
    let site = Site::new();
    let goal = json!({
        "id": "shop", "status": "active", "repo": "/gone/shop", "state_file": STATE,
        "coordination": { "write_scope": ["src/**"] }, "quota": { "compute": 0.5, "window_hours": 24.0 },
    });
    site.write(
        ".loopx/registry.json",
        format!(
            "{:#}",
            json!({ "common_runtime_root": "/gone", "goals": [goal] })
        ),
    );
    site.write(STATE, PAGE);
    let run = |name: &str, at: &str, class: &str, event: Value| {
        site.write(
            &format!("{RUNS}/{name}"),
            json!({ "quota_event": event }).to_string(),
        );
        json!({ "generated_at": at, "classification": class, "agent_id": "ann", "json_path": format!("/gone/{name}") })
    };
    let spent = "quota_slot_spent";
    let voided = "2030-01-07T08:00:00+00:00";
    let index = lines(&[
        run(
            "old.json",
            "2030-01-01T08:00:00+00:00",
            spent,
            json!({ "slots": 50 }),
        ),
        run(
            "new.json",
            "2030-01-07T07:00:00+00:00",
            spent,
            json!({ "slots": 3 }),
        ),
        run("wrong.json", voided, spent, json!({ "slots": 9 })),
        run(
            "void.json",
            "2030-01-07T08:01:00+00:00",
            "quota_slot_voided",
            json!({ "voided_run_generated_at": voided }),
        ),
    ]);
    site.write(&format!("{RUNS}/index.jsonl"), index);
    site
}

#[test]
fn a_wait_for_a_merge_gets_its_monitor_once() {
    let site = shop();
    site.write(
        STATE,
        PAGE.replace("todo_done:todo_b2000000bbbb", "pr_merged:%237"),
    );
    for _ in 0..2 {
        site.owner(IMPORT).ok();
        assert_eq!(
            each(&site.owner("monitor list").ok()["monitors"], "probe"),
            ["pr_merged:#7"]
        );
    }
    assert!(string(&site.todo("todo_b5000000")["resume_when"]).starts_with("monitor_changed:"));
}

#[test]
fn the_originals_state_becomes_ordinary_records_in_one_commit() {
    let site = shop();
    site.owner("connect").ok();
    let imported = site.owner(IMPORT).ok();
    assert_eq!(imported["goals"], 1);
    assert_eq!(imported["todos"], 6);
    assert_eq!(imported["gates"], 4);
    assert_eq!(site.commits(), 2);
    let goal = site.owner("goal show").ok()["goal"].take();
    assert_eq!(goal["objective"], "Open the \"shop\"");
    assert_eq!(goal["non_goals"], json!(["No payments"]));
    assert_eq!(goal["quota"]["allowed_slots"], 720);
    assert_eq!(goal["quota"]["spent_slots"], 3);
    let done = site.todo("todo_b1000000");
    assert_eq!(done["status"], "done");
    assert_eq!(done["priority"], "P0");
    assert_eq!(done["evidence"][0]["grade"], "asserted");
    assert_eq!(done["evidence"][0]["text"], "货 in");
    assert_eq!(ready(&site), ["Price the goods"]);
    assert_skipped(&imported, "todo_b2", "the claim of ann");
    assert_skipped(&imported, "shop", "1 spend from before");
    site.agent("bob", "todo claim todo_b3").refused("gated");
    site.agent("bob", "todo claim todo_b5")
        .refused("dependency_pending");
    site.agent("bob", "todo claim todo_b2").ok();
    site.wait_minutes(121);
    assert!(ready(&site).contains(&"Watch the door".to_owned()));
    for view in ["status", "review-packet", "handoff", "history", "diff ~2"] {
        site.text("owner", view);
    }
    site.assert_sound();
}

#[test]
fn nothing_in_the_source_has_the_owners_authority() {
    let site = shop();
    site.agent("ann", IMPORT).refused("owner_required");
    assert_eq!(site.owner(&format!("{IMPORT} --dry-run")).ok()["todos"], 6);
    assert_eq!(site.git("for-each-ref refs/loopx"), "");
    let imported = site.owner(IMPORT).ok();
    assert_skipped(&imported, "todo_a2", "asks again");
    assert_skipped(&imported, "todo_b4", "guarded");
    assert_skipped(&imported, "todo_b5", "secret");
    assert!(!format!("{imported}{}", site.git("log -p refs/loopx/state")).contains("hunter2"));
    assert_eq!(
        site.owner("gate show gate_a3000000").ok()["gate"]["status"],
        "approved"
    );
    site.agent("bob", "todo claim todo_b4").refused("gated");
    site.agent("bob", "todo claim todo_b2").ok();
    site.write("src/prices", "1");
    site.agent("bob", "todo complete --summary Priced").ok();
    assert!(!site.dir.join("ran").exists());
    assert!(each(&site.owner("gate list").ok()["gates"], "kind").contains(&"authorise".to_owned()));
}

#[test]
fn a_repeat_adds_what_is_new_and_undoes_nothing() {
    let site = shop();
    site.owner(IMPORT).ok();
    site.owner("todo update todo_b2 --priority P4").ok();
    site.owner("gate approve gate_a1000000").ok();
    site.owner("configure-goal --quota-compute 0.1").ok();
    assert_eq!(site.owner(IMPORT).ok()["changed"], false);
    site.write(STATE, format!("{PAGE}- [ ] [P0] Sweep\n"));
    let again = site.owner(IMPORT).ok();
    assert_eq!(again["goals"], 0);
    assert_eq!(again["todos"], 1);
    assert_eq!(again["gates"], 0);
    assert_eq!(again["notes"], 0);
    assert_eq!(ready(&site), ["Sweep", "Paint the sign", "Price the goods"]);
    let quota = site.should_run("bob")["quota"].take();
    assert_eq!(quota["allowed_slots"], 144);
    assert_eq!(quota["spent_slots"], 3);
    site.assert_sound();
}

#[test]
fn a_newer_store_is_read_with_its_log_and_left_untouched() {
    let site = shop();
    let hash: String = Sha256::digest("shop")
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let folder = site.at("runtime/authority/sqlite-v0").dir;
    let file = folder.join(format!("authority-{hash}.sqlite"));
    let database = rusqlite::Connection::open(&file).unwrap();
    let schema =
        r#"create table head (cursor, projection); insert into head values (6, '{"todos":[]}');"#;
    database
        .execute_batch(&format!("{schema} pragma journal_mode = wal;"))
        .unwrap();
    assert_eq!(site.owner(&format!("{IMPORT} --dry-run")).ok()["todos"], 6);
    let head = json!({ "todos": [{ "todo_id": "todo_c1", "role": "agent", "status": "open", "text": "[P3] From the log" }] });
    database
        .execute(
            "update head set cursor = 8, projection = ?1",
            [head.to_string()],
        )
        .unwrap();
    // Another process reads the files: closing one here would drop this process's SQLite locks on
    // it.
    let seen = || site.sh("cd ../runtime/authority/sqlite-v0; ls; git hash-object *");
    let before = seen();
    site.sh("chmod -R a-w ../runtime");
    let ran = site.owner(IMPORT);
    site.sh("chmod -R u+w ../runtime");
    ran.ok();
    assert_eq!(ready(&site), ["From the log"]);
    assert_eq!(seen(), before);
    drop(database);
    std::fs::write(&file, &std::fs::read(&file).unwrap()[..5000]).unwrap();
    assert!(string(&site.owner(IMPORT).refused("invalid_input")["error"]).contains(&hash));
}

#[test]
fn a_damaged_file_is_named_with_its_line_and_nothing_is_imported() {
    let cut = |before: &str| PAGE[..PAGE.find(before).unwrap()].to_owned();
    let site = shop();
    let index = format!("{RUNS}/index.jsonl");
    for (file, text, expected) in [
        (
            STATE,
            cut("---\n## Non"),
            "STATE.md: line 1: the front matter",
        ),
        (STATE, cut("evidence="), "STATE.md: line 19: the comment"),
        (
            STATE,
            cut("- [ ] [P1] Launch"),
            "STATE.md: line 16: this list of todos has no end",
        ),
        (
            STATE,
            PAGE.replace("[ ] [P1] Launch", "[x] Launch"),
            "STATE.md: line 24: the box says done",
        ),
        (
            STATE,
            PAGE.replace("todo_id=todo_b3", "todo_id=todo_b2"),
            "STATE.md: line 22: `todo_b2000000bbbb` is also",
        ),
        (
            STATE,
            PAGE.replace("%B4%A7", "%B"),
            "STATE.md: line 18: `evidence",
        ),
        (
            ".loopx/registry.json",
            "{\n\"goals\": [".to_owned(),
            "registry.json: line 2: the JSON is cut short",
        ),
        (
            &index,
            site.read(&index) + "{\"gener",
            "index.jsonl: line 5: the JSON is cut short",
        ),
    ] {
        let sound = site.read(file);
        site.write(file, text);
        let error = string(&site.owner(IMPORT).refused("invalid_input")["error"]);
        assert!(error.contains(expected), "{error}");
        site.write(file, sound);
    }
    assert_eq!(site.git("for-each-ref refs/loopx"), "");
}
