//! Extensions: workflows that are programs of the user's, in a folder with an `extension.toml`.
//!
//! The owner pins a digest of the folder's files, and only those files ever run. Each step sends
//! the program the goal as JSON, and reads its proposals back.
//!
//! `protocol` has the two messages. `package` and `manifest` read the folder, and `installed` finds
//! it. The commands that manage extensions are in `capability::ops::extension`.

pub(super) mod installed;
pub(super) mod manifest;
mod package;
pub(super) mod protocol;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::package::Package;
use crate::capability::view::{ReadOnlyContext, WorkflowView};
use crate::capability::workflow::{Workflow, WorkflowSettings};
use crate::kernel::Refusal;
use crate::kernel::goal::NewGoal;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{
    FaultKind, Invalid, Noun, ProviderFault, Span, Terms, Text, WorkflowConfig, WorkflowName,
};
use crate::ops::Result;

const MAX_STDERR_CHARS: usize = 200;

/// The workflow that runs whichever extension a goal names.
pub struct ExtensionRunner;

#[derive(Debug, Serialize)]
pub struct ExtensionOptions {
    pub name: WorkflowName,
    /// What `--set` gave.
    pub values: BTreeMap<String, Text>,
}

pub struct ExtensionSettings {
    name: WorkflowName,
    /// They are passed on to the extension, which alone gives them a meaning.
    values: BTreeMap<String, Text>,
    cadence: Span,
}

impl WorkflowSettings for ExtensionSettings {
    fn from_config(config: &WorkflowConfig) -> Result<Self, Invalid> {
        Ok(Self {
            name: config.name.clone(),
            values: config.settings.clone(),
            cadence: config.cadence,
        })
    }

    fn to_config(&self) -> Result<WorkflowConfig, Invalid> {
        Ok(WorkflowConfig {
            name: self.name.clone(),
            settings: self.values.clone(),
            commands: vec![],
            cadence: self.cadence,
        })
    }
}

impl Workflow for ExtensionRunner {
    type Options = ExtensionOptions;
    type Settings = ExtensionSettings;

    /// The extension gives the goal a default id and objective. All other terms are the user's.
    fn new_goal(
        context: ReadOnlyContext,
        options: &ExtensionOptions,
        given: NewGoal,
    ) -> Result<NewGoal> {
        let name = &options.name;
        let state = context.read_state()?;
        // The user may as well have meant a built-in workflow, so the error is about both kinds.
        let extension = installed::find(&state, name).map_err(|_| Refusal::NotFound {
            kind: Noun::Capability,
            id: name.to_string(),
        })?;
        let manifest = context.open_extension(extension)?.manifest;
        let settings = ExtensionSettings {
            name: name.clone(),
            values: options.values.clone(),
            cadence: manifest.cadence,
        };
        let terms = Terms {
            objective: given.terms.objective.or(Some(manifest.description)),
            workflow: Some(Box::new(settings.to_config()?)),
            ..given.terms
        };
        Ok(NewGoal {
            id: given.id.or_else(|| name.parse().ok()),
            terms,
            todos: given.todos,
        })
    }

    fn step(view: WorkflowView, settings: &ExtensionSettings) -> Result<Vec<WorkflowProposal>> {
        let name = &settings.name;
        let extension = installed::find(view.state(), name)
            .map_err(|not_found| ProviderFault::new(FaultKind::Missing, not_found))?;
        let package = view.context().open_extension(extension)?;

        let context = view.context_of_code();
        let input = protocol::write_input(view.goal, &settings.values)?;
        let output = context.run_extension(&package, &input)?;
        if output.code != 0 {
            let stderr = Text::tail(&output.stderr, MAX_STDERR_CHARS);
            let detail = format!("{name} failed with exit {}: {stderr}", output.code);
            return Err(ProviderFault::new(FaultKind::Failed, detail).into());
        }

        let mut proposals = protocol::read_output(&output.stdout)?;
        for proposal in &mut proposals {
            // An approval of a command holds only for the code that it was asked on.
            if let Some(gate) = &proposal.gate
                && gate.command.is_some()
            {
                proposal.code = Some(context.worktree()?.observe()?);
            }
        }
        Ok(proposals)
    }
}
