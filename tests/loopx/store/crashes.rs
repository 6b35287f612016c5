//! `kill -9` in the middle of a write, and the retry that follows.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{
    POINTS, Ran, Site, Victim, kill, kill_at, pause_at, reftable, resume, script, texts,
    with_git_wrapper,
};

pub fn goal() -> Site {
    Site::with_goal("--write-scope 'src/**' --validation-command 'sh tests/check.sh'")
}

/// The status and the holder of each todo with this text.
fn holdings(site: &Site, text: &str) -> Value {
    let todos = site.owner("todo list --limit 0").ok()["todos"].take();
    let named = todos
        .as_array()
        .unwrap()
        .iter()
        .filter(|todo| todo["text"] == text);
    named
        .map(|todo| json!([todo["status"], todo["claimed_by"]]))
        .collect()
}

/// Adds, claims and completes a todo. Each write is first given to `crash`, and is then retried
/// under the same key. `crash` returns whether the write landed, or `None` if it cannot know.
fn turn_with_crashes(site: &Site, name: &str, mut crash: impl FnMut(&mut Command) -> Option<bool>) {
    let steps = [
        (format!("todo add {name}"), json!([["open", null]])),
        ("todo claim".to_owned(), json!([["open", "ann"]])),
        (
            "todo complete --summary Done".to_owned(),
            json!([["done", null]]),
        ),
    ];
    let mut old = json!([]);
    for (line, new) in steps {
        if line.contains("complete") {
            site.write("src/app.css", format!("dark {name}\n"));
        }
        let line = format!("--json {line} --idempotency-key {name}");
        let before = site.tip();
        let landed = crash(site.command("ann", &line).process_group(0));
        let found = holdings(site, name);
        match landed {
            Some(true) => assert_eq!(found, new, "{name}: {line}"),
            Some(false) => assert_eq!(found, old, "{name}: {line}"),
            None => assert!(found == old || found == new, "{name}: {line}: {found}"),
        }
        let retried = Ran::of(&mut site.command("ann", &line)).ok();
        let added = site.git(&format!("rev-list {before}..refs/loopx/state"));
        assert_eq!(retried["commit"], added, "{name}: {line}");
        assert_eq!(holdings(site, name), new, "{name}: {line}");
        old = new;
    }
}

/// Asserts that exactly this many turns were charged, that no lock is left, and that the store is
/// sound.
#[track_caller]
fn assert_turns(site: &Site, turns: usize) {
    let quota = site.owner("quota status").ok()["quota"].take();
    assert_eq!(quota["spent_turns"], turns);
    assert_eq!(quota["spent_slots"], turns);
    assert_eq!(
        site.sh("ls .git/*.lock .git/refs/loopx/*.lock .git/reftable/*.lock 2>/dev/null || true"),
        ""
    );
    site.assert_sound();
}

#[test]
fn a_kill_at_any_point_leaves_the_old_state_or_the_new_and_a_retry_does_not_double() {
    let site = goal();
    for (point, landed) in POINTS {
        turn_with_crashes(&site, point, |command| {
            kill_at(point, command);
            Some(landed)
        });
    }
    assert_turns(&site, POINTS.len());
}

#[test]
fn a_kill_of_the_whole_group_leaves_the_old_state_or_the_new() {
    let site = goal();
    for (point, landed) in POINTS {
        turn_with_crashes(&site, point, |command| {
            let child = pause_at(&site, point, command);
            kill(&child, Victim::Group);
            assert_eq!(resume(&site, child).code, None);
            Some(landed)
        });
    }
    assert_turns(&site, POINTS.len());
}

