//! A git that tidies the repository at the same time, and a clock that jumps.

use std::time::Duration;

use super::tour::{play, play_until, succeeds};
use super::{draw, files, rounds};
use crate::support::{LOOPX, Ran, Site};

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
            let (name, now) = jumped
                .get_envs()
                .find(|(name, _)| *name == "LOOPX_TEST_NOW")
                .unwrap();
            // Only this try sees the jump. A retry is back at the true time.
            site.wait_minutes(-minutes);
            Ran::of(step.command.env(name, now.unwrap()))
        });
    }
}
