//! Random ids: a prefix and 16 hex digits, so that machines never need to agree on a counter.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{Invalid, TextOrNumber};

pub trait Id: Copy + Ord + fmt::Display {
    const PREFIX: &'static str;

    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;

    /// The form that text shows. Any unique prefix is accepted back.
    fn short(self) -> String {
        format!("{}_{:08x}", Self::PREFIX, self.bits() >> 32)
    }
}

/// Reads exactly 16 hex digits.
pub fn parse_bits(hex: &str) -> Option<u64> {
    let well_formed =
        hex.len() == 16 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    u64::from_str_radix(hex, 16).ok().filter(|_| well_formed)
}

macro_rules! ids {
    ($($name:ident = $prefix:literal),+ $(,)?) => {$(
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
                let bits = text.strip_prefix(concat!($prefix, "_")).and_then(parse_bits);
                bits.map(Self).ok_or_else(|| Invalid::not(text, concat!($prefix, "_ and 16 hex digits")))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_u64(self.0) }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(TextOrNumber(|bits| Some(Self(bits))))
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
    lowest: I,
    digits: u32,
}

impl<I: Id> Prefix<I> {
    pub fn matches(self, id: I) -> bool {
        (id.bits() ^ self.lowest.bits()).leading_zeros() >= self.digits * 4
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
        match parse_bits(&format!("{hex:0<16}")) {
            Some(bits) if !hex.is_empty() => Ok(Self {
                lowest: I::from_bits(bits),
                digits: hex.len() as u32,
            }),
            _ => Err(Invalid::not(
                text,
                &format!("a {0} id, such as {0}_3fa1c2d4", I::PREFIX),
            )),
        }
    }
}

impl<I: Id> fmt::Display for Prefix<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}_{}",
            I::PREFIX,
            &format!("{:016x}", self.lowest.bits())[..self.digits as usize]
        )
    }
}

impl<I: Id> Serialize for Prefix<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
