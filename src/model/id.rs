//! The ids of records: a prefix and 16 hex digits, as in `todo_3fa1c2d4a1b04c57`.
//!
//! Most are random, so that machines never need to agree on a counter. Some follow from a digest,
//! so that a repeat finds the first record. Any 64 bits are a valid id.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::Invalid;
use crate::model::serde_support::from_text_or_number;

/// What every type of id has. The types differ so that one cannot be passed for another.
pub trait Id: Copy + Ord + fmt::Display {
    /// What stands before the `_`.
    const PREFIX: &'static str;

    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;

    /// The prefix and eight digits, for messages. A user may give it back as a [`Prefix`].
    fn short(self) -> String {
        format!("{}_{:08x}", Self::PREFIX, self.bits() >> 32)
    }
}

/// Reads exactly 16 hex digits in lower case.
pub fn parse_bits(hex: &str) -> Option<u64> {
    let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    if hex.len() != 16 || !hex.bytes().all(is_digit) {
        return None;
    }
    u64::from_str_radix(hex, 16).ok()
}

/// Defines a type of id for each prefix.
macro_rules! ids {
    ($($name:ident = $prefix:literal),+ $(,)?) => {$(
        #[doc = concat!("An id that is written `", $prefix, "_` and 16 hex digits.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u64);

        impl Id for $name {
            const PREFIX: &'static str = $prefix;

            fn from_bits(bits: u64) -> Self {
                Self(bits)
            }

            fn bits(self) -> u64 {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}_{:016x}", $prefix, self.0)
            }
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                match text.strip_prefix(concat!($prefix, "_")).and_then(parse_bits) {
                    Some(bits) => Ok(Self(bits)),
                    None => Err(Invalid::not(text, concat!($prefix, "_ and 16 hex digits"))),
                }
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.collect_str(self)
                } else {
                    serializer.serialize_u64(self.0)
                }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                from_text_or_number(deserializer, str::parse, Self::from_bits)
            }
        }
    )+};
}

ids! {
    AnswerId = "answer",
    AuditId = "audit",
    CodeId = "code",
    ConflictId = "conflict",
    EffectId = "effect",
    EvidenceId = "ev",
    GateId = "gate",
    HandoffId = "handoff",
    ObservationId = "seen",
    KeyId = "key",
    NoteId = "note",
    PermitId = "permit",
    ReceiptId = "receipt",
    TodoId = "todo",
    TurnId = "turn",
}

/// The start of an id as a user typed it, with or without the `todo_` part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix<I> {
    /// The digits that were given, followed by zeros.
    lowest: I,
    /// How many were given: 1 to 16.
    digits: u32,
}

impl<I: Id> Prefix<I> {
    /// Whether the id starts with these digits.
    pub fn matches(self, id: I) -> bool {
        let equal_bits = (id.bits() ^ self.lowest.bits()).leading_zeros();
        equal_bits >= self.digits * 4
    }

    /// The first id, in order, that could match.
    pub fn lowest(self) -> I {
        self.lowest
    }
}

impl<I: Id> From<I> for Prefix<I> {
    fn from(id: I) -> Self {
        Self {
            lowest: id,
            digits: 16,
        }
    }
}

impl<I: Id> FromStr for Prefix<I> {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let lower = text.trim().to_ascii_lowercase();
        let hex = lower
            .strip_prefix(I::PREFIX)
            .and_then(|rest| rest.strip_prefix('_'))
            .unwrap_or(&lower);
        let padded = format!("{hex:0<16}");
        match parse_bits(&padded) {
            Some(bits) if !hex.is_empty() => Ok(Self {
                lowest: I::from_bits(bits),
                digits: hex.len() as u32,
            }),
            _ => {
                let expected = format!("a {0} id, such as {0}_3fa1c2d4", I::PREFIX);
                Err(Invalid::not(text, &expected))
            }
        }
    }
}

impl<I: Id> fmt::Display for Prefix<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = format!("{:016x}", self.lowest.bits());
        write!(f, "{}_{}", I::PREFIX, &hex[..self.digits as usize])
    }
}

impl<I: Id> Serialize for Prefix<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
