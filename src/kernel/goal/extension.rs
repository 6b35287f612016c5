//! Which extensions may run. Only the owner decides that, for the whole store.

use crate::kernel::{Draft, Refusal};
use crate::model::{CommitMessage, Extension, WorkflowName};

/// Replaces the entry of the extension with this name, or with `None` removes it.
pub fn set(
    draft: &mut Draft,
    name: &WorkflowName,
    entry: Option<&Extension>,
) -> Result<(), Refusal> {
    draft.require_owner("install, enable, disable or remove an extension")?;
    let extensions = &mut draft.state.settings.extensions;
    extensions.retain(|extension| extension.name != *name);
    extensions.extend(entry.cloned());
    extensions.sort_by(|a, b| a.name.cmp(&b.name));

    let summary = match entry {
        Some(entry) if entry.enabled => {
            format!("pin the extension {name} at {}", &entry.digest.hex()[..12])
        }
        Some(_) => format!("disable the extension {name}"),
        None => format!("remove the extension {name}"),
    };
    draft.edits.settings = true;
    draft.edits.message = CommitMessage::new(draft.op, summary);
    Ok(())
}
