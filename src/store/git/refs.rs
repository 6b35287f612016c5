//! Reading the state ref, and swapping it.
//!
//! The swap is git's own. gix compares against a snapshot of `packed-refs` taken before its lock, which loses
//! updates beside `git pack-refs`, and it cannot read reftable.

use std::io::{Read, Seek, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::model::Oid;
use crate::store::git::repo::to_oid;
use crate::store::{Lock, Repo, Result, StoreError};
use crate::sys::git::{GitError, Running};
use crate::sys::{fault, files};

pub const STATE_REF: &str = "refs/loopx/state";

/// How long to wait for a lock that git holds.
const PATIENCE: Duration = Duration::from_secs(5);
/// No running git keeps a ref locked this long, so such a lock was left by a power cut.
const ABANDONED: Duration = Duration::from_secs(600);

impl Repo {
    /// The loose file first, and a fresh `packed-refs` second: `git pack-refs` writes the one before it removes the other.
    pub fn read_ref(&self, name: &str) -> Result<Option<Oid>> {
        let damaged = |problem: String| StoreError::Damaged {
            path: name.to_owned(),
            problem,
        };
        if self.uses_reftable() {
            let found = self
                .git(["for-each-ref", "--format=%(objectname)", name])
                .text()?;
            return Ok(found.lines().next().and_then(|line| line.parse().ok()));
        }
        if let Some(loose) = files::read_if_present(&self.common_dir.join(name))? {
            return String::from_utf8_lossy(&loose)
                .trim()
                .parse()
                .map(Some)
                .map_err(|_| damaged("it does not name a commit".to_owned()));
        }
        fault::point(&self.env, "between-ref-reads");
        let Some(packed) = self
            .gix
            .refs
            .open_packed_buffer()
            .map_err(|error| damaged(error.to_string()))?
        else {
            return Ok(None);
        };
        Ok(packed
            .try_find(name)
            .map_err(|error| damaged(error.to_string()))?
            .map(|found| to_oid(&found.target())))
    }

    /// Moves the state ref from `old` to `new`. False if it no longer stood at `old`.
    pub fn swap(&self, lock: &Lock, old: Option<&Oid>, new: &Oid) -> Result<bool> {
        // The lock file says what its holder is swapping to, so that the next holder can tell a dead swap's leftovers.
        let (mut file, mut unfinished) = (&lock.file, String::new());
        file.rewind()?;
        file.read_to_string(&mut unfinished).unwrap_or_default();
        if !unfinished.is_empty() {
            self.clear_dead_swap(&unfinished);
        }
        file.rewind()?;
        file.write_all(new.as_bytes())?;
        let swapped = self.update_ref(lock, old, new);
        file.set_len(0)?;
        swapped
    }

    pub fn start_swapper(&self, lock: &Lock) -> std::result::Result<Running, GitError> {
        self.git([
            "-c",
            "core.fsync=reference",
            "update-ref",
            "--no-deref",
            "--stdin",
        ])
        .spawn_holding(&lock.file)
    }

    fn update_ref(&self, lock: &Lock, old: Option<&Oid>, new: &Oid) -> Result<bool> {
        let order = match old {
            Some(old) => format!("update {STATE_REF} {new} {old}\n"),
            None => format!("create {STATE_REF} {new}\n"),
        };
        let started = Instant::now();
        loop {
            fault::point(&self.env, "before-swap");
            let git = lock
                .swapper
                .take()
                .map_or_else(|| self.start_swapper(lock), Ok);
            let Err(error) = git.and_then(|git| git.finish_with(&order)) else {
                return Ok(true);
            };
            if matches!(error, GitError::Killed { .. }) {
                self.clear_dead_swap(new);
            }
            match self.read_ref(STATE_REF)? {
                Some(tip) if tip == *new => return Ok(true),
                tip if tip.as_ref() != old => return Ok(false),
                _ => {}
            }
            self.wait_out(error, started)?;
        }
    }

    /// Returns when a failed swap is worth another try.
    fn wait_out(&self, error: GitError, started: Instant) -> Result<()> {
        // `git pack-refs` holds the lock for a moment, and removes the ref's empty folder.
        let passing = [
            "File exists",
            "No such file",
            "unable to create directory",
            "cannot lock references",
            "data is locked",
        ];
        let may_pass = matches!(&error, GitError::Failed { stderr, .. } if passing.iter().any(|words| stderr.contains(words)));
        let lock = self.git_lock();
        // git's words for a folder that it may not write are those for one that is busy.
        let folder = lock.ancestors().skip(1).find(|folder| folder.is_dir());
        if let Some(folder) = folder.filter(|folder| files::denies_writes(folder)) {
            return Err(StoreError::ReadOnly(format!(
                "{} cannot be written",
                folder.display()
            )));
        } else if !may_pass || (!lock.exists() && started.elapsed() > PATIENCE) {
            return Err(error.into());
        } else if self.git_lock_age().is_some_and(|age| age > ABANDONED) {
            fs_err::remove_file(lock)?;
        } else if started.elapsed() > PATIENCE {
            let lock = lock.display();
            return Err(StoreError::Busy(format!(
                "another git process holds {lock}; if none is running, remove that file"
            )));
        }
        std::thread::sleep(Duration::from_millis(2));
        Ok(())
    }

    fn git_lock(&self) -> PathBuf {
        self.common_dir.join(if self.uses_reftable() {
            "reftable/tables.list.lock".to_owned()
        } else {
            format!("{STATE_REF}.lock")
        })
    }

    fn git_lock_age(&self) -> Option<Duration> {
        self.git_lock()
            .metadata()
            .ok()?
            .modified()
            .ok()?
            .elapsed()
            .ok()
    }

    /// Removes git's lock if the swap to `target` died holding it. That git held our lock too, so it is not running.
    fn clear_dead_swap(&self, target: &str) {
        let started = Instant::now();
        while let Ok(content) = std::fs::read_to_string(self.git_lock()) {
            // A lock that names another commit is another writer's. Reftable's names no commit.
            if !self.uses_reftable() && !target.starts_with(content.trim()) {
                return;
            }
            // An empty lock could be a live git's, so it gets a moment to go by itself.
            if content.trim() == target || started.elapsed() > Duration::from_secs(1) {
                return drop(std::fs::remove_file(self.git_lock()));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
