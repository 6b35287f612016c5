//! Giving a heartbeat's free workers their jobs.
//!
//! In order: turns that were cut off, work that waits to land, and new turns, which
//! `kernel::schedule::workers` chooses. An audit needs no worker, and the heartbeat runs it itself.

use std::time::{Duration, Instant};

use crate::kernel::branch::queue;
use crate::kernel::goal::is_over;
use crate::kernel::schedule::workers::{Assignment, Dispatcher};
use crate::kernel::{Caller, GoalState, schedule};
use crate::model::{AgentId, GoalId, TodoId};
use crate::ops::branch::{retire, worktree};
use crate::ops::{Context, Result};
use crate::runner::heartbeat::Heartbeat;
use crate::runner::heartbeat::backoff::Concern;
use crate::runner::heartbeat::news::JobKind;
use crate::runner::turn::journal::Journal;
use crate::runner::worker::{Job, JobFailure, Task};
use crate::store::Snapshot;
use crate::sys::Clock;
use crate::sys::files;

/// A host that has run this long is taken to work again, and the other workers start too.
const PROBE_TIME: Duration = Duration::from_secs(120);

/// What one round of giving out jobs looks at.
#[derive(Clone, Copy)]
pub(super) struct Round<'a> {
    pub ctx: &'a Context,
    pub snapshot: &'a Snapshot,
    pub goals: &'a [GoalState],
}

