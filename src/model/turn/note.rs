//! Words kept for later turns, and results kept for retries.

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, Digest, KeyId, NoteId, Text, Time, TodoId, TurnId, is_default, word_enum,
};

word_enum! {
    NoteKind {
        Note = "note",
        /// Shown to every later turn of the goal.
        Decision = "decision",
        /// An approach that failed.
        Tried = "tried",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub id: NoteId,
    pub kind: NoteKind,
    pub text: Text,
    #[serde(default, skip_serializing_if = "is_default")]
    pub todo: Option<TodoId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub turn: Option<TurnId>,
    pub by: AgentId,
    pub at: Time,
}

/// The first result under an idempotency key. Its id follows from the caller, the command and the key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptResult {
    pub id: KeyId,
    /// Of the command's arguments, so that one key cannot swallow a different request.
    pub request: Digest,
    pub result: serde_json::Value,
}
