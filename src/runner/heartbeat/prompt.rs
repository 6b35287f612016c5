//! `heartbeat-prompt`: the text for a host that has a timer of its own.
//!
//! The agent that gets it does one tick's work by hand, so no loopx process has to keep running.

use serde::Serialize;

use crate::model::{AgentId, Goal, GoalId};
use crate::ops::{Context, Response, Result};
use crate::view::render::{Screen, Template, Wording, Words};

#[derive(Serialize)]
pub struct HeartbeatPromptResponse {
    pub goal_id: GoalId,
    /// The prompt.
    pub task_body: String,
}

/// The variables of the prompt's template, which a project can override.
#[derive(Serialize)]
struct PromptVariables<'a> {
    goal: &'a Goal,
    /// Only a name that the caller gave. Otherwise each conversation goes by its own.
    agent: Option<&'a AgentId>,
}

pub fn prompt(ctx: &Context) -> Result<Response<HeartbeatPromptResponse>> {
    let snapshot = ctx.read()?;
    let goal = &ctx.goal(&snapshot)?.goal;
    let variables = PromptVariables {
        goal,
        agent: ctx.options.agent.as_ref(),
    };
    let overrides = ctx.view(&snapshot).overrides();
    let task_body = overrides.render(Template::HeartbeatPrompt, &variables, Screen::PLAIN)?;
    Ok(Response::read(HeartbeatPromptResponse {
        goal_id: goal.id.clone(),
        task_body,
    }))
}

impl Wording for HeartbeatPromptResponse {
    fn words(&self) -> Words {
        self.task_body.clone().into()
    }
}
