//! Turning sharing on and off.
//!
//! The setting is part of the signed state, and only the owner may change it. No agent can
//! therefore make a machine publish a state that the owner has kept private.

use crate::kernel::{Draft, Refusal};
use crate::model::{CommitMessage, Sharing};

/// Records at which ref the state is shared. None turns sharing off.
pub fn set(draft: &mut Draft, sharing: Option<Sharing>) -> Result<(), Refusal> {
    draft.require_owner("share the state")?;
    let summary = match &sharing {
        Some(sharing) if sharing.moved_to.is_some() => "say where the state has moved",
        Some(_) => "share the state",
        None => "stop sharing the state",
    };
    draft.state.settings.sharing = sharing;
    draft.edits.settings = true;
    draft.edits.message = CommitMessage::new(draft.op, summary);
    Ok(())
}
