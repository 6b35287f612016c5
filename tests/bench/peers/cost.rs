//! What a job costs each program, in time and in output, and the rows that compare those costs.

use std::process::Command;
use std::time::Instant;

use crate::measure::{Series, row, verdict};

#[derive(Clone, Copy)]
pub struct Cost {
    milliseconds: f64,
    /// Printed, on both streams.
    bytes: f64,
}

impl Cost {
    /// Runs the command, which must succeed. Returns its cost and its standard output.
    pub fn of(mut command: Command) -> (Self, String) {
        let started = Instant::now();
        let output = command.output().unwrap();
        let milliseconds = started.elapsed().as_secs_f64() * 1000.0;
        let stdout = String::from_utf8_lossy(&output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{command:?}: {stdout}{stderr}");
        let bytes = (output.stdout.len() + output.stderr.len()) as f64;
        (
            Self {
                milliseconds,
                bytes,
            },
            stdout.into_owned(),
        )
    }

    pub fn total(calls: &[Self]) -> Self {
        Self {
            milliseconds: calls.iter().map(|call| call.milliseconds).sum(),
            bytes: calls.iter().map(|call| call.bytes).sum(),
        }
    }

    /// The median time and the median output. None if there are no samples.
    pub fn median(samples: &[Self]) -> Option<Self> {
        if samples.is_empty() {
            return None;
        }
        let times: Series = samples.iter().map(|cost| cost.milliseconds).collect();
        let sizes: Series = samples.iter().map(|cost| cost.bytes).collect();
        Some(Self {
            milliseconds: times.median(),
            bytes: sizes.median(),
        })
    }
}

/// The cost of one turn, and of the `should-run` with which it starts.
pub struct TurnCost {
    pub should_run: Cost,
    pub total: Cost,
}

/// How loopx's time should compare with another program's.
pub enum SpeedTarget {
    None,
    /// At least this many times faster.
    Faster(f64),
    /// At most this many times as long.
    Within(f64),
}

/// Each program's samples of one job. A program that is not installed has none.
#[derive(Default)]
pub struct Job {
    pub ours: Vec<Cost>,
    pub original: Vec<Cost>,
    pub backlog: Vec<Cost>,
    pub git: Vec<Cost>,
}

impl Job {
    /// Prints loopx's time beside that of the program `name`, if that has samples.
    pub fn time_row(&self, what: &str, name: &str, samples: &[Cost], target: SpeedTarget) {
        let (Some(ours), Some(other)) = (Cost::median(&self.ours), Cost::median(samples)) else {
            return;
        };
        let ours = ours.milliseconds;
        let other = other.milliseconds;
        let ratio = if other / ours >= 5.0 {
            format!("{:.0}× faster than", other / ours)
        } else {
            format!("{:.2}×", ours / other)
        };
        let verdict = match target {
            SpeedTarget::None => "no target".to_owned(),
            SpeedTarget::Faster(times) => {
                verdict(&format!("{times}× faster"), other / ours >= times)
            }
            SpeedTarget::Within(times) => {
                verdict(&format!("at most {times}×"), ours / other <= times)
            }
        };
        row(
            what,
            &format!("{ours:.1} ms"),
            &format!("{ratio} {name} ({other:.1} ms); {verdict}"),
        );
    }

    /// Prints the size of an output beside the original's. `target` says how many times smaller
    /// it should be.
    pub fn bytes_row(&self, what: &str, ours: Cost, target: Option<f64>) {
        let measured = format!("{} bytes", ours.bytes);
        let Some(original) = Cost::median(&self.original) else {
            row(what, &measured, "");
            return;
        };
        let times_smaller = original.bytes / ours.bytes;
        let verdict = match target {
            Some(least) => verdict(&format!("1/{least}"), times_smaller >= least),
            None => "no target".to_owned(),
        };
        let against = format!(
            "1/{times_smaller:.0} of the original's ({} bytes); {verdict}",
            original.bytes
        );
        row(what, &measured, &against);
    }
}
