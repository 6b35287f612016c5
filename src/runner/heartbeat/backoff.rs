//! Trying less and less often what keeps failing.

use std::collections::HashMap;

use crate::model::{GateId, GoalId, Span, Time};

const FIRST_PAUSE: Span = Span::minutes(1);
const LONGEST_PAUSE: Span = Span::minutes(30);
/// More doublings than this would pass the longest pause anyway, and could overflow.
const MAX_DOUBLINGS: u32 = 10;

/// Something that a heartbeat backs off from, or reports on, apart from the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Concern {
    /// Turns that need the host, in any goal.
    Host,
    /// Why a goal has no turn to run.
    Waiting(GoalId),
    Audit(GoalId),
    /// The command that the owner approved at this gate.
    GateCommand(GateId),
    /// The providers that a goal's monitors ask.
    Provider(GoalId),
    NotifyCommand,
    Webhook,
}

/// The pause after so many earlier ones in a row. It doubles each time, up to a bound.
pub fn pause_after(earlier_pauses: u32) -> Span {
    let seconds = FIRST_PAUSE.as_seconds() << earlier_pauses.min(MAX_DOUBLINGS);
    Span::seconds(seconds).min(LONGEST_PAUSE)
}

/// The concerns whose last try failed.
#[derive(Default)]
pub struct Backoffs(HashMap<Concern, Backoff>);

struct Backoff {
    failures_in_a_row: u32,
    retry_at: Time,
}

impl Backoffs {
    /// Whether its last try failed, however long ago that was.
    pub fn has(&self, concern: &Concern) -> bool {
        self.0.contains_key(concern)
    }

    pub fn may_try(&self, concern: &Concern, now: Time) -> bool {
        let backoff = self.0.get(concern);
        backoff.is_none_or(|backoff| backoff.retry_at <= now)
    }

    /// Returns the pause before the next try.
    pub fn record_failure(&mut self, concern: Concern, now: Time) -> Span {
        let backoff = self.0.entry(concern).or_insert(Backoff {
            failures_in_a_row: 0,
            retry_at: now,
        });
        let pause = pause_after(backoff.failures_in_a_row);
        backoff.failures_in_a_row += 1;
        backoff.retry_at = now + pause;
        pause
    }

    pub fn clear(&mut self, concern: &Concern) {
        self.0.remove(concern);
    }

    /// When the first of the pauses that are still running ends.
    pub fn next_retry_at(&self, now: Time) -> Option<Time> {
        let times = self.0.values().map(|backoff| backoff.retry_at);
        times.filter(|at| *at > now).min()
    }
}

#[cfg(test)]
mod tests {
    use super::pause_after;
    use crate::model::Span;

    #[test]
    fn a_pause_doubles_from_one_minute_up_to_thirty() {
        let pauses = [0, 1, 2, 4, 5, u32::MAX].map(pause_after);
        assert_eq!(pauses, [1, 2, 4, 16, 30, 30].map(Span::minutes));
    }
}
