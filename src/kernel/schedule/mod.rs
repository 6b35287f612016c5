//! Which goal gets the next turn, and how long a scheduler may sleep.
//!
//! `decide` says for one goal whether a turn may run. This module compares those decisions, so
//! that several goals share one runner in proportion to their compute shares.

#[cfg(test)]
mod tests;
pub mod workers;

use std::cmp::Ordering;

use serde::Serialize;

use crate::kernel::decide::{self, Action, Decision};
use crate::kernel::{Board, Caller, GoalState, State};
use crate::model::{Span, Time, word_enum};

/// A write by someone else can change a decision at any time, so no sleep is longer than this.
const LONGEST_SLEEP: Span = Span::minutes(30);
const FIRST_PAUSE: Span = Span::minutes(1);
/// More doublings than this would pass the longest sleep anyway, and could overflow.
const MAX_DOUBLINGS: u32 = 10;

/// The pause after so many earlier ones in a row. It doubles each time, up to a bound.
pub fn pause_after(earlier_pauses: u32) -> Span {
    let seconds = FIRST_PAUSE.as_seconds() << earlier_pauses.min(MAX_DOUBLINGS);
    Span::seconds(seconds).min(LONGEST_SLEEP)
}

/// A goal, with the decision on its next turn.
pub struct ScheduledGoal<'a> {
    pub goal: &'a GoalState,
    pub decision: Decision<'a>,
}

impl ScheduledGoal<'_> {
    pub fn may_run(&self) -> bool {
        self.decision.action.runs()
    }

    pub fn is_audit(&self) -> bool {
        self.decision.action == Action::Audit
    }

    /// The part of its allowed slots that the goal has spent.
    fn share_spent(&self) -> f64 {
        let budget = &self.decision.budget;
        budget.spent_slots as f64 / budget.allowed_slots.max(1) as f64
    }
}

/// The goals in the order in which they would get turns.
///
/// Those that may run come first. Then comes the one that has spent the least of its share, and
/// then the one with the larger share. Goals that are equal in all this keep their order.
pub fn in_turn_order<'a>(
    state: &'a State,
    goals: &'a [GoalState],
    caller: &'a Caller,
    now: Time,
) -> Vec<ScheduledGoal<'a>> {
    let mut order = Vec::with_capacity(goals.len());
    for goal in goals {
        let decision = decide::decide(&Board::new(state, goal, caller, now));
        order.push(ScheduledGoal { goal, decision });
    }
    order.sort_by(compare_for_turn);
    order
}

fn compare_for_turn(a: &ScheduledGoal, b: &ScheduledGoal) -> Ordering {
    let runnable_first = b.may_run().cmp(&a.may_run());
    let least_spent_first = a.share_spent().total_cmp(&b.share_spent());
    let share = |goal: &ScheduledGoal| goal.decision.budget.compute;
    let larger_share_first = share(b).total_cmp(&share(a));
    runnable_first
        .then(least_spent_first)
        .then(larger_share_first)
}

/// The goal that a runner takes up next, of those in `order` that it `may_try` now.
///
/// An audit goes before all other turns, since it needs no host and can finish a goal.
pub fn next_turn<'o, 'a>(
    order: &'o [ScheduledGoal<'a>],
    may_try: impl Fn(&ScheduledGoal) -> bool,
) -> Option<&'o ScheduledGoal<'a>> {
    let candidates = || order.iter().filter(|goal| goal.may_run() && may_try(goal));
    let audit = candidates().find(|goal| goal.is_audit());
    audit.or_else(|| candidates().next())
}

word_enum! {
    /// What a scheduler should do until it asks again.
    SchedulerAction {
        RunNow = "run_now",
        WaitForUser = "backoff_waiting_for_user",
        WaitForChange = "backoff_until_state_change",
        Stop = "stop_until_explicit_resume",
    }
}

/// A decision, as advice to an outside scheduler such as cron.
#[derive(Clone, Copy, Serialize)]
pub struct SchedulerHint {
    pub action: SchedulerAction,
    /// How long to sleep before asking again. None means until a person acts.
    pub wait_seconds: Option<u64>,
    /// When the decision changes by itself.
    pub wake_at: Option<Time>,
}

impl SchedulerHint {
    pub fn new(decided: Action, wake_at: Option<Time>, now: Time) -> Self {
        let action = match decided {
            Action::Stop => SchedulerAction::Stop,
            Action::Ask => SchedulerAction::WaitForUser,
            Action::Wait => SchedulerAction::WaitForChange,
            Action::Run
            | Action::Plan
            | Action::Repair
            | Action::Replan
            | Action::Review
            | Action::Audit => SchedulerAction::RunNow,
        };
        let wait_seconds = match action {
            SchedulerAction::RunNow => Some(0),
            SchedulerAction::Stop => None,
            SchedulerAction::WaitForUser | SchedulerAction::WaitForChange => {
                Some(sleep_until(wake_at, now).as_seconds())
            }
        };
        Self {
            action,
            wait_seconds,
            wake_at,
        }
    }
}

/// It is a second longer than needed, so that a sleep in whole seconds does not end too early.
fn sleep_until(wake_at: Option<Time>, now: Time) -> Span {
    match wake_at {
        Some(at) => (at.since(now) + Span::seconds(1)).min(LONGEST_SLEEP),
        None => LONGEST_SLEEP,
    }
}
