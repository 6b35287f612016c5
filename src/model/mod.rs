//! Records, ids and enums: what the state ref holds.
//!
//! `FromStr` is the door for users' input, and validates. The serde forms are the stored format.

mod code;
mod commit_message;
mod error;
mod gate;
mod goal;
mod id;
mod link;
mod name;
mod next_step;
mod share;
mod text;
mod time;
mod todo;
mod turn;

pub use crate::model::code::command::{CommandLine, Digest, NOT_YET, Run, RunOutcome};
pub use crate::model::code::glob::{Glob, PathMatcher};
pub use crate::model::commit_message::{CommitMessage, Op};
pub use crate::model::goal::metric::{MetricPoint, figure};
pub use crate::model::goal::workflow::{
    Extension, FaultKind, Observation, ProviderFault, WorkflowConfig,
};
pub use crate::model::share::conflict::{About, Conflict};
pub use crate::model::share::trust::{
    FORMAT, PublicKey, Role, Settings, Sharing, Trust, TrustedKey,
};
pub use crate::model::text::encoding::decode;
pub use crate::model::text::public::public_line;
pub use crate::model::text::secrets::{REDACTED, scrub};
pub use crate::model::todo::monitor::{Monitor, Probe};
pub use crate::model::todo::wait::{Condition, Milestone, ResumeWhen};
pub use crate::model::turn::claim::{Claim, LocationHash, OutOfScopeChange, Place};
pub use crate::model::turn::evidence::{Evidence, Fact, Grade};
pub use crate::model::turn::handoff::{Handoff, MissingCode};
pub use crate::model::turn::note::{KeptResult, Note, NoteKind};
pub use crate::model::turn::receipt::{
    Audit, Basis, Effect, EffectStage, Receipt, ReceiptKind, ResultKind, Usage,
};
pub use code::{Change, Code, CodeRef, Content, Oid, RepoPath};
pub use error::{ErrorCode, Explain, Explanation, Invalid};
pub use gate::{Allows, Answer, Gate, GateKind, Permit, Verdict, Via};
pub use goal::{Compute, Cost, Goal, Quota, Terms};
pub use id::{
    AnswerId, AuditId, CodeId, ConflictId, EffectId, EvidenceId, GateId, HandoffId, Id, KeyId,
    NoteId, ObservationId, PermitId, Prefix, ReceiptId, TodoId, TurnId, parse_bits,
};
pub use link::{Addition, Dated, Link, Record, RecordKind};
pub use name::{AgentId, Capability, GoalId, WorkflowName, slug};
pub use next_step::{GitStep, Hint, NextStep, Noun, Suggestion};
pub use text::{
    MAX_ITEMS, MAX_TEXT_CHARS, Text, clip, counted, excerpt, is_harmful, listed, printable,
    shell_word,
};
pub use time::{Span, Time};
pub use todo::{KindName, Priority, Status, Todo, TodoKind, TodoSpec, TodoState};

/// For `skip_serializing_if`: stored files leave defaults out.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The last `count` items.
pub fn last<T>(items: &[T], count: usize) -> &[T] {
    &items[items.len().saturating_sub(count)..]
}

/// Defines an enum whose variants have one spelling in YAML, JSON and text, and are read in any case.
macro_rules! word_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$attr:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$attr])* #[serde(rename = $word)] $variant),+
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word),+ })
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::model::Invalid;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                let wanted = text.trim().replace('-', "_");
                [$(($word, Self::$variant)),+]
                    .into_iter()
                    .find(|(word, _)| word.replace('-', "_").eq_ignore_ascii_case(&wanted))
                    .map(|(_, variant)| variant)
                    .ok_or_else(|| $crate::model::Invalid::not(text, concat!("one of" $(, " ", $word)+)))
            }
        }
    };
}
pub(crate) use word_enum;

/// Gives a `String` newtype its read-only views.
macro_rules! string_views {
    ($($name:ident),+) => {$(
        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    )+};
}
use string_views;

/// Stores a type as its `Display` form, and validates it with `FromStr` on the way back.
macro_rules! serde_as_text {
    ($($name:ident),+) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::model::TextOrNumber(|_| None))
            }
        }
    )+};
}
use serde_as_text;

/// Reads the text of a YAML file, or the number that the binary cache keeps in its place.
struct TextOrNumber<T>(fn(u64) -> Option<T>);

impl<T: std::str::FromStr<Err = Invalid>> serde::de::Visitor<'_> for TextOrNumber<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: serde::de::Error>(self, number: u64) -> Result<T, E> {
        (self.0)(number).ok_or_else(|| E::custom("expected a string"))
    }
}
