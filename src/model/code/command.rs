//! Command lines kept in the state, and what came of running one.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::model::text::secrets;
use crate::model::{Invalid, Text, is_default, printable, serde_as_text, string_views, word_enum};

const MAX_COMMAND_CHARS: usize = 4000;

/// A shell command line, run at the top of the worktree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CommandLine(String);

/// A SHA-256, written `sha256:` and 64 hex digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(String);

string_views!(CommandLine, Digest);
serde_as_text!(Digest);

impl CommandLine {
    /// The label of a built-in probe, which stands where a command would and is never run.
    pub(in crate::model) fn label(label: &str) -> Self {
        Self(label.to_owned())
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.0.as_bytes())
    }
}

impl FromStr for CommandLine {
    type Err = Invalid;

    /// Refuses where prose would be scrubbed: a command must run exactly as it was shown.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let line = text.trim().replace("\r\n", "\n");
        let fault = if line.is_empty() {
            "is empty".to_owned()
        } else if line.chars().count() > MAX_COMMAND_CHARS {
            format!("is longer than {MAX_COMMAND_CHARS} characters; put it in a script")
        } else if printable(&line) != line {
            "has a control character, which could hide what it does".to_owned()
        } else if secrets::found_in(&line) {
            "seems to hold a secret, and would be committed; read the secret from an environment variable".to_owned()
        } else {
            return Ok(Self(line));
        };
        Err(Invalid(format!("the command {fault}")))
    }
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::from(Sha256::new_with_prefix(bytes))
    }

    /// Of several fields, each followed by a NUL.
    pub fn of_fields<'a>(fields: impl IntoIterator<Item = &'a str>) -> Self {
        Self::from(fields.into_iter().fold(Sha256::new(), |hasher, field| {
            hasher.chain_update(field).chain_update([0])
        }))
    }

    pub fn hex(&self) -> &str {
        &self.0["sha256:".len()..]
    }

    /// The first 64 bits, for ids that follow from content.
    pub fn bits(&self) -> u64 {
        u64::from_str_radix(&self.hex()[..16], 16).unwrap_or_default()
    }
}

impl From<Sha256> for Digest {
    fn from(hasher: Sha256) -> Self {
        Self(
            hasher
                .finalize()
                .iter()
                .fold("sha256:".to_owned(), |hex, byte| {
                    hex + &format!("{byte:02x}")
                }),
        )
    }
}

impl FromStr for Digest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let hex = text
            .strip_prefix("sha256:")
            .filter(|hex| hex.len() == 64 && hex.bytes().all(|b| b.is_ascii_hexdigit()));
        hex.map(|_| Self(text.to_owned()))
            .ok_or_else(|| Invalid::not(text, "a SHA-256 digest"))
    }
}

word_enum! {
    RunOutcome {
        Passed = "passed",
        Failed = "failed",
        /// Exit 75: ask again later.
        NotYet = "not_yet",
        TimedOut = "timed_out",
        /// Not run, for want of the owner's authority.
        Skipped = "skipped",
    }
}

/// `EX_TEMPFAIL`: the exit code by which a check, a probe or a host says "not yet".
pub const NOT_YET: i32 = 75;

/// One run of a command, as loopx saw it. The full log stays on the machine that ran it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub command: CommandLine,
    pub outcome: RunOutcome,
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit_code: Option<i32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub duration_ms: u64,
    /// Of the whole output.
    #[serde(default, skip_serializing_if = "is_default")]
    pub digest: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tail: Option<Text>,
}

impl Run {
    pub fn not_run(command: CommandLine, outcome: RunOutcome) -> Self {
        Self {
            command,
            outcome,
            exit_code: None,
            duration_ms: 0,
            digest: None,
            tail: None,
        }
    }

    pub fn passed(&self) -> bool {
        self.outcome == RunOutcome::Passed
    }

    /// Whether this run stands in the way. A skipped one proves nothing, and stops nothing.
    pub fn blocks_completion(&self) -> bool {
        !matches!(self.outcome, RunOutcome::Passed | RunOutcome::Skipped)
    }

    /// `` `cargo test` failed with exit 101 ``.
    pub fn describe(&self) -> String {
        let verdict = match (self.outcome, self.exit_code) {
            (RunOutcome::Passed, _) => "passed".to_owned(),
            (RunOutcome::Failed, Some(code)) => format!("failed with exit {code}"),
            (RunOutcome::Failed, None) => "was ended by a signal".to_owned(),
            (RunOutcome::NotYet, _) => "says not yet (exit 75)".to_owned(),
            (RunOutcome::TimedOut, _) => format!("timed out after {} s", self.duration_ms / 1000),
            (RunOutcome::Skipped, _) => "was skipped: the owner has not authorised it".to_owned(),
        };
        format!("`{}` {verdict}", crate::model::excerpt(&self.command, 120))
    }
}
