//! The time and size of a review packet for 1,000 turns.

use crate::measure::{Series, row};
use crate::rig::Rig;

const TURNS: usize = 1000;
const LINES: [&str; 4] = [
    "review-packet",
    "review-packet --base start --check",
    "review-packet --format html --limit 0",
    "review-packet --base start --remote .",
];

pub fn review() {
    let rig = Rig::new(100, TURNS);
    rig.run("git tag start");
    for turn in 0..TURNS {
        rig.run("loopx todo claim");
        rig.write(
            &format!("src/0/{}.txt", turn % 100),
            &format!("turn {turn}\n"),
        );
        rig.run("git commit -q -a -m Edit");
        rig.run("loopx todo complete --summary 'Gave it its dark colours'");
    }

    let mut times: [Series; LINES.len()] = Default::default();
    for _ in 0..5 {
        for (line, series) in LINES.iter().zip(&mut times) {
            series.push(rig.time(&format!("loopx {line}")));
        }
    }
    for (line, series) in LINES.iter().zip(&times) {
        row(
            &format!("`{line}`, 1,000 turns"),
            &format!("{:.0} ms", series.median()),
            "",
        );
    }
    let characters = rig.run("loopx review-packet").chars().count();
    row("Its Markdown", &format!("{characters} characters"), "");
}
