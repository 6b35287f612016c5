//! What the readers in `import` make of another tool's files, and the rules here take in.

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, Digest, GoalId, Id, Milestone, NoteKind, Terms, Text, Time, Todo, TodoId, Verdict,
    excerpt, scrub,
};

/// All that was read from another tool.
#[derive(Debug, Default)]
pub struct ImportBatch {
    pub goals: Vec<ImportedGoal>,
    pub skipped: Vec<Skipped>,
}

/// A goal as another tool has it.
#[derive(Debug)]
pub struct ImportedGoal {
    pub id: GoalId,
    pub terms: Terms,
    pub paused: bool,
    pub todos: Vec<ImportedTodo>,
    pub gates: Vec<ImportedGate>,
    pub spends: Vec<ImportedSpend>,
}

#[derive(Debug)]
pub struct ImportedTodo {
    /// Its id in the source.
    pub key: String,
    /// It has no rank yet, and no links to notes or evidence.
    pub todo: Todo,
    /// What it waits for, if that needs a monitor.
    pub awaits: Option<Milestone>,
    /// Oldest first.
    pub notes: Vec<ImportedNote>,
    pub evidence: Option<ImportedText>,
}

/// Something that somebody wrote in the source.
#[derive(Clone, Debug)]
pub struct ImportedText {
    pub text: Text,
    pub by: AgentId,
    pub at: Time,
}

#[derive(Debug)]
pub struct ImportedNote {
    pub kind: NoteKind,
    pub body: ImportedText,
}

#[derive(Debug)]
pub struct ImportedGate {
    /// Its id in the source.
    pub key: String,
    pub question: ImportedText,
    pub blocks: Vec<TodoId>,
    pub blocks_all: bool,
    pub answer: Option<ImportedAnswer>,
}

#[derive(Debug)]
pub struct ImportedAnswer {
    pub verdict: Verdict,
    pub body: ImportedText,
}

/// Slots that the source charged for one turn.
#[derive(Debug)]
pub struct ImportedSpend {
    /// Its id in the source.
    pub key: String,
    pub todo: Option<TodoId>,
    pub agent: AgentId,
    pub slots: u64,
    pub at: Time,
}

/// Something in the source that did not come over as it was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub item: String,
    pub reason: String,
}

impl Skipped {
    /// Both texts may quote the source, so they are scrubbed of secrets and cut.
    pub fn new(item: impl ToString, reason: impl ToString) -> Self {
        Self {
            item: excerpt(&scrub(&item.to_string()), 200),
            reason: excerpt(&scrub(&reason.to_string()), 300),
        }
    }
}

/// The id here of the item that has this key in the source. It is the same at every import.
///
/// A key that is a random `todo_…` id keeps its first eight digits, so that its short form is one
/// that people know already.
pub fn id_of<I: Id>(goal: &GoalId, key: &str) -> I {
    let hash = Digest::of_fields([goal, key]).bits();
    match random_start(key) {
        Some(start) => I::from_bits((u64::from(start) << 32) | (hash >> 32)),
        None => I::from_bits(hash),
    }
}

/// The first eight hex digits of a `todo_…` key. Ids that were counted up from zero give None,
/// since they would all have the same short form.
fn random_start(key: &str) -> Option<u32> {
    let digits = key.strip_prefix("todo_")?.get(..8)?;
    let start = u32::from_str_radix(digits, 16).ok()?;
    if start <= 0xffff {
        return None;
    }
    Some(start)
}
