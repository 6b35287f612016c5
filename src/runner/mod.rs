//! Unattended work: one hosted turn, and the heartbeat that repeats it.
//!
//! The runner is outside the host's sandbox. It writes the state for the host, and runs only authorised commands.

pub mod heartbeat;
mod journal;
mod notify;
mod outcome;
pub mod schedule;
pub mod turn;

use std::sync::Arc;
use std::time::Duration;

use crate::model::{AgentId, GoalId, Span};
use crate::ops::{Context, Frontend, Options, Result};
use crate::store::StoreError;
use crate::sys::{Env, files};

/// How turns are to be run.
#[derive(Clone, Debug)]
pub struct Setup {
    pub host: crate::host::run::Host,
    /// The host's command line, or further arguments for one that loopx knows.
    pub argv: Vec<String>,
    pub timeout: Span,
    pub ttl: Option<Span>,
    /// Whether the host goes on in its last conversation.
    pub resume: bool,
    pub commit_turns: bool,
}

/// The right to run turns in one worktree. That it is held is also how others know that the runner lives.
pub struct Runner {
    env: Arc<Env>,
    options: Options,
    pub setup: Setup,
    _lock: Option<std::fs::File>,
}

impl Runner {
    /// A dry run takes no lock, and may only plan.
    pub fn start(env: Arc<Env>, options: Options, setup: Setup) -> Result<Self> {
        let named = options.agent.is_some() || env.var("LOOPX_AGENT_ID").is_some();
        let agent = if named {
            options.agent
        } else {
            Some(AgentId::lossy(&setup.host.to_string()))
        };
        let mut runner = Self {
            env,
            options: Options {
                agent,
                frontend: Frontend::Runner,
                idempotency: None,
                ..options
            },
            setup,
            _lock: None,
        };
        let ctx = runner.open(None)?;
        ctx.workspace()?;
        if !runner.options.dry_run {
            ctx.read()?;
            // A reader that asks whether a runner lives holds the lock for an instant.
            let lock = files::lock(
                &ctx.store.local.runner_lock(&ctx.caller.place.worktree),
                Duration::from_millis(500),
            )?;
            let busy = "a heartbeat or a hosted turn is running in this worktree already; use another worktree for a second one";
            runner._lock = Some(lock.ok_or_else(|| StoreError::Busy(busy.to_owned()))?);
        }
        Ok(runner)
    }

    /// A fresh context for each step, so that a long run holds on to nothing.
    pub fn open(&self, goal: Option<&GoalId>) -> Result<Context> {
        Context::open(
            self.env.clone(),
            Options {
                goal: goal.or(self.options.goal.as_ref()).cloned(),
                ..self.options.clone()
            },
        )
    }
}
