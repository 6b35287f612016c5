//! What snapshots add to a turn that changes ten files, and what that depends on.

use crate::measure::{Series, row, verdict};
use crate::rig::Rig;

const ROUNDS: usize = 40;
const LARGE_FILE_BYTES: usize = 200 << 20;

/// The time of a claim and a completion, with ten files of 4 KB changed between them.
fn time_turn(rig: &Rig, round: usize) -> f64 {
    let claim = rig.time("loopx todo claim");
    for file in 0..10 {
        let path = format!("src/0/{file}.txt");
        let mut text = std::fs::read_to_string(rig.dir.join(&path)).unwrap();
        if round == 0 {
            text += &format!("A line of file {file}, as long as one of code.\n").repeat(100);
        }
        rig.write(&path, &format!("{text}Round {round}\n"));
    }
    claim + rig.time("loopx todo complete --summary Done")
}

fn compare(what: &str, make: impl Fn() -> Rig) {
    let with = make();
    let without = make();
    without.run("loopx configure-goal --no-snapshots");
    let mut on = Series::default();
    let mut off = Series::default();
    for round in 0..ROUNDS {
        on.push(time_turn(&with, round));
        off.push(time_turn(&without, round));
    }
    let added = on.median() - off.median();
    let share = added / off.median();
    row(
        what,
        &format!(
            "{added:.1} ms, {:.0}% of {:.1} ms",
            share * 100.0,
            off.median()
        ),
        &verdict("25%", share <= 0.25),
    );
}

pub fn snapshots() {
    compare("100 files", || Rig::new(100, ROUNDS));
    compare("50,000 files", || Rig::new(50_000, ROUNDS));
    compare("100 files, and an untracked one of 200 MB", || {
        let rig = Rig::new(100, ROUNDS);
        rig.write("data.bin", &"x".repeat(LARGE_FILE_BYTES));
        rig
    });
}