#[test]
fn a_kill_at_a_random_moment_leaves_the_old_state_or_the_new() {
    let site = goal();
    // The moments are spread over the time that each of the three writes takes on this machine.
    let mut lengths: Vec<Duration> = vec![];
    turn_with_crashes(&site, "whole", |command| {
        let started = Instant::now();
        Ran::of(command).ok();
        lengths.push(started.elapsed());
        Some(true)
    });
    for seed in 0..8 {
        let mut lengths = lengths.iter().enumerate();
        turn_with_crashes(&site, &format!("seed-{seed}"), |command| {
            let (step, length) = lengths.next().unwrap();
            let percent = crc32fast::hash(format!("{seed} {step}").as_bytes()) % 100;
            let mut child = command.spawn().unwrap();
            std::thread::sleep(*length * percent / 100);
            let victim = if seed % 2 == 0 {
                Victim::Group
            } else {
                Victim::Process
            };
            kill(&child, victim);
            let finished = child.wait().unwrap().success();
            if finished { Some(true) } else { None }
        });
    }
    assert_turns(&site, 9);
}

/// Has `action` run inside git's `update-ref`, while that holds the ref's lock. `$PPID` is git, and
/// `$LOOPX` loopx.
fn inside_update_ref<'a>(site: &Site, command: &'a mut Command, action: &str) -> &'a mut Command {
    let hook = site.home.join("hooks/reference-transaction");
    script(
        site,
        &hook,
        &format!("cat >/dev/null; test \"$1\" = prepared || exit 0\n{action}"),
    );
    let wrapper = r#"case "$*" in *update-ref*)
        shift 2
        export LOOPX=$PPID
        set -- -c core.hooksPath="$HOME/hooks" "$@";;
    esac"#;
    with_git_wrapper(site, command, wrapper)
}

#[test]
fn the_lock_of_a_git_that_was_killed_inside_the_swap_needs_no_person() {
    let kinds = [
        (Some(Site::new()), "refs/loopx/state.lock"),
        (reftable(), "reftable/tables.list.lock"),
    ];
    for (site, lock) in kinds {
        let Some(site) = site else { continue };
        site.owner("start-goal -g g --goal-text 'Add dark mode'")
            .ok();
        let add = |text: &str| {
            site.command(
                "ann",
                &format!("--json todo add {text} --idempotency-key {text}"),
            )
        };

        let kill_both = "kill -9 $LOOPX $PPID";
        let killed = Ran::of(inside_update_ref(&site, &mut add("Both"), kill_both));
        assert_eq!(killed.code, None);
        assert!(site.dir.join(".git").join(lock).exists());
        assert_eq!(texts(&site), [""; 0]);
        Ran::of(&mut add("Both")).ok();

        Ran::of(inside_update_ref(&site, &mut add("Git"), "kill -9 $PPID")).refused("git_failed");
        assert_eq!(texts(&site), ["Both"]);
        Ran::of(&mut add("Git")).ok();

        assert_eq!(texts(&site), ["Both", "Git"]);
        assert_turns(&site, 0);
    }
}

#[test]
fn a_swap_that_outlives_its_killed_group_lands_once() {
    let site = goal();
    turn_with_crashes(&site, "orphan", |command| {
        let kill_the_group = "kill -9 -$LOOPX; sleep 0.1";
        let killed = Ran::of(inside_update_ref(&site, command, kill_the_group));
        assert_eq!(killed.code, None);
        None
    });
    assert_turns(&site, 1);
}

#[test]
fn the_lock_of_another_writer_is_not_taken_for_a_dead_swaps() {
    let site = goal();
    kill_at("before-swap", &mut site.loopx("todo add Lost"));
    site.write(".git/refs/loopx/state.lock", site.tip() + "\n");
    let writer = pause_at(
        &site,
        "before-swap",
        &mut site.command("ann", "--json todo add Survey"),
    );
    site.sh("rm .git/refs/loopx/state.lock");
    resume(&site, writer).ok();
    assert_eq!(texts(&site), ["Survey"]);
}

#[test]
fn a_ref_lock_left_by_a_power_cut_is_cleared_once_it_is_old() {
    let site = goal();
    site.sh("touch -t 200001010000 .git/refs/loopx/state.lock");
    site.add("Survey");
    assert_turns(&site, 0);
}

#[test]
fn a_kill_during_the_first_connect_leaves_a_repository_that_connects() {
    for (point, landed) in POINTS {
        let site = Site::new();
        kill_at(point, &mut site.loopx("connect"));
        assert_eq!(site.owner("connect").ok()["created"], !landed, "{point}");
        assert_eq!(site.commits(), 1);
        site.assert_sound();
    }
}
