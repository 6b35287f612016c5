//! Words that are kept for later turns.

use serde::{Deserialize, Serialize};

use crate::model::{AgentId, NoteId, Text, Time, TodoId, TurnId, word_enum};

word_enum! {
    /// What a note is for. Each kind has a folder of its own.
    NoteKind {
        /// A remark on one todo.
        Note = "note",
        /// Shown to every later turn of the goal.
        Decision = "decision",
        /// An approach that failed.
        Tried = "tried",
    }
}

/// Something that an agent or the owner wants later turns to know. It is never changed.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub id: NoteId,
    pub kind: NoteKind,
    pub text: Text,
    /// None for a note on the whole goal.
    pub todo: Option<TodoId>,
    pub turn: Option<TurnId>,
    pub by: AgentId,
    pub at: Time,
}
