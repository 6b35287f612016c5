//! Every writing command under kills, torn files, a busy git and a wild clock.
//!
//! `LOOPX_FAULT_ROUNDS` makes the run longer. Each round has its own seed.

mod disk;
pub mod tour;

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use self::tour::{UNHARMED, play, play_until, succeeds};
use crate::store::crashes::{POINTS, kill};
use crate::store::races::texts;
use crate::support::*;

const KILLS_A_ROUND: usize = 50;

fn rounds() -> usize {
    std::env::var("LOOPX_FAULT_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// A number below `limit` that follows from the seed.
fn draw(seed: impl std::fmt::Debug, limit: usize) -> usize {
    let digest = Sha256::digest(format!("{seed:?}"));
    u32::from_le_bytes(digest[..4].try_into().unwrap()) as usize % limit
}

/// The fault points on a command's way, beside those of every write.
fn own_points(line: &str) -> &'static [&'static str] {
    match line.split(' ').next().unwrap() {
        "turn" | "heartbeat" => &[
            "claimed",
            "host_execute",
            "typed_result",
            "validation",
            "durable_writeback",
        ],
        "gate" if line.contains("exec") => &["after-intent", "after-command"],
        "share" | "sync" | "conflict" => &["after-push"],
        _ => &[],
    }
}

#[test]
fn a_kill_in_any_writing_command_loses_nothing_and_needs_no_clean_up() {
    let (mut kills, mut seed) = (0, 0);
    while kills < KILLS_A_ROUND * rounds() {
        play(&Site::new(), |mut step| {
            let draw = |what: &str, limit| draw((what, seed, step.number), limit);
            let ran: Ran = if draw("how", 2) == 0 {
                let points = [&POINTS.map(|(point, _)| point), own_points(step.line)].concat();
                Ran::of(
                    step.command
                        .env("LOOPX_TEST_KILL_AT", points[draw("point", points.len())]),
                )
            } else {
                let child = step.command.process_group(0).spawn().unwrap();
                std::thread::sleep(UNHARMED[step.number].took * draw("moment", 100) as u32 / 100);
                kill(&child, draw("group", 2) == 0);
                child.wait_with_output().unwrap().into()
            };
            kills += usize::from(ran.code.is_none());
            ran
        });
        seed += 1;
        println!("{kills} kills in {seed} tours");
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries
        .flat_map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                vec![path]
            }
        })
        .collect();
    files.sort();
    files
}

/// What readers are told, with the clock standing still.
fn answers(site: &Site) -> [String; 3] {
    ["status", "todo list -g h", "quota should-run -g g"]
        .map(|line| Ran::of(site.program(LOOPX).arg("--json").args(line.split(' '))).stdout)
}

#[test]
fn no_torn_or_stale_local_file_stops_a_write_and_no_cache_changes_an_answer() {
    for seed in 0..rounds() {
        let site = Site::new();
        let mut versions: Vec<(PathBuf, Vec<u8>)> = vec![];
        play(&site, |mut step| {
            let mut harm = |file: &PathBuf| {
                let mut bytes = fs::read(file).unwrap();
                versions.push((file.clone(), bytes.clone()));
                let draw = |what: &str, limit| draw((what, seed, versions.len()), limit);
                let at = draw("where", bytes.len().max(1));
                match draw("how", 5) {
                    0 if file.iter().any(|part| part == "cache") => {
                        return fs::remove_file(file).unwrap();
                    }
                    0 | 1 => bytes.clear(),
                    2 => bytes.truncate(at),
                    // As a power cut leaves a file whose length was stored before its content.
                    3 => bytes[at..].fill(0),
                    _ => {
                        let earlier: Vec<_> =
                            versions.iter().filter(|(path, _)| path == file).collect();
                        bytes = earlier[draw("when", earlier.len())].1.clone();
                    }
                }
                fs::write(file, bytes).unwrap();
            };
            if step.number % 3 == seed % 3 {
                let expected = answers(&site);
                files(&site.dir.join(".git/loopx/cache"))
                    .iter()
                    .for_each(&mut harm);
                assert_eq!(
                    answers(&site),
                    expected,
                    "seed {seed}: before {}",
                    step.line
                );
            }
            files(&site.dir.join(".git/loopx")).iter().for_each(harm);
            succeeds(&mut step.command)
        });
    }
}

