//! Who holds a todo as time passes, and what becomes of a holder that is replaced.

use crate::support::*;

/// `a` holds the only todo. Returns its id and the turn's.
fn claimed() -> (Site, String, String) {
    let site = Site::with_goal("--write-scope '**' --validation-command true");
    let id = site.add("work");
    let turn = string(&site.agent("a", "todo claim").ok()["turn_id"]);
    (site, id, turn)
}

fn is_active(site: &Site, id: &str) -> bool {
    site.owner(&format!("task-lease inspect {id}")).ok()["active"]
        .as_bool()
        .unwrap()
}

#[test]
fn a_lease_keeps_everyone_out_until_it_expires_with_no_write() {
    let (site, id, _) = claimed();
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
    let (site, id, _) = claimed();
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
    let (site, id, _) = claimed();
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
    let (site, _, _) = claimed();
    site.sh("git clone -q . ../clone; git -C ../clone fetch -q origin refs/loopx/state:refs/loopx/state");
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
    let (site, id, _) = claimed();
    site.git("worktree add -q ../linked");
    let (linked, line) = (site.at("linked"), format!("todo claim {id} --take-over"));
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
    let (site, _, _) = claimed();
    site.wait_minutes(3 * 24 * 60);
    assert_eq!(
        site.agent("a", "todo complete --summary Late").ok()["slots"],
        45
    );
}

#[test]
fn a_replaced_holder_loses_the_turn_and_keeps_its_summary() {
    let (site, id, _) = claimed();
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
    let (site, id, old) = claimed();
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
    assert_eq!(
        site.agent(
            "a",
            &format!("todo complete --turn-id {new} --summary Done")
        )
        .ok()["turn_id"],
        new
    );
}

#[test]
fn a_transfer_passes_on_the_same_turn_and_its_charge() {
    let (site, id, turn) = claimed();
    site.wait_minutes(10);
    site.agent("b", &format!("task-lease transfer {id} --new-owner b"))
        .refused("already_claimed");
    let lease = &site.agent("a", "task-lease transfer --new-owner b").ok()["lease"];
    assert_eq!([&lease["owner"], &lease["turn_id"]], ["b", &turn]);
    site.agent("a", "todo complete --summary Mine")
        .refused("lease_lost");
    assert_eq!(
        site.agent("b", "todo complete --summary Done").ok()["slots"],
        11
    );
    assert_eq!(site.should_run("b")["quota"]["spent_turns"], 1);
}
