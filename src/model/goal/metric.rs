//! Measured values, which the dashboard draws as curves.

use serde::{Deserialize, Serialize};

use crate::model::{Text, is_default};

/// One point of a curve. A workflow reports it under the key `reading` in an observation's data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetricPoint {
    /// What was measured. Points of one name make one curve.
    pub series: Text,
    /// Its place along the curve.
    pub step: u32,
    pub value: f64,
    /// It is shown, but the line does not follow it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rejected: bool,
    /// The value that the work aims for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<f64>,
}

/// A measured value to six significant digits, or to its whole part if that is longer:
/// `0.00123457`, `98.5`, `12345678`.
pub fn figure(value: f64) -> String {
    // Adding zero turns -0 into 0.
    let rounded = format!("{value:.5e}").parse().unwrap_or(value) + 0.0;
    match value.abs() {
        1e5..1e15 => format!("{value:.0}"),
        0.0 | 1e-6..1e5 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::figure;

    #[test]
    fn a_figure_is_short_at_any_scale() {
        let cases = [
            (0.1 + 0.2, "0.3"),
            (-0.0, "0"),
            (0.001234567, "0.00123457"),
            (12345678.9, "12345679"),
            (-98.5, "-98.5"),
            (2.5e-9, "2.5e-9"),
            (1e300, "1e300"),
        ];
        for (value, expected) in cases {
            assert_eq!(figure(value), expected);
        }
    }
}
