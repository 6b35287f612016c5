//! Hashes: git's object ids, and the SHA-256 digests that loopx makes.

use std::str::FromStr;

use sha2::{Digest as _, Sha256};

use crate::model::Invalid;
use crate::model::macros::string_newtypes;

/// A full git object id: 40 or 64 hex digits, in lower case. So it is safe as an argument to git.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Oid(String);

/// A SHA-256, written `sha256:` and 64 hex digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(String);

string_newtypes!(Oid, Digest);

fn to_hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Oid {
    fn checked(text: &str) -> Result<Self, Invalid> {
        if !matches!(text.len(), 40 | 64) || !is_hex(text) {
            return Err(Invalid::not(text, "a full git object id"));
        }
        Ok(Self(text.to_ascii_lowercase()))
    }

    /// From the 20 or 32 bytes of git's own form of an id. Panics on any other length.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::checked(&to_hex(bytes)).expect("a git object id has 20 or 32 bytes")
    }

    /// The first eight digits, for messages.
    pub fn short(&self) -> &str {
        &self.0[..8]
    }
}

impl FromStr for Oid {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::checked(text)
    }
}

impl Digest {
    const PREFIX: &str = "sha256:";

    fn checked(text: &str) -> Result<Self, Invalid> {
        match text.strip_prefix(Self::PREFIX) {
            Some(hex) if hex.len() == 64 && is_hex(hex) => Ok(Self(text.to_owned())),
            _ => Err(Invalid::not(text, "a SHA-256 digest")),
        }
    }

    pub fn of(bytes: &[u8]) -> Self {
        Self::from(Sha256::new_with_prefix(bytes))
    }

    /// The digest of several fields. Each is followed by a NUL, so that they cannot run together.
    pub fn of_fields<'a>(fields: impl IntoIterator<Item = &'a str>) -> Self {
        let mut hasher = Sha256::new();
        for field in fields {
            hasher.update(field);
            hasher.update([0]);
        }
        Self::from(hasher)
    }

    /// The 64 digits, without the prefix.
    pub fn hex(&self) -> &str {
        &self.0[Self::PREFIX.len()..]
    }

    /// The first 64 bits, for ids that follow from content.
    pub fn bits(&self) -> u64 {
        u64::from_str_radix(&self.hex()[..16], 16).expect("a digest is hex")
    }
}

impl From<Sha256> for Digest {
    fn from(hasher: Sha256) -> Self {
        let text = format!("{}{}", Self::PREFIX, to_hex(&hasher.finalize()));
        Self::checked(&text).expect("a SHA-256 has 32 bytes")
    }
}

impl FromStr for Digest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::checked(text)
    }
}
