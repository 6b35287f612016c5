//! What can go wrong with the repository or the state in it.

use std::io;
use std::path::PathBuf;

use crate::model::{
    ErrorCode, Explain, Explanation, FORMAT, GitStep, Hint, NextStep, Noun, Oid, PublicKey, Text,
    excerpt,
};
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
    #[error(
        "nothing was changed, because {path} could not be read back once written: {problem}. Correct the input that it is made from, and try again"
    )]
    WouldNotReadBack { path: String, problem: String },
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
        remote: crate::store::Remote,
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
    pub(super) fn on(self, remote: &crate::store::Remote) -> Self {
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
    pub fn is_about_remote(&self) -> bool {
        use ErrorCode::{
            OutcomeUnknown, RemoteDeleted, RemoteRefused, RemoteRewound, RemoteUnavailable,
        };
        matches!(
            self.explain().code,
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
    fn explain(&self) -> Explanation {
        let doctor = NextStep::Doctor;
        match self {
            Self::NotARepository(_) => ErrorCode::NotARepository.next(GitStep::Init),
            Self::Unopenable(_) => ErrorCode::NotARepository.next(GitStep::Status),
            Self::NotConnected => ErrorCode::NotConnected.next(NextStep::Connect),
            Self::ReadOnly(_) => ErrorCode::ReadOnlyGitDir.next(doctor),
            Self::Io(_) => ErrorCode::Io.next(doctor),
            Self::Git(error) => error.explain(),
            Self::Object { .. }
            | Self::Damaged { .. }
            | Self::BadCommit { .. }
            | Self::Rewound { .. } => ErrorCode::StateDamaged.next(NextStep::Repair),
            Self::DifferentRoot { .. } | Self::UnexpectedRoot { .. } => {
                ErrorCode::DifferentRoot.next(doctor)
            }
            Self::NewerFormat(_) => ErrorCode::NewerFormat.next(NextStep::Version),
            Self::TooLarge { .. } => ErrorCode::LimitExceeded.next(Hint::Help),
            Self::WouldNotReadBack { .. } => ErrorCode::InvalidInput.next(Hint::Help),
            Self::Busy(_) => ErrorCode::Busy.next(Hint::Retry),
            Self::UntrustedKey(key) => {
                ErrorCode::UntrustedKey.next(NextStep::Trust(key.to_string()))
            }
            Self::NoOwnerKey => ErrorCode::OwnerRequired.next(NextStep::List(Noun::Key)),
            Self::RemoteUnavailable { .. } | Self::ClaimNeedsRemote { .. } | Self::Offline => {
                ErrorCode::RemoteUnavailable.next(NextStep::Sync)
            }
            Self::NoRemote => ErrorCode::RemoteUnavailable.next(GitStep::ListRemotes),
            Self::RemoteRefused { .. } => {
                ErrorCode::RemoteRefused.next(NextStep::HelpOf(&["share"]))
            }
            Self::OutcomeUnknown { .. } => ErrorCode::OutcomeUnknown.next(NextStep::Sync),
            Self::RemoteRewound(_) => ErrorCode::RemoteRewound.next(NextStep::Sync),
            Self::RemoteDeleted(_) => ErrorCode::RemoteDeleted.next(NextStep::Share),
            Self::RemoteRoot { remote, found, .. } => {
                ErrorCode::DifferentRoot.next(remote.connect_step(found))
            }
            Self::RemoteInvalid { .. } => ErrorCode::StateDamaged.next(NextStep::RepairWithNewRoot),
            Self::MergeNeedsOwner => ErrorCode::OwnerRequired.next(NextStep::Sync),
            Self::RevokedCommits(_) => {
                ErrorCode::OwnerRequired.next(NextStep::SyncAcceptingRevoked)
            }
            Self::Signing(_) => ErrorCode::SigningFailed.next(doctor),
        }
    }
}
