//! Renewing a hosted turn's lease in the background, for as long as the host and the checks take.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use crate::kernel::turn::lease::{DEFAULT_TTL, Lease};
use crate::kernel::{GoalState, Refusal};
use crate::model::{AgentId, Todo};
use crate::ops::turn::hosted::HostedTurn;
use crate::ops::turn::lease::renew::RenewRequest;
use crate::ops::{Context, Error, Result, TodoTarget};
use crate::runner::Runner;

/// What the renewing thread needs to know. It holds no context, since each renewal opens its own.
pub struct KeepAlive {
    turn: HostedTurn,
    /// The lease's holder. After a resume this is not the runner's name.
    agent: AgentId,
    ttl: Duration,
    /// What is left of the lease. A resumed turn may have little.
    time_left: Duration,
}

impl KeepAlive {
    pub fn new(ctx: &Context, goal: &GoalState, todo: &Todo, turn: HostedTurn) -> Self {
        let ttl = match &todo.state.claim {
            Some(claim) => claim.ttl(),
            None => DEFAULT_TTL,
        };
        let time_left = match Lease::of(goal, todo, ctx.now()) {
            Some(lease) => lease.expires_at.since(ctx.now()),
            None => ttl,
        };
        Self {
            turn,
            agent: ctx.caller.agent.clone(),
            ttl: ttl.duration(),
            time_left: time_left.duration(),
        }
    }

    /// Renews whenever half of the lease has passed, and sooner after a renewal that failed.
    ///
    /// It returns when the sender of `turn_ended` is dropped. It sets `lease_lost` if another agent
    /// has taken the turn over.
    pub(super) fn run(&self, runner: &Runner, turn_ended: &Receiver<()>, lease_lost: &AtomicBool) {
        let mut pause = self.time_left.max(Duration::from_secs(1)) / 2;
        while turn_ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            match self.renew(runner) {
                Ok(()) => pause = self.ttl / 2,
                Err(error) => {
                    if is_lease_lost(&error) {
                        lease_lost.store(true, Ordering::SeqCst);
                    }
                    pause = self.ttl / 10;
                }
            }
        }
    }

    fn renew(&self, runner: &Runner) -> Result<()> {
        let mut ctx = runner.open()?;
        ctx.caller.agent = self.agent.clone();
        ctx.options.goal = None;
        let target = TodoTarget {
            todo: Some(self.turn.todo_id.into()),
            turn: Some(self.turn.turn_id.into()),
        };
        ctx.write(&RenewRequest { target, ttl: None })?;
        Ok(())
    }
}

fn is_lease_lost(error: &Error) -> bool {
    let Error::Refused { refusal, .. } = error else {
        return false;
    };
    matches!(**refusal, Refusal::LeaseLost { .. })
}
