//! What the owner tells the agents with `tell`.

use serde::{Deserialize, Serialize};

use crate::model::{AgentId, NoteId, Text, Time, TodoId};

/// An instruction or a retraction. It needs the owner's key, so a packet can say whose it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnerNote {
    pub id: NoteId,
    /// The instruction, or the words that are taken back.
    pub text: Text,
    /// None if it is about the whole goal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub todo: Option<TodoId>,
    /// The instruction or the agent's decision that it takes back. None for an instruction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retracts: Option<NoteId>,
    pub by: AgentId,
    pub at: Time,
}
