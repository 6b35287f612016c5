//! Fuzzes the target in `loopx::fuzz` that `LOOPX_FUZZ` names. `fuzz/run` starts it.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use loopx::fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("LOOPX_FUZZ").unwrap_or_default();
    let found = TARGETS.iter().find(|target| target.name == name);
    found.expect("LOOPX_FUZZ names a target")
});

/// Starts the corpus from the target's samples.
fn write_samples() {
    let folder = format!("corpus/{}", TARGET.name);
    std::fs::create_dir_all(&folder).unwrap();
    for (number, sample) in TARGET.samples.iter().enumerate() {
        std::fs::write(format!("{folder}/sample-{number}"), sample).unwrap();
    }
}

fuzz_target!(init: write_samples(), |bytes: &[u8]| {
    (TARGET.check)(&String::from_utf8_lossy(bytes));
});
