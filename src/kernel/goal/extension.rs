//! Which extensions may run. Installing one lets it propose, and nothing more.

use crate::kernel::{Draft, Refusal};
use crate::model::{CommitMessage, Extension, Op, WorkflowName};

/// Puts `new` in the place of the extension of that name, or with none takes that out.
pub fn set(draft: &mut Draft, name: &WorkflowName, new: Option<&Extension>) -> Result<(), Refusal> {
    draft.require_owner("install, enable, disable or remove an extension")?;
    let all = &mut draft.state.settings.extensions;
    all.retain(|extension| extension.name != *name);
    all.extend(new.cloned());
    all.sort_by(|a, b| a.name.cmp(&b.name));
    let summary = match new {
        Some(new) if new.enabled => {
            format!("pin the extension {name} at {}", &new.digest.hex()[..12])
        }
        Some(_) => format!("disable the extension {name}"),
        None => format!("remove the extension {name}"),
    };
    (draft.edits.settings, draft.edits.message) =
        (true, CommitMessage::new(Op::Extension, summary));
    Ok(())
}
