//! A difference at one path between two states of the code.

use serde::{Deserialize, Serialize};

use crate::model::Invalid;
use crate::model::macros::string_newtypes;
use crate::model::text::secrets;

/// The most changes in one record. Even with long paths, that fits in one file of the state.
pub const MAX_CHANGES_PER_RECORD: usize = 20_000;

/// One path that differs between two states of the code. A side is None if nothing was there.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    pub path: RepoPath,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

impl Change {
    /// Whether the path is a submodule on either side.
    pub fn is_of_submodule(&self) -> bool {
        let mut sides = self.before.iter().chain(&self.after);
        sides.any(Content::is_submodule)
    }

    /// The change that undoes this one.
    pub fn reversed(&self) -> Change {
        Change {
            path: self.path.clone(),
            before: self.after.clone(),
            after: self.before.clone(),
        }
    }

    /// Whether both leave the same content at the same path, whatever was there before.
    pub fn same_result(&self, other: &Change) -> bool {
        self.path == other.path && self.after == other.after
    }
}

/// A path from the top of the worktree.
///
/// A file name can be any bytes, and the state is UTF-8. So each byte that is not UTF-8 is held as
/// a private-use character, from which [`RepoPath::to_bytes`] restores it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath(String);

/// What a path holds: git's mode and object id, as `100644 e69de29…`.
///
/// It is kept as the one string that is stored, since redaction can leave it without two parts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Content(String);

string_newtypes!(RepoPath, Content);

/// The private-use character that stands for the byte 0. The last 256 code points stand for bytes.
const FIRST_BYTE_CHAR: u32 = 0x10_ff00;

fn char_for_byte(byte: u8) -> char {
    char::from_u32(FIRST_BYTE_CHAR + u32::from(byte)).expect("the last 256 code points are valid")
}

/// The byte that a character stands for, if it stands for one.
fn byte_for_char(c: char) -> Option<u8> {
    let offset = u32::from(c).checked_sub(FIRST_BYTE_CHAR)?;
    u8::try_from(offset).ok()
}

impl RepoPath {
    /// Every string stands for some bytes, so there is nothing to refuse.
    fn checked(text: &str) -> Result<Self, Invalid> {
        Ok(Self(text.to_owned()))
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut path = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            for c in chunk.valid().chars() {
                if byte_for_char(c).is_some() {
                    // Left as it is, it would be restored as the one byte that it stands for.
                    path.extend(c.encode_utf8(&mut [0; 4]).bytes().map(char_for_byte));
                } else {
                    path.push(c);
                }
            }
            path.extend(chunk.invalid().iter().copied().map(char_for_byte));
        }
        Self(path)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.len());
        for c in self.0.chars() {
            match byte_for_char(c) {
                Some(byte) => bytes.push(byte),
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
    /// The mode that git gives a submodule.
    pub const SUBMODULE: &str = "160000";

    fn checked(text: &str) -> Result<Self, Invalid> {
        if !text.contains(' ') && !secrets::is_redacted(text) {
            return Err(Invalid::not(text, "a git mode and an object id"));
        }
        Ok(Self(text.to_owned()))
    }

    /// None for the mode of all zeros, by which git means that nothing is there.
    pub fn new(mode: &str, object: &str) -> Option<Self> {
        if mode.bytes().all(|digit| digit == b'0') {
            return None;
        }
        let content = Self::checked(&format!("{mode} {object}"));
        Some(content.expect("it has both parts"))
    }

    /// Both are empty if redaction joined them.
    pub fn mode_and_object(&self) -> (&str, &str) {
        self.0.split_once(' ').unwrap_or_default()
    }

    pub fn is_submodule(&self) -> bool {
        let (mode, _) = self.mode_and_object();
        mode == Self::SUBMODULE
    }
}

#[cfg(test)]
mod tests {
    use super::RepoPath;

    #[test]
    fn any_file_name_is_restored_to_its_bytes() {
        let names: [&[u8]; 4] = [
            b"src/app.css",
            "样式.css".as_bytes(),
            b"caf\xe9\xff",
            "\u{10ffe9}".as_bytes(),
        ];
        for name in names {
            assert_eq!(RepoPath::from_bytes(name).to_bytes(), name);
        }
    }
}
