//! The readings among a goal's observations, as dots and a line through those that were kept.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::kernel::GoalState;
use crate::model::{MetricPoint, Text};
use crate::view::Page;
use crate::view::dashboard::chart::{Level, Scale};

const MAX_CURVES: usize = 4;
const MAX_DOTS: usize = 200;

#[derive(Serialize)]
pub struct Curve {
    name: Text,
    /// Of those that were kept.
    first: Option<f64>,
    last: Option<f64>,
    /// In a box of 100 by 100.
    path: String,
    dots: Vec<Dot>,
    ticks: Vec<Level>,
    target: Option<Level>,
    #[serde(flatten)]
    page: Page,
}

#[derive(Serialize)]
struct Dot {
    step: u32,
    value: f64,
    rejected: bool,
    x: f64,
    y: f64,
}

impl Curve {
    pub fn all(goal: &GoalState) -> Vec<Self> {
        let mut series: BTreeMap<Text, Vec<MetricPoint>> = BTreeMap::new();
        for reading in goal
            .observations
            .iter()
            .filter_map(|seen| MetricPoint::deserialize(&seen.data["reading"]).ok())
        {
            series
                .entry(reading.series.clone())
                .or_default()
                .push(reading);
        }
        series
            .into_iter()
            .take(MAX_CURVES)
            .map(|(name, readings)| Self::of(name, readings))
            .collect()
    }

    fn of(name: Text, mut readings: Vec<MetricPoint>) -> Self {
        let kept = |readings: &[MetricPoint]| {
            readings
                .iter()
                .rfind(|one| !one.rejected)
                .map(|one| one.value)
        };
        readings.sort_by_key(|reading| reading.step);
        let (first, last) = (
            readings
                .iter()
                .find(|one| !one.rejected)
                .map(|one| one.value),
            kept(&readings),
        );
        let (hidden, shown) = readings.split_at(readings.len().saturating_sub(MAX_DOTS));
        let (earlier, target) = (
            kept(hidden),
            shown.last().and_then(|reading| reading.target),
        );
        let scale = Scale::over(
            shown
                .iter()
                .map(|reading| reading.value)
                .chain(earlier)
                .chain(target),
        );
        let (from, to) = shown
            .first()
            .zip(shown.last())
            .map_or((0, 0), |(first, last)| (first.step, last.step));
        let dot = |&MetricPoint {
                       step,
                       value,
                       rejected,
                       ..
                   }: &MetricPoint| {
            let x = (f64::from(step - from) / f64::from((to - from).max(1)) * 980.0).round() + 10.0;
            Dot {
                step,
                value,
                rejected,
                x: x / 10.0,
                y: scale.level(value).y,
            }
        };
        let dots: Vec<Dot> = shown.iter().map(dot).collect();
        let corners = dots
            .iter()
            .filter(|dot| !dot.rejected)
            .map(|dot| (dot.x, dot.y));
        let mut path = String::new();
        for (x, y) in earlier
            .map(|value| (0.0, scale.level(value).y))
            .into_iter()
            .chain(corners)
        {
            path += &if path.is_empty() {
                format!("M{x} {y}")
            } else {
                format!("H{x}V{y}")
            };
        }
        path.extend(last.map(|_| "H100"));
        let page = Page {
            total: readings.len(),
            truncated: !hidden.is_empty(),
        };
        Self {
            name,
            first,
            last,
            path,
            dots,
            ticks: scale.ticks(),
            target: target.map(|at| scale.level(at)),
            page,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn curve(points: impl IntoIterator<Item = (u32, f64, bool)>) -> Curve {
        let name = Text::clipped("ms");
        let reading = |(step, value, rejected)| MetricPoint {
            series: name.clone(),
            step,
            value,
            rejected,
            target: None,
        };
        Curve::of(name.clone(), points.into_iter().map(reading).collect())
    }

    #[test]
    fn the_line_passes_over_what_was_rejected_and_starts_at_the_value_in_force() {
        let short = curve([(2, 100.0, false), (0, 102.0, false), (1, 104.0, true)]);
        assert_eq!(
            (&*short.path, short.first, short.last),
            ("M1 60H99V100H100", Some(102.0), Some(100.0))
        );
        let long =
            curve((0..300).map(|step| (step, if step == 0 { 100.0 } else { 104.0 }, step > 0)));
        assert_eq!((&*long.path, long.dots.len()), ("M0 100H100", MAX_DOTS));
    }

    #[test]
    fn any_values_give_a_bounded_axis() {
        for (low, high) in [
            (0.0, 0.0),
            (1e18, 1e18),
            (f64::MIN, f64::MAX),
            (0.0, 5e-324),
        ] {
            assert!(
                curve([(0, low, false), (u32::MAX, high, false)])
                    .ticks
                    .len()
                    <= 8
            );
        }
    }
}
