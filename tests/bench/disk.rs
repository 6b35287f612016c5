//! What real turns take on disk, and how many loose objects and packs pile up when nothing but
//! loopx packs them.

use std::path::Path;

use crate::measure::{row, verdict};
use crate::rig::{Rig, entries};

/// Enough for several repacks. A debug build only tries the benchmark out.
const TURNS: usize = if cfg!(debug_assertions) { 250 } else { 1500 };

fn loose_objects(objects: &Path) -> usize {
    entries(objects)
        .filter(|folder| folder.file_name().len() == 2)
        .flat_map(|folder| entries(&folder.path()))
        .count()
}

fn packs(objects: &Path) -> usize {
    entries(&objects.join("pack"))
        .filter(|file| file.path().extension() == Some("pack".as_ref()))
        .count()
}

fn bytes_under(folder: &Path) -> u64 {
    let mut bytes = 0;
    for entry in entries(folder) {
        let metadata = entry.metadata().unwrap();
        if metadata.is_dir() {
            bytes += bytes_under(&entry.path());
        } else {
            bytes += metadata.len();
        }
    }
    bytes
}

/// Prints the highest of the counts. That of each half shows whether they go on growing.
fn print_highest(what: &str, count_after_each_turn: &[usize]) {
    let (first_half, second_half) = count_after_each_turn.split_at(TURNS / 2);
    let early = first_half.iter().max().unwrap();
    let late = second_half.iter().max().unwrap();
    row(
        &format!("Most {what} in {TURNS} turns without a pause"),
        &early.max(late).to_string(),
        &format!("{early} in the first half, {late} in the second"),
    );
}

pub fn disk() {
    let rig = Rig::new(10, TURNS);
    let objects = rig.dir.join(".git/objects");
    let mut loose_counts = vec![];
    let mut pack_counts = vec![];
    for number in 0..TURNS {
        rig.run("loopx todo claim");
        rig.write("src/0/0.txt", &format!("turn {number}"));
        let summary = format!("Moved the colours of component {number} into the theme");
        rig.run(&format!("loopx todo complete --summary '{summary}'"));
        loose_counts.push(loose_objects(&objects));
        pack_counts.push(packs(&objects));
    }
    print_highest("loose objects", &loose_counts);
    print_highest("packs", &pack_counts);

    rig.wait_for_repack();
    let commits = rig.state_commits() as u64;
    // The first is the repack that loopx runs. Here it takes the objects that came after its last.
    let as_loopx = "sh -c 'r=\"git repack -d -l -n -q\"; $r; $r --geometric=2'";
    for (how, line) in [
        ("as loopx packs", as_loopx),
        ("after `git gc`", "git gc -q"),
    ] {
        rig.run(line);
        let bytes = bytes_under(&objects) / commits;
        row(
            &format!("A commit on disk, {how}"),
            &format!("{bytes} bytes"),
            &verdict("under 4 KB", bytes < 4000),
        );
    }
}
