//! Everyday reads and writes, and the cost of checking the write scope.

use std::time::Duration;

use crate::measure::{Series, compare, row};
use crate::rig::Rig;

const READS: [&str; 4] = ["quota should-run", "todo list", "history", "status"];

#[derive(Default)]
struct EverydayTimes {
    git_cat_file: Series,
    git_status: Series,
    git_commit: Series,
    /// One for each of [`READS`].
    reads: [Series; READS.len()],
    claim: Series,
    note: Series,
    complete: Series,
}

impl EverydayTimes {
    fn measure(rig: &Rig) -> Self {
        let mut times = Self::default();
        for round in 0..50 {
            times
                .git_cat_file
                .push(rig.time("git cat-file -p refs/loopx/state:goals/g/goal.yaml"));
            for (read, series) in READS.iter().zip(&mut times.reads) {
                series.push(rig.time(&format!("loopx {read}")));
            }
            times.git_status.push(rig.time("git status --porcelain"));
            times.claim.push(rig.time("loopx todo claim"));
            rig.write("src/0/0.txt", &format!("round {round}"));
            times
                .note
                .push(rig.time("loopx todo update --note Halfway"));
            times
                .complete
                .push(rig.time("loopx todo complete --summary Done"));
            times.git_commit.push(rig.time(&rig.signed_commit_line()));
        }
        times
    }

    fn print(&self) {
        let cat_file = self.git_cat_file.median();
        for (read, series) in READS.iter().zip(&self.reads) {
            compare(
                &format!("`{read}`"),
                series.median(),
                "`git cat-file -p`",
                cat_file,
            );
        }
        let commit = self.git_commit.median();
        compare(
            "`todo update --note`",
            self.note.median(),
            "`git commit -S`",
            commit,
        );

        // These two also look at the worktree.
        let name = "`git commit -S` + `git status`";
        let baseline = commit + self.git_status.median();
        compare("`todo claim`", self.claim.median(), name, baseline);
        compare(
            "`todo complete`, with the check `true`",
            self.complete.median(),
            name,
            baseline,
        );
    }
}

/// The time, output and memory of the commands that agents run all day.
pub fn everyday() {
    let rig = Rig::new(100, 100);
    EverydayTimes::measure(&rig).print();

    let bytes = rig.run("loopx quota should-run").len();
    row("Output of `should-run`", &format!("{bytes} bytes"), "");
    let characters = rig.run("loopx todo claim").chars().count();
    row("The turn packet", &format!("{characters} characters"), "");
    row(
        "Memory of `should-run`",
        &rig.memory("quota should-run"),
        "",
    );
    rig.write("src/0/0.txt", "the last round");
    row(
        "Memory of `todo complete`",
        &rig.memory("todo complete"),
        "",
    );
}

/// The milliseconds that the two commands of a turn took.
struct TurnTimes {
    claim: f64,
    complete: f64,
}

fn time_turn(rig: &Rig, round: usize) -> TurnTimes {
    let claim = rig.time("loopx todo claim");
    rig.write("src/0/0.txt", &format!("round {round}"));
    let complete = rig.time("loopx todo complete");
    TurnTimes { claim, complete }
}

/// The cost of checking the write scope: a turn in a large repository, less one in a tiny one.
pub fn guard() {
    let large = Rig::new(50_000, 100);
    let tiny = Rig::new(1, 100);
    // Files as new as the index would be read again by every `git status`.
    std::thread::sleep(Duration::from_secs(2));
    large.run("git status");

    let mut git_status = Series::default();
    let mut added_to_claim = Series::default();
    let mut added_to_complete = Series::default();
    for round in 0..15 {
        let in_large = time_turn(&large, round);
        let in_tiny = time_turn(&tiny, round);
        git_status.push(large.time("git status --porcelain"));
        added_to_claim.push(in_large.claim - in_tiny.claim);
        added_to_complete.push(in_large.complete - in_tiny.complete);
    }
    for (command, added) in [
        ("todo claim", added_to_claim),
        ("todo complete", added_to_complete),
    ] {
        let what = format!("Added to `{command}` by 50,000 files");
        compare(&what, added.median(), "`git status`", git_status.median());
    }
}
