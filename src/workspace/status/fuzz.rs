//! What must hold for anything that `git status` or a raw diff prints.

use crate::fuzz::Target;
use crate::workspace::raw_diff;
use crate::workspace::status::WorktreeStatus;

pub const OUTPUT_OF_GIT: Target = Target {
    name: "git-output",
    samples: SAMPLES,
    check,
};

const SAMPLES: &[&str] = &[
    "# branch.oid 4f95186f12594f95186f12594f95186f12594f95\x001 .M N... 100644 100644 100644 e69d e69d a b\0? c/\0",
    "u UU N... 100644 100644 100644 100644 e69d e69d e69d a\0",
    ":100644 000000 e69d 0000 D\0a\0::100644 100644 100644 e69d e69e e69f MM\0b\0",
];

/// There is at most a path for each entry.
fn check(output: &str) {
    let entries = output.split('\0').count();
    let mut status = WorktreeStatus::default();
    status.read(output.as_bytes());
    assert!(status.candidates.len() <= entries);
    assert!(raw_diff::parse(output.as_bytes()).len() <= entries);
}
