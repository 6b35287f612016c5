//! Whose fault a host's failure is, and when to try that host again.
//!
//! A host may say itself that it is out of service. Otherwise no words decide: after a failure the
//! runner pauses and tries another todo, and if that fails too the host is at fault. Its tries are
//! then no strikes and use up no turns, the earlier ones included.
//!
//! Two cases need more. With no other todo to try, a failure that cost nothing is taken for the host's
//! for about two hours. And a todo whose tries keep costing time or money does get its strikes.
//!
//! The failures between two turns in which the host worked are a *spell*.

use serde::{Deserialize, Serialize};

use crate::kernel::schedule::pause_after;
use crate::kernel::turn::hosted::HostFailure;
use crate::model::{GoalId, Span, Time, TodoId, TurnId};

/// The pause after one failure, which may well be the todo's.
const FIRST_PAUSE: Span = Span::seconds(5);
/// A reset time further off than this is not believed.
const LONGEST_LIMIT: Span = Span::hours(8 * 24);
/// A todo that has failed in this many spells, and never worked in between, says nothing about the
/// host. Otherwise two such todos would pass for an outage again and again.
const SPELLS_OF_A_BAD_TODO: usize = 2;
/// How many tries of the only todo are taken for the host's fault.
const TRIES_OF_A_LONE_TODO: usize = 9;
/// How many costly tries of one todo can be the host's fault, in one spell.
const COSTLY_TRIES: usize = 3;
/// The most tries and todos that are remembered.
const MAX_REMEMBERED: usize = 100;

/// How one host has been doing on this machine. The clone keeps it, so its keys are a format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostHealth {
    /// How many tries have failed in this spell.
    failures: u32,
    /// Those of them for which the host gave no reason of its own.
    unexplained: Vec<HostTry>,
    /// Each todo that failed in an earlier spell and has not worked since, once for each spell.
    failed_before: Vec<TodoId>,
    /// Set while the host is at fault.
    pub outage: Option<Outage>,
    /// When the pause after the last failure ends.
    pub retry_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Time,
    /// The latest failure.
    pub failure: HostFailure,
    /// How many pauses it has had.
    pauses: u32,
}

/// One turn that a host was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostTry {
    pub goal: GoalId,
    pub todo: TodoId,
    pub turn: TurnId,
    /// It used tokens or money, or took long.
    pub was_costly: bool,
}

/// Who answers for a failed turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Blame {
    /// Until another todo fails too.
    #[default]
    Todo,
    /// With the earlier tries that were held against their todos.
    Host(Vec<HostTry>),
}

impl HostHealth {
    /// `is_alone` says that the runner will wait, and has no other todo to try.
    pub fn blame(&self, failed: &HostTry, failure: &HostFailure, is_alone: bool) -> Blame {
        if failure.fault.is_a_stop() {
            return Blame::Todo;
        }
        if failure.fault.is_outage() {
            return Blame::Host(vec![]);
        }
        let own = || self.unexplained.iter().filter(|it| it.todo == failed.todo);
        let costly_tries = own().filter(|it| it.was_costly).count();
        let mut todos = self.todos_that_failed();
        let is_known = todos.len() > 1 && self.outage.is_some();
        todos.retain(|todo| *todo != failed.todo);
        let is_hosts = if todos.is_empty() {
            let were_free = !failed.was_costly && costly_tries == 0;
            is_alone && were_free && (1..TRIES_OF_A_LONE_TODO).contains(&own().count())
        } else {
            let are_all_bad =
                self.is_bad(failed.todo) && todos.iter().all(|todo| self.is_bad(*todo));
            !are_all_bad && costly_tries < COSTLY_TRIES
        };
        match (is_hosts, is_known) {
            (false, _) => Blame::Todo,
            (true, true) => Blame::Host(vec![]),
            (true, false) => Blame::Host(self.unexplained.clone()),
        }
    }

    fn is_bad(&self, todo: TodoId) -> bool {
        let spells = self.failed_before.iter().filter(|failed| **failed == todo);
        spells.count() >= SPELLS_OF_A_BAD_TODO
    }

