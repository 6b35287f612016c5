//! The project's code, as the state refers to it.
//!
//! The state holds no source files. A [`CodeRef`] names the exact code that a turn or a check saw,
//! committed or not, by git's ids. `change` lists how two states of the code differ, `glob` picks
//! out paths, `command` is what runs on the code, and `digest` has the hashes. The `workspace` room
//! makes all of these from a real worktree.

pub mod branch;
pub mod change;
pub mod command;
pub mod digest;
pub mod glob;

use serde::{Deserialize, Serialize};

use crate::model::{Change, CodeId, Digest, Id, Oid, is_default, word_enum};

/// Names a state of the code. Equal trees are equal code, whatever was committed at the time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeRef {
    /// None in a repository that has no commit yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub head: Option<Oid>,
    /// The tree that committing every dirty and untracked path would give.
    pub tree: Oid,
    /// Whether `tree` differs from `head`'s. If so, a [`Code`] record lists how.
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

    /// The id of this code's [`Code`] record. Equal code has one id on every machine.
    pub fn id(&self) -> CodeId {
        let head = self.head.as_deref().unwrap_or("");
        CodeId::from_bits(Digest::of_fields([head, &self.tree]).bits())
    }

    /// `3fa1c2d4`, or `3fa1c2d4 with uncommitted changes`.
    pub fn describe(&self) -> String {
        let head = self.head.as_ref().map_or("no commit yet", Oid::short);
        if self.dirty {
            format!("{head} with uncommitted changes")
        } else {
            head.to_owned()
        }
    }
}

word_enum! {
    /// Something that git is in the middle of. The worktree then holds nobody's finished code.
    UnfinishedGit {
        Rebase = "rebase",
        Merge = "merge",
        CherryPick = "cherry-pick",
        Am = "am",
        /// Paths are unmerged, as a `git stash pop` can leave them.
        Conflict = "conflict",
    }
}

/// The uncommitted part of a state of the code.
///
/// loopx adds one when another record first refers to dirty code, so that what a turn changed can
/// be worked out later. It lists the ids of the files' contents, and not the contents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    #[serde(flatten)]
    pub at: CodeRef,
    /// How the worktree differs from `head`, by path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
}
