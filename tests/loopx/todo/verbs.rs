//! The `todo` commands, and the order in which work is handed out.

use crate::support::{Site, each, string};

pub fn site() -> Site {
    Site::with_goal("--write-scope '**' --validation-command true")
}

/// The texts of the todos that `who` could claim, in the order in which they are offered.
pub fn ready(site: &Site, who: &str) -> Vec<String> {
    each(&site.agent(who, "todo list --ready").ok()["todos"], "text")
}

pub fn finish(site: &Site, who: &str, id: &str) {
    site.agent(who, &format!("todo claim {id}")).ok();
    site.sh(&format!("echo {id} >> src/app.css"));
    site.agent(who, &format!("todo complete {id} --summary Done"))
        .ok();
}

#[test]
fn work_goes_by_priority_then_own_continuation_then_creation() {
    let site = site();
    let ids = [
        "late --priority p3",
        "first",
        "second",
        "urgent --priority P0",
    ]
    .map(|line| site.add(line));
    site.agent("a", &format!("todo claim {}", ids[2])).ok();
    site.agent("a", "todo release").ok();
    assert_eq!(ready(&site, "a"), ["urgent", "second", "first", "late"]);
    assert_eq!(ready(&site, "b"), ["urgent", "first", "second", "late"]);
    site.agent(
        "b",
        &format!("todo update {} --priority P0 --text sooner", ids[0]),
    )
    .ok();
    assert_eq!(site.agent("b", "todo claim").ok()["todo_id"], ids[0]);

    let page = site.agent("b", "todo list --limit 2").ok();
    assert_eq!(each(&page["todos"], "text"), ["sooner", "urgent"]);
    assert_eq!(page["total"], 4);
    assert_eq!(page["truncated"], true);
}

#[test]
fn no_verb_can_make_a_cycle() {
    let site = site();
    let a = site.add("a");
    let b = site.add(&format!("b --after {a}"));
    let c = site.add(&format!("c --after {b}"));
    site.write(
        "plan.yaml",
        "- {text: x, key: x, after: [y]}\n- {text: y, key: y, after: [x]}\n",
    );
    let tip = site.tip();
    for line in [
        format!("update {a} --after {a}"),
        format!("update {a} --after {c}"),
        format!("supersede {a} --by {c}"),
        "add --from plan.yaml".to_owned(),
    ] {
        site.agent("a", &format!("todo {line}"))
            .refused("dependency_cycle");
    }
    assert_eq!(site.tip(), tip);
}

#[test]
fn a_todo_goes_only_to_an_agent_that_fits_it() {
    let site = site();
    let browser = site.add("look --required-capability browser,shell");
    let meant = site.add("review --for b");
    assert!(ready(&site, "a").is_empty());
    assert_eq!(ready(&site, "b"), ["review"]);
    site.agent("a", &format!("todo claim {browser}"))
        .refused("capability_missing");
    site.agent("a", &format!("todo claim {meant}"))
        .refused("not_assigned");
    site.agent("a", &format!("todo update {meant} --for a"))
        .refused("owner_required");
    let able = site
        .agent("a", "quota should-run --available-capability Browser")
        .ok();
    assert_eq!(able["selected_todo"]["todo_id"], browser);
    assert_eq!(
        site.agent("a", "todo claim --available-capability browser")
            .ok()["todo_id"],
        browser
    );
}

#[test]
fn todos_with_overlapping_scopes_are_not_held_together() {
    let site = site();
    let [wide, narrow, apart] = ["src/**", "src/app.css", "docs/**"]
        .map(|glob| site.add(&format!("'{glob}' --required-write-scope '{glob}'")));
    site.agent("a", &format!("todo claim {wide}")).ok();
    site.agent("b", &format!("todo claim {narrow}"))
        .refused("write_scope_conflict");
    assert_eq!(site.agent("b", "todo claim").ok()["todo_id"], apart);
    site.write("src/app.css", "dark\n");
    site.agent("a", "todo complete --summary Done").ok();
    assert_eq!(ready(&site, "c"), ["src/app.css"]);
}

