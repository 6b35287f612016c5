//! A goal that owns a branch.
//!
//! - `landing` is loopx's own time in a landed turn, and what idle workers cost.
//! - `speed_up` is how much faster several workers are than one.

mod landing;
mod speed_up;

pub use self::landing::landing;
pub use self::speed_up::{slow_check, workers};
use crate::rig::Rig;

/// A repository whose goal has the branch `work`, and this line of shell as its check.
fn rig_with_branch(files: usize, todos: usize, check: &str) -> Rig {
    let flags = format!("--branch work --validation-command '{check}'");
    Rig::with_goal(files, todos, &flags)
}

/// The line of a heartbeat whose agent runs `first`, and then writes a file that no other todo does.
fn heartbeat_line(flags: &str, first: &str) -> String {
    let agent = format!("{first}; echo $LOOPX_TODO_ID > src/0/$LOOPX_TODO_ID");
    format!("loopx heartbeat {flags} --host shell -- sh -c '{agent}'")
}

/// No time counts unless the work is on the branch.
fn assert_landed(rig: &Rig, todos: usize) {
    let commits = rig.run("git rev-list --count HEAD..work");
    assert_eq!(commits.trim(), todos.to_string());
}
