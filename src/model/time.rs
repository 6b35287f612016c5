//! Instants in UTC, to the millisecond, and lengths of time in seconds.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, NaiveDate, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{Invalid, TextOrNumber, serde_as_text};

/// The end of the year 9999. Times are clamped to 1970..=this, so arithmetic never overflows.
const LAST_MILLI: u64 = 253_402_300_799_999;
const LONGEST_SPAN: Span = Span::hours(24 * 3650);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(u64);

impl Time {
    pub fn from_millis(millis: u64) -> Self {
        Self(millis.min(LAST_MILLI))
    }

    pub fn from_seconds(seconds: i64) -> Self {
        Self::from_millis(u64::try_from(seconds).unwrap_or(0).saturating_mul(1000))
    }

    pub fn millis(self) -> u64 {
        self.0
    }

    pub fn seconds(self) -> u64 {
        self.0 / 1000
    }

    fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0 as i64).unwrap_or_default()
    }

    pub fn date(self) -> NaiveDate {
        self.utc().date_naive()
    }

    /// Whole seconds since `earlier`; zero if the clock went backwards.
    pub fn since(self, earlier: Time) -> Span {
        Span(self.0.saturating_sub(earlier.0) / 1000)
    }

    /// A time, or a length of time before `now`.
    pub fn parse_at(text: &str, now: Time) -> Result<Self, Invalid> {
        let expected = "a length of time, a date or a time with its zone, such as 2h, 2027-01-31 or 2027-01-31T09:00:00Z";
        let ago = text
            .trim()
            .trim_end_matches(" ago")
            .parse()
            .map(|span: Span| now - span);
        ago.or_else(|_| text.parse())
            .map_err(|_| Invalid::not(text, expected))
    }

    /// To the minute, for sentences.
    pub fn brief(self) -> String {
        self.utc().format("%Y-%m-%d %H:%M UTC").to_string()
    }
}

impl Add<Span> for Time {
    type Output = Time;

    fn add(self, span: Span) -> Time {
        Time::from_millis(self.0.saturating_add(span.0.saturating_mul(1000)))
    }
}

impl Sub<Span> for Time {
    type Output = Time;

    fn sub(self, span: Span) -> Time {
        Time(self.0.saturating_sub(span.0.saturating_mul(1000)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

impl FromStr for Time {
    type Err = Invalid;

    /// A time of day needs its zone: guessing one would move a deadline by hours.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let instant = DateTime::parse_from_rfc3339(text)
            .or_else(|_| DateTime::parse_from_rfc3339(&format!("{text}T00:00:00Z")))
            .or_else(|_| {
                DateTime::parse_from_str(
                    &text.replace('T', " ").replace(" UTC", "Z"),
                    "%Y-%m-%d %H:%M%#z",
                )
            })
            .map_err(|_| {
                Invalid::not(
                    text,
                    "a date or a time with its zone, such as 2027-01-31 or 2027-01-31T09:00:00Z",
                )
            })?;
        Ok(Self::from_millis(
            u64::try_from(instant.timestamp_millis()).unwrap_or(0),
        ))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_u64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrNumber(|millis| Some(Self::from_millis(millis))))
    }
}

impl Span {
    pub const fn seconds(seconds: u64) -> Self {
        Self(seconds)
    }

    pub const fn minutes(minutes: u64) -> Self {
        Self(minutes * 60)
    }

    pub const fn hours(hours: u64) -> Self {
        Self(hours * 3600)
    }

    pub fn as_seconds(self) -> u64 {
        self.0
    }

    pub fn duration(self) -> Duration {
        Duration::from_secs(self.0)
    }
}

impl Add for Span {
    type Output = Span;

    fn add(self, other: Span) -> Span {
        Span(self.0.saturating_add(other.0))
    }
}

impl Sub for Span {
    type Output = Span;

    fn sub(self, other: Span) -> Span {
        Span(self.0.saturating_sub(other.0))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            (self.0 / 86_400, 'd'),
            (self.0 / 3600 % 24, 'h'),
            (self.0 / 60 % 60, 'm'),
            (self.0 % 60, 's'),
        ];
        if self.0 == 0 {
            return f.write_str("0s");
        }
        parts
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, unit)| write!(f, "{count}{unit}"))
    }
}

impl FromStr for Span {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        // Lower case first: `30M` would otherwise be thirty months.
        humantime::parse_duration(&text.trim().to_lowercase())
            .ok()
            .map(|duration| Span(duration.as_secs()))
            .filter(|span| *span <= LONGEST_SPAN)
            .ok_or_else(|| {
                Invalid::not(
                    text,
                    "a length of time up to ten years, such as 90s, 30m, 24h or 7d",
                )
            })
    }
}

serde_as_text!(Span);
