//! What is known about a piece of work, and how well.

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, Change, CodeRef, EvidenceId, GateId, Id, Oid, RepoPath, Run, Text, Time, TodoId,
    TurnId, counted, excerpt, is_default, listed, word_enum,
};

word_enum! {
    /// Weakest first.
    Grade {
        /// Somebody said so.
        Asserted = "asserted",
        /// loopx saw it.
        Observed = "observed",
        /// A check that the owner authorised passed.
        Verified = "verified",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub id: EvidenceId,
    pub grade: Grade,
    #[serde(flatten)]
    pub fact: Fact,
    #[serde(default, skip_serializing_if = "is_default")]
    pub todo: Option<TodoId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub turn: Option<TurnId>,
    pub code: CodeRef,
    pub by: AgentId,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Fact {
    Check(Run),
    Diff {
        changes: Vec<Change>,
    },
    File {
        path: RepoPath,
    },
    Commit {
        commit: Oid,
    },
    /// The command of this gate took effect.
    Effect {
        gate: GateId,
    },
    Text {
        text: Text,
    },
}

impl Fact {
    pub fn describe(&self) -> String {
        match self {
            Fact::Check(run) => run.describe(),
            Fact::Diff { changes } => {
                format!(
                    "{} changed: {}",
                    counted(changes.len(), "path"),
                    listed(changes.iter().map(|change| &change.path), 4)
                )
            }
            Fact::File { path } => format!("{path} exists"),
            Fact::Commit { commit } => format!("commit {} exists", commit.short()),
            Fact::Effect { gate } => format!("the command of {} took effect", gate.short()),
            Fact::Text { text } => excerpt(text, 300),
        }
    }
}
