//! The limits that the owner puts on a goal's turns. `kernel::goal::quota` applies them.

use std::str::FromStr;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::model::{Invalid, Span};

/// Limits over a sliding window. What is unset has its default, which the methods fill in.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Quota {
    pub compute: Option<Compute>,
    pub window_hours: Option<u32>,
    /// A turn's time is charged in whole slots of this length.
    pub slot_minutes: Option<u32>,
    /// Zero allows no turn.
    pub turns: Option<u64>,
    /// Zero lifts the limit.
    pub tokens: Option<u64>,
    /// Zero lifts the limit.
    pub cost: Option<Cost>,
}

impl Quota {
    pub const MAX_WINDOW_HOURS: u32 = 24 * 366;
    pub const MAX_SLOT_MINUTES: u32 = 24 * 60;

    /// These limits, and `fallback`'s where they are unset.
    pub fn or(self, fallback: Quota) -> Quota {
        Quota {
            compute: self.compute.or(fallback.compute),
            window_hours: self.window_hours.or(fallback.window_hours),
            slot_minutes: self.slot_minutes.or(fallback.slot_minutes),
            turns: self.turns.or(fallback.turns),
            tokens: self.tokens.or(fallback.tokens),
            cost: self.cost.or(fallback.cost),
        }
    }

    pub fn compute(&self) -> f64 {
        self.compute.map_or(1.0, |compute| compute.0)
    }

    pub fn window_hours(&self) -> u32 {
        self.window_hours.unwrap_or(24)
    }

    pub fn window(&self) -> Span {
        Span::hours(self.window_hours().into())
    }

    /// Never zero, so it is safe to divide by.
    pub fn slot_minutes(&self) -> u32 {
        self.slot_minutes.unwrap_or(1).max(1)
    }

    pub fn turns(&self) -> u64 {
        self.turns.unwrap_or(100)
    }

    /// None if there is no limit.
    pub fn tokens(&self) -> Option<u64> {
        self.tokens.filter(|tokens| *tokens > 0)
    }

    /// None if there is no limit.
    pub fn cost(&self) -> Option<f64> {
        self.cost.map(|cost| cost.0).filter(|cost| *cost > 0.0)
    }
}

/// The share of the window that agents may work, from 0 to 1000: 1 is one agent all the time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Compute(f64);

impl Compute {
    const EXPECTED: &str = "a share of the time from 0 to 1000, such as 0.4 or 40%";

    fn checked(share: f64) -> Option<Self> {
        (0.0..=1000.0).contains(&share).then_some(Self(share))
    }
}

impl FromStr for Compute {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let share = match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
            None => text.trim().parse(),
        };
        let compute = share.ok().and_then(Self::checked);
        compute.ok_or_else(|| Invalid::not(text, Self::EXPECTED))
    }
}

impl<'de> Deserialize<'de> for Compute {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let share = f64::deserialize(deserializer)?;
        Self::checked(share)
            .ok_or_else(|| D::Error::custom(Invalid::not(&share.to_string(), Self::EXPECTED)))
    }
}

/// Money, from zero to a thousand million, in whatever currency the host reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost(f64);

impl Cost {
    const EXPECTED: &str = "an amount of money, such as 12.50";

    /// None if the amount is out of range.
    pub fn checked(amount: f64) -> Option<Self> {
        (0.0..=1e9).contains(&amount).then_some(Self(amount))
    }

    /// The nearest cost. Rounding to millionths removes the noise that sums of floats leave.
    fn nearest(amount: f64) -> Self {
        Self((amount.clamp(0.0, 1e9) * 1e6).round() / 1e6)
    }

    pub fn plus(self, other: Self) -> Self {
        Self::nearest(self.0 + other.0)
    }

    /// Zero if `other` is the larger.
    pub fn minus(self, other: Self) -> Self {
        Self::nearest(self.0 - other.0)
    }

    pub fn amount(self) -> f64 {
        self.0
    }

    /// The larger of the two.
    pub fn max(self, other: Self) -> Self {
        if other.0 > self.0 { other } else { self }
    }
}

impl FromStr for Cost {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let amount = text.trim().trim_start_matches('$').parse();
        let cost = amount.ok().and_then(Self::checked);
        cost.ok_or_else(|| Invalid::not(text, Self::EXPECTED))
    }
}

impl<'de> Deserialize<'de> for Cost {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let amount = f64::deserialize(deserializer)?;
        Self::checked(amount)
            .ok_or_else(|| D::Error::custom(Invalid::not(&amount.to_string(), Self::EXPECTED)))
    }
}
