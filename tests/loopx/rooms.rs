//! The architecture, enforced: imports point down, the kernel is pure, and only doors print.

use std::fs;
use std::path::{Path, PathBuf};

/// Top to bottom, as in `docs/architecture.md`.
const FLOORS: [&[&str]; 12] = [
    &["cli", "compat"],
    &["hook", "mcp", "web"],
    &["runner"],
    &["host"],
    &["capability", "import"],
    &["ops"],
    &["view"],
    &["store", "workspace"],
    &["shell"],
    &["sys"],
    &["kernel"],
    &["model"],
];

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The files of these rooms that have any of the needles.
fn users(rooms: &[&str], needles: &[String]) -> Vec<PathBuf> {
    let all = rooms
        .iter()
        .flat_map(|room| files(&in_crate("src").join(room)));
    all.filter(|file| {
        needles
            .iter()
            .any(|needle| fs::read_to_string(file).unwrap().contains(needle))
    })
    .collect()
}

fn assert_unused(rooms: &[&str], needles: &[&str]) {
    let needles: Vec<String> = needles.iter().map(ToString::to_string).collect();
    assert_eq!(users(rooms, &needles), [] as [PathBuf; 0], "{needles:?}");
}

#[test]
fn every_room_has_a_floor() {
    let folders = fs::read_dir(in_crate("src"))
        .unwrap()
        .map(|entry| entry.unwrap())
        .filter(|entry| entry.path().is_dir());
    for room in folders.map(|entry| entry.file_name().into_string().unwrap()) {
        assert!(FLOORS.concat().contains(&&*room), "{room}");
    }
}

#[test]
fn imports_point_down() {
    for (floor, rooms) in FLOORS.iter().enumerate() {
        let above = FLOORS[..floor]
            .concat()
            .into_iter()
            .map(|room| format!("crate::{room}"));
        let needles: Vec<String> = above.chain(["crate::{".to_owned()]).collect();
        assert_eq!(
            users(rooms, &needles),
            [] as [PathBuf; 0],
            "{rooms:?} may not use {needles:?}"
        );
    }
}

#[test]
fn the_kernel_has_no_io_clock_or_randomness() {
    let impure = [
        "std::fs",
        "fs_err",
        "std::io",
        "std::env",
        "std::process",
        "SystemTime",
        "Instant::",
        "::now()",
        "getrandom",
    ];
    assert_unused(&["kernel", "model"], &impure);
}

#[test]
fn gix_stays_in_its_rooms_and_only_doors_print() {
    let outside: Vec<&str> = FLOORS
        .concat()
        .into_iter()
        .filter(|room| !["store", "workspace"].contains(room))
        .collect();
    assert_unused(&outside, &["gix::"]);
    assert_unused(
        &FLOORS[1..].concat(),
        &[" println!", " print!", "stdout().write", "stdout().lock"],
    );
}

#[test]
fn a_built_in_workflow_reaches_the_world_only_through_its_view() {
    let workflows = [
        "capability/benchmark",
        "capability/issue_fix",
        "capability/pr_review",
    ];
    let ways_round = [
        " Context",
        "{Context",
        "::Context",
        "crate::store",
        "crate::workspace",
        "crate::sys",
        "std::process",
    ];
    assert_unused(&workflows, &ways_round);
}

#[test]
fn platform_code_stays_in_sys() {
    let outside: Vec<&str> = FLOORS
        .concat()
        .into_iter()
        .filter(|room| *room != "sys")
        .collect();
    assert_unused(&outside, &["std::os::", "rustix", "signal_hook"]);
}

#[test]
fn every_test_file_is_linked() {
    let main = fs::read_to_string(in_crate("tests/loopx/main.rs")).unwrap();
    for entry in fs::read_dir(in_crate("tests/loopx")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if let Some(module) = name.strip_suffix(".rs").filter(|module| *module != "main") {
            assert!(main.contains(&format!("mod {module};")), "{name}");
        }
    }
}
