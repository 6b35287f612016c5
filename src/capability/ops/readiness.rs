//! Whether each workflow and provider can be used on this machine. Several listings share this.

use serde::Serialize;

use crate::capability::BUILT_IN;
use crate::capability::extension::installed;
use crate::capability::provider::{PROVIDERS, Provider};
use crate::capability::workflow::Registration;
use crate::kernel::State;
use crate::model::{Extension, FaultKind, ProviderFault, word_enum};
use crate::ops::{Context, Error};

word_enum! {
    WorkflowOrigin { BuiltIn = "built_in", Extension = "extension" }
}

/// A workflow or a provider, and whether it can be used here.
#[derive(Serialize)]
pub struct Readiness {
    pub name: String,
    pub about: String,
    pub origin: WorkflowOrigin,
    /// The providers that a built-in workflow needs.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub providers: &'static [&'static str],
    pub ready: bool,
    /// Why it is not ready.
    pub fault: Option<ProviderFault>,
}

/// Checks every provider. That can take a call to its service.
pub fn of_providers(ctx: &Context) -> Vec<Readiness> {
    let mut all = vec![];
    for Provider { name, about, check } in PROVIDERS {
        let fault = check(ctx).err().map(as_fault);
        all.push(Readiness::new(name, about, WorkflowOrigin::BuiltIn, fault));
    }
    all
}

/// The built-in workflows, and then the extensions.
pub fn of_workflows(ctx: &Context, state: &State, providers: &[Readiness]) -> Vec<Readiness> {
    let built_in = BUILT_IN.iter();
    let built_in = built_in.map(|workflow| of_built_in(workflow, providers));
    built_in.chain(of_extensions(ctx, state)).collect()
}

pub fn of_extensions(ctx: &Context, state: &State) -> Vec<Readiness> {
    let extensions = state.settings.extensions.iter();
    extensions
        .map(|extension| of_extension(ctx, extension))
        .collect()
}

/// A built-in workflow is ready when its providers are.
fn of_built_in(workflow: &Registration, providers: &[Readiness]) -> Readiness {
    let fault = providers
        .iter()
        .filter(|provider| workflow.providers.contains(&provider.name.as_str()))
        .find_map(|provider| provider.fault.clone());
    let origin = WorkflowOrigin::BuiltIn;
    Readiness {
        providers: workflow.providers,
        ..Readiness::new(workflow.name, workflow.about, origin, fault)
    }
}

fn of_extension(ctx: &Context, extension: &Extension) -> Readiness {
    let name = &extension.name;
    let origin = WorkflowOrigin::Extension;
    match installed::open(ctx, extension) {
        Ok(package) => Readiness::new(name, &package.manifest.description, origin, None),
        Err(error) => Readiness::new(name, "", origin, Some(as_fault(error))),
    }
}

fn as_fault(error: Error) -> ProviderFault {
    match error {
        Error::Provider(fault) => fault,
        other => ProviderFault::new(FaultKind::Failed, other),
    }
}

impl Readiness {
    fn new(name: &str, about: &str, origin: WorkflowOrigin, fault: Option<ProviderFault>) -> Self {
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
