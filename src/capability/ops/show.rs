//! `capability show`: one workflow or provider, and what it has observed for each of its goals.

use serde::Serialize;

use crate::capability::ops::readiness::{self, Readiness};
use crate::kernel::{GoalState, Refusal};
use crate::model::{
    GoalId, Noun, Observation, ProviderFault, WorkflowConfig, WorkflowName, last_n,
};
use crate::ops::{Context, Response, Result};
use crate::view::render::{Template, Wording, Words};

const MAX_OBSERVATIONS: usize = 20;

#[derive(Debug)]
pub struct ShowWorkflowRequest {
    pub name: WorkflowName,
}

#[derive(Serialize)]
pub struct ShowWorkflowResponse {
    #[serde(rename = "capability")]
    pub workflow: Readiness,
    pub goals: Vec<WorkflowGoal>,
}

/// A goal that uses the workflow.
#[derive(Serialize)]
pub struct WorkflowGoal {
    pub goal_id: GoalId,
    #[serde(rename = "charter")]
    pub config: WorkflowConfig,
    /// False once the workflow has finished, or the owner has taken the goal back.
    #[serde(rename = "steering")]
    pub is_active: bool,
    /// The fault of the last step in this clone.
    pub fault: Option<ProviderFault>,
    /// Only the latest.
    pub observations: Vec<Observation>,
    pub observations_total: usize,
}

pub fn show(
    ctx: &Context,
    request: &ShowWorkflowRequest,
) -> Result<Response<ShowWorkflowResponse>> {
    let name = &request.name;
    let state = ctx.read_or_empty()?.state;
    let providers = readiness::of_providers(ctx);
    let workflows = readiness::of_workflows(ctx, &state, &providers);
    let mut known = workflows.into_iter().chain(providers);
    let Some(workflow) = known.find(|known| known.name == **name) else {
        let refusal = Refusal::NotFound {
            kind: Noun::Capability,
            id: name.to_string(),
        };
        return Err(refusal.into());
    };

    let mut goals = vec![];
    for goal in state.goals_within(ctx.options.goal.as_ref())? {
        if let Some(config) = goal.goal.workflow.as_deref()
            && config.name == *name
        {
            goals.push(WorkflowGoal::of(ctx, goal, config));
        }
    }
    Ok(Response::read(ShowWorkflowResponse { workflow, goals }))
}

impl WorkflowGoal {
    fn of(ctx: &Context, goal: &GoalState, config: &WorkflowConfig) -> Self {
        let driver_todo = goal.driver_todo();
        Self {
            goal_id: goal.goal.id.clone(),
            config: config.clone(),
            is_active: driver_todo.is_some(),
            fault: driver_todo.and_then(|todo| ctx.store.local.schedule(todo).fault),
            observations: last_n(&goal.observations, MAX_OBSERVATIONS).to_vec(),
            observations_total: goal.observations.len(),
        }
    }
}

impl Wording for ShowWorkflowResponse {
    fn words(&self) -> Words {
        Template::Capability.into()
    }
}
