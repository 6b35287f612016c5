//! The work of one tick, in order: sync, poll the monitors that are due, run the approved commands,
//! tell the owner what is new, and run one turn or audit, or else give the workers their jobs.
//!
//! Each step returns whether it changed the state. If an earlier step did, the tick runs no turn,
//! and the next tick decides at once on the new state.

use crate::capability::ops::poll_monitors;
use crate::kernel::GoalState;
use std::time::Duration;

use crate::kernel::gate::effect;
use crate::kernel::schedule::{self, ScheduledGoal};
use crate::model::{Explain, GateId, GateKind, GoalId, Id, ResultKind, Todo, TodoId, excerpt};
use crate::ops::gate::exec::ExecRequest;
use crate::ops::todo::monitor::MonitorSelection;
use crate::ops::{Context, Error, Result, share};
use crate::runner::heartbeat::backoff::Concern;
use crate::runner::heartbeat::dispatch::Round;
use crate::runner::heartbeat::waiting::next_poll_at;
use crate::runner::heartbeat::{Heartbeat, HeartbeatEvent, RemoteProblem};
use crate::runner::turn::TODO_TEXT_CHARS;
use crate::runner::turn::TurnResult;
use crate::runner::turn::journal::{self, Journal};
use crate::store::Snapshot;

/// How much of an error a line quotes.
const ERROR_CHARS: usize = 300;

