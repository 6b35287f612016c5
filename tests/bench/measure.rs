//! Timing a command, taking medians, and printing the rows of a part's table.
//!
//! A part measures in rounds, and each round runs every command once. So a slow moment of the
//! machine falls on all the commands alike.

use std::fs;
use std::process::{Child, Command};
use std::time::Instant;

/// How long the command takes, in milliseconds. It must succeed.
pub fn time(command: &mut Command) -> f64 {
    let started = Instant::now();
    let output = command.output().unwrap();
    let elapsed = started.elapsed();
    assert!(output.status.success(), "{command:?}: {output:?}");
    elapsed.as_secs_f64() * 1000.0
}

/// The processor time that a running process's main thread has used. Only Linux tells.
pub fn cpu_milliseconds(process: &Child) -> Option<f64> {
    let statistics = fs::read_to_string(format!("/proc/{}/schedstat", process.id())).ok()?;
    let nanoseconds: f64 = statistics.split(' ').next()?.parse().ok()?;
    Some(nanoseconds / 1e6)
}

/// The measurements of one thing, such as a command's time in each round.
#[derive(Default)]
pub struct Series(Vec<f64>);

impl Series {
    pub fn push(&mut self, value: f64) {
        self.0.push(value);
    }

    /// Of an even number of values, this is the higher of the middle two.
    pub fn median(&self) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[sorted.len() / 2]
    }
}

impl FromIterator<f64> for Series {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

/// Prints a row of the table.
pub fn row(what: &str, measured: &str, against: &str) {
    println!("| {what} | {measured} | {against} |");
}

/// Prints a time in milliseconds, and its ratio to a baseline.
pub fn compare(what: &str, time: f64, baseline_name: &str, baseline: f64) {
    let ratio = time / baseline;
    row(
        what,
        &format!("{time:.1} ms"),
        &format!("{ratio:.2}× {baseline_name} ({baseline:.1} ms)"),
    );
}

/// The words that say whether a target was met.
pub fn verdict(target: &str, is_met: bool) -> String {
    let outcome = if is_met { "met" } else { "**missed**" };
    format!("target {target}: {outcome}")
}
