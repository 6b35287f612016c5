//! `kill -9` in any writing command.

use std::os::unix::process::CommandExt;

use super::tour::{Step, UNHARMED, play};
use super::{draw, rounds};
use crate::support::{POINTS, Ran, Site, Victim, kill};

const KILLS_A_ROUND: usize = 50;

/// The fault points that a command passes, besides those of every write.
fn extra_points(line: &str) -> &'static [&'static str] {
    match line.split(' ').next().unwrap() {
        "turn" if line.contains("undo") => &["reverted"],
        "turn" | "heartbeat" => &[
            "claimed",
            "host_execute",
            "typed_result",
            "validation",
            "durable_writeback",
        ],
        "gate" if line.contains("exec") => &["after-intent", "after-command"],
        "branch" => &[
            "landing-intent",
            "landing-joined",
            "landing-checked",
            "landing-swapped",
            "landing-recorded",
        ],
        "share" | "sync" | "conflict" => &["after-push"],
        _ => &[],
    }
}

/// Runs the step, and kills it at a fault point or after a part of its usual time. It may finish
/// first.
fn run_and_kill(mut step: Step, seed: usize) -> Ran {
    let number = step.number;
    let draw = |what: &str, limit| draw((what, seed, number), limit);
    if draw("how", 2) == 0 {
        let points = [&POINTS.map(|(point, _)| point), extra_points(step.line)].concat();
        let point = points[draw("point", points.len())];
        return Ran::of(step.command.env("LOOPX_TEST_KILL_AT", point));
    }
    let child = step.command.process_group(0).spawn().unwrap();
    let percent = draw("moment", 100) as u32;
    std::thread::sleep(UNHARMED[number].took * percent / 100);
    let victim = if draw("group", 2) == 0 {
        Victim::Group
    } else {
        Victim::Process
    };
    kill(&child, victim);
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_kill_in_any_writing_command_loses_nothing_and_needs_no_clean_up() {
    let mut kills = 0;
    let mut seed = 0;
    while kills < KILLS_A_ROUND * rounds() {
        play(&Site::new(), |step| {
            let ran = run_and_kill(step, seed);
            if ran.code.is_none() {
                kills += 1;
            }
            ran
        });
        seed += 1;
        println!("{kills} kills in {seed} tours");
    }
}
