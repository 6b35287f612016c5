//! Who holds a todo as time passes, and what becomes of a holder that is replaced.

use crate::support::{Ran, Site, each, string};

/// A goal whose only todo is held by the agent `a`, who has changed a file.
struct Claimed {
    site: Site,
    id: String,
    turn: String,
}

fn claimed() -> Claimed {
    let site = Site::with_goal("--write-scope '**' --validation-command true");
    let id = site.add("work");
    let turn = string(&site.agent("a", "todo claim").ok()["turn_id"]);
    site.write("src/app.css", "dark\n");
    Claimed { site, id, turn }
}

fn is_active(site: &Site, id: &str) -> bool {
    site.owner(&format!("task-lease inspect {id}")).ok()["active"]
        .as_bool()
        .unwrap()
}

#[test]
fn a_lease_keeps_everyone_out_until_it_expires_with_no_write() {
    let Claimed { site, id, .. } = claimed();
    let tip = site.tip();
    site.wait_minutes(44);
    for who in ["a", "b"] {
        site.agent(who, &format!("todo claim {id}"))
            .refused("already_claimed");
    }
    site.agent("b", &format!("todo complete {id}"))
        .refused("already_claimed");
    assert!(is_active(&site, &id));
    site.wait_minutes(1);
    assert!(!is_active(&site, &id));
    assert_eq!(site.tip(), tip);
    assert_eq!(site.agent("b", "todo claim").ok()["todo_id"], id);
}

#[test]
fn the_holders_writes_renew_its_lease_and_nobody_elses_do() {
    let Claimed { site, id, .. } = claimed();
    let other = site.add("other");
    for line in [
        "task-lease renew",
        "todo update --note n",
        "todo add more",
        &format!("todo update {other} --note n"),
    ] {
        site.wait_minutes(30);
        site.agent("a", line).ok();
        site.wait_minutes(30);
        assert!(is_active(&site, &id), "{line}");
        site.agent("a", "task-lease renew").ok();
    }
    site.wait_minutes(30);
    site.agent("b", &format!("todo update {id} --note n")).ok();
    site.wait_minutes(16);
    assert!(!is_active(&site, &id));
}

#[test]
fn a_lease_lasts_as_long_as_was_asked_within_limits() {
    let Claimed { site, id, .. } = claimed();
    for seconds in [0, 86_401] {
        site.agent("a", &format!("task-lease renew --ttl-seconds {seconds}"))
            .refused("invalid_input");
    }
    site.agent("a", "task-lease renew --ttl-seconds 60").ok();
    site.wait_minutes(1);
    assert!(!is_active(&site, &id));
}

#[test]
fn another_clone_waits_five_minutes_more() {
    let site = claimed().site;
    site.git("clone -q . ../clone");
    site.git("-C ../clone fetch -q origin refs/loopx/state:refs/loopx/state");
    let clone = site.at("clone");
    site.wait_minutes(49);
    clone.agent("b", "todo claim").refused("already_claimed");
    site.wait_minutes(1);
    assert_eq!(clone.agent("b", "todo claim").ok()["claimed_by"], "b");
}

#[test]
fn a_holder_from_before_a_reboot_is_replaced_at_once() {
    let site = Site::with_goal("");
    site.add("work");
    let claim = |who, boot| {
        Ran::of(
            site.command(who, "--json todo claim")
                .env("LOOPX_TEST_BOOT", boot),
        )
    };
    claim("a", "first").ok();
    claim("b", "first").refused("already_claimed");
    assert_eq!(claim("b", "second").ok()["claimed_by"], "b");
}

#[test]
fn a_turn_is_taken_over_from_its_worktree_or_by_the_owner() {
    let Claimed { site, id, .. } = claimed();
    site.git("worktree add -q ../linked");
    let linked = site.at("linked");
    let line = format!("todo claim {id} --take-over");
    linked.agent("b", &line).refused("owner_required");
    assert_eq!(
        site.agent("b", "todo claim --take-over").ok()["todo_id"],
        id
    );
    assert_eq!(linked.owner(&line).ok()["claimed_by"], "owner");
    assert_eq!(
        each(&site.todo(&id)["turns"], "result_kind"),
        ["lease_lost", "lease_lost"]
    );
}

