//! A shared store, on a bare repository on the same disk.

use std::time::{Duration, Instant};

use crate::rig::*;

fn shared_rig(todos: usize) -> Rig {
    let rig = Rig::new(10, todos);
    for line in [
        "git init -q --bare ../remote.git",
        "git remote add origin ../remote.git",
        "git push -q origin HEAD",
        "loopx share",
    ] {
        rig.run(line);
    }
    rig
}

/// It has the same home, and so a key that is trusted.
fn clone(rig: &Rig, name: &str) -> Rig {
    rig.run(&format!("git clone -q ../remote.git ../{name}"));
    let clone = Rig {
        dir: rig.root.path().join(name),
        ..rig.clone()
    };
    clone.run("loopx connect");
    clone
}

fn claim() {
    let rig = shared_rig(100);
    let [claim, fetch, push] = medians(30, |_| {
        let claim = rig.time("loopx todo claim");
        rig.run("loopx todo complete");
        rig.run("git commit -q --allow-empty -m Floor");
        [
            claim,
            rig.time("git fetch -q origin"),
            rig.time("git push -q origin HEAD"),
        ]
    });
    compare(
        "An uncontended shared claim",
        claim,
        "`git fetch` + `git push`",
        fetch + push,
    );
}

/// The time of a sync that merges one edit with another of the same todo, and pushes.
fn merge(todos: usize) -> f64 {
    let here = shared_rig(todos);
    let there = clone(&here, "there");
    let todo = here.run("loopx todo list --limit 1")[..13].to_owned();
    let [time] = medians(7, |_| {
        there.run(&format!("loopx todo update {todo} --note There"));
        here.run(&format!("loopx todo update {todo} --note Here --offline"));
        [here.time("loopx sync")]
    });
    time
}

fn fleet(clones: usize) {
    const LENGTH: Duration = Duration::from_secs(5);
    let rig = shared_rig(1000);
    let fleet: Vec<Rig> = (0..clones)
        .map(|number| clone(&rig, &format!("clone-{number}")))
        .collect();
    let started = Instant::now();
    let claim_on = |rig: &Rig| {
        let tries = std::iter::from_fn(|| {
            (started.elapsed() < LENGTH).then(|| rig.command("loopx todo claim").output().unwrap())
        });
        tries
            .map(|output| output.status.success())
            .collect::<Vec<bool>>()
    };
    let outcomes: Vec<bool> = std::thread::scope(|scope| {
        let workers: Vec<_> = fleet
            .iter()
            .map(|rig| scope.spawn(|| claim_on(rig)))
            .collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    });
    let won = outcomes.iter().filter(|won| **won).count();
    let rate = format!(
        "{:.1} a second",
        won as f64 / started.elapsed().as_secs_f64()
    );
    row(
        &format!("Claims by {clones} clones at once"),
        &rate,
        &format!("{} gave up", outcomes.len() - won),
    );
}

pub fn shared() {
    claim();
    compare(
        "A merging sync with 10,000 todos",
        merge(10_000),
        "that with 100",
        merge(100),
    );
    [2, 8, 32].into_iter().for_each(fleet);
}
