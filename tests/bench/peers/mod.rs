//! loopx beside the original, Backlog.md and plain git, all doing the same work in one run.

mod installed;

use std::process::Command;
use std::time::Instant;

use self::installed::{Backlog, Original};
use crate::rig::*;

/// Open todos. Each round finishes one and adds one.
const TODOS: usize = 10;
/// After six turns the original wants a new plan before it will run another.
const ROUNDS: usize = 5;
/// How often loopx and git run in a round, since a time of milliseconds needs more samples than one of seconds.
const REPEATS: usize = 9;

fn todo_text(number: usize) -> String {
    format!("Give component {number} its dark colours")
}

pub fn verdict(target: &str, is_met: bool) -> String {
    format!(
        "target {target}: {}",
        if is_met { "met" } else { "**missed**" }
    )
}

#[derive(Clone, Copy)]
struct Cost {
    milliseconds: f64,
    /// Printed, on both streams.
    bytes: f64,
}

impl Cost {
    fn of(mut command: Command) -> (Self, String) {
        let started = Instant::now();
        let output = command.output().unwrap();
        let milliseconds = started.elapsed().as_secs_f64() * 1000.0;
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "{command:?}: {stdout}{stderr}");
        (
            Self {
                milliseconds,
                bytes: (output.stdout.len() + output.stderr.len()) as f64,
            },
            stdout.into_owned(),
        )
    }

    fn total(calls: &[Self]) -> Self {
        let sum = |part: fn(&Self) -> f64| calls.iter().map(part).sum();
        Self {
            milliseconds: sum(|call| call.milliseconds),
            bytes: sum(|call| call.bytes),
        }
    }
}

/// One program's samples of one job. A peer that is skipped has none.
#[derive(Default)]
struct Samples(Vec<Cost>);

impl Samples {
    fn median(&self) -> Option<Cost> {
        (!self.0.is_empty()).then(|| {
            let [milliseconds, bytes] = medians(self.0.len(), |at| {
                [self.0[at].milliseconds, self.0[at].bytes]
            });
            Cost {
                milliseconds,
                bytes,
            }
        })
    }
}

#[derive(Default)]
struct Job {
    ours: Samples,
    original: Samples,
    backlog: Samples,
    git: Samples,
}

impl Job {
    fn time_row(&self, what: &str, name: &str, other: &Samples, target: Option<Speed>) {
        let (Some(ours), Some(other)) = (self.ours.median(), other.median()) else {
            return;
        };
        let (ours, other) = (ours.milliseconds, other.milliseconds);
        let ratio = match other / ours {
            faster if faster >= 5.0 => format!("{faster:.0}× faster than"),
            _ => format!("{:.2}×", ours / other),
        };
        let verdict = match target {
            Some(Speed::Faster(times)) => {
                verdict(&format!("{times}× faster"), other / ours >= times)
            }
            Some(Speed::Within(times)) => {
                verdict(&format!("at most {times}×"), ours / other <= times)
            }
            None => "no target".to_owned(),
        };
        row(
            what,
            &format!("{ours:.1} ms"),
            &format!("{ratio} {name} ({other:.1} ms); {verdict}"),
        );
    }

    fn bytes_row(&self, what: &str, ours: Cost, target: Option<f64>) {
        let against = self.original.median().map_or(String::new(), |original| {
            let share = original.bytes / ours.bytes;
            let verdict = target.map_or("no target".to_owned(), |least| {
                verdict(&format!("1/{least}"), share >= least)
            });
            format!(
                "1/{share:.0} of the original's ({} bytes); {verdict}",
                original.bytes
            )
        });
        row(what, &format!("{} bytes", ours.bytes), &against);
    }
}

enum Speed {
    Faster(f64),
    Within(f64),
}

pub fn peers() {
    let rig = Rig::new(100, TODOS);
    let (original, backlog) = (Original::new(&rig), Backlog::new(&rig));
    let key = rig.root.path().join(".config/loopx/agent.key");
    let signed_commit = format!(
        "git -c gpg.format=ssh commit -q -a -m Edit -S'{}'",
        key.display()
    );
    let cost = |line: &str| Cost::of(rig.command(line)).0;
    let our_turn = |number: usize, flags: &str| {
        let (should_run, claim) = (
            cost(&format!("loopx quota should-run {flags}")),
            cost(&format!("loopx todo claim {flags}")),
        );
        rig.write("src/0/0.txt", &format!("turn {number}"));
        [
            should_run,
            claim,
            cost(&format!("loopx todo complete --summary Done {flags}")),
        ]
    };

    let [mut should_run, mut turn, mut write, mut list] = std::array::from_fn(|_| Job::default());
    for round in 0..ROUNDS {
        for number in round * REPEATS..(round + 1) * REPEATS {
            list.ours.0.push(cost("loopx todo list"));
            list.git
                .0
                .push(cost("git ls-tree -r refs/loopx/state:goals/g/todos"));
            let read = cost("git cat-file -p refs/loopx/state:goals/g/goal.yaml");
            should_run.git.0.push(read);
            let calls = our_turn(number, "");
            should_run.ours.0.push(calls[0]);
            turn.ours.0.push(Cost::total(&calls));
            let commit = cost(&signed_commit);
            write.git.0.push(commit);
            turn.git.0.push(Cost::total(&[read, commit, commit]));
            write.ours.0.push(cost(&format!(
                "loopx todo add '{}'",
                todo_text(TODOS + number)
            )));
        }
        if let Some(original) = &original {
            let (listing, todo) = original.list();
            list.original.0.push(listing);
            let calls = original.turn(round, &todo);
            should_run.original.0.push(calls[0]);
            turn.original.0.push(Cost::total(&calls));
            write.original.0.push(original.add(TODOS + round));
        }
        if let Some(backlog) = &backlog {
            list.backlog.0.push(backlog.list());
            backlog.finish(round);
            write.backlog.0.push(backlog.add(TODOS + round));
        }
    }
    let json_turn = Cost::total(&our_turn(ROUNDS * REPEATS, "--json"));

    let what = "`quota should-run`";
    should_run.time_row(
        what,
        "the original",
        &should_run.original,
        Some(Speed::Faster(200.0)),
    );
    should_run.time_row(
        what,
        "`git cat-file -p`",
        &should_run.git,
        Some(Speed::Within(3.0)),
    );
    should_run.bytes_row("Its output", should_run.ours.median().unwrap(), None);
    let what = "One turn with the check `true`";
    turn.time_row(
        what,
        "the original",
        &turn.original,
        Some(Speed::Faster(100.0)),
    );
    turn.time_row(
        what,
        "`git cat-file -p` and two of `git commit -S`",
        &turn.git,
        None,
    );
    turn.bytes_row("A turn's output", turn.ours.median().unwrap(), Some(20.0));
    turn.bytes_row("A turn's output with `--json`", json_turn, None);
    let what = "A durable signed write, `todo add`";
    write.time_row(
        what,
        "`git commit -S`",
        &write.git,
        Some(Speed::Within(1.0)),
    );
    write.time_row(what, "the original, unsigned", &write.original, None);
    write.time_row(
        what,
        "Backlog.md, unsigned and uncommitted",
        &write.backlog,
        None,
    );
    let what = format!("`todo list` of {TODOS}");
    list.time_row(&what, "the original", &list.original, None);
    list.time_row(&what, "Backlog.md", &list.backlog, None);
    list.time_row(&what, "`git ls-tree -r`", &list.git, None);
}
