//! Many processes that write to one store at once: how fast they get on, and that nothing is lost.

use std::collections::BTreeSet;
use std::time::Instant;

use serde_json::Value;

use crate::measure::row;
use crate::rig::Rig;

const WRITERS: usize = 32;
/// Enough that a repack runs beside the writers. A debug build only tries the benchmark out.
const WRITES_EACH: usize = if cfg!(debug_assertions) { 5 } else { 50 };

fn item_text(writer: usize, number: usize) -> String {
    format!("Item {number} of writer {writer}")
}

/// Adds one writer's todos, one after another. Returns the time of each.
fn add_todos(rig: &Rig, writer: usize) -> Vec<f64> {
    let mut times = vec![];
    for number in 0..WRITES_EACH {
        let text = item_text(writer, number);
        times.push(rig.time(&format!(
            "loopx todo add '{text}' --agent-id writer-{writer}"
        )));
    }
    times
}

/// Runs all the writers at once. Returns the time of every write.
fn run_writers(rig: &Rig) -> Vec<f64> {
    std::thread::scope(|scope| {
        let mut workers = vec![];
        for writer in 0..WRITERS {
            workers.push(scope.spawn(move || add_todos(rig, writer)));
        }
        let mut times = vec![];
        for worker in workers {
            times.extend(worker.join().unwrap());
        }
        times
    })
}

fn assert_no_todo_is_lost(rig: &Rig) {
    let list: Value = serde_json::from_str(&rig.run("loopx todo list --limit 0 --json")).unwrap();
    let todos = list["todos"].as_array().unwrap();
    let stored: BTreeSet<&str> = todos
        .iter()
        .filter_map(|todo| todo["text"].as_str())
        .collect();
    for writer in 0..WRITERS {
        for number in 0..WRITES_EACH {
            let text = item_text(writer, number);
            assert!(stored.contains(text.as_str()), "lost: {text}");
        }
    }
}

/// The commits a second that a build gets to, and the time of every write.
fn measure(program: Option<&str>) -> (f64, Vec<f64>) {
    let mut rig = Rig::new(100, 100);
    if let Some(program) = program {
        rig.program = program.into();
    }
    let commits_before = rig.state_commits();
    let started = Instant::now();
    let times = run_writers(&rig);
    let rate = times.len() as f64 / started.elapsed().as_secs_f64();

    rig.wait_for_repack();
    assert_eq!(rig.state_commits() - commits_before, times.len());
    assert_no_todo_is_lost(&rig);
    rig.run("loopx verify");
    (rate, times)
}

/// If `LOOPX_BINARY` names another build, that is measured too.
pub fn writers() {
    let (rate, mut times) = measure(None);
    let mut against = String::new();
    if let Ok(other) = std::env::var("LOOPX_BINARY") {
        let (others, _) = measure(Some(&other));
        against = format!("{:.2}× the other build's {others:.0}", rate / others);
    }
    row(
        &format!("{WRITERS} writers on one machine"),
        &format!("{rate:.0} commits a second; none of {} lost", times.len()),
        &against,
    );
    times.sort_by(f64::total_cmp);
    let median = times[times.len() / 2];
    let worst = times[times.len() - 1];
    row(
        "One of their writes, with its wait",
        &format!("{median:.0} ms, and {worst:.0} ms at worst"),
        "",
    );
}