    /// `failed` is None if the host could not even be started, so that no turn was opened.
    pub fn record_failure(
        &mut self,
        failed: Option<HostTry>,
        failure: &HostFailure,
        blame: &Blame,
        now: Time,
    ) {
        if failure.fault.is_a_stop() {
            return;
        }
        if !failure.fault.is_outage() {
            self.unexplained.extend(failed);
            keep_latest(&mut self.unexplained);
        }
        if *blame == Blame::Todo {
            let pause = self
                .failures
                .checked_sub(1)
                .map_or(FIRST_PAUSE, pause_after);
            self.retry_at = Some(now + pause);
            if self.todos_that_failed().len() < 2 {
                self.outage = None;
            }
        } else {
            self.record_outage(failure, now);
        }
        self.failures = self.failures.saturating_add(1);
    }

    fn record_outage(&mut self, failure: &HostFailure, now: Time) {
        let pauses = self.outage.as_ref().map_or(0, |outage| outage.pauses);
        let after_pause = now + pause_after(pauses);
        let resets_at = failure
            .resets_at
            .filter(|at| now < *at && *at <= now + LONGEST_LIMIT);
        self.retry_at = Some(match resets_at {
            Some(at) if pauses == 0 => at,
            // A host that keeps naming a time that is near must not be tried without a pause.
            Some(at) => at.max(after_pause),
            None => after_pause,
        });
        self.outage = Some(Outage {
            since: self.outage.as_ref().map_or(now, |outage| outage.since),
            failure: failure.clone().until(resets_at),
            pauses: pauses.saturating_add(1),
        });
    }

    /// The host gave a result for this todo, whatever came of that.
    pub fn record_success(&mut self, todo: TodoId) {
        let mut failed_before = std::mem::take(&mut self.failed_before);
        failed_before.extend(self.todos_that_failed());
        failed_before.retain(|failed| *failed != todo);
        keep_latest(&mut failed_before);
        *self = Self {
            failed_before,
            ..Self::default()
        };
    }

    fn todos_that_failed(&self) -> Vec<TodoId> {
        let mut todos: Vec<TodoId> = self.unexplained.iter().map(|it| it.todo).collect();
        todos.sort();
        todos.dedup();
        todos
    }

    /// Of the todos that are ready, in the order of work, the one whose turn would tell most about
    /// the host. None if the usual one will do.
    pub fn todo_to_try(&self, ready: impl Iterator<Item = TodoId>) -> Option<TodoId> {
        if self.unexplained.is_empty() {
            return None;
        }
        ready.take(MAX_REMEMBERED).min_by_key(|todo| {
            let tries = self.unexplained.iter().filter(|it| it.todo == *todo);
            (tries.count(), self.is_bad(*todo))
        })
    }

    /// Whether its last try failed.
    pub fn is_in_doubt(&self) -> bool {
        self.failures > 0
    }

    pub fn is_pausing(&self, now: Time) -> bool {
        self.retry_at.is_some_and(|at| now < at)
    }

    /// Whether the host has named the time at which it will work again, and that has not come.
    pub fn awaits_a_reset(&self, now: Time) -> bool {
        let resets_at = self
            .outage
            .as_ref()
            .and_then(|outage| outage.failure.resets_at);
        resets_at.is_some_and(|at| now < at)
    }
}

fn keep_latest<T>(list: &mut Vec<T>) {
    list.drain(..list.len().saturating_sub(MAX_REMEMBERED));
}

#[cfg(test)]
mod tests {
    use super::{Blame, HostHealth, HostTry};
    use crate::kernel::turn::hosted::{Fault, HostFailure};
    use crate::model::{Id, Span, Time, TodoId, TurnId};

    fn todo(number: u64) -> TodoId {
        TodoId::from_bits(number)
    }

    fn try_of(number: u64) -> HostTry {
        HostTry {
            goal: "g".parse().unwrap(),
            todo: todo(number),
            turn: TurnId::from_bits(number),
            was_costly: false,
        }
    }

