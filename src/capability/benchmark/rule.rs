//! What a command's output says, and whether one set of runs beats another. Pure.

use serde::{Deserialize, Serialize};

use crate::model::{figure, word_enum};

/// The most that noise alone may have of passing for an improvement.
const CHANCE: f64 = 0.01;
/// Keeps sums and differences finite.
const LARGEST: f64 = 1e100;

word_enum! {
    Better { Lower = "lower", Higher = "higher" }
}

word_enum! {
    Comparison { Improved = "improved", Noise = "noise", Worse = "worse" }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unreadable {
    #[error("printed no line that is a number alone, or `{0}: NUMBER`")]
    NoNumber(String),
    #[error("printed {0} numbers, where one is needed")]
    Several(usize),
    #[error("printed {0:e}, which is no measurement")]
    NotFinite(f64),
}

/// The one line that is a number, alone or after the metric's name. A unit is refused: `1.2 s` is not below `900 ms`.
pub fn read(output: &str, metric: &str) -> Result<f64, Unreadable> {
    let number = |line: &str| {
        let line = line.trim_start_matches('\u{feff}').trim();
        let named = line
            .strip_prefix(metric)
            .and_then(|rest| rest.trim_start().strip_prefix([':', '=']));
        named.unwrap_or(line).trim().parse::<f64>().ok()
    };
    match output
        .split(['\n', '\r'])
        .filter_map(number)
        .collect::<Vec<_>>()[..]
    {
        [] => Err(Unreadable::NoNumber(metric.to_owned())),
        [value] if is_measurement(value) => Ok(value),
        [value] => Err(Unreadable::NotFinite(value)),
        ref several => Err(Unreadable::Several(several.len())),
    }
}

pub fn is_measurement(value: f64) -> bool {
    value.abs() <= LARGEST
}

/// The values of one code's runs, in the order in which they were made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Runs(pub Vec<f64>);

impl Runs {
    fn sorted(&self) -> Vec<f64> {
        let mut values = self.0.clone();
        values.sort_by(f64::total_cmp);
        values
    }

    pub fn median(&self) -> Option<f64> {
        let values = self.sorted();
        Some(
            values
                .get(values.len() / 2)?
                .midpoint(values[(values.len() - 1) / 2]),
        )
    }

    /// `98 (97 to 101)`.
    pub fn describe(&self) -> String {
        let median = self.median().map(figure).unwrap_or_default();
        match self.sorted()[..] {
            [least, .., most] if least < most => {
                format!("{median} ({} to {})", figure(least), figure(most))
            }
            _ => median,
        }
    }
}

/// The chance that `n` runs lose at most `losses` of their pairings with `m` runs of the same code.
fn chance(n: usize, m: usize, losses: usize) -> f64 {
    // The orderings with each count of losses are the coefficients of the Gaussian binomial (n + m, n).
    let mut orderings = vec![0i128; n * m + 1];
    orderings[0] = 1;
    for i in 1..=n {
        (m + i..=n * m)
            .rev()
            .for_each(|count| orderings[count] -= orderings[count - m - i]);
        (i..=n * m).for_each(|count| orderings[count] += orderings[count - i]);
    }
    orderings.iter().take(losses + 1).sum::<i128>() as f64 / orderings.iter().sum::<i128>() as f64
}

impl Better {
    /// Above zero if `value` is the better.
    fn gain(self, value: f64, over: f64) -> f64 {
        if self == Self::Lower {
            over - value
        } else {
            value - over
        }
    }

    pub fn reaches(self, runs: &Runs, target: f64) -> bool {
        runs.median()
            .is_some_and(|median| self.gain(median, target) >= 0.0)
    }

    /// An exact one-sided Mann-Whitney test, in which a tie is a loss. Too few runs for it must win every pairing.
    fn beats(self, runs: &Runs, other: &Runs, min_percent: f64) -> bool {
        let (Some(median), Some(to_beat)) = (runs.median(), other.median()) else {
            return false;
        };
        let lost = |value: &f64| {
            other
                .0
                .iter()
                .filter(|rival| self.gain(*value, **rival) <= 0.0)
                .count()
        };
        let losses: usize = runs.0.iter().map(lost).sum();
        (losses == 0 || chance(runs.0.len(), other.0.len(), losses) <= CHANCE)
            && self.gain(median, to_beat) > to_beat.abs() * min_percent / 100.0
    }

    pub fn compare(self, candidate: &Runs, best: &Runs, min_percent: f64) -> Comparison {
        match (
            self.beats(candidate, best, min_percent),
            self.beats(best, candidate, min_percent),
        ) {
            (true, _) => Comparison::Improved,
            (_, true) => Comparison::Worse,
            _ => Comparison::Noise,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Comparison::*;
    use super::*;

    fn runs(values: &[i32]) -> Runs {
        Runs(values.iter().copied().map(f64::from).collect())
    }

    #[test]
    fn only_one_finite_number_is_a_measurement() {
        for output in [
            "12.5",
            "built 3 files\r\n 1.25e1 \r\n",
            "\u{feff}ms: 12.5\nrows: 7",
            "ms=+12.5",
        ] {
            assert_eq!(read(output, "ms"), Ok(12.5), "{output}");
        }
        for output in ["", "fast", "12.5 ms", "1 2", "1,250", "rows: 7"] {
            assert_eq!(
                read(output, "ms"),
                Err(Unreadable::NoNumber("ms".to_owned())),
                "{output}"
            );
        }
        for output in ["NaN", "-nan", "inf", "-1e999"] {
            assert!(
                matches!(read(output, "ms"), Err(Unreadable::NotFinite(_))),
                "{output}"
            );
        }
        assert_eq!(read("1\nms: 2\n", "ms"), Err(Unreadable::Several(2)));
    }

    #[test]
    fn of_all_the_ways_to_split_one_codes_runs_at_most_one_in_a_hundred_passes() {
        for (n, passing, splits) in [(5, 2, 252), (7, 30, 3432)] {
            let side = |mask: u32, bit| {
                runs(
                    &(0..2 * n)
                        .filter(|at| mask >> at & 1 == bit)
                        .collect::<Vec<_>>(),
                )
            };
            let all: Vec<u32> = (0..1u32 << (2 * n))
                .filter(|mask| mask.count_ones() == n as u32)
                .collect();
            let passes = |mask: &&u32| {
                Better::Lower.compare(&side(**mask, 1), &side(**mask, 0), 0.0) == Improved
            };
            assert_eq!(
                (all.iter().filter(passes).count(), all.len()),
                (passing, splits)
            );
        }
    }

    #[test]
    fn a_better_median_is_not_enough() {
        let best = runs(&[100, 104, 98, 102, 96]);
        let lower = |values: &[i32], percent| Better::Lower.compare(&runs(values), &best, percent);
        assert_eq!(lower(&[99, 103, 97, 101, 95], 0.0), Noise);
        assert_eq!(lower(&[100, 104, 98, 102, 96], 0.0), Noise);
        assert_eq!(lower(&[90, 91, 92, 93, 97], 0.0), Improved);
        assert_eq!(lower(&[90, 91, 92, 93, 97], 10.0), Noise);
        assert_eq!(lower(&[110, 111, 112, 113, 114], 0.0), Worse);
        assert_eq!(lower(&[], 0.0), Noise);
        assert_eq!(
            Better::Higher.compare(&runs(&[110, 111, 112, 113, 114]), &best, 0.0),
            Improved
        );
    }

    #[test]
    fn more_runs_forgive_an_outlier_and_one_run_is_taken_as_exact() {
        let best = runs(&[100; 10]);
        assert_eq!(
            Better::Lower.compare(
                &runs(&[90, 90, 90, 90, 90, 90, 90, 90, 90, 500]),
                &best,
                0.0
            ),
            Improved
        );
        assert_eq!(
            Better::Higher.compare(&runs(&[-1]), &runs(&[-2]), 0.0),
            Improved
        );
        assert_eq!(Better::Higher.compare(&runs(&[0]), &runs(&[0]), 0.0), Noise);
        assert!((chance(50, 50, 1249) - 0.5).abs() < 0.01);
    }
}
