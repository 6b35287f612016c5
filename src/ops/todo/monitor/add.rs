//! `monitor add`: watch a command's result, so that todos can wait for it to change.

use std::str::FromStr;

use serde::Serialize;

use crate::kernel::todo::monitor;
use crate::kernel::{Draft, Refusal, authority};
use crate::model::{
    CommandLine, GoalId, Id, Invalid, Monitor, Op, Probe, Span, Text, Time, TodoId,
};
use crate::ops::branch::look;
use crate::ops::code::checks;
use crate::ops::todo::monitor::PROBE_TIME_LIMIT;
use crate::ops::{Context, Response, Result, Transition};
use crate::store::Snapshot;
use crate::view::render::{Wording, Words};

#[derive(Debug, Serialize)]
pub struct AddMonitorRequest {
    /// What is being watched.
    pub text: Text,
    /// A command whose exit code and output are the result.
    pub probe: CommandLine,
    /// The shortest pause between polls.
    pub cadence: Span,
    pub expiry: Option<Expiry>,
}

/// When to stop watching. It is kept as it was given, so that a retry is the same request.
#[derive(Clone, Copy, Debug, Serialize)]
pub enum Expiry {
    After(Span),
    At(Time),
}

impl FromStr for Expiry {
    type Err = Invalid;

    fn from_str(text: &str) -> std::result::Result<Self, Invalid> {
        match text.parse() {
            Ok(span) => Ok(Self::After(span)),
            Err(_) => text.parse().map(Self::At),
        }
    }
}

impl Expiry {
    fn time(self, now: Time) -> Time {
        match self {
            Self::After(span) => now + span,
            Self::At(time) => time,
        }
    }
}

#[derive(Serialize)]
pub struct AddMonitorResponse {
    pub todo_id: TodoId,
    #[serde(skip)]
    cadence: Span,
}

pub fn add(ctx: &Context, request: &AddMonitorRequest) -> Result<Response<AddMonitorResponse>> {
    let written = ctx.write(request)?;
    let body = AddMonitorResponse {
        todo_id: written.value,
        cadence: request.cadence,
    };
    Ok(Response::wrote(ctx, &written, body))
}

/// The monitor to add, with its first result.
pub struct ProbedMonitor {
    goal_id: GoalId,
    monitor: Monitor,
}

impl Transition for AddMonitorRequest {
    type Observed = ProbedMonitor;
    type Outcome = TodoId;

    fn op(&self) -> Op {
        Op::Add
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<ProbedMonitor> {
        let goal = ctx.goal(snapshot)?;
        authority::refuse_guarded(crate::shell::find_guard, &goal.goal, &self.probe)?;
        let mut monitor = Monitor::new(Probe::Shell(self.probe.clone()), self.cadence);
        monitor.expires_at = self.expiry.map(|expiry| expiry.time(ctx.now()));
        if !ctx.options.dry_run {
            let worktree = look::worktree_on_branch(ctx, snapshot, goal)?;
            let ctx = worktree.as_ref().map_or(ctx, |worktree| &worktree.ctx);
            // The caller has just written this command, so it needs no other authority.
            monitor.last = Some(checks::launch(ctx, goal, &self.probe, PROBE_TIME_LIMIT)?);
        }
        Ok(ProbedMonitor {
            goal_id: goal.goal.id.clone(),
            monitor,
        })
    }

    fn decide(
        &self,
        draft: &mut Draft,
        probed: &ProbedMonitor,
    ) -> std::result::Result<TodoId, Refusal> {
        let mut tx = draft.within(&probed.goal_id)?;
        monitor::add(&mut tx, &self.text, &probed.monitor)
    }
}

impl Wording for AddMonitorResponse {
    fn words(&self) -> Words {
        let id = self.todo_id.short();
        let cadence = self.cadence;
        let wait = format!("loopx todo add '…' --resume-when monitor_changed:{id}");
        format!("Watching {id} every {cadence}. To wait for a change: {wait}").into()
    }
}
