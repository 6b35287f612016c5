//! A review packet over many turns.

use crate::rig::*;

pub fn review() {
    const TURNS: usize = 1000;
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
    let lines = [
        "review-packet",
        "review-packet --base start --check",
        "review-packet --format html --limit 0",
        "review-packet --base start --remote .",
    ];
    let times = medians(5, |_| lines.map(|line| rig.time(&format!("loopx {line}"))));
    for (line, time) in lines.iter().zip(times) {
        row(
            &format!("`{line}`, 1,000 turns"),
            &format!("{time:.0} ms"),
            "",
        );
    }
    row(
        "Its Markdown",
        &format!(
            "{} characters",
            rig.run("loopx review-packet").chars().count()
        ),
        "",
    );
}
