//! Compatibility with released versions: what worked with one must still work.
//!
//! Each folder `tests/fixtures/released-VERSION/` was recorded from that version's binary, and is
//! never changed. A later version may add commands, flags and keys, and may reword its prose.
//!
//! - [`interface`]: the commands, flags and MCP tools that were offered.
//! - [`tour`]: what every command answered: exit codes, error codes, hints and JSON keys.
//! - [`idempotency`]: idempotency keys that were stored still replay.
//! - [`fixture`]: whole stores that were written still open.
//!
//! [`script`] describes the format of the scripts and recordings. To record a release:
//!
//! ```text
//! LOOPX_BINARY=/path/to/loopx cargo test --test loopx record_a_release -- --ignored
//! ```
//!
//! That must be a debug build, since only those obey the tests' clock. With `LOOPX_BINARY` the
//! other tests, apart from [`fixture`], check that binary in place of this tree's. With
//! `LOOPX_STRICT=1` they also fail on anything added or reworded, which suits a refactoring.

mod facts;
mod fixture;
mod idempotency;
mod interface;
mod mcp_client;
mod player;
mod record;
mod script;
mod tour;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::LOOPX;

/// How the name of a release's folder starts. The version follows.
const RELEASE_PREFIX: &str = "released-";

fn fixtures_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

/// The file of this name in each release's folder that has one. At least one must.
fn recordings(name: &str) -> Vec<PathBuf> {
    let mut files = vec![];
    for entry in fs::read_dir(fixtures_folder()).unwrap() {
        let entry = entry.unwrap();
        let is_release = entry
            .file_name()
            .to_string_lossy()
            .starts_with(RELEASE_PREFIX);
        let file = entry.path().join(name);
        if is_release && file.exists() {
            files.push(file);
        }
    }
    assert!(!files.is_empty(), "no release has a recording {name}");
    files
}

/// The binary that `LOOPX_BINARY` names.
fn named_binary() -> Option<PathBuf> {
    let path = std::env::var_os("LOOPX_BINARY")?;
    Some(fs::canonicalize(path).expect("LOOPX_BINARY names no file"))
}

fn binary_under_test() -> PathBuf {
    named_binary().unwrap_or_else(|| LOOPX.into())
}

/// Whether additions and rewordings count as differences.
fn is_strict() -> bool {
    std::env::var_os("LOOPX_STRICT").is_some_and(|value| value == "1")
}

#[track_caller]
fn assert_no_differences(differences: &[String]) {
    assert!(
        differences.is_empty(),
        "this differs from the released version:\n{}",
        differences.join("\n")
    );
}
