//! Killing or pausing loopx in the middle of a command.
//!
//! A debug build has named fault points, at which `LOOPX_TEST_KILL_AT` kills it and
//! `LOOPX_TEST_PAUSE_AT` holds it.

use std::fs;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::process::{Ran, until};
use super::site::Site;

/// Each fault point of a write, and whether the commit has landed by then.
pub const POINTS: [(&str, bool); 4] = [
    ("signed", false),
    ("objects-staged", false),
    ("before-swap", false),
    ("after-swap", true),
];

/// Runs the command, and asserts that it got to the fault point and was killed there.
#[track_caller]
pub fn kill_at(point: &str, command: &mut Command) {
    let ran = Ran::of(command.env("LOOPX_TEST_KILL_AT", point));
    assert_eq!(ran.code, None, "not killed at {point}: {ran:#?}");
}

/// Starts the command, and returns once it is held at the fault point.
pub fn pause_at(site: &Site, point: &str, command: &mut Command) -> Child {
    let file = site.home.join("paused");
    command.env("LOOPX_TEST_PAUSE_AT", format!("{point}:{}", file.display()));
    let child = command.spawn().unwrap();
    until(|| file.exists());
    child
}

/// Lets a paused command go on, and waits for its end.
pub fn resume(site: &Site, child: Child) -> Ran {
    fs::remove_file(site.home.join("paused")).unwrap();
    child.wait_with_output().unwrap().into()
}

/// What [`kill`] ends.
#[derive(Clone, Copy)]
pub enum Victim {
    /// The child and all that it started. The child must lead a process group.
    Group,
    /// The child alone, so that a git which it started lives on.
    Process,
}

/// Sends `SIGKILL`.
pub fn kill(child: &Child, victim: Victim) {
    let id = Pid::from_child(child);
    // The child may have finished. It has not been waited for, so no other process has its id.
    let _ = match victim {
        Victim::Group => kill_process_group(id, Signal::KILL),
        Victim::Process => kill_process(id, Signal::KILL),
    };
}
