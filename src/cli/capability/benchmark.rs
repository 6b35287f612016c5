//! `capability start benchmark`.

use clap::Args;

use crate::capability::benchmark::{self, Better, Settings};
use crate::cli::Failure;
use crate::cli::goal::flags::GoalFlags;
use crate::model::{CommandLine, Text};
use crate::ops::Context;
use crate::ops::goal::NewGoal;

#[derive(Debug, Args)]
pub struct BenchmarkArgs {
    /// Prints the metric as a number on a line of its own; the files that it names are protected
    #[arg(value_name = "CMD")]
    command: CommandLine,
    /// Which way is better: lower or higher
    #[arg(long, value_name = "WAY")]
    better: Better,
    /// The metric's name; the command may also print NAME: NUMBER
    #[arg(long, value_name = "NAME", default_value = "metric")]
    metric: Text,
    /// Stop once the best median reaches this
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    target: Option<f64>,
    /// Stop after this many measured experiments in a row are no better
    #[arg(long, value_name = "N", default_value_t = 5)]
    plateau: usize,
    /// Runs of each code; fewer than 5 suit only a metric without noise
    #[arg(long, value_name = "N", default_value_t = 5)]
    runs: usize,
    /// Take a change of at most this many percent for noise
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0)]
    min_gain: f64,
    #[command(flatten)]
    flags: GoalFlags,
}

impl BenchmarkArgs {
    pub fn goal(self, ctx: &Context) -> Result<NewGoal, Failure> {
        let Self {
            command,
            better,
            metric,
            target,
            plateau,
            runs,
            min_gain,
            flags,
        } = self;
        let settings = Settings {
            metric,
            better,
            target,
            runs,
            plateau,
            min_gain,
        };
        Ok(benchmark::goal(
            ctx,
            &command,
            &settings,
            flags.read(ctx.env())?,
        )?)
    }
}
