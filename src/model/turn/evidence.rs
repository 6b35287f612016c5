//! What is known about a piece of work, and how well.

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, Change, CodeRef, EvidenceId, GateId, Id, Oid, RepoPath, Run, Text, Time, TodoId,
    TurnId, counted, excerpt, is_default, listed, word_enum,
};

word_enum! {
    /// How far a piece of evidence can be trusted. The weakest comes first.
    Grade {
        /// Somebody said so.
        Asserted = "asserted",
        /// loopx saw it.
        Observed = "observed",
        /// A check that the owner authorised passed.
        Verified = "verified",
    }
}

/// One fact about the work on a todo, tied to the code of which it was true.
///
/// loopx adds it when it runs a check or settles a turn. An agent can offer a fact, but only the
/// kernel gives it a grade.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub id: EvidenceId,
    pub grade: Grade,
    #[serde(flatten)]
    pub fact: Fact,
    pub todo: Option<TodoId>,
    pub turn: Option<TurnId>,
    pub code: CodeRef,
    pub by: AgentId,
    pub at: Time,
}

/// What a piece of evidence says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Fact {
    /// A check ran, with this result.
    Check(Run),
    /// The turn changed these paths.
    Diff {
        changes: Vec<Change>,
        /// It was the owner's check that wrote them, and not the agent.
        #[serde(default, skip_serializing_if = "is_default")]
        by_check: bool,
    },
    /// The todo's work reached its goal's branch with this commit. If there are changes, they are
    /// that work as it landed, and stand for all that its turns recorded.
    Landed {
        commit: Oid,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        changes: Vec<Change>,
    },
    /// This file exists.
    File { path: RepoPath },
    /// This commit exists.
    Commit { commit: Oid },
    /// The command of this gate took effect.
    Effect { gate: GateId },
    /// Somebody's words.
    Text { text: Text },
}

impl Fact {
    /// The fact in one line.
    pub fn describe(&self) -> String {
        match self {
            Fact::Check(run) => run.describe(),
            Fact::Diff { changes, by_check } => {
                let count = counted(changes.len(), "path");
                let paths = listed(changes.iter().map(|change| &change.path), 4);
                let how = if *by_check {
                    "written by the check"
                } else {
                    "changed"
                };
                format!("{count} {how}: {paths}")
            }
            Fact::Landed { commit, .. } => format!("landed as {}", commit.short()),
            Fact::File { path } => format!("{path} exists"),
            Fact::Commit { commit } => format!("commit {} exists", commit.short()),
            Fact::Effect { gate } => format!("the command of {} took effect", gate.short()),
            Fact::Text { text } => excerpt(text, 300),
        }
    }
}
