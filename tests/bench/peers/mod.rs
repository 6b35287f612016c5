//! loopx beside the original LoopX, Backlog.md and plain git, all doing the same work in one run.
//!
//! [`installed`] drives the first two, and [`cost`] compares the results.

mod cost;
mod installed;

use self::cost::{Cost, Job, SpeedTarget, TurnCost};
use self::installed::{Backlog, Original};
use crate::rig::{Rig, todo_text};

/// How many todos are open. Each round finishes one and adds one.
const TODOS: usize = 10;
/// After six turns the original wants a new plan before it will run another.
const ROUNDS: usize = 5;
/// How often loopx and git run in a round. A time of milliseconds needs more samples than one of
/// seconds.
const REPEATS: usize = 9;

fn cost_of(rig: &Rig, line: &str) -> Cost {
    let (cost, _) = Cost::of(rig.command(line));
    cost
}

fn our_turn(rig: &Rig, number: usize, flags: &str) -> TurnCost {
    let should_run = cost_of(rig, &format!("loopx quota should-run {flags}"));
    let claim = cost_of(rig, &format!("loopx todo claim {flags}"));
    rig.write("src/0/0.txt", &format!("turn {number}"));
    let complete = cost_of(rig, &format!("loopx todo complete --summary Done {flags}"));
    TurnCost {
        should_run,
        total: Cost::total(&[should_run, claim, complete]),
    }
}

/// The jobs that are compared.
#[derive(Default)]
struct Jobs {
    should_run: Job,
    turn: Job,
    write: Job,
    list: Job,
}

impl Jobs {
    fn sample_loopx_and_git(&mut self, rig: &Rig, number: usize) {
        self.list.ours.push(cost_of(rig, "loopx todo list"));
        self.list.git.push(cost_of(
            rig,
            "git ls-tree -r refs/loopx/state:goals/g/todos",
        ));

        let read = cost_of(rig, "git cat-file -p refs/loopx/state:goals/g/goal.yaml");
        self.should_run.git.push(read);
        let turn = our_turn(rig, number, "");
        self.should_run.ours.push(turn.should_run);
        self.turn.ours.push(turn.total);

        let commit = cost_of(rig, &rig.signed_commit_line());
        self.write.git.push(commit);
        self.turn.git.push(Cost::total(&[read, commit, commit]));
        let add = format!("loopx todo add '{}'", todo_text(TODOS + number));
        self.write.ours.push(cost_of(rig, &add));
    }

    fn sample_original(&mut self, original: &Original, round: usize) {
        let (listing, first_todo) = original.list();
        self.list.original.push(listing);
        let turn = original.turn(round, &first_todo);
        self.should_run.original.push(turn.should_run);
        self.turn.original.push(turn.total);
        self.write.original.push(original.add(TODOS + round));
    }

    fn sample_backlog(&mut self, backlog: &Backlog, round: usize) {
        self.list.backlog.push(backlog.list());
        backlog.finish(round);
        self.write.backlog.push(backlog.add(TODOS + round));
    }

    /// `json_turn` is one more turn of loopx's, with `--json`.
    fn print(&self, json_turn: Cost) {
        use SpeedTarget::{Faster, Within};
        let Self {
            should_run,
            turn,
            write,
            list,
        } = self;

        let what = "`quota should-run`";
        should_run.time_row(what, "the original", &should_run.original, Faster(200.0));
        should_run.time_row(what, "`git cat-file -p`", &should_run.git, Within(3.0));
        should_run.bytes_row("Its output", Cost::median(&should_run.ours).unwrap(), None);

        let what = "One turn with the check `true`";
        turn.time_row(what, "the original", &turn.original, Faster(100.0));
        let git = "`git cat-file -p` and two of `git commit -S`";
        turn.time_row(what, git, &turn.git, SpeedTarget::None);
        turn.bytes_row(
            "A turn's output",
            Cost::median(&turn.ours).unwrap(),
            Some(20.0),
        );
        turn.bytes_row("A turn's output with `--json`", json_turn, None);

        let what = "A durable signed write, `todo add`";
        write.time_row(what, "`git commit -S`", &write.git, Within(1.0));
        write.time_row(
            what,
            "the original, unsigned",
            &write.original,
            SpeedTarget::None,
        );
        let backlog = "Backlog.md, unsigned and uncommitted";
        write.time_row(what, backlog, &write.backlog, SpeedTarget::None);

        let what = format!("`todo list` of {TODOS}");
        list.time_row(&what, "the original", &list.original, SpeedTarget::None);
        list.time_row(&what, "Backlog.md", &list.backlog, SpeedTarget::None);
        list.time_row(&what, "`git ls-tree -r`", &list.git, SpeedTarget::None);
    }
}

pub fn peers() {
    let rig = Rig::new(100, TODOS);
    let original = Original::new(&rig);
    let backlog = Backlog::new(&rig);
    let mut jobs = Jobs::default();
    for round in 0..ROUNDS {
        for repeat in 0..REPEATS {
            jobs.sample_loopx_and_git(&rig, round * REPEATS + repeat);
        }
        if let Some(original) = &original {
            jobs.sample_original(original, round);
        }
        if let Some(backlog) = &backlog {
            jobs.sample_backlog(backlog, round);
        }
    }
    let json_turn = our_turn(&rig, ROUNDS * REPEATS, "--json");
    jobs.print(json_turn.total);
}