#[test]
fn a_torn_or_stale_journal_costs_one_more_run_of_the_host() {
    let (site, _) = crate::runner::hosted_turn::ready("");
    let run = |point: &str| {
        let mut command = crate::runner::hosted_turn::hosted(
            &site,
            "--host shell",
            crate::runner::hosted_turn::WORK,
        );
        Ran::of(command.env("LOOPX_TEST_KILL_AT", point))
    };
    let harms = [
        "cp $f ../old; : > $f",
        "head -c 60 $f > ../cut; mv ../cut $f",
        "cp ../old $f",
    ];
    for (turn, harm) in (1..).zip(harms) {
        site.add(&format!("'Part {turn}'"));
        assert_eq!(run("validation").code, None);
        site.sh(&format!(
            "for f in .git/loopx/journals/*; do test -s $f; {harm}; done"
        ));
        assert_eq!(
            run("").ok()["result_kind"],
            "validated_completion",
            "{harm}"
        );
        assert_eq!(
            crate::runner::hosted_turn::kept(&site, "calls")
                .lines()
                .count(),
            2 * turn,
            "{harm}"
        );
        let done = site.owner("todo list --status done").ok();
        assert_eq!(done["total"], turn, "{harm}");
    }
    site.assert_sound();
}

#[test]
fn gc_and_pack_refs_beside_any_writing_command_fail_none() {
    for seed in 0..rounds() {
        let site = Site::new();
        play(&site, |mut step| {
            let tidy = ["gc --quiet", "pack-refs --all"][(seed + step.number) % 2].split(' ');
            let git = site.program("git").args(tidy).spawn().unwrap();
            std::thread::sleep(Duration::from_millis(draw((seed, step.number), 20) as u64));
            let ran = succeeds(&mut step.command);
            // git may lose a lock to loopx, and then gives up.
            git.wait_with_output().unwrap();
            ran
        });
        assert!(!files(&site.dir.join(".git/objects/pack")).is_empty());
    }
}

#[test]
fn a_clock_that_jumps_either_way_loses_nothing() {
    const YEAR: i64 = 365 * 24 * 60;
    for seed in 0..rounds() {
        let site = Site::new();
        // The time decides what a turn is charged, so the commits are not compared.
        play_until(&site, None, &[], |mut step| {
            let jumps = [0, 0, 1, -1, 600, -600, YEAR, -YEAR, 50 * YEAR, -60 * YEAR];
            let minutes = jumps[draw((seed, step.number), jumps.len())];
            site.wait_minutes(minutes);
            let jumped = site.program(LOOPX);
            let now = jumped
                .get_envs()
                .find(|(name, _)| *name == "LOOPX_TEST_NOW")
                .unwrap();
            site.wait_minutes(-minutes);
            Ran::of(step.command.env(now.0, now.1.unwrap()))
        });
    }
}

/// The files of the objects that `write` adds.
fn new_objects(site: &Site, write: impl FnOnce()) -> Vec<PathBuf> {
    let folder = site.dir.join(".git/objects");
    let before = files(&folder);
    write();
    files(&folder)
        .into_iter()
        .filter(|file| !before.contains(file))
        .collect()
}

fn empty(object: &Path) {
    fs::remove_file(object).unwrap();
    fs::write(object, "").unwrap();
}

#[test]
fn empty_objects_of_a_write_that_never_landed_are_written_anew() {
    let site = Site::with_goal("");
    let mut add = site.command("ann", "--json todo add Style");
    let objects = new_objects(&site, || {
        drop(Ran::of(add.env("LOOPX_TEST_KILL_AT", "before-swap")))
    });
    assert!(objects.len() > 2);
    objects.iter().for_each(|object| empty(object));
    succeeds(add.env_remove("LOOPX_TEST_KILL_AT"));
    assert_eq!(texts(&site), ["Style"]);
    site.assert_sound();
}

#[test]
fn an_empty_object_in_the_last_commit_is_reported_and_repair_keeps_the_rest() {
    // Without the commit itself nothing says which came before it, so that one is left to a person.
    for number in 0.. {
        let site = Site::with_goal("");
        site.add("Kept");
        let objects = new_objects(&site, || drop(site.add("Torn")));
        let Some(object) = objects.get(number) else {
            return assert!(number > 2);
        };
        assert_eq!(texts(&site), ["Kept", "Torn"]);
        let is_commit = object.ends_with(&site.tip()[2..]);
        empty(object);
        let listed = site.owner("todo list");
        assert!(
            listed.json()["total"] == 2 || listed.json()["error_code"] == "state_damaged",
            "{listed:#?}"
        );
        assert_eq!(
            site.owner("verify").refused("state_damaged")["hint"],
            "loopx repair"
        );
        if is_commit {
            site.owner("repair").refused("state_damaged");
            continue;
        }
        site.owner("repair").ok();
        site.add("Later");
        assert_eq!(texts(&site), ["Kept", "Later"]);
        site.owner("verify").ok();
    }
}
