//! The state ref: reading it, verifying it, and moving it by one signed commit at a time.

pub mod cache;
mod encode;
mod error;
pub mod git;
mod history;
pub mod keys;
mod local;
mod past;
mod read;
mod repair;
pub mod share;
mod verify;
mod write;
pub mod yaml;

use std::cell::RefCell;

pub use crate::store::git::refs::STATE_REF;
pub use crate::store::git::remote::Remote;
pub use crate::store::git::repo::Repo;
pub use crate::store::share::merge::Merger;
pub use crate::store::share::{Distance, Pulled, RecoveryMode, RemoteState};
pub use error::StoreError;
pub use history::Commit;
pub use local::{LastTick, Local, LocalRecord, NoticeChannel};
pub use read::{Snapshot, Version};
pub use repair::{Backup, NewRoot, Redaction};
pub use verify::VerifyProgress;
pub use write::{Lock, UnsignedCommit};

pub type Result<T> = std::result::Result<T, StoreError>;

pub struct Store {
    pub repo: Repo,
    pub local: Local,
    cache: RefCell<cache::Cache>,
    /// Whether reads may keep what they learn: the cache and the last verified tip.
    remembers: bool,
}

impl Store {
    pub fn new(repo: Repo) -> Self {
        let local = Local::new(&repo);
        Self {
            cache: RefCell::new(cache::Cache::open(Some(local.cache_file()))),
            repo,
            local,
            remembers: true,
        }
    }

    /// A store that believes no cache and writes nothing, for checking the real thing.
    pub fn uncached(repo: Repo) -> Self {
        Self {
            local: Local::new(&repo),
            cache: RefCell::new(cache::Cache::open(None)),
            repo,
            remembers: false,
        }
    }
}
