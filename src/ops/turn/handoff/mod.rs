//! `handoff`: leave a goal's work for another agent, and take it up.
//!
//! One agent runs [`prepare`] and the next runs [`adopt`]. Anybody can run [`show`], also when no
//! handoff was prepared. This file holds what they share, and the rules are in
//! `kernel::turn::handoff`.

pub mod adopt;
pub mod prepare;
pub mod show;

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::turn::handoff::HandoffOutcome;
use crate::model::{HandoffId, TodoId, TurnId};
use crate::ops::{Context, Result, TodoTarget};
use crate::store::Snapshot;
use crate::view::{HandoffView, LeaseView};

/// The handoff that was just prepared or adopted, and the turn that goes with it.
#[derive(Serialize)]
pub struct WrittenHandoff {
    #[serde(flatten)]
    pub view: HandoffView,
    pub handoff_id: HandoffId,
    pub todo_id: Option<TodoId>,
    pub turn_id: Option<TurnId>,
}

impl WrittenHandoff {
    fn of(ctx: &Context, snapshot: &Snapshot, outcome: &HandoffOutcome) -> Result<Self> {
        let goal = snapshot.state.goal(&outcome.goal_id)?;
        let reader = ctx.options.agent.as_ref();
        let view = ctx.view(snapshot);
        Ok(Self {
            view: view.handoff_of(goal, outcome.handoff_id, reader)?,
            handoff_id: outcome.handoff_id,
            todo_id: outcome.todo_id,
            turn_id: outcome.turn_id,
        })
    }
}

/// The lease on the handoff's todo, if it has a todo and that is claimed.
fn lease_of(ctx: &Context, snapshot: &Snapshot, outcome: &HandoffOutcome) -> Option<LeaseView> {
    let goal = snapshot.state.goal(&outcome.goal_id).ok()?;
    let todo = goal.todo(outcome.todo_id?).ok()?;
    ctx.view(snapshot).lease(goal, todo)
}

/// The goal that was named or is the default, or else the one in which the caller holds a turn.
fn goal_of_call<'a>(ctx: &'a Context, snapshot: &'a Snapshot) -> Result<&'a GoalState> {
    let no_default = match ctx.goal(snapshot) {
        Ok(goal) => return Ok(goal),
        Err(error) => error,
    };
    match ctx.todo(snapshot, TodoTarget::default()) {
        Ok((goal, _)) => Ok(goal),
        Err(_) => Err(no_default),
    }
}
