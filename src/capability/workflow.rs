//! What a workflow must implement, and how loopx calls one that it knows only by name.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Serialize;

use crate::capability::built_in;
use crate::capability::extension::ExtensionRunner;
use crate::capability::view::{ReadOnlyContext, WorkflowView};
use crate::kernel::goal::NewGoal;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{Invalid, Text, WorkflowConfig};
use crate::ops::Result;

/// A plug-in that drives a goal.
///
/// It keeps nothing in memory between steps, which may run in different processes and clones. What
/// it remembers is the goal's observations: one for each of its proposals that was accepted.
pub trait Workflow {
    /// What `capability start` is given for this workflow.
    type Options: Serialize;
    /// What the goal stores for this workflow.
    type Settings: WorkflowSettings;

    /// Makes the goal to start, with this workflow's settings in its terms. `given` is what the
    /// user's goal flags said.
    fn new_goal(
        context: ReadOnlyContext,
        options: &Self::Options,
        given: NewGoal,
    ) -> Result<NewGoal>;

    /// Says what should happen next. A proposal whose key was accepted before is ignored, so a step
    /// may repeat itself.
    ///
    /// After new proposals are accepted, it is called again, a few times at most. A `ProviderFault`
    /// or a refusal does not fail the poll: it is reported, and lengthens the pause until the next.
    fn step(view: WorkflowView, settings: &Self::Settings) -> Result<Vec<WorkflowProposal>>;
}

/// A workflow that is part of loopx.
pub trait BuiltInWorkflow: Workflow {
    /// Its name on the command line and in stored goals.
    const NAME: &'static str;
    /// One line for `capability list`.
    const ABOUT: &'static str;
    /// The names of the providers that must be ready for it to work.
    const PROVIDERS: &'static [&'static str];
}

/// A workflow's typed settings. A goal stores them as named texts and a list of commands.
pub trait WorkflowSettings: Sized {
    fn from_config(config: &WorkflowConfig) -> Result<Self, Invalid>;

    fn to_config(&self) -> Result<WorkflowConfig, Invalid>;
}

/// Named values as a `WorkflowConfig` holds them.
pub fn setting_texts(settings: &[(&str, &dyn Display)]) -> BTreeMap<String, Text> {
    settings
        .iter()
        .map(|(name, value)| ((*name).to_owned(), Text::clipped(&value.to_string())))
        .collect()
}

/// A built-in workflow without its types, so that all of them fit in one list.
pub struct Registration {
    pub name: &'static str,
    pub about: &'static str,
    pub providers: &'static [&'static str],
    step: fn(WorkflowView, &WorkflowConfig) -> Result<Vec<WorkflowProposal>>,
}

impl Registration {
    pub const fn of<W: BuiltInWorkflow>() -> Self {
        Self {
            name: W::NAME,
            about: W::ABOUT,
            providers: W::PROVIDERS,
            step: typed_step::<W>,
        }
    }
}

/// Runs one step of the workflow that a goal's terms name.
pub fn step(view: WorkflowView, config: &WorkflowConfig) -> Result<Vec<WorkflowProposal>> {
    match built_in(&config.name) {
        Some(workflow) => (workflow.step)(view, config),
        None => typed_step::<ExtensionRunner>(view, config),
    }
}

fn typed_step<W: Workflow>(
    view: WorkflowView,
    config: &WorkflowConfig,
) -> Result<Vec<WorkflowProposal>> {
    let settings = W::Settings::from_config(config)?;
    W::step(view, &settings)
}
