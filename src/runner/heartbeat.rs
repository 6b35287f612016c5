//! The heartbeat: tick after tick, do what is due, and otherwise sleep. A quiet tick writes no commit and wakes no model.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::decide::RunState;
use crate::kernel::gate::effect;
use crate::kernel::schedule::{self, ScheduledGoal};
use crate::kernel::todo::monitor;
use crate::kernel::turn::hosted::Fault;
use crate::model::{
    CommandLine, ErrorCode, Explain, Gate, GateId, GateKind, GoalId, Id, Oid, ResultKind, Span,
    Time, Todo, excerpt,
};
use crate::ops::gate::exec::ExecRequest;
use crate::ops::todo::monitor::MonitorSelection;
use crate::ops::{self, Context, Error, Result};
use crate::runner::Runner;
use crate::runner::notify::{self, Channel};
use crate::runner::turn::TurnResult;
use crate::store::{LastTick, STATE_REF};
use crate::sys::Clock;
use crate::sys::process::Interrupts;
use crate::workspace::WorkspaceError;

const FIRST_PAUSE: Span = Span::minutes(1);
const LONGEST_PAUSE: Span = Span::minutes(30);
/// How often a sleeper looks at the ref.
const GLANCE: Duration = Duration::from_millis(500);
/// A host that is missing or logged out this often in a row needs a person. A failed login costs a turn.
const MAX_FAILED_STARTS: u32 = 5;

#[derive(Debug, Default)]
pub struct Limits {
    pub max_turns: Option<u64>,
    pub max_ticks: Option<u64>,
    pub until_idle: bool,
    /// The longest sleep.
    pub interval: Option<Span>,
    pub notify_command: Option<CommandLine>,
}

/// Something worth one line.
pub enum Event<'a> {
    TurnStarted(&'a GoalId, &'a Todo),
    TurnEnded(&'a TurnResult),
    Remark(Option<&'a GoalId>, String),
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub turns: u64,
    pub ticks: u64,
    pub state: RunState,
    pub reason: String,
    /// Why the heartbeat gave up, if it did.
    #[serde(skip)]
    pub gave_up: Option<ResultKind>,
}

/// Doubles with each failure in a row, up to a bound.
fn backoff(failures: u32) -> Span {
    Span::seconds(FIRST_PAUSE.as_seconds() << failures.min(10)).min(LONGEST_PAUSE)
}

/// What is being tried less often, and what was last said about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Subject {
    Host,
    Goal(GoalId),
    Audit(GoalId),
    Effect(GateId),
    Provider(GoalId),
    Notice,
    Webhook,
}

pub struct Heartbeat<'a> {
    runner: Runner,
    limits: Limits,
    report: &'a mut dyn FnMut(Event),
    summary: Summary,
    /// Failures in a row, and when to try again.
    setbacks: HashMap<Subject, (u32, Time)>,
    said: HashMap<Subject, String>,
    /// Tries in a row at which the host was missing or not logged in.
    failed_starts: u32,
    /// What has been wrong with the remote since the last sync.
    remote_fault: Option<(ErrorCode, String)>,
}

impl<'a> Heartbeat<'a> {
    pub fn new(runner: Runner, limits: Limits, report: &'a mut dyn FnMut(Event)) -> Self {
        let summary = Summary {
            turns: 0,
            ticks: 0,
            state: RunState::Waiting,
            reason: String::new(),
            gave_up: None,
        };
        Self {
            runner,
            limits,
            report,
            summary,
            setbacks: HashMap::new(),
            said: HashMap::new(),
            failed_starts: 0,
            remote_fault: None,
        }
    }

    /// Runs until a limit is reached, every goal is finished, or it is interrupted. An error that it cannot record ends it.
    pub fn run(mut self) -> Result<Summary> {
        let interrupts = Interrupts::catch();
        let mut quiet_ticks = 0;
        // The first tick may hold a long turn, and `status` must know of the heartbeat meanwhile.
        self.note_tick(&self.runner.open(None)?, None)?;
        loop {
            self.summary.ticks += 1;
            let seen = self.runner.open(None)?.store.repo.read_ref(STATE_REF)?;
            let worked = match self.tick() {
                Err(Error::Workspace(WorkspaceError::Interrupted)) => false,
                worked => worked?,
            };
            let ctx = self.runner.open(None)?;
            let wake_at = self.take_stock(&ctx, !worked)?;
            quiet_ticks = if worked { 0 } else { quiet_ticks + 1 };
            let longest = self
                .limits
                .interval
                .unwrap_or_else(|| backoff(quiet_ticks.max(1) - 1));
            let wake_at = if worked {
                ctx.now()
            } else {
                wake_at.into_iter().fold(ctx.now() + longest, Time::min)
            };
            self.note_tick(&ctx, (!worked).then_some(wake_at))?;

            let reached = |limit: Option<u64>, count| limit.is_some_and(|limit| count >= limit);
            if !worked && self.limits.until_idle && self.setbacks.contains_key(&Subject::Host) {
                self.summary.gave_up = Some(ResultKind::HostFailure);
            }
            let is_idle =
                !worked && (self.limits.until_idle || self.summary.state == RunState::Terminal);
            let is_spent = reached(self.limits.max_turns, self.summary.turns)
                || reached(self.limits.max_ticks, self.summary.ticks);
            if is_idle
                || is_spent
                || self.summary.gave_up.is_some()
                || !self.sleep(&ctx, wake_at, seen.as_ref(), &interrupts)?
            {
                // A limit that ends the run right after a turn must not swallow that turn's question.
                self.notify_all()?;
                return Ok(self.summary);
            }
        }
    }

