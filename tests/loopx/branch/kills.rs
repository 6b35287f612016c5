//! Kills at every point of a turn and of a landing, and of the heartbeat itself.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::rig::{
    add, assert_each_commit_is_green, assert_finished, calls, commit_on_branch, heartbeat_command,
    landed, night, on_branch, run_once, run_once_command, status_of, with_goal,
};
use crate::support::{Ran, Site, Victim, kill, kill_at, until};

/// Each is reached once in a turn whose work has to be joined to a tip that has moved.
pub const POINTS: [&str; 13] = [
    "worktree-taken",
    "claimed",
    "laid-out",
    "host_execute",
    "typed_result",
    "validation",
    "durable_writeback",
    "put-away",
    "landing-joined",
    "landing-checked",
    "landing-intent",
    "landing-swapped",
    "landing-recorded",
];

/// It adds a line each time that it runs, and moves the branch from under itself the first time.
pub const MOVES_THE_TIP: &str = "echo a >> src/list; mkdir $ROOT/moved && (cd $ROOT/site; echo mine > src/mine; git add -A; git commit -qm Mine)";

#[test]
fn a_kill_at_any_point_loses_nothing_and_repeats_nothing() {
    for point in POINTS {
        let site = with_goal("");
        site.git("switch -q work");
        add(&site, MOVES_THE_TIP, "");
        kill_at(point, &mut run_once_command(&site));
        assert_finished(&night(&site, 2));
        assert_eq!(calls(&site).len(), 1, "{point}");
        assert_eq!(landed(&site), 2, "{point}");
        assert_eq!(on_branch(&site, "src/list"), "first\na", "{point}");
        assert_eq!(site.git("status --porcelain"), "", "{point}");
        site.owner("review-packet --check --base work~1 --head work")
            .ok();
    }
}

#[test]
fn a_todo_that_is_dropped_after_a_kill_lands_only_if_the_branch_had_moved() {
    for (point, commits) in [("landing-intent", 0), ("landing-swapped", 1)] {
        let site = with_goal("");
        let todo = add(&site, "echo a > src/a", "");
        kill_at(point, &mut run_once_command(&site));
        site.owner(&format!("todo supersede {todo} --reason No"))
            .ok();
        site.owner("branch land").ok();
        assert_eq!(landed(&site), commits);
        assert_eq!(status_of(&site, &todo), "superseded");
        site.owner("review-packet --check").ok();
    }
}

#[test]
fn a_landing_that_was_cut_off_is_found_after_a_rebase() {
    let site = with_goal("");
    let todo = add(&site, "echo a >> src/list", "");
    kill_at("landing-swapped", &mut run_once_command(&site));
    site.commit("Move on");
    site.sh("git rebase -q main work; git switch -q main");
    commit_on_branch(&site, "echo mine >> src/list");
    site.owner("branch land").ok();
    assert_eq!(status_of(&site, &todo), "done");
    assert_eq!(on_branch(&site, "src/list"), "first\na\nmine");
}

#[test]
fn a_completion_by_hand_that_is_cut_off_is_landed_by_the_next_step() {
    for point in ["landing-joined", "landing-intent", "landing-swapped"] {
        let site = with_goal("");
        let todo = site.add("Work");
        site.git("switch -q work");
        site.agent("ann", "next").ok();
        site.write("src/a", "a\n");
        kill_at(
            point,
            &mut site.command("ann", "todo complete --summary Done"),
        );
        assert_eq!(
            site.agent("ann", "next").ok()["next_command"],
            "loopx branch land"
        );
        site.agent("ann", "branch land").ok();
        assert_eq!(
            (landed(&site), status_of(&site, &todo)),
            (1, "done".to_owned())
        );
        assert_eq!(site.git("status --porcelain"), "");
    }
}

