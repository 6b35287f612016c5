//! The metrics that a goal's workflow has measured, as dots and a line through those that were kept.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::kernel::GoalState;
use crate::model::{MetricPoint, Text};
use crate::view::Page;
use crate::view::dashboard::scale::{Level, Scale};

const MAX_CURVES: usize = 4;
const MAX_DOTS: usize = 200;

#[derive(Serialize)]
pub struct MetricCurve {
    name: Text,
    /// The first value that was kept.
    first: Option<f64>,
    /// The last value that was kept.
    last: Option<f64>,
    /// An SVG path in a box of 100 by 100.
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

impl MetricCurve {
    /// One curve for each series among the goal's observations.
    pub fn all(goal: &GoalState) -> Vec<Self> {
        let mut series: BTreeMap<Text, Vec<MetricPoint>> = BTreeMap::new();
        for observation in &goal.observations {
            if let Ok(point) = MetricPoint::deserialize(&observation.data["reading"]) {
                series.entry(point.series.clone()).or_default().push(point);
            }
        }
        series
            .into_iter()
            .take(MAX_CURVES)
            .map(|(name, points)| Self::of(name, points))
            .collect()
    }

    fn of(name: Text, mut points: Vec<MetricPoint>) -> Self {
        points.sort_by_key(|point| point.step);
        let (hidden, shown) = points.split_at(points.len().saturating_sub(MAX_DOTS));
        let value_at_start = kept_values(hidden).next_back();
        let target = shown.last().and_then(|point| point.target);

        let mut values: Vec<f64> = shown.iter().map(|point| point.value).collect();
        values.extend(value_at_start);
        values.extend(target);
        let scale = Scale::over(&values);
        let dots = dots(shown, &scale);
        let start_y = value_at_start.map(|value| scale.level(value).y);
        Self {
            name,
            first: kept_values(&points).next(),
            last: kept_values(&points).next_back(),
            path: line_through(&dots, start_y),
            dots,
            ticks: scale.ticks(),
            target: target.map(|value| scale.level(value)),
            page: Page {
                total: points.len(),
                truncated: !hidden.is_empty(),
            },
        }
    }
}

fn kept_values(points: &[MetricPoint]) -> impl DoubleEndedIterator<Item = f64> {
    points
        .iter()
        .filter(|point| !point.rejected)
        .map(|point| point.value)
}

/// The points spread from 1 to 99 percent of the width, by their steps.
fn dots(points: &[MetricPoint], scale: &Scale) -> Vec<Dot> {
    let first_step = points.first().map_or(0, |point| point.step);
    let last_step = points.last().map_or(0, |point| point.step);
    let steps = f64::from((last_step - first_step).max(1));
    let mut dots = vec![];
    for point in points {
        let along = f64::from(point.step - first_step) / steps;
        dots.push(Dot {
            step: point.step,
            value: point.value,
            rejected: point.rejected,
            x: ((along * 980.0).round() + 10.0) / 10.0,
            y: scale.level(point.value).y,
        });
    }
    dots
}

/// A line in steps through the dots that were kept. `start_y` is its height at the left edge.
fn line_through(dots: &[Dot], start_y: Option<f64>) -> String {
    let mut path = String::new();
    if let Some(y) = start_y {
        path += &format!("M0 {y}");
    }
    for Dot { x, y, .. } in dots.iter().filter(|dot| !dot.rejected) {
        if path.is_empty() {
            path += &format!("M{x} {y}");
        } else {
            path += &format!("H{x}V{y}");
        }
    }
    if !path.is_empty() {
        path += "H100";
    }
    path
}

#[cfg(test)]
mod tests {
    use super::{MAX_DOTS, MetricCurve, MetricPoint, Text};

    /// Each point is its step, its value, and whether it was rejected.
    fn curve(points: impl IntoIterator<Item = (u32, f64, bool)>) -> MetricCurve {
        let name = Text::clipped("ms");
        let point = |(step, value, rejected)| MetricPoint {
            series: name.clone(),
            step,
            value,
            rejected,
            target: None,
        };
        MetricCurve::of(name.clone(), points.into_iter().map(point).collect())
    }

    #[test]
    fn the_line_passes_over_what_was_rejected_and_starts_at_the_value_in_force() {
        let short = curve([(2, 100.0, false), (0, 102.0, false), (1, 104.0, true)]);
        assert_eq!(short.path, "M1 60H99V100H100");
        assert_eq!(short.first, Some(102.0));
        assert_eq!(short.last, Some(100.0));

        let mut points = vec![(0, 100.0, false)];
        points.extend((1..300).map(|step| (step, 104.0, true)));
        let long = curve(points);
        assert_eq!(long.path, "M0 100H100");
        assert_eq!(long.dots.len(), MAX_DOTS);
    }

    #[test]
    fn any_values_give_a_bounded_axis() {
        for (low, high) in [
            (0.0, 0.0),
            (1e18, 1e18),
            (f64::MIN, f64::MAX),
            (0.0, 5e-324),
        ] {
            let curve = curve([(0, low, false), (u32::MAX, high, false)]);
            assert!(curve.ticks.len() <= 8);
        }
    }
}
