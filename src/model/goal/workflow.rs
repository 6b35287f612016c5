//! What the state knows of capabilities: that a goal has one, what it has seen, and which extensions are allowed.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{
    CodeRef, CommandLine, Digest, GateId, Invalid, ObservationId, Oid, RepoPath, Span, Text, Time,
    TodoId, WorkflowName, excerpt, is_default, scrub, word_enum,
};

/// The part of a goal's terms that hands it to a capability. Only that capability gives the settings a meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkflowConfig {
    #[serde(rename = "capability")]
    pub name: WorkflowName,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, Text>,
    /// Authorised with the goal, for the capability to run or to give its todos as checks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<CommandLine>,
    /// How often it looks at the world while the goal's own work stands still.
    pub cadence: Span,
}

impl WorkflowConfig {
    pub fn setting<T: FromStr>(&self, name: &str) -> Result<T, Invalid> {
        let value = self.settings.get(name).and_then(|text| text.parse().ok());
        value.ok_or_else(|| {
            Invalid(format!(
                "the goal's setting `{name}` is missing or not valid"
            ))
        })
    }
}

/// What a capability saw, and what it made of that. Its id follows from its key, so there is one for each key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub id: ObservationId,
    pub key: Text,
    pub summary: Text,
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub data: serde_json::Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub todos: Vec<TodoId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub gate: Option<GateId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Option<CodeRef>,
    /// A commit that holds `code`. The audit fails unless the worktree holds the latest code that was pinned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pin: Option<Oid>,
    /// Its place among the goal's observations, which a clock could get wrong.
    pub rank: u64,
    pub at: Time,
}

/// An extension that the owner has installed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extension {
    pub name: WorkflowName,
    /// Of every file in its folder.
    pub digest: Digest,
    /// Its folder, if that is in the worktree. Any other is known only to the clone that installed it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: Option<RepoPath>,
    pub enabled: bool,
}

word_enum! {
    FaultKind {
        Missing = "missing",
        LoggedOut = "logged_out",
        RateLimited = "rate_limited",
        TimedOut = "timed_out",
        Malformed = "malformed",
        TooLarge = "too_large",
        NotFound = "not_found",
        /// It answered with an error, or could not be reached.
        Failed = "failed",
        /// The guards turned down what was proposed.
        Refused = "refused",
        Disabled = "disabled",
        /// An extension is not what the owner pinned.
        Changed = "changed",
    }
}

/// Why nothing was learnt from outside. It is never a result, and is never committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct ProviderFault {
    pub kind: FaultKind,
    pub detail: String,
}

impl ProviderFault {
    pub fn new(kind: FaultKind, detail: impl ToString) -> Self {
        Self {
            kind,
            detail: excerpt(&scrub(&detail.to_string()), 300),
        }
    }
}