impl Heartbeat<'_> {
    /// Whether turns go to workers. Otherwise the heartbeat runs them itself, in its own worktree.
    pub(super) fn needs_workers(&self, Round { ctx, goals, .. }: Round) -> Result<bool> {
        for goal in goals.iter().filter(|it| it.goal.branch.is_some()) {
            if !is_over(goal) || !worktree::unfinished_turns(ctx, goal)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(self.team.is_busy())
    }

    /// Returns whether it ran an audit.
    pub(super) fn dispatch(&mut self, round: Round) -> Result<bool> {
        retire::remove_worktrees_of_ended_goals(round.ctx, &round.snapshot.state);
        self.forget_troubles_that_are_gone(round)?;
        self.resume_turns(round)?;
        self.land_what_waits(round)?;
        self.start_turns(round)?;
        self.audit_if_due(round)
    }

    fn resume_turns(&mut self, round: Round) -> Result<()> {
        let Round {
            ctx,
            snapshot,
            goals,
        } = round;
        if !self.team.has_task(Task::InPlace)
            && let Some(journal) = Journal::of_unfinished_turn(ctx, snapshot)
        {
            let (goal, _) = snapshot.state.find_todo(None, journal.todo.into())?;
            self.give_to_any(round, &goal.goal.id, Task::InPlace, None)?;
        }
        for goal in goals.iter().filter(|it| it.goal.branch.is_some()) {
            let id = &goal.goal.id;
            for (number, todo) in worktree::abandoned_turns(ctx, goal)? {
                if self.team.busy_in(id).all(|it| it.todo != Some(todo)) {
                    self.give_to_any(round, id, Task::Resume(number), Some(todo))?;
                }
            }
        }
        Ok(())
    }

    fn land_what_waits(&mut self, round: Round) -> Result<()> {
        let Round {
            ctx,
            snapshot,
            goals,
        } = round;
        for goal in goals {
            let id = &goal.goal.id;
            let Some(waiting) = queue::next(&ctx.board(snapshot, goal)) else {
                continue;
            };
            // A worker that has just finished a turn is about to land it.
            let mut workers = self.team.busy_in(id);
            let has_a_lander = workers.any(|it| it.is_landing || it.todo == Some(waiting.todo.id));
            drop(workers);
            if !has_a_lander && !files::is_locked(&ctx.store.local.landing_lock(id)) {
                self.give_to_any(round, id, Task::Land, None)?;
            }
        }
        Ok(())
    }

    fn start_turns(&mut self, round: Round) -> Result<()> {
        let Round {
            ctx,
            snapshot,
            goals,
        } = round;
        if self.pausing_host(ctx).is_some() {
            return Ok(());
        }
        let health = self.runner.settings.next_host(ctx).health;
        let mut resting = vec![];
        let mut in_worktrees = vec![];
        for goal in goals {
            let id = &goal.goal.id;
            if self.is_resting(id, JobKind::Turn) {
                resting.push(id.clone());
            }
            if goal.goal.branch.is_some() {
                let todos = worktree::unfinished_turns(ctx, goal)?.into_values();
                in_worktrees.extend(todos.map(|todo| (id.clone(), Some(todo))));
            }
        }

        for worker in self.team.free_workers() {
            let turns = self.team.busy().filter(|it| !it.is_landing);
            let mut given: Vec<_> = turns.map(|it| (it.job.goal.clone(), it.todo)).collect();
            let turns_so_far = self.turns + given.len() as u64;
            if self
                .request
                .max_turns
                .is_some_and(|max| turns_so_far >= max)
            {
                break;
            }
            given.extend(in_worktrees.iter().cloned());
            given.sort();
            given.dedup();
            let given = given
                .into_iter()
                .map(|(goal, todo)| Assignment { goal, todo });
            let is_probe = |since: Instant| since.elapsed() < PROBE_TIME;
            let dispatcher = Dispatcher {
                state: &snapshot.state,
                goals,
                now: ctx.now(),
                given: &given.collect::<Vec<_>>(),
                resting: &resting,
                health: &health,
                is_probing: self
                    .team
                    .busy()
                    .any(|it| it.probing_since.is_some_and(is_probe)),
            };
            // A todo that is meant for the heartbeat's own name is done under that name.
            let as_worker = Caller {
                agent: self.name_of(ctx, worker),
                ..ctx.caller.clone()
            };
            let chosen = match dispatcher.next(&ctx.caller, true) {
                Some(chosen) => Some((chosen, &ctx.caller.agent)),
                None => dispatcher
                    .next(&as_worker, false)
                    .map(|it| (it, &as_worker.agent)),
            };
            let Some((Assignment { goal, todo }, agent)) = chosen else {
                continue;
            };
            let task = match snapshot.state.goal(&goal)?.goal.branch {
                Some(_) => Task::Turn(todo),
                None => Task::InPlace,
            };
            self.give(round, self.job(worker, agent.clone(), &goal, task), todo)?;
            if let Some(busy) = self.team.worker(worker).filter(|_| health.is_in_doubt()) {
                busy.probing_since = Some(Instant::now());
            }
        }
        Ok(())
    }

    fn audit_if_due(
        &mut self,
        Round {
            ctx,
            snapshot,
            goals,
        }: Round,
    ) -> Result<bool> {
        let order = schedule::in_turn_order(&snapshot.state, goals, &ctx.caller, ctx.now());
        for due in order.iter().filter(|it| it.is_audit()) {
            let id = &due.goal.goal.id;
            let audit = Concern::Audit(id.clone());
            let is_in_use = self.team.busy_in(id).next().is_some()
                || (due.goal.goal.branch.is_none() && self.team.has_task(Task::InPlace));
            if is_in_use
                || self.is_resting(id, JobKind::Turn)
                || !self.backoffs.may_try(&audit, ctx.now())
            {
                continue;
            }
            match self.runner.run_audit(id) {
                Ok(result) => {
                    self.end_job_trouble(id, JobKind::Turn);
                    return Ok(self.after_run(ctx, Some(id), Some(audit), result));
                }
                Err(error) => self.note_job_trouble(id, JobKind::Turn, JobFailure::of(&error)),
            }
        }
        Ok(false)
    }

    /// A heartbeat with one worker lends it its own name.
    fn name_of(&self, ctx: &Context, worker: u32) -> AgentId {
        let own = &ctx.caller.agent;
        match self.team.size {
            1 => own.clone(),
            _ => AgentId::lossy(&format!("{own}-{worker}")),
        }
    }

    fn job(&self, worker: u32, agent: AgentId, goal: &GoalId, task: Task) -> Job {
        Job {
            worker,
            agent,
            goal: goal.clone(),
            task,
            until_idle: self.request.until_idle,
            now: match self.runner.env.clock {
                Clock::Fixed(now) => Some(now),
                Clock::System | Clock::InFile(_) => None,
            },
        }
    }

    /// Does nothing if no worker is free, or if such a job has just failed.
    fn give_to_any(
        &mut self,
        round: Round,
        goal: &GoalId,
        task: Task,
        todo: Option<TodoId>,
    ) -> Result<()> {
        let free = self.team.free_workers();
        let its_own = free.iter().find(|it| task == Task::Resume(**it));
        match its_own.or(free.first()) {
            Some(&worker) if !self.is_resting(goal, JobKind::of(task)) => {
                let agent = self.name_of(round.ctx, worker);
                self.give(round, self.job(worker, agent, goal, task), todo)
            }
            _ => Ok(()),
        }
    }

    fn give(&mut self, round: Round, job: Job, todo: Option<TodoId>) -> Result<()> {
        let failures_before = self.failures_of(&job.goal, JobKind::of(job.task));
        // A turn in the heartbeat's own worktree is alive for as long as that one's lock is held.
        let lock = self
            .runner
            .lock
            .as_ref()
            .filter(|_| job.task == Task::InPlace);
        let state = round.snapshot.version.commit.clone();
        let command = &self.request.worker_command;
        let busy = self
            .team
            .start(&self.runner.env, command, job, state, lock)?;
        busy.todo = todo;
        busy.failures_before = failures_before;
        Ok(())
    }
}
