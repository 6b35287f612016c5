//! What a merge had to set aside.

use serde::{Deserialize, Serialize};

use crate::model::{AgentId, ConflictId, Text, Time, TodoId, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    pub id: ConflictId,
    #[serde(flatten)]
    pub about: About,
    pub by: AgentId,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum About {
    /// Two machines gave one field different values.
    Clash {
        /// None for a field of the goal.
        #[serde(default, skip_serializing_if = "is_default")]
        todo: Option<TodoId>,
        field: Text,
        kept: Text,
        lost: Text,
    },
    /// Records are add-only, so a conflict is cleared by another.
    Cleared { conflict: ConflictId },
}
