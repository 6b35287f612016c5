//! The code in the worktree, and the commands that run on it. Only `commit` touches the index, and only it and `keep`
//! store an object.

mod commit;
mod compare;
mod evidence;
mod handed;
mod keep;
mod observe;
mod pulled;
mod range;
mod run;

use std::path::Path;

pub use range::{CodeCommit, Lines};
pub use run::Launch;

use crate::model::{Digest, ErrorCode, Explain, Explanation, GitStep, Hint, LocationHash, Place};
use crate::store::{Repo, StoreError};
use crate::sys::git::GitError;
use crate::sys::{files, machine};

#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error("this is a bare repository, and turns need a worktree")]
    Bare,
    #[error("more than {0} files are uncommitted; commit them, or ignore what is generated")]
    TooManyChanges(usize),
    #[error("interrupted; the command was ended, and nothing was recorded")]
    Interrupted,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<GitError> for WorkspaceError {
    fn from(error: GitError) -> Self {
        Self::Store(error.into())
    }
}

impl Explain for WorkspaceError {
    fn explain(&self) -> Explanation {
        match self {
            Self::Bare => ErrorCode::NotARepository.next(GitStep::ListWorktrees),
            Self::TooManyChanges(_) => ErrorCode::LimitExceeded.next(GitStep::ShortStatus),
            Self::Interrupted => ErrorCode::Interrupted.next(Hint::Retry),
            // An object that cannot be read here is the code's, and `repair` would not help.
            Self::Store(StoreError::Object { .. }) => {
                ErrorCode::GitFailed.next(GitStep::CheckObjects)
            }
            Self::Store(error) => error.explain(),
        }
    }
}

type Result<T> = std::result::Result<T, WorkspaceError>;

#[derive(Clone, Copy)]
pub struct Workspace<'a> {
    repo: &'a Repo,
    pub top: &'a Path,
}

impl<'a> Workspace<'a> {
    pub fn of(repo: &'a Repo) -> Result<Self> {
        Ok(Self {
            repo,
            top: repo.top.as_deref().ok_or(WorkspaceError::Bare)?,
        })
    }
}

/// Digests, so that the state names no machine and no path.
pub fn place(repo: &Repo) -> Place {
    let machine = machine::identity();
    let mark = |of: &[u8]| {
        LocationHash(Digest::of(&[machine.as_bytes(), of].concat()).hex()[..16].to_owned())
    };
    let boot = repo
        .env
        .test_var("LOOPX_TEST_BOOT")
        .map(str::to_owned)
        .or_else(machine::boot);
    Place {
        clone: mark(files::path_bytes(&repo.common_dir)),
        worktree: mark(files::path_bytes(&repo.git_dir)),
        boot: boot.map(|boot| mark(boot.as_bytes())),
    }
}
