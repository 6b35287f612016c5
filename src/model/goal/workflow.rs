//! What the state knows of workflows.
//!
//! A workflow watches something outside, such as a pull request or a benchmark, and proposes a
//! goal's todos. It is either built in or an installed extension, and the command line calls both
//! capabilities. The `capability` room runs them, and `kernel::goal::workflow` judges what they
//! propose.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{
    CodeRef, CommandLine, Digest, GateId, Invalid, ObservationId, Oid, RepoPath, Span, Text, Time,
    TodoId, WorkflowName, excerpt, scrub, word_enum,
};

/// The part of a goal that says which workflow drives it, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkflowConfig {
    #[serde(rename = "capability")]
    pub name: WorkflowName,
    /// Only the workflow knows what these mean.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, Text>,
    /// Authorised with the goal, for the workflow to run or to give its todos as checks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<CommandLine>,
    /// How often it is polled while the goal's work does not change.
    pub cadence: Span,
}

impl WorkflowConfig {
    /// One of the settings, parsed.
    pub fn setting<T: FromStr>(&self, name: &str) -> Result<T, Invalid> {
        let value = self.settings.get(name).and_then(|text| text.parse().ok());
        value.ok_or_else(|| {
            Invalid(format!(
                "the goal's setting `{name}` is missing or not valid"
            ))
        })
    }
}

/// What a workflow saw, and what it did about it. The kernel adds one when it accepts a proposal.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// It follows from `key`, so seeing the same thing twice adds nothing.
    pub id: ObservationId,
    /// The workflow's own name for what it saw.
    pub key: Text,
    pub summary: Text,
    /// Whatever the workflow wants to remember.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub data: serde_json::Value,
    /// The todos that it led to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub todos: Vec<TodoId>,
    /// The gate that it led to.
    pub gate: Option<GateId>,
    pub code: Option<CodeRef>,
    /// A commit that holds `code`. The audit fails unless the worktree holds the latest code that
    /// was pinned in this way.
    pub pin: Option<Oid>,
    /// Its place among the goal's observations. Times cannot order them, since clocks can be wrong.
    pub rank: u64,
    pub at: Time,
}

/// An extension that the owner has installed. It is listed in the store's settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extension {
    pub name: WorkflowName,
    /// The digest of every file in its folder. It does not run if they have changed since.
    pub digest: Digest,
    /// Its folder, if that is in the worktree. Any other folder is known only to the clone that
    /// installed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<RepoPath>,
    pub enabled: bool,
}

word_enum! {
    /// Why a provider or an extension gave no answer that could be used.
    FaultKind {
        /// Its program is not installed.
        Missing = "missing",
        LoggedOut = "logged_out",
        RateLimited = "rate_limited",
        TimedOut = "timed_out",
        Malformed = "malformed",
        TooLarge = "too_large",
        NotFound = "not_found",
        /// It answered with an error, or could not be reached.
        Failed = "failed",
        /// The kernel refused what was proposed.
        Refused = "refused",
        Disabled = "disabled",
        /// An extension's files are not those that the owner installed.
        Changed = "changed",
    }
}

/// A failure to learn something from outside. It does not count as a change in what is watched,
/// and is never committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct ProviderFault {
    pub kind: FaultKind,
    pub detail: String,
}

impl ProviderFault {
    /// The detail is scrubbed of secrets, and cut to one short line.
    pub fn new(kind: FaultKind, detail: impl ToString) -> Self {
        Self {
            kind,
            detail: excerpt(&scrub(&detail.to_string()), 300),
        }
    }
}
