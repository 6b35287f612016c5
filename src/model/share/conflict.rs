//! What a merge could not keep.

use serde::{Deserialize, Serialize};

use crate::model::{AgentId, ConflictId, Text, Time, TodoId};

/// A value that lost in a merge, or the clearing of such a record.
///
/// A merge never stops to ask. It keeps one value, and adds this so that the other can be seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    pub id: ConflictId,
    #[serde(flatten)]
    pub about: ConflictKind,
    pub by: AgentId,
    pub at: Time,
}

/// What a [`Conflict`] records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ConflictKind {
    /// Two machines gave one field different values.
    Clash {
        /// None for a field of the goal.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        todo: Option<TodoId>,
        field: Text,
        kept: Text,
        lost: Text,
    },
    /// Someone has dealt with this clash. Records are add-only, so it cannot be deleted instead.
    Cleared { conflict: ConflictId },
}
