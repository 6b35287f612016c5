//! `heartbeat`: tick after tick, do what is due, and otherwise sleep.
//!
//! This file has the use case and its loop. `tick` is the work of one tick, `waiting` finds out how
//! long to sleep and sleeps, and `backoff` spaces out what keeps failing. `event` is what the
//! heartbeat reports on its way.
//!
//! An idle tick, which is one with nothing to do, writes no commit and calls no model. What a
//! heartbeat remembers between ticks is only in memory, so a new one starts by trying everything.

mod backoff;
mod event;
pub mod prompt;
mod tick;
mod waiting;

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use self::backoff::{Backoffs, Concern};
pub use self::event::HeartbeatEvent;
use crate::host::Host;
use crate::kernel::decide::RunState;
use crate::model::{AgentId, CommandLine, ErrorCode, GoalId, ResultKind, Span, Time, counted};
use crate::ops::{BadNews, Context, Error, Options, Response, Result};
use crate::runner::turn::bad_news;
use crate::runner::{Runner, TurnSettings};
use crate::store::{LastTick, STATE_REF};
use crate::sys::Env;
use crate::sys::process::Interrupts;
use crate::view::ShouldRun;
use crate::view::render::{Screen, Template, Wording, Words, render};
use crate::workspace::WorkspaceError;

pub struct HeartbeatRequest {
    pub settings: TurnSettings,
    pub max_turns: Option<u64>,
    /// Idle ticks count too.
    pub max_ticks: Option<u64>,
    /// Stop at the first idle tick.
    pub until_idle: bool,
    /// The longest sleep. By default it grows with each idle tick in a row.
    pub interval: Option<Span>,
    /// Used in place of each goal's notify command.
    pub notify_command: Option<CommandLine>,
}

#[derive(Serialize)]
pub struct HeartbeatResponse {
    pub turns: u64,
    pub ticks: u64,
    /// The state of the goal that is closest to running.
    pub state: RunState,
    /// Why that goal is in this state, or else what kept the heartbeat from running it.
    pub reason: String,
    /// Set if the heartbeat gave up.
    #[serde(flatten)]
    pub bad_news: Option<BadNews>,
}

/// Runs until a limit is reached, every goal is finished, or it is interrupted. An error that
/// cannot be recorded as a turn's result ends it too.
///
/// This starts real hosts, so it has no dry run: for that a front end calls `turn::plan`.
pub fn heartbeat(
    env: &Arc<Env>,
    options: &Options,
    request: &HeartbeatRequest,
    report: &mut dyn FnMut(HeartbeatEvent),
) -> Result<Response<HeartbeatResponse>> {
    let runner = Runner::start(env, options, &request.settings)?;
    let mut heartbeat = Heartbeat::new(runner, request, report);
    heartbeat.report_start()?;
    heartbeat.run()?;

    let gave_up = heartbeat.gave_up;
    let body = HeartbeatResponse {
        turns: heartbeat.turns,
        ticks: heartbeat.ticks,
        state: heartbeat.state,
        bad_news: gave_up.map(|kind| bad_news(kind, &heartbeat.reason)),
        reason: heartbeat.reason,
    };
    Ok(Response::read(body).with_verdict(gave_up.is_none()))
}

impl Wording for HeartbeatResponse {
    fn words(&self) -> Words {
        let turns = counted(self.turns as usize, "turn");
        format!("Stopped after {turns}: {}", self.reason).into()
    }
}

/// The variables of the template with which a heartbeat starts.
#[derive(Serialize)]
struct Opening {
    host: Host,
    agent: AgentId,
    timeout: Span,
    max_turns: Option<u64>,
    until_idle: bool,
    goals: Vec<ShouldRun>,
}

/// A running heartbeat, with all that it remembers between ticks.
struct Heartbeat<'a> {
    runner: Runner,
    request: &'a HeartbeatRequest,
    report: &'a mut dyn FnMut(HeartbeatEvent),

    turns: u64,
    ticks: u64,
    /// For the response, as of the last tick.
    state: RunState,
    reason: String,
    /// The kind of result that makes it stop with an error.
    gave_up: Option<ResultKind>,

    backoffs: Backoffs,
    /// What was last reported about each concern, so that it is not repeated at every tick.
    last_reported: HashMap<Concern, String>,
    /// Why the last turn that failed did so.
    last_turn_failure: Option<String>,
    /// How many tries in a row found the host missing or not logged in.
    failed_starts: u32,
    /// What has been wrong with the remote since the last sync.
    remote_problem: Option<RemoteProblem>,
}

