//! What a heartbeat makes of what its workers say.
//!
//! A job that fails is tried again after a growing pause, while other kinds of job go on. So a
//! landing that waits for a person stops no turn, and one worktree in trouble stops no other.

use std::time::Duration;

use crate::kernel::branch::queue;
use crate::kernel::goal::is_over;
use crate::model::{ErrorCode, GoalId, NextStep, Span, Time};
use crate::ops::Result;
use crate::ops::branch::worktree;
use crate::runner::heartbeat::backoff::Concern;
use crate::runner::heartbeat::dispatch::Round;
use crate::runner::heartbeat::trouble::Trouble;
use crate::runner::heartbeat::{Heartbeat, HeartbeatEvent};
use crate::runner::worker::{EndedTurn, JobFailure, Message, Task};
use crate::sys::process::Interrupts;

/// How often it is looked whether a person has put a branch right.
const LOOK_AGAIN: Span = Span::seconds(10);

/// How often a heartbeat that is ending looks whether it has been interrupted.
const INTERRUPT_POLL: Duration = Duration::from_millis(200);

/// The jobs of a goal that fail, and are tried again, apart from each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum JobKind {
    Turn,
    Resume(u32),
    Land,
}

impl JobKind {
    pub fn of(task: Task) -> Self {
        match task {
            Task::Turn(_) | Task::InPlace => Self::Turn,
            Task::Resume(number) => Self::Resume(number),
            Task::Land => Self::Land,
        }
    }
}

/// Jobs of one kind that have failed in a row.
pub(super) struct JobTrouble {
    pub trouble: Trouble,
    pub failure: JobFailure,
}

impl JobTrouble {
    /// Whether a heartbeat that stops when it is idle would no longer wait for it to pass.
    pub fn is_lasting(&self) -> bool {
        self.failure.awaits_a_person || self.trouble.has_lasted()
    }
}

