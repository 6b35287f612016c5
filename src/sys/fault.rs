//! Named points at which a test can kill or pause a debug build.

use std::path::Path;
use std::time::Duration;

use rustix::process::{Signal, getpid, kill_process};

use crate::sys::Env;

/// Marks a point between two steps whose order matters.
///
/// `LOOPX_TEST_KILL_AT=NAME` ends the process here as `kill -9` would.
/// `LOOPX_TEST_PAUSE_AT=NAME:FILE` creates the file and waits until it is removed, once a process.
pub fn point(env: &Env, name: &str) {
    static PAUSED: std::sync::Once = std::sync::Once::new();
    if env.test_var("LOOPX_TEST_KILL_AT") == Some(name) {
        let _ = kill_process(getpid(), Signal::KILL);
    }
    if let Some(pause) = env.test_var("LOOPX_TEST_PAUSE_AT")
        && let Some((point, file)) = pause.split_once(':')
        && point == name
    {
        PAUSED.call_once(|| wait_for_removal(Path::new(file)));
    }
}

fn wait_for_removal(file: &Path) {
    let _ = fs_err::write(file, "");
    while file.exists() {
        std::thread::sleep(Duration::from_millis(5));
    }
}
