//! The vertical axis of a figure, with ticks at round values.

use serde::Serialize;

const MAX_TICKS: usize = 8;

/// A value, and where it lies on the axis.
#[derive(Serialize)]
pub struct Level {
    value: f64,
    /// In percent, from the top.
    pub y: f64,
}

/// An axis from `bottom` to `top`, which are counted in steps.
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
    /// An axis of about four steps that covers these values.
    pub fn over(values: &[f64]) -> Self {
        let low = values.iter().copied().reduce(f64::min).unwrap_or(0.0);
        let high = values.iter().copied().reduce(f64::max).unwrap_or(0.0);
        // A step that is tiny beside the values would be lost in rounding.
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
        let from_top = (self.top - value / self.step) / (self.top - self.bottom);
        Level {
            value,
            y: (from_top * 1000.0).round() / 10.0,
        }
    }

    pub fn ticks(&self) -> Vec<Level> {
        (self.bottom as i64..=self.top as i64)
            .take(MAX_TICKS)
            .map(|tick| self.level(tick as f64 * self.step))
            .collect()
    }
}