#[test]
fn a_late_holder_settles_if_nobody_took_over() {
    let site = claimed().site;
    site.wait_minutes(3 * 24 * 60);
    assert_eq!(
        site.agent("a", "todo complete --summary Late").ok()["slots"],
        45
    );
}

#[test]
fn a_replaced_holder_loses_the_turn_and_keeps_its_summary() {
    let Claimed { site, id, .. } = claimed();
    site.wait_minutes(46);
    site.agent("b", "todo claim").ok();
    site.agent("a", "todo complete --summary 'While b works'")
        .refused("lease_lost");
    assert_eq!(site.todo(&id)["claimed_by"], "b");
    site.agent("b", "todo complete --summary Done").ok();
    site.agent("a", "todo complete --summary 'After b is done'")
        .refused("lease_lost");
    assert_eq!(
        each(&site.todo(&id)["notes"], "text"),
        ["While b works", "After b is done"]
    );
}

#[test]
fn an_old_turn_id_cannot_touch_a_new_turn_under_the_same_name() {
    let Claimed {
        site,
        id,
        turn: old,
    } = claimed();
    let new = string(&site.agent("a", "todo claim --take-over").ok()["turn_id"]);
    for line in [
        "todo complete --summary Done",
        "todo release",
        "todo update --status blocked",
        "todo supersede",
        "task-lease renew",
        "task-lease transfer --new-owner b",
    ] {
        for target in ["", &id] {
            site.agent("a", &format!("{line} {target} --turn-id {old}"))
                .refused("lease_lost");
        }
    }
    let complete = format!("todo complete --turn-id {new} --summary Done");
    assert_eq!(site.agent("a", &complete).ok()["turn_id"], new);
}

#[test]
fn a_transfer_passes_on_the_same_turn_and_its_charge() {
    let Claimed { site, id, turn } = claimed();
    site.wait_minutes(10);
    site.agent("b", &format!("task-lease transfer {id} --new-owner b"))
        .refused("already_claimed");
    let lease = &site.agent("a", "task-lease transfer --new-owner b").ok()["lease"];
    assert_eq!(lease["owner"], "b");
    assert_eq!(lease["turn_id"], turn);
    site.agent("a", "todo complete --summary Mine")
        .refused("lease_lost");
    assert_eq!(
        site.agent("b", "todo complete --summary Done").ok()["slots"],
        11
    );
    assert_eq!(site.should_run("b")["quota"]["spent_turns"], 1);
}

#[test]
fn a_turn_is_out_of_reach_from_another_worktree_or_under_another_name() {
    let site = Site::with_goal("");
    site.git("worktree add -q ../other");
    let other = site.at("other");
    let work = site.add("Work --read-only");
    site.agent("ann", "todo claim").ok();
    other
        .agent("ann", &format!("todo complete {work} --summary Found"))
        .refused("already_claimed");
    other
        .agent("bob", "todo claim --take-over")
        .refused("already_claimed");

    site.agent("ann", "task-lease transfer --new-owner bob")
        .ok();
    other
        .agent("cy", &format!("todo claim {work} --take-over"))
        .refused("owner_required");
    site.agent(
        "cy",
        &format!("todo update {work} --status blocked --reason No"),
    )
    .refused("already_claimed");
    site.agent("bob", "todo complete")
        .refused("evidence_required");
    site.agent("bob", "todo complete --summary Found").ok();

    // Nor can another agent add to the turn's charge, even with the turn's id.
    site.agent("cy", "quota spend-slot --slots 9")
        .refused("no_settled_turn");
    let turn =
        site.sh("git grep -ho 'turn_[0-9a-f]*' refs/loopx/state -- goals/g/receipts | head -1");
    site.agent(
        "cy",
        &format!("quota spend-slot --slots 9 --turn-id {turn}"),
    )
    .refused("no_settled_turn");
}

#[test]
fn a_turn_that_is_replaced_while_its_check_runs_settles_nothing() {
    let site =
        Site::with_goal("--validation-command 'LOOPX_AGENT_ID=ann loopx todo claim --take-over'");
    let work = site.add("Work --read-only");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", &format!("todo complete {work} --summary Found"))
        .refused("lease_lost");
}
