//! Instants and lengths of time.
//!
//! Nothing here reads a clock: the present is always an argument. Arithmetic saturates, so a clock
//! that jumps cannot cause an overflow.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, NaiveDate, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::Invalid;
use crate::model::serde_support::{from_text, from_text_or_number};

/// The last millisecond of the year 9999.
const LAST_MILLI: u64 = 253_402_300_799_999;
/// The longest span that is read from text.
const LONGEST_SPAN: Span = Span::hours(24 * 3650);

/// An instant in UTC, to the millisecond, from 1970 to 9999. It is written in RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

/// A length of time in whole seconds, never negative. It is written as `90s` or `1d12h`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(u64);

impl Time {
    /// From milliseconds since 1970. Every time is made here, and clamped to the year 9999.
    pub fn from_millis(millis: u64) -> Self {
        Self(millis.min(LAST_MILLI))
    }

    /// From seconds since 1970. An earlier time becomes the start of 1970.
    pub fn from_seconds(seconds: i64) -> Self {
        let seconds = u64::try_from(seconds).unwrap_or(0);
        Self::from_millis(seconds.saturating_mul(1000))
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

    /// Reads a time, or a length of time before `now`, such as `2h` or `2h ago`.
    pub fn parse_at(text: &str, now: Time) -> Result<Self, Invalid> {
        if let Ok(span) = text.trim().trim_end_matches(" ago").parse::<Span>() {
            return Ok(now - span);
        }
        let expected = "a length of time, a date or a time with its zone, \
                        such as 2h, 2027-01-31 or 2027-01-31T09:00:00Z";
        text.parse().map_err(|_| Invalid::not(text, expected))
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
        Time::from_millis(self.0.saturating_sub(span.0.saturating_mul(1000)))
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
        let as_date = || DateTime::parse_from_rfc3339(&format!("{text}T00:00:00Z"));
        let to_the_minute = || {
            let text = text.replace('T', " ").replace(" UTC", "Z");
            DateTime::parse_from_str(&text, "%Y-%m-%d %H:%M%#z")
        };
        let parsed = DateTime::parse_from_rfc3339(text)
            .or_else(|_| as_date())
            .or_else(|_| to_the_minute());
        let Ok(instant) = parsed else {
            return Err(Invalid::not(
                text,
                "a date or a time with its zone, such as 2027-01-31 or 2027-01-31T09:00:00Z",
            ));
        };
        let millis = u64::try_from(instant.timestamp_millis()).unwrap_or(0);
        Ok(Self::from_millis(millis))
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
        from_text_or_number(deserializer, str::parse, Self::from_millis)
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
        if self.0 == 0 {
            return f.write_str("0s");
        }
        let parts = [
            (self.0 / 86_400, 'd'),
            (self.0 / 3600 % 24, 'h'),
            (self.0 / 60 % 60, 'm'),
            (self.0 % 60, 's'),
        ];
        for (count, unit) in parts {
            if count > 0 {
                write!(f, "{count}{unit}")?;
            }
        }
        Ok(())
    }
}

impl FromStr for Span {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        // Lower case first: `30M` would otherwise be thirty months.
        let duration = humantime::parse_duration(&text.trim().to_lowercase());
        match duration.map(|duration| Span(duration.as_secs())) {
            Ok(span) if span <= LONGEST_SPAN => Ok(span),
            _ => Err(Invalid::not(
                text,
                "a length of time up to ten years, such as 90s, 30m, 24h or 7d",
            )),
        }
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_text(deserializer, str::parse)
    }
}
