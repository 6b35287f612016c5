//! Reading the message of a Codex turn that failed. Codex writes it, and the agent cannot.

use chrono::{DateTime, Days, Local, NaiveDateTime, NaiveTime, TimeZone};

use crate::host::run::failure_of_service;
use crate::kernel::turn::hosted::{Fault, HostFailure};
use crate::model::{Span, Time};

/// A turn fails only for its service or its account, unless its request was too large or malformed.
pub fn failure_in(message: &str, now: Time) -> HostFailure {
    // The body of a 400 is passed on as it is.
    if message.contains("context window") || message.starts_with('{') {
        return HostFailure::new(Fault::Crashed, message);
    }
    if message.contains("Missing environment variable") {
        return HostFailure::new(Fault::NotLoggedIn, message);
    }
    failure_of_service(http_status_in(message), message).until(reset_time_in(message, now, &Local))
}

fn http_status_in(message: &str) -> Option<u64> {
    let (_, rest) = message.split_once("status")?;
    rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok()
}

/// It writes `try again at 8:09 AM.` or `try again at Jan 2nd, 2027 6:09 AM.`, in local time. The
/// seconds are dropped, so a minute is added.
fn reset_time_in(message: &str, now: Time, zone: &impl TimeZone) -> Option<Time> {
    let (_, written) = message.rsplit_once("ry again at ")?;
    let mut written = written.trim_end_matches(['.', ' ']).to_owned();
    for ordinal in ["st,", "nd,", "rd,", "th,"] {
        written = written.replace(ordinal, ",");
    }
    let local = match NaiveDateTime::parse_from_str(&written, "%b %d, %Y %I:%M %p") {
        Ok(local) => local,
        Err(_) => {
            let time = NaiveTime::parse_from_str(&written, "%I:%M %p").ok()?;
            let now = DateTime::from_timestamp(now.seconds().try_into().ok()?, 0)?;
            let now = now.with_timezone(zone).naive_local();
            let today = now.date().and_time(time);
            // The turn may have begun before midnight.
            let is_long_past = (now - today).num_hours() >= 1;
            today.checked_add_days(Days::new(is_long_past.into()))?
        }
    };
    let at = zone.from_local_datetime(&local).latest()?;
    Some(Time::from_seconds(at.timestamp()) + Span::minutes(1))
}

#[cfg(test)]
mod tests {
    use chrono::FixedOffset;

    use super::reset_time_in;

    #[test]
    fn a_reset_time_is_read_in_the_local_zone() {
        let tokyo = FixedOffset::east_opt(9 * 3600).unwrap();
        let now = "2026-12-30T06:09:00Z".parse().unwrap();
        for (end, expected) in [
            ("or try again at 5:09 PM.", Some("2026-12-30T08:10:00Z")),
            ("Try again at 1:00 AM.", Some("2026-12-30T16:01:00Z")),
            (
                "try again at Jan 2nd, 2027 6:09 AM.",
                Some("2027-01-01T21:10:00Z"),
            ),
            ("try again later.", None),
        ] {
            let found = reset_time_in(&format!("You’ve hit your usage limit. {end}"), now, &tokyo);
            assert_eq!(found, expected.map(|time| time.parse().unwrap()), "{end}");
        }
    }
}
