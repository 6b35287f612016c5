//! When a monitor is next due.
//!
//! The pause between polls starts at the monitor's cadence, and grows to four times that while
//! nothing changes. The time of the last poll is no part of the state, since that would take a
//! commit for every poll. Each clone keeps a [`MonitorSchedule`] of its own.

use serde::{Deserialize, Serialize};

use crate::kernel::GoalState;
use crate::kernel::goal::workflow;
use crate::kernel::todo::monitor::reason_to_end;
use crate::model::{Monitor, ProviderFault, Span, Time, Todo};

/// The pause doubles after this many polls in a row that show nothing new.
const POLLS_PER_DOUBLING: u32 = 3;
const MAX_DOUBLINGS: u32 = 2;

/// What one clone remembers of its last poll of a monitor. Losing it costs one early poll.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MonitorSchedule {
    /// Before the first poll, the time at which the monitor was added.
    pub polled_at: Time,
    /// How many polls in a row have shown nothing new.
    pub unchanged: u32,
    /// How far the goal had come, as `workflow::progress` counts it. None before the first poll.
    pub progress: Option<usize>,
    /// Why the last poll got no answer, if so.
    pub fault: Option<ProviderFault>,
}

/// What one poll of one monitor came to.
#[derive(Clone, Debug)]
pub enum PollOutcome {
    Changed,
    Unchanged,
    Fault(ProviderFault),
}

impl MonitorSchedule {
    /// The schedule after a poll at `now`. A fault doubles the pause at once.
    pub fn after_poll(&self, goal: &GoalState, outcome: PollOutcome, now: Time) -> Self {
        let mut next = Self {
            polled_at: now,
            unchanged: 0,
            progress: Some(workflow::progress(goal)),
            fault: None,
        };
        match outcome {
            PollOutcome::Changed => {}
            PollOutcome::Unchanged => next.unchanged = self.unchanged.saturating_add(1),
            PollOutcome::Fault(fault) => {
                next.unchanged = self.unchanged.saturating_add(POLLS_PER_DOUBLING);
                next.fault = Some(fault);
            }
        }
        next
    }

    /// When the monitor must next be polled. It is due if that is not after `now`.
    pub fn due_at(&self, goal: &GoalState, todo: &Todo, monitor: &Monitor, now: Time) -> Time {
        let workflow_has_news = monitor.drives_workflow()
            && self.fault.is_none()
            && self.progress != Some(workflow::progress(goal));
        // The milestone may have been reached long ago.
        let is_unpolled_milestone = monitor.awaits_milestone() && self.progress.is_none();
        let clock_was_put_back = self.polled_at > now + monitor.cadence;
        let must_end = reason_to_end(goal, todo, monitor, now).is_some();
        if workflow_has_news || is_unpolled_milestone || clock_was_put_back || must_end {
            return now;
        }
        let doublings = (self.unchanged / POLLS_PER_DOUBLING).min(MAX_DOUBLINGS);
        let next_poll = self.polled_at + Span::seconds(monitor.cadence.as_seconds() << doublings);
        match monitor.expires_at {
            Some(expiry) => next_poll.min(expiry),
            None => next_poll,
        }
    }
}
