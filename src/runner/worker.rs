//! A worker: the process in which a heartbeat has one job done.
//!
//! It lives for that job alone, so a worker that has nothing to do is no process at all. It tells
//! its heartbeat what happens, one message to a line of its standard output. If the heartbeat is
//! killed, the worker finishes its job all the same.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::kernel::Refusal;
use crate::kernel::turn::hosted::Fault;
use crate::model::{AgentId, ErrorCode, Explain, GoalId, Hint, NextStep, ResultKind, Time, TodoId};
use crate::ops::branch::worktree::PooledWorktree;
use crate::ops::{Error, Options, Result};
use crate::runner::turn::pooled::PooledTurn;
use crate::runner::turn::{OnTurnEvent, TurnEvent, TurnResult};
use crate::runner::{Runner, Stamina, TurnSettings};
use crate::sys::process::Interrupts;
use crate::sys::{Clock, Env};
use crate::view::next_step::command_line;
use crate::workspace::WorkspaceError;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// Which of its heartbeat's workers it is, counted from 1.
    pub worker: u32,
    pub agent: AgentId,
    pub goal: GoalId,
    pub task: Task,
    /// Its heartbeat stops when it is idle, and so does not wait for a host.
    pub until_idle: bool,
    /// The time, if its heartbeat's clock stands still.
    pub now: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    /// A turn on this todo, or with None a planning turn. Then it lands what waits.
    Turn(Option<TodoId>),
    /// Finish the turn that was cut off in the worktree of this number, and land what waits.
    Resume(u32),
    Land,
    /// A turn in the heartbeat's own worktree, for a goal without a branch.
    InPlace,
}

/// What a worker tells its heartbeat.
#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    /// What its host is doing.
    Working(String),
    /// A line for the log.
    Said(String),
    /// Its turn is over, or was not run. It goes on to land.
    TurnEnded(EndedTurn),
    /// The job is done.
    Finished,
    /// The job has ended early.
    Failed(JobFailure),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct EndedTurn {
    pub line: String,
    pub reason: String,
    /// A turn was opened.
    pub was_a_turn: bool,
    /// It changed the state, or has a failure to tell.
    pub is_news: bool,
    pub failure: Option<Fault>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobFailure {
    pub error_code: ErrorCode,
    pub error: String,
    pub hint: String,
    /// It passes when a person acts, and it is cheap to look whether one has.
    pub awaits_a_person: bool,
}

impl JobFailure {
    pub(super) fn new(error_code: ErrorCode, error: String, next: NextStep) -> Self {
        Self {
            error_code,
            error,
            hint: command_line(&next.into()),
            awaits_a_person: false,
        }
    }

    pub(super) fn of(error: &Error) -> Self {
        let explanation = error.explain();
        let mut failure = Self::new(explanation.code, error.to_string(), NextStep::Status);
        if let Hint::Run(next) = &explanation.hint {
            failure.hint = command_line(next);
        }
        if let Error::Refused { refusal, .. } = error
            && let Refusal::Branch { remote, .. } = &**refusal
        {
            failure.awaits_a_person = remote.is_none();
        }
        failure
    }
}

/// Does a job. Whatever goes wrong is told to the heartbeat, which decides what follows.
pub fn work(
    env: &Arc<Env>,
    options: &Options,
    settings: &TurnSettings,
    job: &Job,
    send: &mut dyn FnMut(Message),
) {
    // Ctrl-C ends the host or the check, and the worker then closes its turn.
    let _interrupts = Interrupts::catch();
    let mut env = env.clone();
    if let Some(now) = job.now {
        Arc::make_mut(&mut env).clock = Clock::Fixed(now);
    }
    let options = Options {
        agent: Some(job.agent.clone()),
        goal: Some(job.goal.clone()),
        ..options.clone()
    };
    let mut runner = Runner::without_a_lock(&env, &options, settings);
    runner.stamina = Stamina::of_heartbeat(job.until_idle);
    let last = match do_job(&runner, job, send) {
        Ok(last) => last,
        Err(Error::Workspace(WorkspaceError::Interrupted)) => Message::Finished,
        Err(error) => Message::Failed(JobFailure::of(&error)),
    };
    send(last);
}

/// Returns the last message.
fn do_job(runner: &Runner, job: &Job, send: &mut dyn FnMut(Message)) -> Result<Message> {
    let goal = &job.goal;
    let turn = with_reports(send, |report| match job.task {
        Task::Turn(todo) => runner.run_pooled(goal, todo, job.worker, report).map(Some),
        Task::Resume(number) => runner.resume_pooled(goal, number, report).map(Some),
        Task::InPlace => Ok(Some(PooledTurn {
            result: runner.run_turn(Some(goal), report)?,
            worktree: None,
        })),
        Task::Land => Ok(None),
    })?;
    let mut worktree: Option<PooledWorktree> = None;
    if let Some(turn) = turn {
        if turn.result.result_kind == ResultKind::WritebackFailed {
            let why = turn.result.reason;
            let failure = JobFailure::new(ErrorCode::WritebackFailed, why, NextStep::Doctor);
            return Ok(Message::Failed(failure));
        }
        send(Message::TurnEnded(EndedTurn::of(&turn.result)));
        worktree = turn.worktree;
    }
    if worktree.is_some() || job.task == Task::Land {
        with_reports(send, |report| runner.land(goal, &mut worktree, report))?;
    }
    Ok(Message::Finished)
}

/// Runs a step, and passes its events on as messages.
fn with_reports<T>(send: &mut dyn FnMut(Message), step: impl FnOnce(OnTurnEvent) -> T) -> T {
    let mut last_working = String::new();
    step(&mut |event| {
        let text = event.describe();
        if !matches!(event, TurnEvent::Working { .. }) {
            send(Message::Said(text));
        } else if text != last_working {
            last_working.clone_from(&text);
            send(Message::Working(text));
        }
    })
}

impl EndedTurn {
    fn of(result: &TurnResult) -> Self {
        Self {
            line: result.describe(),
            reason: result.reason.clone(),
            was_a_turn: result.turn_id.is_some(),
            is_news: result.commit.is_some() || result.gate_id.is_some() || result.has_failed(),
            failure: result.failure,
        }
    }
}