impl Heartbeat<'_> {
    /// Returns whether it did anything that could have made more work ready.
    pub(super) fn tick(&mut self) -> Result<bool> {
        while self.hear_workers(Duration::ZERO)?.is_some() {}
        match share::keep_up(&self.runner.open()?) {
            Ok(Some(_)) => self.remote_problem = None,
            Ok(None) => {}
            Err(error) => self.tolerate_remote_error(error)?,
        }
        match self.do_due_work() {
            Ok(worked) => Ok(worked),
            Err(error) => {
                self.tolerate_remote_error(error)?;
                Ok(false)
            }
        }
    }

    /// A remote that cannot be used is reported once and waited out. Any other error is returned.
    fn tolerate_remote_error(&mut self, error: Error) -> Result<()> {
        let error = match error {
            Error::Store(error) if error.is_about_remote() => error,
            other => return Err(other),
        };
        // Codes are compared, since a sync, a claim and a command word one problem differently.
        let code = error.explain().code;
        let known = self.remote_problem.as_ref().map(|known| known.code);
        if known != Some(code) {
            let message = excerpt(&error.to_string(), ERROR_CHARS);
            self.report_message(None, &message);
            self.remote_problem = Some(RemoteProblem { code, message });
        }
        Ok(())
    }

    fn do_due_work(&mut self) -> Result<bool> {
        let ctx = self.runner.open()?;
        let snapshot = ctx.read()?;
        let goals = snapshot.state.goals_within(ctx.options.goal.as_ref())?;
        let mut worked = false;
        for goal in goals {
            if ctx.board(&snapshot, goal).pause().is_some() {
                continue;
            }
            worked |= self.poll_due_monitors(&ctx, goal)?;
            match self.run_approved_commands(goal) {
                Ok(ran) => worked |= ran,
                Err(error) => self.tolerate_remote_error(error)?,
            }
        }
        self.notify_owner()?;
        if worked || self.request.max_turns == Some(0) {
            return Ok(worked);
        }
        let round = Round {
            ctx: &ctx,
            snapshot: &snapshot,
            goals,
        };
        if self.needs_workers(round)? {
            return self.dispatch(round);
        }
        self.run_next_turn(&ctx, &snapshot, goals)
    }

    fn poll_due_monitors(&mut self, ctx: &Context, goal: &GoalState) -> Result<bool> {
        let is_due = next_poll_at(ctx, goal).is_some_and(|at| at <= ctx.now());
        if !is_due {
            return Ok(false);
        }
        let goal_id = &goal.goal.id;
        let written = poll_monitors(&self.runner.open_goal(goal_id)?, MonitorSelection::Due)?;
        let polled = &written.value;

        let concern = Concern::Provider(goal_id.clone());
        if let Some(unanswered) = polled.faults.first() {
            let fault = &unanswered.fault;
            let text = format!("backing off ({}): {fault}", fault.kind);
            self.report_if_new(concern, Some(goal_id), text);
        } else {
            self.last_reported.remove(&concern);
        }
        for summary in &polled.observed {
            self.report_message(Some(goal_id), summary);
        }
        self.report_monitors(&written.snapshot, goal, &polled.changed, "changed");
        self.report_monitors(&written.snapshot, goal, &polled.ended, "ended");
        Ok(written.commit.is_some())
    }

    /// `goal` is as it was before the poll, and `after` is the state after it.
    fn report_monitors(&mut self, after: &Snapshot, goal: &GoalState, ids: &[TodoId], verb: &str) {
        let driver_id = goal.driver_todo().map(|todo| todo.id);
        for &id in ids {
            // What a workflow observed has been reported in its own words.
            if Some(id) == driver_id {
                continue;
            }
            if let Ok((_, monitor)) = after.state.find_todo(None, id.into()) {
                self.report_message(Some(&goal.goal.id), &describe_monitor(monitor, verb));
            }
        }
    }

    /// A command that is refused here may be another worktree's to run, so it is reported once and
    /// left.
    fn run_approved_commands(&mut self, goal: &GoalState) -> Result<bool> {
        let goal_id = &goal.goal.id;
        let mut worked = false;
        for gate in effect::pending(goal) {
            if awaits_owner_on_outcome(goal, gate.id) {
                continue;
            }
            let request = ExecRequest {
                gate: gate.id.into(),
                here: false,
            };
            let text = match self.runner.open_goal(goal_id)?.write(&request) {
                Ok(written) => {
                    worked |= written.commit.is_some();
                    format!("the command of {} took effect", gate.id.short())
                }
                Err(Error::Refused { refusal, commit }) => {
                    worked |= commit.is_some();
                    excerpt(&refusal.to_string(), ERROR_CHARS)
                }
                Err(error) => return Err(error),
            };
            self.report_if_new(Concern::GateCommand(gate.id), Some(goal_id), text);
        }
        Ok(worked)
    }

    /// Runs a turn or the audit in the goal that goes next. If none may run, it still finishes a
    /// turn that was cut off.
    fn run_next_turn(
        &mut self,
        ctx: &Context,
        snapshot: &Snapshot,
        goals: &[GoalState],
    ) -> Result<bool> {
        let order = schedule::in_turn_order(&snapshot.state, goals, &ctx.caller, ctx.now());
        let has_a_host = self.pausing_host(ctx).is_none();
        let may_try = |goal: &ScheduledGoal| match audit_of(goal) {
            Some(audit) => self.backoffs.may_try(&audit, ctx.now()),
            None => has_a_host,
        };
        if let Some(next) = schedule::next_turn(&order, may_try) {
            return self.run_turn(ctx, Some(&next.goal.goal.id), audit_of(next));
        }
        journal::end_leftover_processes(ctx);
        if Journal::of_unfinished_turn(ctx, snapshot).is_some() {
            return self.run_turn(ctx, None, None);
        }
        Ok(false)
    }

    fn run_turn(
        &mut self,
        ctx: &Context,
        goal: Option<&GoalId>,
        audit: Option<Concern>,
    ) -> Result<bool> {
        let report = &mut self.report;
        let result = self
            .runner
            .run_turn(goal, &mut |event| report(HeartbeatEvent::InTurn(event)))?;
        Ok(self.after_run(ctx, goal, audit, result))
    }

    /// Counts and reports a turn or an audit that the heartbeat ran itself. Returns whether that
    /// did anything.
    pub(super) fn after_run(
        &mut self,
        ctx: &Context,
        goal: Option<&GoalId>,
        audit: Option<Concern>,
        result: TurnResult,
    ) -> bool {
        if result.result_kind == ResultKind::WritebackFailed {
            // The journal stays, so the next tick takes this turn up again.
            self.unwritten_turn = Some(result.reason);
            return false;
        }
        if result.turn_id.is_some() {
            self.turns += 1;
        }
        if result.commit.is_none() && !result.has_failed() {
            // Nothing was done: another runner was quicker, or the audit says "not yet".
            if let Some(audit) = audit {
                self.backoffs.record_failure(audit.clone(), ctx.now());
                self.report_if_new(audit, goal, result.reason);
            }
            return false;
        }

        (self.report)(HeartbeatEvent::TurnEnded(&result));
        if let Some(goal_id) = &result.goal_id {
            // If the goal waits again, that is news even when the reason is the same.
            self.last_reported
                .remove(&Concern::Waiting(goal_id.clone()));
        }
        match (audit, result.failure) {
            (Some(audit), _) => self.backoffs.clear(&audit),
            (None, Some(failure)) => self.after_host_failure(ctx, failure, &result.reason),
            (None, None) => self.failed_starts = 0,
        }
        true
    }
}

/// An audit needs no host, so it backs off by itself.
fn audit_of(next: &ScheduledGoal) -> Option<Concern> {
    next.is_audit()
        .then(|| Concern::Audit(next.goal.goal.id.clone()))
}

/// Whether the owner has been asked if this gate's command took effect, and has not yet said.
fn awaits_owner_on_outcome(goal: &GoalState, gate_id: GateId) -> bool {
    goal.open_gates()
        .any(|open| open.kind == GateKind::Outcome { of: gate_id })
}

fn describe_monitor(monitor: &Todo, verb: &str) -> String {
    let mut line = format!("the monitor {} {verb}", monitor.id.short());
    if let Some(reason) = &monitor.state.reason {
        line += &format!(" ({reason})");
    }
    format!("{line}: {}", excerpt(&monitor.spec.text, TODO_TEXT_CHARS))
}