#[test]
fn a_lapsed_lease_does_not_come_back_into_a_scope_that_another_holds() {
    let site = site();
    let [first, second] = ["first", "second"]
        .map(|text| site.add(&format!("{text} --required-write-scope 'src/**'")));
    site.agent("a", "todo claim").ok();
    site.wait_minutes(46);
    site.agent("b", &format!("todo claim {second}")).ok();
    site.agent("a", "task-lease renew")
        .refused("write_scope_conflict");
    site.agent("a", "todo update --note Back").ok();
    assert_eq!(site.todo(&first)["lease"]["active"], false);
}

#[test]
fn a_completion_can_add_the_next_todo_and_claim_it() {
    let site = site();
    site.add("first");
    site.agent("a", "todo claim").ok();
    site.write("src/app.css", "dark\n");
    let done = site
        .agent(
            "a",
            "todo complete --summary Done --next-agent-todo second --claim-next",
        )
        .ok();
    assert_eq!(done["next"]["todo_id"], done["next_todo_ids"][0]);
    assert!(string(&done["next"]["packet"]).contains("Todo: second"));
    site.write("src/more.css", "dark\n");
    let last = site
        .agent("a", "todo complete --summary Done --claim-next")
        .ok();
    assert!(last["next"].is_null());
    assert_eq!(last["next_command"], "loopx goal audit");
}

#[test]
fn parking_a_todo_ends_its_turn_until_it_is_reopened() {
    for status in ["blocked", "deferred"] {
        let site = site();
        let id = site.add("work");
        site.agent("a", "todo claim").ok();
        site.agent("b", &format!("todo update {id} --status {status}"))
            .refused("already_claimed");
        site.agent(
            "a",
            &format!("todo update --status {status} --reason 'No key yet'"),
        )
        .ok();
        let todo = site.todo(&id);
        assert_eq!(todo["status"], status);
        assert_eq!(todo["reason"], "No key yet");
        assert!(todo["claimed_by"].is_null());
        assert!(
            string(&site.should_run("a")["reason"]).ends_with(&format!("is {status}: No key yet"))
        );
        assert!(
            site.text("a", "todo list")
                .ends_with("work  (No key yet)\n")
        );
        site.agent("a", &format!("todo claim {id}"))
            .refused("not_ready");
        site.agent("a", &format!("todo update {id} --status open"))
            .ok();
        assert_eq!(ready(&site, "a"), ["work"]);
    }
}

#[test]
fn closed_work_takes_notes_and_only_the_owner_reopens_it() {
    let site = site();
    let id = site.add("work");
    finish(&site, "a", &id);
    for verb in [
        "claim",
        "complete",
        "release",
        "supersede",
        "update --text new",
    ] {
        site.agent("a", &format!("todo {verb} {id}"))
            .refused("todo_closed");
    }
    site.agent("a", &format!("todo update {id} --status open"))
        .refused("owner_required");
    site.agent("b", &format!("todo update {id} --note one --note two"))
        .ok();
    assert_eq!(each(&site.todo(&id)["notes"], "text"), ["one", "two"]);
    site.owner(&format!("todo update {id} --status open")).ok();
    assert_eq!(ready(&site, "a"), ["work"]);
}

#[test]
fn a_dry_run_writes_nothing_and_runs_no_check() {
    let site = Site::with_goal("--write-scope '**' --validation-command 'touch ran'");
    site.add("held");
    let free = site.add("free");
    site.agent("a", "todo claim").ok();
    site.write("src/app.css", "dark");
    let tip = site.tip();
    for line in [
        "todo add more",
        "todo claim",
        "todo update --note n",
        "todo complete --summary Done --claim-next",
        "todo release",
        &format!("todo supersede {free} --next-agent-todo other"),
        "task-lease renew",
        "task-lease transfer --new-owner b",
    ] {
        site.agent("a", &format!("--dry-run {line}")).ok();
        assert_eq!(site.tip(), tip, "{line}");
        assert!(!site.dir.join("ran").exists(), "{line}");
    }
}
