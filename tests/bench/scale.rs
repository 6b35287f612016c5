//! Whether loopx slows down with age. An old store has finished nine todos in ten, at about the default budget.

use crate::rig::*;

const READS: [&str; 5] = [
    "quota should-run",
    "todo list",
    "status",
    "history --limit 20",
    "handoff",
];

fn store(todos: usize, commits: usize) -> Rig {
    let open = (todos / 10).max(90);
    Rig::kept(&format!("{todos}-{commits}"), || {
        Rig::new(100, open).aged(todos - open, commits)
    })
}

fn against_a_young_store(todos: usize, commits: usize) {
    let rigs = [store(100, 100), store(todos, commits)];
    let size = format!("{todos} todos and {commits} commits");
    let turn = |rig: &Rig, round: usize| {
        let [should_run, list, status, history, handoff] =
            READS.map(|line| rig.time(&format!("loopx {line}")));
        let claim = rig.time("loopx todo claim");
        rig.write("src/0/0.txt", &format!("round {round}"));
        let [note, complete, add] = [
            "update --note Halfway",
            "complete --summary Done",
            "add More",
        ]
        .map(|line| rig.time(&format!("loopx todo {line}")));
        [
            should_run, list, status, history, handoff, claim, note, complete, add,
        ]
    };
    let times: [f64; 18] = medians(25, |round| {
        let both = rigs.each_ref().map(|rig| turn(rig, round));
        both.as_flattened().try_into().unwrap()
    });
    let names = READS.into_iter().chain([
        "todo claim",
        "todo update --note",
        "todo complete",
        "todo add",
    ]);
    for (name, (young, old)) in names.zip(times[..9].iter().zip(&times[9..])) {
        compare(&format!("`{name}`, {size}"), *old, "100 of each", *young);
    }
    let [_, old] = &rigs;
    for line in ["quota should-run", "todo claim"] {
        row(&format!("Memory of `{line}`"), &old.memory(line), "");
    }
    std::fs::remove_dir_all(old.dir.join(".git/loopx/cache")).unwrap();
    row(
        "The first read with no cache",
        &format!("{:.0} ms", old.time("loopx quota should-run")),
        "",
    );
}

pub fn scale() {
    against_a_young_store(10_000, 100_000);
}

pub fn tenfold() {
    against_a_young_store(100_000, 1_000_000);
}
