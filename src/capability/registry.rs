//! What is on offer here: providers and capabilities, each with its own readiness.

use serde::Serialize;

use crate::capability::provider::PROVIDERS;
use crate::capability::{BUILT_IN, extension};
use crate::kernel::{GoalState, Refusal, State};
use crate::model::{
    Extension, FaultKind, GoalId, Observation, ProviderFault, WorkflowConfig, WorkflowName, last,
    word_enum,
};
use crate::ops::{Context, Error, Result};

const MAX_OBSERVATIONS: usize = 20;

word_enum! {
    Origin { BuiltIn = "built_in", Extension = "extension" }
}

#[derive(Serialize)]
pub struct Entry {
    pub name: String,
    about: String,
    origin: Origin,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    providers: &'static [&'static str],
    ready: bool,
    fault: Option<ProviderFault>,
}

#[derive(Serialize)]
pub struct Registry {
    capabilities: Vec<Entry>,
    providers: Vec<Entry>,
}

#[derive(Serialize)]
pub struct Detail<'a> {
    capability: Entry,
    goals: Vec<Steered<'a>>,
}

#[derive(Serialize)]
struct Steered<'a> {
    goal_id: &'a GoalId,
    #[serde(rename = "charter")]
    workflow: &'a WorkflowConfig,
    steering: bool,
    /// Of this clone's last step.
    fault: Option<ProviderFault>,
    observations: &'a [Observation],
    observations_total: usize,
}

impl Entry {
    fn new(name: &str, about: &str, origin: Origin, fault: Option<ProviderFault>) -> Self {
        Self {
            name: name.to_owned(),
            about: about.to_owned(),
            origin,
            providers: &[],
            ready: fault.is_none(),
            fault,
        }
    }
}

fn fault_of<T>(result: Result<T>) -> Option<ProviderFault> {
    result.err().map(|error| match error {
        Error::Provider(fault) => fault,
        other => ProviderFault::new(FaultKind::Failed, other),
    })
}

pub fn is_built_in(name: &str) -> bool {
    BUILT_IN.iter().any(|known| known.name == name)
}

pub fn extensions(ctx: &Context, state: &State) -> Vec<Entry> {
    let entry = |installed: &Extension| {
        let package = extension::open(ctx, installed);
        let about = package
            .as_ref()
            .map(|package| package.manifest.description.to_string())
            .unwrap_or_default();
        Entry::new(
            &installed.name,
            &about,
            Origin::Extension,
            fault_of(package),
        )
    };
    state.settings.extensions.iter().map(entry).collect()
}

/// A capability is ready when its providers are.
pub fn list(ctx: &Context, state: &State) -> Registry {
    let providers: Vec<Entry> = PROVIDERS
        .iter()
        .map(|it| {
            Entry::new(
                it.name,
                it.about,
                Origin::BuiltIn,
                fault_of((it.check)(ctx)),
            )
        })
        .collect();
    let built_in = BUILT_IN.iter().map(|it| {
        let mut needed = providers
            .iter()
            .filter(|provider| it.providers.contains(&&*provider.name));
        let fault = needed.find_map(|provider| provider.fault.clone());
        Entry {
            providers: it.providers,
            ..Entry::new(it.name, it.about, Origin::BuiltIn, fault)
        }
    });
    Registry {
        capabilities: built_in.chain(extensions(ctx, state)).collect(),
        providers,
    }
}

pub fn show<'a>(ctx: &Context, state: &'a State, name: &WorkflowName) -> Result<Detail<'a>> {
    let Registry {
        capabilities,
        providers,
    } = list(ctx, state);
    let found = capabilities
        .into_iter()
        .chain(providers)
        .find(|entry| entry.name == **name);
    let steered = |goal: &'a GoalState| {
        let all = &goal.observations;
        Some(Steered {
            goal_id: &goal.goal.id,
            workflow: goal
                .goal
                .workflow
                .as_deref()
                .filter(|workflow| workflow.name == *name)?,
            steering: goal.driver_todo().is_some(),
            fault: goal
                .driver_todo()
                .and_then(|driver_todo| ctx.store.local.schedule(driver_todo).fault),
            observations: last(all, MAX_OBSERVATIONS),
            observations_total: all.len(),
        })
    };
    Ok(Detail {
        capability: found.ok_or_else(|| Refusal::NotFound {
            kind: crate::model::Noun::Capability,
            id: name.to_string(),
        })?,
        goals: state
            .goals_within(ctx.options.goal.as_ref())?
            .iter()
            .filter_map(steered)
            .collect(),
    })
}
