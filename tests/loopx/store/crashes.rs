//! `kill -9` in the middle of a write, and the retry that follows.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value, json};

use crate::code::repo_kinds::{reftable, script, with_git_wrapper};
use crate::store::races::{pause_at, resume, texts};
use crate::support::*;

/// Each fault point of a write, and whether the commit has landed by then.
pub const POINTS: [(&str, bool); 4] = [
    ("signed", false),
    ("objects-staged", false),
    ("before-swap", false),
    ("after-swap", true),
];

fn goal() -> Site {
    Site::with_goal("--write-scope 'src/**' --validation-command 'sh tests/check.sh'")
}

pub fn kill(child: &Child, whole_group: bool) {
    let id = Pid::from_child(child);
    // It may have finished already. It has not been waited for, so the id is still its own.
    let _ = if whole_group {
        kill_process_group(id, Signal::KILL)
    } else {
        kill_process(id, Signal::KILL)
    };
}

/// The status and the holder of each todo with this text.
fn standing(site: &Site, text: &str) -> Value {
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

/// Adds, claims and completes a todo. Each write is first given to `crash`, which says if it knows whether that
/// landed, and is then retried under the same key.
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
        let (line, before) = (
            format!("--json {line} --idempotency-key {name}"),
            site.tip(),
        );
        let landed = crash(site.command("ann", &line).process_group(0));
        let found = standing(site, name);
        match landed {
            Some(landed) => assert_eq!(&found, if landed { &new } else { &old }, "{name}: {line}"),
            None => assert!(found == old || found == new, "{name}: {line}: {found}"),
        }
        let retried = Ran::of(&mut site.command("ann", &line)).ok();
        let added = site.git(&format!("rev-list {before}..refs/loopx/state"));
        assert_eq!(
            (string(&retried["commit"]), standing(site, name)),
            (added, new.clone()),
            "{name}: {line}"
        );
        old = new;
    }
}

#[track_caller]
fn assert_turns(site: &Site, turns: usize) {
    let quota = site.owner("quota status").ok()["quota"].take();
    assert_eq!(
        (&quota["spent_turns"], &quota["spent_slots"]),
        (&json!(turns), &json!(turns))
    );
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
            assert_eq!(Ran::of(command.env("LOOPX_TEST_KILL_AT", point)).code, None);
            Some(landed)
        });
    }
    assert_turns(&site, POINTS.len());
}

#[test]
fn so_does_a_kill_of_the_whole_group() {
    let site = goal();
    for (point, landed) in POINTS {
        turn_with_crashes(&site, point, |command| {
            let child = pause_at(&site, point, command);
            kill(&child, true);
            assert_eq!(resume(&site, child).code, None);
            Some(landed)
        });
    }
    assert_turns(&site, POINTS.len());
}

#[test]
fn so_does_a_kill_at_a_random_moment() {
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
            kill(&child, seed % 2 == 0);
            child.wait().unwrap().success().then_some(true)
        });
    }
    assert_turns(&site, 9);
}

/// Has `action` run inside git's `update-ref`, while that holds the ref's lock. `$PPID` is git, and `$LOOPX` loopx.
fn inside_update_ref<'a>(site: &Site, command: &'a mut Command, action: &str) -> &'a mut Command {
    let hook = site.home.join("hooks/reference-transaction");
    script(
        site,
        &hook,
        &format!("cat >/dev/null; test \"$1\" = prepared || exit 0\n{action}"),
    );
    let wrapper = r#"case "$*" in *update-ref*) shift 2; export LOOPX=$PPID; set -- -c core.hooksPath="$HOME/hooks" "$@";; esac"#;
    with_git_wrapper(site, command, wrapper)
}

#[test]
fn the_lock_of_a_git_that_was_killed_inside_the_swap_needs_no_person() {
    let kinds = [
        (Some(Site::new()), "refs/loopx/state.lock"),
        (reftable(), "reftable/tables.list.lock"),
    ];
    for (site, lock) in kinds
        .into_iter()
        .filter_map(|(site, lock)| Some((site?, lock)))
    {
        site.owner("start-goal -g g --goal-text 'Add dark mode'")
            .ok();
        let add = |text: &str| {
            site.command(
                "ann",
                &format!("--json todo add {text} --idempotency-key {text}"),
            )
        };

        assert_eq!(
            Ran::of(inside_update_ref(
                &site,
                &mut add("Both"),
                "kill -9 $LOOPX $PPID"
            ))
            .code,
            None
        );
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
        assert_eq!(
            Ran::of(inside_update_ref(
                &site,
                command,
                "kill -9 -$LOOPX; sleep 0.1"
            ))
            .code,
            None
        );
        None
    });
    assert_turns(&site, 1);
}

#[test]
fn the_lock_of_another_writer_is_not_taken_for_a_dead_swaps() {
    let site = goal();
    assert_eq!(
        Ran::of(
            site.loopx("todo add Lost")
                .env("LOOPX_TEST_KILL_AT", "before-swap")
        )
        .code,
        None
    );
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
        assert_eq!(
            Ran::of(site.loopx("connect").env("LOOPX_TEST_KILL_AT", point)).code,
            None
        );
        assert_eq!(site.owner("connect").ok()["created"], !landed, "{point}");
        assert_eq!(site.commits(), 1);
        site.assert_sound();
    }
}

#[test]
fn a_repeat_returns_the_first_result_and_commit_however_much_has_happened_since() {
    let site = goal();
    let lines = [
        "todo add Style",
        "todo claim",
        "todo complete --summary Done",
    ];
    let run = |line: &str| {
        site.agent("ann", &format!("{line} --idempotency-key k"))
            .ok()
    };
    let firsts = lines.map(|line| {
        let result = run(line);
        site.write(
            "src/app.css",
            format!("dark {line}\n").repeat(usize::from(line != lines[0])),
        );
        result
    });
    site.add("Later");
    let tip = site.tip();
    for (line, first) in lines.iter().zip(firsts) {
        let again = run(line);
        for field in ["commit", "todo_id", "turn_id", "result_kind", "slots"] {
            assert_eq!(again[field], first[field], "{line}: {field}");
        }
    }
    assert_eq!(site.tip(), tip);
}

#[test]
fn a_key_is_refused_with_other_arguments_and_is_each_agents_own() {
    let site = goal();
    site.agent("ann", "todo add One --idempotency-key k").ok();
    site.agent("ann", "todo add Two --idempotency-key k")
        .refused("idempotency_conflict");
    site.agent("bob", "todo add Three --idempotency-key k").ok();
    assert_eq!(texts(&site), ["One", "Three"]);
}

#[test]
fn a_key_does_not_swallow_a_plan_file_that_has_changed() {
    let site = Site::with_goal("");
    site.write("../plan.md", "- [ ] One\n");
    site.owner("todo add --from ../plan.md --idempotency-key k")
        .ok();
    site.write("../plan.md", "- [ ] Two\n");
    site.owner("todo add --from ../plan.md --idempotency-key k")
        .refused("idempotency_conflict");
}