    /// For `status`. With no time to wake at, the next tick follows at once.
    fn note_tick(&self, ctx: &Context, wake_at: Option<Time>) -> Result<()> {
        let (at, host) = (ctx.now(), self.runner.setup.host.to_string());
        let tick = LastTick {
            at,
            host,
            turns: self.summary.turns,
            next_at: wake_at.unwrap_or(at),
        };
        Ok(ctx
            .store
            .local
            .save_tick(&ctx.caller.place.worktree, &tick)?)
    }

    /// Returns whether it did anything that could have made more work ready.
    fn tick(&mut self) -> Result<bool> {
        let synced = ops::share::keep_up(&self.runner.open(None)?).map(|synced| synced.is_some());
        if self.unless_remote_is_away(synced)? {
            self.remote_fault = None;
        }
        let worked = self.work();
        self.unless_remote_is_away(worked)
    }

    /// A remote that cannot be used is said once and waited out, since nothing here is wrong.
    fn unless_remote_is_away(&mut self, result: Result<bool>) -> Result<bool> {
        match result {
            Err(Error::Store(fault)) if fault.is_about_remote() => {
                // A sync, a claim and a command each word the same fault in their own way.
                let (code, words) = (fault.explain().code, excerpt(&fault.to_string(), 300));
                if self
                    .remote_fault
                    .as_ref()
                    .is_none_or(|(known, _)| *known != code)
                {
                    (self.report)(Event::Remark(None, words.clone()));
                    self.remote_fault = Some((code, words));
                }
                Ok(false)
            }
            result => result,
        }
    }

    fn work(&mut self) -> Result<bool> {
        let ctx = self.runner.open(None)?;
        let snapshot = ctx.read()?;
        let mut worked = false;
        for goal in snapshot.state.goals_within(ctx.options.goal.as_ref())? {
            if ctx.board(&snapshot, goal).pause().is_none() {
                worked |= self.poll(&ctx, goal)?;
                let executed = self.execute(goal);
                worked |= self.unless_remote_is_away(executed)?;
            }
        }
        self.notify_all()?;
        if worked || self.limits.max_turns == Some(0) {
            return Ok(worked);
        }
        let subject = |next: &ScheduledGoal| {
            if next.is_audit() {
                Subject::Audit(next.goal.goal.id.clone())
            } else {
                Subject::Host
            }
        };
        let goals = snapshot.state.goals_within(ctx.options.goal.as_ref())?;
        let order = schedule::in_turn_order(&snapshot.state, goals, &ctx.caller, ctx.now());
        match schedule::next_turn(&order, |goal| self.may_try(&subject(goal))) {
            Some(next) => self.turn(Some(&next.goal.goal.id), subject(next)),
            None if self.runner.unfinished(&ctx, &snapshot).is_some() => {
                self.turn(None, Subject::Host)
            }
            None => Ok(false),
        }
    }

    fn may_try(&self, subject: &Subject) -> bool {
        self.setbacks
            .get(subject)
            .is_none_or(|(_, retry_at)| *retry_at <= self.runner.env.now())
    }

    /// Returns the pause.
    fn set_back(&mut self, subject: Subject) -> Span {
        let failures = self
            .setbacks
            .get(&subject)
            .map_or(0, |(failures, _)| *failures);
        self.setbacks.insert(
            subject,
            (failures + 1, self.runner.env.now() + backoff(failures)),
        );
        backoff(failures)
    }

    /// Says a thing once, however many ticks it stays true.
    fn remark(&mut self, subject: Subject, goal: Option<&GoalId>, words: String) {
        if self.said.insert(subject, words.clone()).as_ref() != Some(&words) {
            (self.report)(Event::Remark(goal, words));
        }
    }

