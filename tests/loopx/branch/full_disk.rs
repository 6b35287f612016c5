//! A disk that fills up while a worktree is made, work is shelved, or a todo lands.
//!
//! The heartbeat must say so, and must hold it against no todo. Once there is room the work goes on
//! with no answer from the owner.

use std::process::Command;

use super::kills::{MOVES_THE_TIP, POINTS};
use super::rig::{
    add, assert_each_commit_is_green, assert_finished, calls, commit_on_branch, heartbeat_command,
    landed, night, on_branch, project, run_once, run_once_command, start_goal,
};
use crate::runner::hosted_turn::{ended, quota, strikes};
use crate::support::{
    Ran, Site, assert_mentions, kill_at, on_private_disk, pause_at, resume, until,
};

/// What lies on the small disk.
#[derive(Clone, Copy, Debug, PartialEq)]
enum OnDisk {
    Pool,
    Repository,
    Both,
}

const LAYOUTS: [OnDisk; 3] = [OnDisk::Pool, OnDisk::Repository, OnDisk::Both];

/// Takes all the room that is left.
const FILL: &str = "cat /dev/zero >> $ROOT/disk/filler 2>/dev/null || true";
/// Writes 12 MiB, which is half of the disk, and more than a disk needs to count as having room.
/// They are not zeros, which git would check out as a hole.
const WRITE_LARGE: &str = "yes | head -c 12582912";

fn mount(site: &Site, arguments: &str) {
    let mut mount = Command::new("mount");
    mount
        .current_dir(site.root.path())
        .args(arguments.split(' '));
    Ran::of(&mut mount).succeeded();
}

/// The project, with a disk of 24 MiB at `$ROOT/disk`. It has no goal yet.
fn project_on(layout: OnDisk) -> Site {
    let mut site = project();
    let disk = site.at("disk").dir;
    mount(&site, "-t tmpfs -o size=24m tmpfs disk");
    if layout != OnDisk::Pool {
        site.at("disk").sh("cp -a ../site site");
        mount(&site, "--bind disk/site site");
    }
    if layout != OnDisk::Repository {
        let pool = disk.join("pool").display().to_string();
        site.vars.push(("LOOPX_WORKTREES", pool));
    }
    site
}

/// Leaves 10 MiB: enough to start on anything, and too little for [`WRITE_LARGE`].
fn leave_little_room(site: &Site) {
    site.sh(&format!(
        "head -c 10485760 /dev/zero > ../disk/room; {FILL}; rm ../disk/room"
    ));
}

fn make_room(site: &Site) {
    site.sh("rm ../disk/filler");
}

/// A heartbeat tries several times before it gives up, and starts no agent in any of those tries.
#[track_caller]
fn assert_waits_for_room(site: &Site) {
    let calls_before = calls(site).len();
    let ran = night(site, 2);
    assert_eq!(ran.code, Some(1), "{ran:#?}");
    assert_mentions(&ran.json()["error"], "No space left");
    assert_eq!(calls(site).len(), calls_before, "{ran:#?}");
    assert_eq!(site.owner("gate list").ok()["gates"], serde_json::json!([]));
}

/// Makes room some hours later, when any lease has run out. The todo must land with its one turn.
#[track_caller]
fn assert_goes_on(site: &Site, todo: &str) {
    assert_eq!(strikes(site, todo), 0);
    site.wait_minutes(5 * 60);
    make_room(site);
    assert_finished(&night(site, 2));
    assert_eq!(quota(site)["spent_turns"], 1);
    assert_each_commit_is_green(site, "work");
    site.owner("review-packet --check --base work~1 --head work")
        .ok();
    site.assert_sound();
}

#[test]
fn no_turn_is_opened_on_a_full_disk() {
    for_each_on_disk(&LAYOUTS, |layout| {
        let site = project_on(*layout);
        start_goal(&site, "");
        let todo = add(&site, "echo a > src/a", "");
        site.sh(FILL);
        run_once(&site).refused_saying("io_error", "No space left");
        assert_mentions(&site.owner("doctor").ok()["checks"], "No space left");
        assert_waits_for_room(&site);
        assert_goes_on(&site, &todo);
    });
}

