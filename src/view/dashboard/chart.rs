//! Values over time as SVG geometry. It knows nothing of what they measure.

use serde::Serialize;

use crate::model::Time;

/// Paths are drawn in a box of this width and 100 high, which the page stretches. It also bounds their length.
const WIDTH: u64 = 500;
const MAX_TICKS: usize = 8;

pub struct Series {
    pub name: String,
    /// Oldest first. A value holds until the next.
    pub points: Vec<(Time, f64)>,
}

#[derive(Serialize)]
pub struct Chart {
    width: u64,
    from: Time,
    to: Time,
    curves: Vec<Curve>,
    ticks: Vec<Level>,
    /// A limit or a target.
    mark: Option<Level>,
}

#[derive(Serialize)]
struct Curve {
    name: String,
    path: String,
    peak: f64,
}

#[derive(Serialize)]
pub struct Level {
    value: f64,
    /// In percent, from the top.
    pub y: f64,
}

/// The vertical axis, from `bottom` to `top` in steps of a round size.
pub struct Scale {
    step: f64,
    bottom: f64,
    top: f64,
}

/// The least of 1, 2 and 5 times a power of ten that is at least `span`.
fn round_step(span: f64) -> f64 {
    let power = 10f64.powf(span.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|step| step * power)
        .find(|step| *step >= span)
        .unwrap_or(10.0 * power)
}

impl Scale {
    pub fn over(values: impl Iterator<Item = f64> + Clone) -> Self {
        let (low, high) = (
            values.clone().reduce(f64::min).unwrap_or(0.0),
            values.reduce(f64::max).unwrap_or(0.0),
        );
        // Steps that vanish beside the values could not be counted.
        let span = (high - low).max(high.abs() / 1e4);
        let step = if span.is_normal() {
            round_step(span / 4.0)
        } else {
            1.0
        };
        Self {
            step,
            bottom: (low / step).floor(),
            top: (high / step).floor() + 1.0,
        }
    }

    pub fn level(&self, value: f64) -> Level {
        Level {
            value,
            y: ((self.top - value / self.step) / (self.top - self.bottom) * 1000.0).round() / 10.0,
        }
    }

    pub fn ticks(&self) -> Vec<Level> {
        (self.bottom as i64..=self.top as i64)
            .take(MAX_TICKS)
            .map(|tick| self.level(tick as f64 * self.step))
            .collect()
    }
}

impl Chart {
    pub fn new(series: &[Series], mark: Option<f64>, from: Time, to: Time) -> Self {
        let visible = |series: &Series| {
            let upto = |time: Time| series.points.partition_point(|(at, _)| *at <= time);
            series.points[upto(from).saturating_sub(1)..upto(to.max(from))].to_vec()
        };
        let scale = Scale::over(
            series
                .iter()
                .flat_map(visible)
                .map(|(_, value)| value)
                .chain(mark)
                .chain([0.0]),
        );
        let level = |value: f64| scale.level(value);
        let elapsed = |at: Time| at.millis().saturating_sub(from.millis());
        let x = |at: Time| elapsed(at) * (WIDTH - 5) / elapsed(to).max(1);
        let curve = |series: &Series| {
            let points = visible(series);
            let mut path = String::new();
            // Points that share a column keep their highest and their last, so no peak is smoothed away.
            for column in points.chunk_by(|a, b| x(a.0) == x(b.0)) {
                let (at, last) = column[column.len() - 1];
                let highest = level(
                    column
                        .iter()
                        .fold(last, |highest, point| highest.max(point.1)),
                )
                .y;
                path += &if path.is_empty() {
                    format!("M{} {highest}", x(at))
                } else {
                    format!("H{}V{highest}", x(at))
                };
                path += &format!("V{}", level(last).y);
            }
            path.extend((!points.is_empty()).then(|| format!("H{WIDTH}")));
            let peak = points
                .iter()
                .map(|point| point.1)
                .reduce(f64::max)
                .unwrap_or_default();
            Curve {
                name: series.name.clone(),
                path,
                peak,
            }
        };
        Self {
            width: WIDTH,
            from,
            to,
            curves: series.iter().map(curve).collect(),
            ticks: scale.ticks(),
            mark: mark.map(level),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_starts_at_the_value_in_force_and_keeps_a_brief_peak() {
        let at = Time::from_seconds;
        let points = vec![
            (at(0), 9.0),
            (at(5), 1.0),
            (at(50), 3.0),
            (at(50), 2.0),
            (at(999), 9.0),
        ];
        let chart = Chart::new(
            &[Series {
                name: "a".to_owned(),
                points,
            }],
            Some(4.0),
            at(10),
            at(109),
        );
        assert_eq!(
            (&*chart.curves[0].path, chart.curves[0].peak),
            ("M0 80V80H200V40V60H500", 3.0)
        );
        assert_eq!(chart.mark.map(|mark| mark.y), Some(20.0));
    }
}