    fn turn(&mut self, goal: Option<&GoalId>, subject: Subject) -> Result<bool> {
        let report = &mut *self.report;
        let result = self.runner.run_once(goal, &mut |goal, todo| {
            report(Event::TurnStarted(goal, todo))
        })?;
        self.summary.turns += u64::from(result.turn_id.is_some());
        if result.commit.is_none() && !result.failed() {
            // Nothing was done: another runner was quicker, or the audit says not yet.
            if subject != Subject::Host {
                self.set_back(subject.clone());
                self.remark(subject, goal, result.reason);
            }
            return Ok(false);
        }
        (self.report)(Event::TurnEnded(&result));
        self.said.retain(|subject, _| {
            Some(subject) != result.goal_id.clone().map(Subject::Goal).as_ref()
        });
        let needs_a_person = matches!(result.failure, Some(Fault::Missing | Fault::NotLoggedIn));
        self.failed_starts = if needs_a_person {
            self.failed_starts + 1
        } else {
            0
        };
        match result.failure {
            _ if result.result_kind == ResultKind::WritebackFailed => {
                self.summary.gave_up = Some(result.result_kind)
            }
            Some(fault) if fault.is_external() && fault != Fault::Interrupted => {
                let pause = self.set_back(Subject::Host);
                if self.failed_starts >= MAX_FAILED_STARTS {
                    self.summary.gave_up = Some(result.result_kind);
                } else if !self.limits.until_idle {
                    let advice = if needs_a_person {
                        "install it and log in, or stop with Ctrl-C; "
                    } else {
                        ""
                    };
                    (self.report)(Event::Remark(
                        None,
                        format!("{advice}trying the host again in {pause}"),
                    ));
                }
            }
            _ => drop(self.setbacks.remove(&subject)),
        }
        if result.failure.is_some() || self.summary.gave_up.is_some() {
            self.said.insert(Subject::Host, result.reason);
        }
        Ok(true)
    }

    fn poll(&mut self, ctx: &Context, goal: &GoalState) -> Result<bool> {
        if !monitor::open(goal).any(|(todo, monitor)| {
            ops::todo::monitor::due_at(ctx, goal, todo, monitor) <= ctx.now()
        }) {
            return Ok(false);
        }
        let written = crate::capability::ops::poll_monitors(
            &self.runner.open(Some(&goal.goal.id))?,
            MonitorSelection::Due,
        )?;
        let subject = Subject::Provider(goal.goal.id.clone());
        match written.value.faults.first() {
            Some(it) => self.remark(
                subject,
                Some(&goal.goal.id),
                format!("backing off ({}): {}", it.fault.kind, it.fault),
            ),
            None => drop(self.said.remove(&subject)),
        }
        for summary in &written.value.observed {
            (self.report)(Event::Remark(Some(&goal.goal.id), summary.to_string()));
        }
        let driver_todo = goal.driver_todo().map(|todo| todo.id);
        for (ids, what) in [
            (&written.value.changed, "changed"),
            (&written.value.ended, "ended"),
        ] {
            for (_, todo) in ids
                .iter()
                .filter(|id| Some(**id) != driver_todo)
                .filter_map(|id| written.snapshot.state.find_todo(None, (*id).into()).ok())
            {
                let why = todo
                    .state
                    .reason
                    .as_ref()
                    .map(|reason| format!(" ({reason})"))
                    .unwrap_or_default();
                (self.report)(Event::Remark(
                    Some(&goal.goal.id),
                    format!(
                        "the monitor {} {what}{why}: {}",
                        todo.id.short(),
                        excerpt(&todo.spec.text, 80)
                    ),
                ));
            }
        }
        Ok(written.commit.is_some())
    }

    /// A command that cannot run here may be another worktree's to run, so it is mentioned once and left.
    fn execute(&mut self, goal: &GoalState) -> Result<bool> {
        let mut worked = false;
        let owner_must_say = |gate: &Gate| {
            goal.open_gates()
                .any(|open| open.kind == GateKind::Outcome { of: gate.id })
        };
        for gate in effect::pending(goal).filter(|gate| !owner_must_say(gate)) {
            let (words, commit) = match ops::gate::exec::exec(
                &self.runner.open(Some(&goal.goal.id))?,
                &ExecRequest {
                    gate: gate.id.into(),
                },
            ) {
                Ok(response) => (
                    format!("the command of {} took effect", gate.id.short()),
                    response.write.and_then(|write| write.commit),
                ),
                Err(Error::Refused { refusal, commit }) => {
                    (excerpt(&refusal.to_string(), 300), commit)
                }
                Err(error) => return Err(error),
            };
            self.remark(Subject::Effect(gate.id), Some(&goal.goal.id), words);
            worked |= commit.is_some();
        }
        Ok(worked)
    }