    /// Returns whether the host was blamed.
    fn record(
        health: &mut HostHealth,
        failed: HostTry,
        failure: &HostFailure,
        is_alone: bool,
    ) -> bool {
        let blame = health.blame(&failed, failure, is_alone);
        health.record_failure(Some(failed), failure, &blame, Time::default());
        blame != Blame::Todo
    }

    fn fail(health: &mut HostHealth, number: u64, failure: &HostFailure) -> bool {
        record(health, try_of(number), failure, false)
    }

    fn crash(health: &mut HostHealth, number: u64) -> bool {
        fail(health, number, &HostFailure::new(Fault::Crashed, "exit 1"))
    }

    #[test]
    fn the_host_is_at_fault_once_a_second_todo_fails() {
        let health = &mut HostHealth::default();
        assert_eq!(
            [1, 1, 2, 1].map(|it| crash(health, it)),
            [false, false, true, true]
        );
        assert_eq!(
            health.todo_to_try([1, 2, 3].map(todo).into_iter()),
            Some(todo(3))
        );
        health.record_success(todo(3));
        assert_eq!(health.outage, None);
        assert!(!crash(health, 4));
    }

    #[test]
    fn two_todos_that_always_fail_stop_passing_for_an_outage() {
        let health = &mut HostHealth::default();
        for is_outage in [true, true, false] {
            crash(health, 1);
            assert_eq!(crash(health, 2), is_outage);
            health.record_success(todo(3));
        }
        assert_eq!([1, 2, 3].map(|it| crash(health, it)), [false, false, true]);
    }

    #[test]
    fn a_reset_time_is_waited_for_unless_it_is_past_or_far_off() {
        let now = Time::default();
        for (resets_in, pause) in [(300, 300), (0, 1), (20_000, 1)] {
            let health = &mut HostHealth::default();
            let limit = HostFailure::new(Fault::RateLimited, "limit")
                .until(Some(now + Span::minutes(resets_in)));
            assert!(fail(health, 1, &limit));
            assert_eq!(health.retry_at, Some(now + Span::minutes(pause)));
            assert_eq!(health.awaits_a_reset(now), pause == resets_in);
        }
    }

    #[test]
    fn the_only_todo_is_given_the_benefit_of_the_doubt_for_a_while() {
        let health = &mut HostHealth::default();
        let crashed = HostFailure::new(Fault::Crashed, "exit 1");
        let blamed = [(); 11].map(|()| record(health, try_of(1), &crashed, true));
        assert_eq!(blamed.map(u8::from), [0, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0]);
        assert_eq!(health.outage, None);
    }

    #[test]
    fn todos_that_keep_running_out_of_time_get_their_strikes() {
        let health = &mut HostHealth::default();
        let timed_out = HostFailure::new(Fault::TimedOut, "30m");
        let blamed = [1, 2, 1, 2, 1, 2, 1, 2].map(|number| {
            record(
                health,
                HostTry {
                    was_costly: true,
                    ..try_of(number)
                },
                &timed_out,
                false,
            )
        });
        assert_eq!(blamed.map(u8::from), [0, 1, 1, 1, 1, 1, 0, 0]);
    }

    #[test]
    fn a_limit_excuses_no_later_crash_and_a_near_reset_no_haste() {
        let health = &mut HostHealth::default();
        let soon = Time::default() + Span::seconds(2);
        for _ in 0..2 {
            fail(
                health,
                1,
                &HostFailure::new(Fault::RateLimited, "429").until(Some(soon)),
            );
        }
        assert_eq!(health.retry_at, Some(Time::default() + Span::minutes(2)));
        assert!(!crash(health, 1));
        assert_eq!(health.outage, None);
    }

    #[test]
    fn a_stop_says_nothing_about_the_host() {
        let health = &mut HostHealth::default();
        for number in [1, 2] {
            assert!(!fail(
                health,
                number,
                &HostFailure::new(Fault::Interrupted, "paused")
            ));
        }
        assert_eq!(*health, HostHealth::default());
    }
}
