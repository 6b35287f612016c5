//! Questions for the owner, and everything that the owner says back.

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentId, AnswerId, Basis, Change, CodeRef, CommandLine, Digest, GateId, Glob, Oid, PermitId,
    Terms, Text, Time, TodoId, is_default, word_enum,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub id: GateId,
    pub question: Text,
    #[serde(flatten)]
    pub kind: GateKind,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<TodoId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub blocks_all: bool,
    pub asked_by: AgentId,
    pub at: Time,
}

/// What approving a gate does. It does nothing more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum GateKind {
    /// Gives an answer.
    Question {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        options: Vec<Text>,
    },
    /// Lets one command run once.
    Command {
        command: CommandLine,
        #[serde(default, skip_serializing_if = "is_default")]
        readback: Option<CommandLine>,
        code: CodeRef,
    },
    /// Widens the goal's write scope.
    Scope { write_scope: Vec<Glob> },
    /// Grants the terms of a goal that an agent started.
    Grant { proposal: Box<Terms> },
    /// Lets checks run unattended.
    Authorise { commands: Vec<CommandLine> },
    /// Gives a todo that is going nowhere a fresh start.
    Stall,
    /// Accepts the goal as finished.
    Audit { basis: Basis, code: CodeRef },
    /// Says that a command which was cut off did take effect.
    Outcome { of: GateId },
}

impl Gate {
    /// What an answer is bound to.
    pub fn digest(&self) -> Digest {
        let (command, readback) = match &self.kind {
            GateKind::Command {
                command, readback, ..
            } => (&**command, readback.as_deref().unwrap_or("")),
            _ => ("", ""),
        };
        Digest::of_fields([&*self.id.to_string(), &self.question, command, readback])
    }
}

word_enum! {
    Verdict { Approved = "approved", Answered = "answered", Rejected = "rejected" }
}

word_enum! {
    /// Where an answer was given, if not on the command line.
    Via { Dashboard = "dashboard" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub id: AnswerId,
    pub gate: GateId,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "is_default")]
    pub option: Option<Text>,
    /// The free answer, or the reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub text: Option<Text>,
    /// Recorded by an agent from the owner's words. This follows from the file's folder, whatever the file says.
    #[serde(default, skip_serializing_if = "is_default")]
    pub relayed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub via: Option<Via>,
    pub question_digest: Digest,
    /// The commit that a command was approved for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub code_commit: Option<Oid>,
    pub by: AgentId,
    pub at: Time,
}

/// Something that the owner allowed outside a gate's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permit {
    pub id: PermitId,
    #[serde(flatten)]
    pub allows: Allows,
    pub by: AgentId,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Allows {
    Commands {
        digests: Vec<Digest>,
    },
    /// Exactly these contents, outside the scope.
    Paths {
        changes: Vec<Change>,
    },
    /// A todo goes on although this gate was rejected.
    Reopen {
        todo: TodoId,
        gate: GateId,
    },
}
