//! Claims and merges in a shared store, whose remote is a bare repository on the same disk.

use std::time::{Duration, Instant};

use crate::measure::{Series, compare, row};
use crate::rig::Rig;

/// How long the clones compete for claims.
const CONTEST: Duration = Duration::from_secs(5);
/// The length of a todo's id as `todo list` shows it, at the start of a line.
const SHORT_ID_LENGTH: usize = "todo_3fa1c2d4".len();

fn shared_rig(todos: usize) -> Rig {
    let rig = Rig::new(10, todos);
    rig.run("git init -q --bare ../remote.git");
    rig.run("git remote add origin ../remote.git");
    rig.run("git push -q origin HEAD");
    rig.run("loopx share");
    rig
}

/// Another clone of the remote. It has the same home, and so a key that is trusted.
fn connected_clone(rig: &Rig, name: &str) -> Rig {
    rig.run(&format!("git clone -q ../remote.git ../{name}"));
    let clone = Rig {
        dir: rig.root.path().join(name),
        ..rig.clone()
    };
    clone.run("loopx connect");
    clone
}

fn uncontended_claim() {
    let rig = shared_rig(100);
    let mut claim = Series::default();
    let mut fetch = Series::default();
    let mut push = Series::default();
    for _ in 0..30 {
        claim.push(rig.time("loopx todo claim"));
        rig.run("loopx todo complete --no-change 'Only the claim is timed'");
        rig.run("git commit -q --allow-empty -m Floor");
        fetch.push(rig.time("git fetch -q origin"));
        push.push(rig.time("git push -q origin HEAD"));
    }
    let baseline = fetch.median() + push.median();
    compare(
        "An uncontended shared claim",
        claim.median(),
        "`git fetch` + `git push`",
        baseline,
    );
}

/// The time of a sync that merges one edit with another of the same todo, and pushes.
fn time_merge(todos: usize) -> f64 {
    let here = shared_rig(todos);
    let there = connected_clone(&here, "there");
    let list = here.run("loopx todo list --limit 1");
    let todo = &list[..SHORT_ID_LENGTH];
    let mut times = Series::default();
    for _ in 0..7 {
        there.run(&format!("loopx todo update {todo} --note There"));
        here.run(&format!("loopx todo update {todo} --note Here --offline"));
        times.push(here.time("loopx sync"));
    }
    times.median()
}

/// Claims again and again until the contest ends. Returns whether each try succeeded.
fn keep_claiming(rig: &Rig, started: Instant) -> Vec<bool> {
    let mut outcomes = vec![];
    while started.elapsed() < CONTEST {
        let output = rig.command("loopx todo claim").output().unwrap();
        outcomes.push(output.status.success());
    }
    outcomes
}

fn competing_claims(clone_count: usize) {
    let rig = shared_rig(1000);
    let mut clones = vec![];
    for number in 0..clone_count {
        clones.push(connected_clone(&rig, &format!("clone-{number}")));
    }

    let started = Instant::now();
    let mut outcomes = vec![];
    std::thread::scope(|scope| {
        let mut workers = vec![];
        for clone in &clones {
            workers.push(scope.spawn(move || keep_claiming(clone, started)));
        }
        for worker in workers {
            outcomes.extend(worker.join().unwrap());
        }
    });
    let won = outcomes.iter().filter(|won| **won).count();
    let rate = won as f64 / started.elapsed().as_secs_f64();
    row(
        &format!("Claims by {clone_count} clones at once"),
        &format!("{rate:.1} a second"),
        &format!("{} gave up", outcomes.len() - won),
    );
}

pub fn shared() {
    uncontended_claim();
    let in_large = time_merge(10_000);
    let in_small = time_merge(100);
    compare(
        "A merging sync with 10,000 todos",
        in_large,
        "that with 100",
        in_small,
    );
    for clone_count in [2, 8, 32] {
        competing_claims(clone_count);
    }
}