#[test]
fn a_worktree_that_does_not_fit_is_made_once_there_is_room() {
    on_private_disk(|_| {
        let site = project_on(OnDisk::Pool);
        site.sh(&format!("{WRITE_LARGE} > large"));
        site.commit("Add a large file");
        start_goal(&site, "");
        let todo = add(&site, "wc -c < large > src/size", "");
        leave_little_room(&site);
        run_once(&site).refused_saying("io_error", "No space left");
        assert_waits_for_room(&site);
        assert_goes_on(&site, &todo);
        assert_eq!(on_branch(&site, "src/size"), "12582912");
    });
}

#[test]
fn a_set_up_that_runs_out_of_room_is_no_question_for_the_owner() {
    // Some installers remove what they have written when they fail.
    for_each_on_disk(&["true", "rm deps"], |clean_up| {
        let site = project_on(OnDisk::Pool);
        let setup = format!("{WRITE_LARGE} > deps || {{ {clean_up}; exit 1; }}");
        start_goal(&site, &format!("--worktree-setup '{setup}'"));
        let todo = add(&site, "wc -c < deps > src/size", "");
        leave_little_room(&site);
        assert_waits_for_room(&site);
        assert_goes_on(&site, &todo);
        assert_eq!(on_branch(&site, "src/size"), "12582912");
    });
}

#[test]
fn work_that_cannot_be_shelved_stays_in_its_worktree() {
    on_private_disk(|_| {
        let site = project_on(OnDisk::Repository);
        start_goal(&site, "");
        let todo = add(&site, "echo a >> src/list", "");
        let runner = pause_at(&site, "validation", &mut run_once_command(&site));
        site.sh(FILL);
        resume(&site, runner).refused_saying("writeback_failed", "No space left");
        assert_waits_for_room(&site);
        assert_goes_on(&site, &todo);
        assert_eq!(on_branch(&site, "src/list"), "first\na");
        assert_eq!(calls(&site).len(), 1);
    });
}

#[test]
fn a_file_that_is_too_large_for_the_repository_takes_none_of_its_room() {
    on_private_disk(|_| {
        let site = project_on(OnDisk::Repository);
        start_goal(&site, "");
        // Bytes that git cannot compress.
        let todo = add(&site, "head -c 11534336 /dev/urandom > src/large", "");
        leave_little_room(&site);
        run_once(&site).refused_saying("writeback_failed", "No space left");
        assert_waits_for_room(&site);
        site.add("'The owner can still write' --read-only");
        assert_eq!(strikes(&site, &todo), 0);
        make_room(&site);
        run_once(&site).ok();
        assert_eq!(site.git("cat-file -s work:src/large"), "11534336");
        assert_eq!(calls(&site).len(), 1);
    });
}

#[test]
fn an_agent_that_runs_out_of_room_goes_on_in_the_same_turn() {
    for_each_on_disk(&[OnDisk::Pool, OnDisk::Both], |layout| {
        let site = project_on(*layout);
        start_goal(&site, "");
        let first_half = format!("echo half > src/half; {FILL}");
        let line = format!("if mkdir $ROOT/once; then {first_half}; fi; echo rest > src/rest");
        let todo = add(&site, &line, "");
        run_once(&site).refused_saying("io_error", "No space left");
        assert_waits_for_room(&site);
        assert_goes_on(&site, &todo);
        assert_eq!(on_branch(&site, "src/half"), "half");
        assert_eq!(on_branch(&site, "src/rest"), "rest");
    });
}