impl Heartbeat<'_> {
    /// Takes in the next thing that a worker says within this time. Returns whether that may have
    /// changed what there is to do, or None if nothing was said.
    pub(super) fn hear_workers(&mut self, patience: Duration) -> Result<Option<bool>> {
        let Some((number, message)) = self.team.hear(patience) else {
            return Ok(None);
        };
        let Some(busy) = self.team.worker(number) else {
            return Ok(Some(false));
        };
        let goal = &busy.job.goal.clone();
        match message {
            Some(Message::Working(text)) => {
                self.report_of_worker(number, goal, &text, true);
                return Ok(Some(false));
            }
            Some(Message::Said(text)) => self.report_of_worker(number, goal, &text, false),
            Some(Message::TurnEnded(turn)) => self.after_workers_turn(number, goal, &turn)?,
            Some(Message::Finished) => {
                busy.has_reported = true;
                if busy.job.task == Task::Land {
                    self.end_job_trouble(goal, JobKind::Land);
                }
            }
            Some(Message::Failed(failure)) => self.after_failed_job(number, failure),
            None => {
                if !busy.has_reported && !Interrupts::catch().seen() {
                    let words = format!("worker {number} was killed");
                    let failure = JobFailure::new(ErrorCode::Interrupted, words, NextStep::Status);
                    self.after_failed_job(number, failure);
                }
                self.team.release(number);
                (self.report)(HeartbeatEvent::WorkerIdle { number });
            }
        }
        Ok(Some(true))
    }

    fn report_of_worker(&mut self, number: u32, goal: &GoalId, text: &str, is_progress: bool) {
        (self.report)(HeartbeatEvent::Worker {
            number,
            goal,
            text,
            is_progress,
        });
    }

    fn after_workers_turn(&mut self, number: u32, goal: &GoalId, turn: &EndedTurn) -> Result<()> {
        let state_now = self.tip()?;
        let Some(busy) = self.team.worker(number) else {
            return Ok(());
        };
        let kind = JobKind::of(busy.job.task);
        if !turn.is_news && kind == JobKind::Turn && state_now.as_ref() == Some(&busy.state) {
            // Nothing has changed, so the same job would be given out again at once.
            let failure =
                JobFailure::new(ErrorCode::NotReady, turn.reason.clone(), NextStep::Status);
            self.after_failed_job(number, failure);
            return Ok(());
        }
        busy.todo = None;
        busy.is_landing = true;
        busy.probing_since = None;
        self.end_job_trouble(goal, kind);
        self.turns += u64::from(turn.was_a_turn);
        if !turn.is_news {
            return Ok(());
        }
        self.report_of_worker(number, goal, &turn.line, false);
        self.last_reported.remove(&Concern::Waiting(goal.clone()));
        let is_last_at_work = self.team.busy().all(|it| it.is_landing);
        match turn.failure {
            // Workers that fail together are one try of the host.
            Some(failure) if is_last_at_work => {
                let ctx = self.runner.open()?;
                self.after_host_failure(&ctx, failure, &turn.reason);
            }
            Some(_) => {}
            None => self.failed_starts = 0,
        }
        Ok(())
    }

    fn after_failed_job(&mut self, number: u32, failure: JobFailure) {
        let Some(busy) = self.team.worker(number) else {
            return;
        };
        busy.has_reported = true;
        let goal = busy.job.goal.clone();
        let mut kind = JobKind::of(busy.job.task);
        let mut failures_before = busy.failures_before;
        if busy.is_landing && kind != JobKind::Land {
            kind = JobKind::Land;
            failures_before = 0;
        }
        // Workers that fail together are one try.
        if self.failures_of(&goal, kind) <= failures_before {
            self.note_job_trouble(&goal, kind, failure);
        }
    }

    pub(super) fn note_job_trouble(&mut self, goal: &GoalId, kind: JobKind, failure: JobFailure) {
        let now = self.runner.env.now();
        let key = (goal.clone(), kind);
        let earlier = self.job_troubles.remove(&key).map(|it| it.trouble);
        let mut trouble = Trouble::after(earlier, &failure.error, now);
        let mut text = format!("will try again: {}", trouble.message);
        if failure.awaits_a_person {
            trouble.retry_at = now + LOOK_AGAIN;
            text = format!("{} [{}]", trouble.message, failure.hint);
        }
        self.report_if_new(Concern::Jobs(goal.clone(), kind), Some(goal), text);
        self.job_troubles
            .insert(key, JobTrouble { trouble, failure });
    }

    pub(super) fn end_job_trouble(&mut self, goal: &GoalId, kind: JobKind) {
        self.job_troubles.remove(&(goal.clone(), kind));
        self.last_reported
            .remove(&Concern::Jobs(goal.clone(), kind));
    }

    /// Somebody else may have landed the work, or finished the turn, or closed the goal.
    pub(super) fn forget_troubles_that_are_gone(&mut self, round: Round) -> Result<()> {
        let Round { ctx, snapshot, .. } = round;
        let keys: Vec<(GoalId, JobKind)> = self.job_troubles.keys().cloned().collect();
        for (id, kind) in keys {
            let goal = snapshot.state.goal(&id)?;
            let board = ctx.board(snapshot, goal);
            let is_gone = match kind {
                JobKind::Turn => is_over(goal) || board.pause().is_some(),
                JobKind::Land => queue::next(&board).is_none(),
                JobKind::Resume(number) => {
                    !worktree::unfinished_turns(ctx, goal)?.contains_key(&number)
                }
            };
            // One that is due and has no job to try has passed by itself.
            let is_idle = kind == JobKind::Turn
                && !self.is_resting(&id, kind)
                && !crate::kernel::decide::decide(&board).action.runs();
            if is_gone || is_idle {
                self.end_job_trouble(&id, kind);
            }
        }
        Ok(())
    }

    pub(super) fn failures_of(&self, goal: &GoalId, kind: JobKind) -> usize {
        let found = self.job_troubles.get(&(goal.clone(), kind));
        found.map_or(0, |it| it.trouble.failures)
    }

    /// Whether such a job has failed, and is not yet to be tried again.
    pub(super) fn is_resting(&self, goal: &GoalId, kind: JobKind) -> bool {
        let found = self.job_troubles.get(&(goal.clone(), kind));
        found.is_some_and(|it| it.trouble.retry_at > self.runner.env.now())
    }

    pub(super) fn next_job_retry_at(&self, now: Time) -> Option<Time> {
        let times = self.job_troubles.values().map(|it| it.trouble.retry_at);
        times.filter(|at| *at > now).min()
    }

    /// Waits until no worker has a job. After an interrupt they are asked to stop.
    pub(super) fn wait_for_workers(&mut self, mut must_stop: bool) -> Result<()> {
        let mut has_asked = false;
        while self.team.is_busy() {
            must_stop |= Interrupts::catch().seen();
            if must_stop && !has_asked {
                self.team.ask_to_stop();
                has_asked = true;
            }
            self.hear_workers(INTERRUPT_POLL)?;
        }
        Ok(())
    }
}
