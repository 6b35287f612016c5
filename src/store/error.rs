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
    TooLarge {
        path: String,
        size: usize,
        limit: usize,
    },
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

    #[error("the remote {remote} cannot be reached: {problem}")]
    RemoteUnavailable { remote: Text, problem: Text },
    #[error(
        "a claim needs the remote, and {remote} cannot be reached: {problem}. With --offline the claim is provisional"
    )]
    ClaimNeedsRemote { remote: Text, problem: Text },
    #[error("the remote is not asked with --offline")]
    Offline,
    #[error(
        "no remote that can be reached has this state; name it with `loopx connect --remote NAME`, or have the owner share it"
    )]
    NoRemote,
    #[error(
        "the remote {remote} refused the push: {problem}. Check that you may push there and what its hooks want. \
         If it takes only branches, the owner runs `loopx share --branch`"
    )]
    RemoteRefused { remote: Text, problem: Text },
    #[error(
        "the push to {remote} may or may not have landed ({problem}), so nothing may be run on it; a sync will tell"
    )]
    OutcomeUnknown { remote: Text, problem: Text },
    #[error(
        "the state on the remote {0} was moved back. Everything here is kept, and a sync puts it back there"
    )]
    RemoteRewound(Text),
    #[error(
        "the state on the remote {0} was deleted. Everything here is kept; the owner can share it again, or run `loopx share --off`"
    )]
    RemoteDeleted(Text),
    #[error("{}", other_root(&remote.label(), pinned, found, *retires_ours))]
    RemoteRoot {
        remote: super::Remote,
        pinned: Oid,
        found: Oid,
        retires_ours: bool,
    },
    #[error("the state on {remote} has the root {}, not {wanted}; nothing was adopted", found.short())]
    UnexpectedRoot {
        remote: Text,
        wanted: String,
        found: Oid,
    },
    #[error(
        "the remote {remote} has a state that is not valid, and it was not taken in: {fault}. The owner replaces it with this"
    )]
    RemoteInvalid {
        remote: Text,
        fault: Box<StoreError>,
    },
    #[error(
        "the owner's files were changed both here and on the remote, so only an owner of both can merge them. Ask the owner to run this here"
    )]
    MergeNeedsOwner,
    #[error("commit {} was signed by a key that has since been revoked, and is taken in only on the owner's say", .0.short())]
    RevokedCommits(Oid),
}

fn other_root(remote: &str, pinned: &Oid, found: &Oid, retires_ours: bool) -> String {
    let (ours, theirs) = (pinned.short(), found.short());
    let (relation, advice) = match retires_ours {
        true => (
            "which says that it replaces",
            "Ask the owner whether that is so, then adopt it",
        ),
        false => (
            "and this clone has",
            "Two roots never merge: adopt the remote's, then bring these goals over with `loopx import store`",
        ),
    };
    format!("the state on {remote} has the root {theirs}, {relation} {ours}. {advice}")
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        if files::is_read_only(&error) {
            Self::ReadOnly(error.to_string())
        } else {
            Self::Io(error)
        }
    }
}

impl From<GitError> for StoreError {
    fn from(error: GitError) -> Self {
        match &error {
            GitError::Failed { verb, stderr }
                if matches!(&**verb, "update-ref" | "index-pack")
                    && [
                        "Read-only file system",
                        "Permission denied",
                        "unable to create directory",
                    ]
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
    /// A fault in what a remote sent is not one of this clone's state.
    pub(super) fn on(self, remote: &super::Remote) -> Self {
        if self.blocks_health() {
            Self::RemoteInvalid {
                remote: remote.label(),
                fault: Box::new(self),
            }
        } else {
            self
        }
    }

    /// Whether it is about the remote, and leaves this clone's state as it was.
    pub fn is_remotes(&self) -> bool {
        use ErrorCode::*;
        matches!(
            self.explain().0,
            RemoteUnavailable | RemoteRefused | RemoteRewound | RemoteDeleted | OutcomeUnknown
        ) || matches!(
            self,
            Self::RemoteRoot { .. }
                | Self::RemoteInvalid { .. }
                | Self::MergeNeedsOwner
                | Self::RevokedCommits(_)
        )
    }

    pub fn bad_commit(&self) -> Option<&Oid> {
        match self {
            Self::BadCommit { commit, .. } => Some(commit),
            Self::RemoteInvalid { fault, .. } => fault.bad_commit(),
            _ => None,
        }
    }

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
            Self::Object { .. }
            | Self::Damaged { .. }
            | Self::BadCommit { .. }
            | Self::Rewound { .. } => (ErrorCode::StateDamaged, Hint::run("loopx repair")),
            Self::DifferentRoot { .. } | Self::UnexpectedRoot { .. } => {
                (ErrorCode::DifferentRoot, doctor)
            }
            Self::NewerFormat(_) => (ErrorCode::NewerFormat, Hint::run("loopx --version")),
            Self::TooLarge { .. } => (ErrorCode::LimitExceeded, Hint::Help),
            Self::Busy(_) => (ErrorCode::Busy, Hint::Retry),
            Self::UntrustedKey(key) => (
                ErrorCode::UntrustedKey,
                Hint::Run(format!("loopx trust add '{key}'")),
            ),
            Self::NoOwnerKey => (ErrorCode::OwnerRequired, Hint::run("loopx trust list")),
            Self::RemoteUnavailable { .. } | Self::ClaimNeedsRemote { .. } | Self::Offline => {
                (ErrorCode::RemoteUnavailable, Hint::run("loopx sync"))
            }
            Self::NoRemote => (ErrorCode::RemoteUnavailable, Hint::run("git remote -v")),
            Self::RemoteRefused { .. } => {
                (ErrorCode::RemoteRefused, Hint::run("loopx share --help"))
            }
            Self::OutcomeUnknown { .. } => (ErrorCode::OutcomeUnknown, Hint::run("loopx sync")),
            Self::RemoteRewound(_) => (ErrorCode::RemoteRewound, Hint::run("loopx sync")),
            Self::RemoteDeleted(_) => (ErrorCode::RemoteDeleted, Hint::run("loopx share")),
            Self::RemoteRoot { remote, found, .. } => (
                ErrorCode::DifferentRoot,
                Hint::Run(format!(
                    "loopx connect {} --root {found}",
                    remote.connect_flags()
                )),
            ),
            Self::RemoteInvalid { .. } => (
                ErrorCode::StateDamaged,
                Hint::run("loopx repair --new-root"),
            ),
            Self::MergeNeedsOwner => (ErrorCode::OwnerRequired, Hint::run("loopx sync")),
            Self::RevokedCommits(_) => (
                ErrorCode::OwnerRequired,
                Hint::run("loopx sync --accept-revoked"),
            ),
            Self::Signing(_) => (ErrorCode::SigningFailed, doctor),
        }
    }
}