    fn notify_all(&mut self) -> Result<()> {
        let ctx = self.runner.open(None)?;
        let snapshot = ctx.read()?;
        for goal in snapshot.state.goals_within(ctx.options.goal.as_ref())? {
            let command = self
                .limits
                .notify_command
                .clone()
                .or(goal.goal.notify_command.clone());
            for channel in notify::channels(&ctx, command) {
                let subject = if let Channel::Webhook = channel {
                    Subject::Webhook
                } else {
                    Subject::Notice
                };
                for notice in notify::untold(&ctx, goal, &channel) {
                    if !self.may_try(&subject) || Interrupts::catch().seen() {
                        break;
                    }
                    match notify::describe(&ctx, &channel, &notice)? {
                        Some(why) => {
                            self.set_back(subject.clone());
                            self.remark(
                                subject.clone(),
                                None,
                                format!("the owner was not told: {why}"),
                            );
                        }
                        None => drop((self.setbacks.remove(&subject), self.said.remove(&subject))),
                    }
                }
            }
        }
        Ok(())
    }

    /// Notes where the goals stand, and says why each is resting. Returns when something next comes due.
    fn take_stock(&mut self, ctx: &Context, resting: bool) -> Result<Option<Time>> {
        let snapshot = ctx.read()?;
        let goals = snapshot.state.goals_within(ctx.options.goal.as_ref())?;
        let answers = ctx.view(&snapshot).by_turn(goals);
        let liveliest = answers.iter().min_by_key(|answer| {
            (
                answer.state == RunState::Terminal,
                answer.state == RunState::Paused,
            )
        });
        let liveliest = liveliest.ok_or(crate::kernel::Refusal::NoGoal {})?;
        let trouble = self
            .said
            .get(&Subject::Host)
            .filter(|_| {
                self.summary.gave_up.is_some() || self.setbacks.contains_key(&Subject::Host)
            })
            .or(self
                .remote_fault
                .as_ref()
                .filter(|_| resting && liveliest.should_run)
                .map(|(_, words)| words));
        (self.summary.state, self.summary.reason) = (
            liveliest.state,
            trouble.unwrap_or(&liveliest.reason).clone(),
        );
        for answer in answers
            .iter()
            .filter(|answer| resting && !answer.should_run && answer.state != RunState::Terminal)
        {
            let next = answer
                .gate_id
                .map(|_| format!(" ({})", answer.next_command))
                .unwrap_or_default();
            answer.goal_id.iter().for_each(|goal| {
                self.remark(
                    Subject::Goal(goal.clone()),
                    Some(goal),
                    format!("{}{next}", answer.reason),
                )
            });
        }
        let running = goals
            .iter()
            .filter(|goal| ctx.board(&snapshot, goal).pause().is_none());
        let polls = running.flat_map(|goal| {
            monitor::open(goal)
                .map(move |(todo, monitor)| ops::todo::monitor::due_at(ctx, goal, todo, monitor))
        });
        let retries = self
            .setbacks
            .values()
            .map(|(_, retry_at)| *retry_at)
            .filter(|at| *at > ctx.now());
        let fetch = ops::share::next_fetch_at(ctx, &snapshot);
        Ok(answers
            .iter()
            .filter_map(|answer| answer.scheduler_hint.wake_at)
            .chain(fetch)
            .chain(polls)
            .chain(retries)
            .min())
    }

    /// Until `wake_at`, or until the ref is no longer `seen`. False if it was interrupted.
    fn sleep(
        &mut self,
        ctx: &Context,
        wake_at: Time,
        seen: Option<&Oid>,
        interrupts: &Interrupts,
    ) -> Result<bool> {
        if let Clock::Fixed(now) = self.runner.env.clock {
            Arc::make_mut(&mut self.runner.env).clock = Clock::Fixed(wake_at.max(now));
            return Ok(!interrupts.seen());
        }
        // Both clocks count: the wall's goes on while a laptop sleeps, and the other cannot be put back.
        let (started, length) = (
            Instant::now(),
            Duration::from_millis(wake_at.millis().saturating_sub(ctx.now().millis())),
        );
        let glance = if ctx.store.repo.uses_reftable() {
            GLANCE * 4
        } else {
            GLANCE
        };
        while started.elapsed() < length
            && ctx.now() < wake_at
            && !interrupts.seen()
            && ctx.store.repo.read_ref(STATE_REF)?.as_ref() == seen
        {
            std::thread::sleep(glance.min(length.saturating_sub(started.elapsed())));
        }
        Ok(!interrupts.seen())
    }
}
