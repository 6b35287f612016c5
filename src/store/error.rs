//! What can go wrong with the repository or the state in it.

use std::io;
use std::path::PathBuf;

use crate::model::*;
use crate::sys::files;
use crate::sys::git::GitError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{} is not inside a git repository", .0.display())]
    NotARepository(PathBuf),
    #[error("the repository cannot be opened: {0}")]
    Unopenable(String),
    #[error("this repository has no loopx state yet")]
    NotConnected,
    #[error(
        "the git folder is read-only here ({0}). Reads work; a write needs .git/objects, .git/refs/loopx (or \
         .git/reftable) and .git/loopx. Ask the owner to make those three writable in the sandbox (Codex: --add-dir; \
         Claude Code: sandbox.filesystem.allowWrite), or to run loopx outside it"
    )]
    ReadOnly(String),
    #[error(transparent)]
    Io(io::Error),
    #[error(transparent)]
    Git(GitError),
    #[error("the git object {id} cannot be read: {problem}")]
    Object { id: Oid, problem: String },
    #[error("{path} in the state is damaged: {problem}")]
    Damaged { path: String, problem: String },
    #[error("commit {} of the state is not valid: {fault}", commit.short())]
    BadCommit { commit: Oid, fault: String },
    #[error("the state ref {}, and what led up to {} would be lost", if *deleted { "was deleted" } else { "was moved back or aside" }, verified.short())]
    Rewound { verified: Oid, deleted: bool },
    #[error("the state has the root {}, but this clone is pinned to {}; two roots never merge", found.short(), pinned.short())]
    DifferentRoot { pinned: Oid, found: Oid },
    #[error("the state has format {0}, and this loopx reads formats up to {FORMAT}; upgrade loopx")]
    NewerFormat(u32),
    #[error("{path} would be {size} bytes, and a file in the state holds at most {limit}")]
    TooLarge { path: String, size: usize, limit: usize },
    #[error("{0}")]
    Busy(String),
    #[error("this state does not trust this machine's agent key. Ask the owner to run this")]
    UntrustedKey(PublicKey),
    #[error(
        "this needs an owner key of this state, and there is none in the key folder, in LOOPX_OWNER_KEY or in ssh-agent"
    )]
    NoOwnerKey,
    #[error("{0}; nothing was changed")]
    Signing(String),
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        if files::is_read_only(&error) { Self::ReadOnly(error.to_string()) } else { Self::Io(error) }
    }
}

impl From<GitError> for StoreError {
    fn from(error: GitError) -> Self {
        match &error {
            GitError::Failed { verb, stderr }
                if matches!(&**verb, "update-ref" | "index-pack")
                    && ["Read-only file system", "Permission denied", "unable to create directory"]
                        .iter()
                        .any(|words| stderr.contains(words)) =>
            {
                Self::ReadOnly(excerpt(stderr, 200))
            }
            _ => Self::Git(error),
        }
    }
}

impl StoreError {
    /// Whether the state itself is at fault, so that no turn may run until it is repaired.
    pub fn blocks_health(&self) -> bool {
        matches!(
            self,
            Self::Object { .. }
                | Self::Damaged { .. }
                | Self::BadCommit { .. }
                | Self::Rewound { .. }
                | Self::DifferentRoot { .. }
        )
    }
}

impl Explain for StoreError {
    fn explain(&self) -> (ErrorCode, Hint) {
        let doctor = Hint::run("loopx doctor");
        match self {
            Self::NotARepository(_) => (ErrorCode::NotARepository, Hint::run("git init")),
            Self::Unopenable(_) => (ErrorCode::NotARepository, Hint::run("git status")),
            Self::NotConnected => (ErrorCode::NotConnected, Hint::run("loopx connect")),
            Self::ReadOnly(_) => (ErrorCode::ReadOnlyGitDir, doctor),
            Self::Io(_) => (ErrorCode::Io, doctor),
            Self::Git(error) => error.explain(),
            Self::Object { .. } | Self::Damaged { .. } | Self::BadCommit { .. } | Self::Rewound { .. } => {
                (ErrorCode::StateDamaged, Hint::run("loopx repair"))
            }
            Self::DifferentRoot { .. } => (ErrorCode::DifferentRoot, doctor),
            Self::NewerFormat(_) => (ErrorCode::NewerFormat, Hint::run("cargo install loopx")),
            Self::TooLarge { .. } => (ErrorCode::LimitExceeded, Hint::Help),
            Self::Busy(_) => (ErrorCode::Busy, Hint::Retry),
            Self::UntrustedKey(key) => (ErrorCode::UntrustedKey, Hint::Run(format!("loopx trust add '{key}'"))),
            Self::NoOwnerKey => (ErrorCode::OwnerRequired, Hint::run("loopx trust list")),
            Self::Signing(_) => (ErrorCode::SigningFailed, doctor),
        }
    }
}
