//! Values over time as SVG geometry. It knows nothing of what they measure.

use serde::Serialize;

use crate::model::Time;
use crate::view::dashboard::scale::{Level, Scale};

/// Paths are drawn in a box of this width and 100 high, which the page stretches. There is at most
/// one step in each column, so this also bounds a path's length.
const WIDTH: u64 = 500;
/// Columns left free on the right, so that the last value shows as a line.
const MARGIN: u64 = 5;

/// A value, which holds from its time until the next point's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub at: Time,
    pub value: f64,
}

pub struct Series {
    pub name: String,
    /// Oldest first.
    pub points: Vec<Point>,
}

#[derive(Serialize)]
pub struct Chart {
    width: u64,
    from: Time,
    to: Time,
    curves: Vec<StepLine>,
    ticks: Vec<Level>,
    /// A limit or a target.
    mark: Option<Level>,
}

/// A series as it is drawn.
#[derive(Serialize)]
struct StepLine {
    name: String,
    path: String,
    peak: f64,
}

impl Series {
    /// The points between two times, after the one whose value holds at the start.
    fn between(&self, from: Time, to: Time) -> &[Point] {
        let count_until = |time: Time| self.points.partition_point(|point| point.at <= time);
        let first = count_until(from).saturating_sub(1);
        &self.points[first..count_until(to.max(from))]
    }
}

impl Chart {
    pub fn new(series: &[Series], mark: Option<f64>, from: Time, to: Time) -> Self {
        let mut values = vec![0.0];
        values.extend(mark);
        for one in series {
            values.extend(one.between(from, to).iter().map(|point| point.value));
        }
        let scale = Scale::over(&values);

        let elapsed = |at: Time| at.millis().saturating_sub(from.millis());
        let column_of = |at: Time| elapsed(at) * (WIDTH - MARGIN) / elapsed(to).max(1);
        let mut curves = vec![];
        for one in series {
            let points = one.between(from, to);
            curves.push(StepLine {
                name: one.name.clone(),
                path: step_path(points, &scale, column_of),
                peak: peak(points),
            });
        }
        Self {
            width: WIDTH,
            from,
            to,
            curves,
            ticks: scale.ticks(),
            mark: mark.map(|value| scale.level(value)),
        }
    }
}

/// Points that share a column keep their highest value and their last, so no peak is lost.
fn step_path(points: &[Point], scale: &Scale, column_of: impl Fn(Time) -> u64) -> String {
    let mut path = String::new();
    for column in points.chunk_by(|a, b| column_of(a.at) == column_of(b.at)) {
        let last = column[column.len() - 1];
        let x = column_of(last.at);
        let highest = scale.level(peak(column)).y;
        if path.is_empty() {
            path += &format!("M{x} {highest}");
        } else {
            path += &format!("H{x}V{highest}");
        }
        path += &format!("V{}", scale.level(last.value).y);
    }
    if !points.is_empty() {
        path += &format!("H{WIDTH}");
    }
    path
}

fn peak(points: &[Point]) -> f64 {
    let values = points.iter().map(|point| point.value);
    values.reduce(f64::max).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::{Chart, Point, Series, Time};

    #[test]
    fn a_curve_starts_at_the_value_in_force_and_keeps_a_brief_peak() {
        let at = Time::from_seconds;
        let values = [(0, 9.0), (5, 1.0), (50, 3.0), (50, 2.0), (999, 9.0)];
        let points = values.map(|(second, value)| Point {
            at: at(second),
            value,
        });
        let series = Series {
            name: "a".to_owned(),
            points: points.into(),
        };
        let chart = Chart::new(&[series], Some(4.0), at(10), at(109));
        assert_eq!(chart.curves[0].path, "M0 80V80H200V40V60H500");
        assert_eq!(chart.curves[0].peak, 3.0);
        assert_eq!(chart.mark.map(|mark| mark.y), Some(20.0));
    }
}