/// The check is a build that needs room. It runs before the turn, after it, at the landing and in
/// the audit.
#[test]
fn a_check_that_runs_out_of_room_is_not_red() {
    let points = [
        "worktree-taken",
        "typed_result",
        "landing-joined",
        "landing-recorded",
    ];
    for_each_on_disk(&points, |point| {
        let site = project_on(OnDisk::Pool);
        let build = format!("{WRITE_LARGE} > deps; code=$?; rm deps; [ $code = 0 ] || exit 1\n");
        site.write("tests/check.sh", build + &site.read("tests/check.sh"));
        site.commit("Build in the check");
        start_goal(&site, "");
        site.git("switch -q work");
        let todo = add(&site, MOVES_THE_TIP, "");
        let runner = pause_at(&site, point, &mut run_once_command(&site));
        leave_little_room(&site);
        resume(&site, runner).json();
        assert_waits_for_room(&site);
        assert_goes_on(&site, &todo);
        assert_eq!((calls(&site).len(), landed(&site)), (1, 2));
    });
}

#[test]
fn a_check_that_only_speaks_of_a_full_disk_is_red() {
    on_private_disk(|_| {
        let site = project_on(OnDisk::Both);
        mount(&site, "--options-mode ignore -o remount,size=4g disk");
        start_goal(&site, "");
        let check = "--validation-command 'echo No space left on device; false'";
        let todo = add(&site, "echo a > src/a", check);
        run_once(&site).refused("validation_failed");
        assert_eq!(strikes(&site, &todo), 1);
    });
}

#[test]
fn a_disk_that_fills_at_any_point_loses_nothing_and_repeats_nothing() {
    for_each_on_disk(&POINTS, |point| {
        let site = project_on(OnDisk::Both);
        start_goal(&site, "");
        site.git("switch -q work");
        let todo = add(&site, MOVES_THE_TIP, "");
        let runner = pause_at(&site, point, &mut run_once_command(&site));
        site.sh(FILL);
        let ran = resume(&site, runner);
        if ran.code != Some(0) || ran.json()["waits_to_land"] == true {
            assert_mentions(&ran.json(), "No space left");
        }
        assert_waits_for_room(&site);
        assert_goes_on(&site, &todo);
        assert_eq!((calls(&site).len(), landed(&site)), (1, 2));
        assert_eq!(on_branch(&site, "src/list"), "first\na");
        assert_eq!(site.git("status --porcelain"), "");
    });
}

#[test]
fn a_checkout_of_the_branch_is_not_left_half_brought_along() {
    on_private_disk(|_| {
        let site = project_on(OnDisk::Repository);
        start_goal(&site, "");
        let line = format!("echo a >> src/list; {WRITE_LARGE} > src/large");
        let todo = add(&site, &line, "");
        kill_at("put-away", &mut run_once_command(&site));
        commit_on_branch(&site, "echo mine > src/mine");
        site.git("switch -q work");
        leave_little_room(&site);
        assert_waits_for_room(&site);
        assert_eq!(site.git("status --porcelain"), "");
        assert_goes_on(&site, &todo);
        assert_eq!(site.sh("wc -c < src/large"), "12582912");
    });
}

#[test]
fn a_heartbeat_tells_the_owner_and_outlasts_a_full_disk() {
    for_each_on_disk(&LAYOUTS, |layout| {
        let site = project_on(*layout);
        start_goal(&site, "");
        add(&site, "echo a > src/a", "");
        site.sh(FILL);
        // The notice holds the heartbeat until there is room.
        let tell = "cat >> $ROOT/told; while test -e $ROOT/disk/filler; do sleep 0.02; done";
        let flags = format!("--workers 2 --max-ticks 500 --notify-command '{tell}'");
        let heartbeat = heartbeat_command(&site, &flags).spawn().unwrap();
        until(|| {
            site.sh("cat ../told 2>/dev/null || true")
                .contains("No space left")
        });
        make_room(&site);
        assert_finished(&ended(heartbeat));
        assert_eq!((calls(&site).len(), landed(&site)), (1, 1));
    });
}

/// Runs each case where disks can be mounted, and names the one that fails.
fn for_each_on_disk<T: std::fmt::Debug>(cases: &[T], test: impl Fn(&T)) {
    on_private_disk(|_| {
        for case in cases {
            println!("{case:?}");
            test(case);
        }
    });
}
