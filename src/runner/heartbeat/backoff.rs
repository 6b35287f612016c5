//! Trying less and less often what keeps failing.

use std::collections::HashMap;

use crate::kernel::schedule::pause_after;
use crate::model::{GateId, GoalId, Time};
use crate::runner::heartbeat::news::JobKind;

/// Something that a heartbeat backs off from, or reports on, apart from the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Concern {
    /// What keeps the ticks themselves from working.
    Trouble,
    /// Why a goal has no turn to run.
    Waiting(GoalId),
    Audit(GoalId),
    /// The command that the owner approved at this gate.
    GateCommand(GateId),
    /// The providers that a goal's monitors ask.
    Provider(GoalId),
    /// A goal's jobs of one kind.
    Jobs(GoalId, JobKind),
    NotifyCommand,
    Webhook,
}

/// The concerns whose last try failed.
#[derive(Default)]
pub(super) struct Backoffs(HashMap<Concern, Backoff>);

struct Backoff {
    failures_in_a_row: u32,
    retry_at: Time,
}

impl Backoffs {
    pub fn may_try(&self, concern: &Concern, now: Time) -> bool {
        let backoff = self.0.get(concern);
        backoff.is_none_or(|backoff| backoff.retry_at <= now)
    }

    pub fn record_failure(&mut self, concern: Concern, now: Time) {
        let backoff = self.0.entry(concern).or_insert(Backoff {
            failures_in_a_row: 0,
            retry_at: now,
        });
        let pause = pause_after(backoff.failures_in_a_row);
        backoff.failures_in_a_row += 1;
        backoff.retry_at = now + pause;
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