#[test]
fn a_killed_workers_turn_is_taken_up_with_its_work() {
    let site = with_goal("");
    let line = "if mkdir $ROOT/once; then echo half > src/half; kill -9 $PPID; sleep 60; fi; echo rest >> src/half";
    add(&site, line, "");
    let ran = night(&site, 2);
    assert_finished(&ran);
    assert!(ran.stderr.contains("worker 1 was killed"), "{ran:#?}");
    assert_eq!(on_branch(&site, "src/half"), "half\nrest");
    assert_eq!(site.should_run("ann")["quota"]["spent_turns"], 1);
}

/// Two workers whose hosts have written something, and wait for `../go`.
fn at_work(site: &Site) -> std::process::Child {
    for name in ["a", "b"] {
        let line = format!("echo x >> src/{name}; touch $ROOT/at-{name}; await 'test -e $ROOT/go'");
        add(site, &line, "");
    }
    let mut command = heartbeat_command(site, "--workers 2");
    let child = command.process_group(0).spawn().unwrap();
    until(|| site.dir.join("../at-a").exists() && site.dir.join("../at-b").exists());
    child
}

#[test]
fn workers_finish_their_turns_when_the_heartbeat_is_killed() {
    let site = with_goal("");
    let heartbeat = at_work(&site);
    let status = site.owner("status").ok();
    assert_eq!(status["heartbeat"]["workers"], 2);
    assert_eq!(status["goals"][0]["claims_total"], 2);
    kill(&heartbeat, Victim::Process);
    site.write("../go", "");
    // The workers share its standard error, so this also waits for them.
    heartbeat.wait_with_output().unwrap();
    assert_eq!((landed(&site), calls(&site).len()), (2, 2));
    assert_finished(&night(&site, 2));
}

#[test]
fn stopping_the_heartbeat_stops_its_workers_and_keeps_their_work() {
    let site = with_goal("");
    let heartbeat = at_work(&site);
    kill_process(Pid::from_child(&heartbeat), Signal::TERM).unwrap();
    Ran::from(heartbeat.wait_with_output().unwrap()).ok();
    assert_eq!(site.owner("status").ok()["goals"][0]["claims_total"], 0);
    site.write("../go", "");
    run_once(&site).ok();
    assert_eq!(on_branch(&site, "src/a"), "x\nx");
}

#[test]
fn fewer_workers_take_up_all_that_more_have_left() {
    let site = with_goal("");
    let mut heartbeat = at_work(&site);
    kill(&heartbeat, Victim::Group);
    heartbeat.wait().unwrap();
    site.sh("rm -rf .git/loopx/journals; sed -i 's/^await() {/await() { return;/' ../agent");
    assert_finished(&night(&site, 1));
    assert_eq!(on_branch(&site, "src/b"), "x\nx");
    site.write("../go", "");
}

/// `LOOPX_FAULT_ROUNDS` sets how many nights are played.
#[test]
fn a_night_of_kills_at_seeded_moments_lands_each_todo_once() {
    let rounds = std::env::var("LOOPX_FAULT_ROUNDS").map_or(1, |it| it.parse().unwrap());
    for seed in 0..rounds {
        let site = with_goal("--quota-turns 1000");
        for name in 0..8 {
            add(
                &site,
                &format!("grep -qx {name} src/list || echo {name} >> src/list"),
                "",
            );
        }
        for kills in 0..15 {
            let mut command = heartbeat_command(&site, "--until-idle --workers 3");
            command
                .process_group(0)
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            let mut heartbeat = command.spawn().unwrap();
            let moment = crc32fast::hash(format!("{seed} {kills}").as_bytes()) % 600;
            std::thread::sleep(Duration::from_millis(moment.into()));
            kill(&heartbeat, Victim::Group);
            heartbeat.wait().unwrap();
        }
        // A git that outlives its killed worker holds that worker's worktree for a moment.
        until(|| night(&site, 3).ok()["state"] != "waiting");
        assert_finished(&night(&site, 3));
        assert_eq!(landed(&site), 8, "seed {seed}");
        let lines = site.sh("git show work:src/list | sort | tr -d '\\n'");
        assert_eq!(lines, "01234567first", "seed {seed}");
        assert_each_commit_is_green(&site, "work");
        site.owner("review-packet --check").ok();
        site.assert_sound();
    }
}
