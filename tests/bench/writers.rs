//! Many processes writing to one store at once.

use std::collections::BTreeSet;
use std::time::Instant;

use crate::disk::{await_repack, commits};
use crate::peers::verdict;
use crate::rig::*;

const WRITERS: usize = 32;
/// Enough that a repack runs beside the writers. A debug build only tries the benchmark out.
const WRITES_EACH: usize = if cfg!(debug_assertions) { 5 } else { 50 };

pub fn writers() {
    let rig = &Rig::new(100, 100);
    let text = |writer: usize, number: usize| format!("Item {number} of writer {writer}");
    let write_all = |writer: usize| -> Vec<f64> {
        let add = |number| {
            format!(
                "loopx todo add '{}' --agent-id writer-{writer}",
                text(writer, number)
            )
        };
        (0..WRITES_EACH)
            .map(|number| rig.time(&add(number)))
            .collect()
    };
    let (before, started) = (commits(rig), Instant::now());
    let mut times: Vec<f64> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..WRITERS)
            .map(|writer| scope.spawn(move || write_all(writer)))
            .collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    });
    let rate = times.len() as f64 / started.elapsed().as_secs_f64();

    await_repack(rig);
    assert_eq!(commits(rig) - before, times.len());
    let list: serde_json::Value =
        serde_json::from_str(&rig.run("loopx todo list --limit 0 --json")).unwrap();
    let kept: BTreeSet<&str> = list["todos"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|todo| todo["text"].as_str())
        .collect();
    for text in
        (0..WRITERS).flat_map(|writer| (0..WRITES_EACH).map(move |number| text(writer, number)))
    {
        assert!(kept.contains(text.as_str()), "lost: {text}");
    }
    rig.run("loopx verify");

    let measured = format!("{rate:.0} commits a second; none of {} lost", times.len());
    row(
        &format!("{WRITERS} writers on one machine"),
        &measured,
        &verdict("100 a second", rate >= 100.0),
    );
    times.sort_by(f64::total_cmp);
    let waits = format!(
        "{:.0} ms, and {:.0} ms at worst",
        times[times.len() / 2],
        times[times.len() - 1]
    );
    row("One of their writes, with its wait", &waits, "");
}
