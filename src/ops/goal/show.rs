//! `goal show`: one goal's terms and budget, and what the agents are told to follow.

use serde::Serialize;

use crate::model::{GoalId, Note, TurnId};
use crate::ops::{Context, Response, Result, Written};
use crate::view::goal::GoalView;
use crate::view::render::{Template, Wording, Words};

const MAX_DECISIONS: usize = 10;

#[derive(Serialize)]
pub struct ShowGoalResponse {
    pub goal: GoalView,
    /// The agents' latest decisions that stand, newest first.
    pub decisions: Vec<Note>,
}

/// Shows the goal that the caller's options name, or else the default one.
pub fn show_goal(ctx: &Context) -> Result<Response<ShowGoalResponse>> {
    let snapshot = ctx.read()?;
    let goal = ctx.goal(&snapshot)?;
    let view = ctx.view(&snapshot);
    Ok(Response::read(ShowGoalResponse {
        goal: view.goal(goal),
        decisions: view.decisions(goal, MAX_DECISIONS)?,
    }))
}

impl Wording for ShowGoalResponse {
    fn words(&self) -> Words {
        Template::Goal.into()
    }
}

/// A goal as it is after it was configured, paused or resumed.
#[derive(Serialize)]
pub struct ChangedGoalResponse {
    pub goal_id: GoalId,
    pub goal: GoalView,
    /// Terms that are valid, and probably not what was meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// After a pause: the hosted turns that are being ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stopping: Vec<TurnId>,
    /// After a pause: the hosted turns that go on to their end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub finishing: Vec<TurnId>,
}

impl ChangedGoalResponse {
    pub(super) fn of(ctx: &Context, written: &Written<GoalId>) -> Result<Response<Self>> {
        let goal = written.snapshot.state.goal(&written.value)?;
        let running = goal
            .claims()
            .filter(|(_, claim)| claim.hosted && goal.goal.paused);
        let (stopping, finishing) = running
            .map(|(_, claim)| claim.turn)
            .partition(|turn| goal.goal.stopped_turns.contains(turn));
        let body = Self {
            stopping,
            finishing,
            goal_id: written.value.clone(),
            goal: ctx.view(&written.snapshot).goal(goal),
            warnings: vec![],
        };
        Ok(Response::wrote(ctx, written, body))
    }
}

impl Wording for ChangedGoalResponse {
    fn words(&self) -> Words {
        Template::Goal.into()
    }
}