struct RemoteProblem {
    code: ErrorCode,
    message: String,
}

impl<'a> Heartbeat<'a> {
    fn new(
        runner: Runner,
        request: &'a HeartbeatRequest,
        report: &'a mut dyn FnMut(HeartbeatEvent),
    ) -> Self {
        Self {
            runner,
            request,
            report,
            turns: 0,
            ticks: 0,
            state: RunState::Waiting,
            reason: String::new(),
            gave_up: None,
            backoffs: Backoffs::default(),
            last_reported: HashMap::new(),
            last_turn_failure: None,
            failed_starts: 0,
            remote_problem: None,
        }
    }

    /// Reports the limits and the budgets under which it will run.
    fn report_start(&mut self) -> Result<()> {
        let ctx = self.runner.open()?;
        let snapshot = ctx.read()?;
        let goals = snapshot.state.goals_within(ctx.options.goal.as_ref())?;
        let host = &self.runner.settings.host;
        let opening = Opening {
            host: host.kind,
            agent: ctx.caller.agent.clone(),
            timeout: host.timeout,
            max_turns: self.request.max_turns,
            until_idle: self.request.until_idle,
            goals: ctx.view(&snapshot).by_turn(goals),
        };
        let text = render(Template::Heartbeat, &opening, Screen::PLAIN)?;
        self.report_message(None, text.trim_end());
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        let interrupts = Interrupts::catch();
        // The first tick may hold a long turn, and `status` must know of the heartbeat meanwhile.
        self.save_tick(&self.runner.open()?, None)?;
        let mut idle_ticks = 0;
        loop {
            self.ticks += 1;
            // A write that lands during the tick must end the sleep after it.
            let tip = self.runner.open()?.store.repo.read_ref(STATE_REF)?;
            let worked = match self.tick() {
                Ok(worked) => worked,
                Err(Error::Workspace(WorkspaceError::Interrupted)) => false,
                Err(error) => return Err(error),
            };

            let ctx = self.runner.open()?;
            let next_due = self.review_goals(&ctx, worked)?;
            let mut wake_at = None;
            if worked {
                idle_ticks = 0;
            } else {
                wake_at = Some(self.wake_time(ctx.now(), next_due, idle_ticks));
                idle_ticks += 1;
            }
            self.save_tick(&ctx, wake_at)?;

            if !worked && self.request.until_idle && self.backoffs.has(&Concern::Host) {
                // It is idle only because the host fails, which is no success.
                self.gave_up = Some(ResultKind::HostFailure);
            }
            if self.must_stop(worked) {
                break;
            }
            if let Some(wake_at) = wake_at {
                self.sleep(&ctx, wake_at, tip.as_ref(), &interrupts)?;
            }
            if interrupts.seen() {
                break;
            }
        }
        // The last turn may have raised a question, which the owner must still hear of.
        self.notify_owner()
    }

    fn must_stop(&self, worked: bool) -> bool {
        let request = self.request;
        let all_finished = self.state == RunState::Terminal;
        let is_done = !worked && (request.until_idle || all_finished);
        let is_at_limit = request.max_turns.is_some_and(|max| self.turns >= max)
            || request.max_ticks.is_some_and(|max| self.ticks >= max);
        is_done || is_at_limit || self.gave_up.is_some()
    }

    /// Records the tick in the clone, for `status`. With no `wake_at`, the next follows at once.
    fn save_tick(&self, ctx: &Context, wake_at: Option<Time>) -> Result<()> {
        let now = ctx.now();
        let tick = LastTick {
            at: now,
            host: self.runner.settings.host.kind.to_string(),
            turns: self.turns,
            next_at: wake_at.unwrap_or(now),
        };
        let worktree = &ctx.caller.place.worktree;
        Ok(ctx.store.local.save_tick(worktree, &tick)?)
    }

    fn report_message(&mut self, goal: Option<&GoalId>, text: &str) {
        (self.report)(HeartbeatEvent::Message { goal, text });
    }

    /// Reports the text, unless it is what was last reported about this concern.
    fn report_if_new(&mut self, concern: Concern, goal: Option<&GoalId>, text: String) {
        if self.last_reported.get(&concern) == Some(&text) {
            return;
        }
        self.report_message(goal, &text);
        self.last_reported.insert(concern, text);
    }
}
