//! The exact code that a turn or a check saw, committed or not.

pub mod command;
pub mod glob;

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{CodeId, Digest, Id, Invalid, is_default, serde_as_text, string_views};

/// A git object id in hex. Validated even when read from the state, since it is passed to git.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Oid(String);

/// A path from the top of the worktree.
///
/// Bytes that are not UTF-8 become private-use characters, so that any file name can be stored and restored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RepoPath(String);

/// What a path holds: git's mode and object id, as `100644 e69de29…`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Content(String);

string_views!(Oid, RepoPath);
serde_as_text!(Oid);

impl Oid {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        Self(
            digits
                .filter_map(|digit| char::from_digit(digit.into(), 16))
                .collect(),
        )
    }

    pub fn short(&self) -> &str {
        &self.0[..8]
    }
}

impl FromStr for Oid {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let fits = matches!(text.len(), 40 | 64) && text.bytes().all(|b| b.is_ascii_hexdigit());
        if fits {
            Ok(Self(text.to_ascii_lowercase()))
        } else {
            Err(Invalid::not(text, "a full git object id"))
        }
    }
}

const RAW_BYTES: u32 = 0x10_ff00;

impl RepoPath {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut path = String::with_capacity(bytes.len());
        let raw = |byte: u8| char::from_u32(RAW_BYTES + u32::from(byte));
        for chunk in bytes.utf8_chunks() {
            for c in chunk.valid().chars() {
                if u32::from(c) < RAW_BYTES {
                    path.push(c);
                } else {
                    // Left as it is, it would be read back as one raw byte.
                    path.extend(c.encode_utf8(&mut [0; 4]).bytes().filter_map(raw));
                }
            }
            path.extend(chunk.invalid().iter().copied().filter_map(raw));
        }
        Self(path)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.len());
        for c in self.0.chars() {
            match u32::from(c).checked_sub(RAW_BYTES) {
                Some(raw) => bytes.push(raw as u8),
                None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        bytes
    }

    pub fn join(&self, below: &RepoPath) -> Self {
        Self(format!("{self}/{below}"))
    }
}

impl Content {
    pub const SUBMODULE: &str = "160000";

    /// `None` for the zero mode, by which git means that nothing is there.
    pub fn new(mode: &str, object: &str) -> Option<Self> {
        mode.bytes()
            .any(|b| b != b'0')
            .then(|| Self(format!("{mode} {object}")))
    }

    pub fn mode_and_object(&self) -> (&str, &str) {
        self.0.split_once(' ').unwrap_or_default()
    }
}

/// One path that differs between two states of the code. A missing side means that it was not there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    pub path: RepoPath,
    #[serde(default, skip_serializing_if = "is_default")]
    pub before: Option<Content>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Option<Content>,
}

impl Change {
    pub fn is_of_submodule(&self) -> bool {
        self.before
            .iter()
            .chain(&self.after)
            .any(|content| content.mode_and_object().0 == Content::SUBMODULE)
    }

    pub fn same_result(&self, other: &Change) -> bool {
        self.path == other.path && self.after == other.after
    }
}

/// Names a state of the code. Equal trees are equal code, whatever was committed at the time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeRef {
    #[serde(default, skip_serializing_if = "is_default")]
    pub head: Option<Oid>,
    /// The tree that committing every dirty and untracked path would give.
    pub tree: Oid,
    /// Whether `tree` differs from `head`; if so, a `Code` record lists how.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dirty: bool,
}

impl CodeRef {
    /// For imported evidence: nobody knows which code that was about.
    pub fn unknown() -> Self {
        Self {
            head: None,
            tree: Oid::from_bytes(&[0; 20]),
            dirty: false,
        }
    }

    pub fn id(&self) -> CodeId {
        CodeId::from_bits(
            Digest::of_fields([self.head.as_deref().unwrap_or(""), &self.tree]).bits(),
        )
    }

    /// `3fa1c2d4`, or `3fa1c2d4 with uncommitted changes`.
    pub fn describe(&self) -> String {
        let head = self.head.as_ref().map_or("no commit yet", Oid::short);
        format!(
            "{head}{}",
            if self.dirty {
                " with uncommitted changes"
            } else {
                ""
            }
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    #[serde(flatten)]
    pub at: CodeRef,
    /// How the worktree differs from `head`, by path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
}
