//! What real turns take on disk, and how far loose objects and packs pile up while only loopx looks after them.

use std::fs::{
    DirEntry, File, {self},
};
use std::path::PathBuf;

use crate::peers::verdict;
use crate::rig::*;

/// Enough for several repacks. A debug build only tries the benchmark out.
const TURNS: usize = if cfg!(debug_assertions) { 250 } else { 1500 };

pub fn commits(rig: &Rig) -> usize {
    rig.run("git rev-list --count refs/loopx/state")
        .trim()
        .parse()
        .unwrap()
}

/// A repack in the background holds this lock until it ends.
pub fn await_repack(rig: &Rig) {
    if let Ok(lock) = File::open(rig.dir.join(".git/loopx/repack")) {
        lock.lock().unwrap();
    }
}

/// A repack may remove a folder at any moment.
fn entries(folder: PathBuf) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn loose_objects_and_packs(rig: &Rig) -> [usize; 2] {
    let shards =
        entries(rig.dir.join(".git/objects")).filter(|folder| folder.file_name().len() == 2);
    let is_pack = |file: &DirEntry| {
        file.path()
            .extension()
            .is_some_and(|extension| extension == "pack")
    };
    [
        shards.flat_map(|shard| entries(shard.path())).count(),
        entries(rig.dir.join(".git/objects/pack"))
            .filter(is_pack)
            .count(),
    ]
}

fn bytes_under(folder: PathBuf) -> u64 {
    let size = |entry: DirEntry| match entry.metadata().unwrap() {
        folder if folder.is_dir() => bytes_under(entry.path()),
        file => file.len(),
    };
    entries(folder).map(size).sum()
}

pub fn disk() {
    let rig = Rig::new(10, TURNS);
    let turn = |number: usize| {
        rig.run("loopx todo claim");
        rig.write("src/0/0.txt", &format!("turn {number}"));
        rig.run(&format!(
            "loopx todo complete --summary 'Moved the colours of component {number} into the theme'"
        ));
        loose_objects_and_packs(&rig)
    };
    let counts: Vec<[usize; 2]> = (0..TURNS).map(turn).collect();
    let (early, late) = counts.split_at(TURNS / 2);
    for (index, what) in ["loose objects", "packs"].iter().enumerate() {
        let [early, late] =
            [early, late].map(|half| half.iter().map(|count| count[index]).max().unwrap());
        let halves = format!("{early} in the first half, {late} in the second");
        row(
            &format!("Most {what} in {TURNS} turns without a pause"),
            &early.max(late).to_string(),
            &halves,
        );
    }

    await_repack(&rig);
    let commits = commits(&rig) as u64;
    // The first is loopx's own repack, here for the objects that came after its last.
    for (how, line) in [
        ("as loopx packs", "git repack -d -l -n -q --geometric=2"),
        ("after `git gc`", "git gc -q"),
    ] {
        rig.run(line);
        let bytes = bytes_under(rig.dir.join(".git/objects")) / commits;
        row(
            &format!("A commit on disk, {how}"),
            &format!("{bytes} bytes"),
            &verdict("under 4 KB", bytes < 4000),
        );
    }
}
