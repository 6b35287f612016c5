//! loopx's own refs, when a power cut has torn them or left them locked.
//!
//! One torn ref stops `git fetch` and `git gc` for the whole repository, and git can neither list
//! nor delete it. So this goes to the files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::store::{Repo, Result, STATE_REF, StoreError};
use crate::sys::files;

const OWN_REFS: &str = "refs/loopx";
/// A running git holds a ref's lock for a few milliseconds.
const STALE_AFTER: Duration = Duration::from_secs(2);

impl Repo {
    /// The name of each ref below `refs/loopx/` that exists or is locked.
    pub(in crate::store) fn own_refs(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::from([STATE_REF.to_owned()]);
        add_loose_refs(&self.common_dir, OWN_REFS, &mut names);
        // Asked only for names, git does not open the objects.
        let list = ["for-each-ref", "--format=%(refname)", OWN_REFS];
        let listed = self.git(list).text().unwrap_or_default();
        names.extend(listed.lines().map(str::to_owned));
        names
    }

    /// Whether a ref exists, and names no commit that can be read.
    pub fn is_broken(&self, name: &str) -> bool {
        match self.read_ref(name) {
            Ok(Some(commit)) => self.commit(&commit).is_err(),
            Err(StoreError::BrokenRef(_)) => true,
            // A ref that may not be read just now is not known to be damaged.
            Ok(None) | Err(_) => false,
        }
    }

    pub fn remove_broken_ref(&self, name: &str) -> Result<()> {
        let loose = self.common_dir.join(name);
        if loose.is_file() {
            fs_err::remove_file(loose)?;
        }
        // An older value may be packed.
        if self.is_broken(name) {
            self.git(["update-ref", "--no-deref", "-d", name])
                .output()?;
        }
        Ok(())
    }

    /// The file that git creates in order to lock a ref.
    pub(in crate::store) fn lock_of(&self, name: &str) -> PathBuf {
        if self.uses_reftable() {
            self.common_dir.join("reftable/tables.list.lock")
        } else {
            self.common_dir.join(format!("{name}.lock"))
        }
    }

    /// A ref's lock, if no running git can be holding it. A fresh one is watched until that is known.
    pub(super) fn stale_lock(&self, name: &str) -> Option<PathBuf> {
        let lock = self.lock_of(name);
        let made_at = || lock.metadata().and_then(|file| file.modified()).ok();
        let first_seen = made_at()?;
        let age = first_seen.elapsed().unwrap_or_default();
        let started = Instant::now();
        while age + started.elapsed() < STALE_AFTER {
            std::thread::sleep(Duration::from_millis(20));
            if made_at()? != first_seen {
                return None;
            }
        }
        Some(lock)
    }

    /// Waits for a ref's lock to go, and removes it if it is stale. Returns whether it was.
    pub fn clear_lock(&self, name: &str) -> Result<bool> {
        let Some(lock) = self.stale_lock(name) else {
            return Ok(false);
        };
        files::remove_if_present(&lock)?;
        Ok(true)
    }
}

fn add_loose_refs(git_folder: &Path, below: &str, names: &mut BTreeSet<String>) {
    let entries = std::fs::read_dir(git_folder.join(below));
    for entry in entries.into_iter().flatten().flatten() {
        let name = format!("{below}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            add_loose_refs(git_folder, &name, names);
        } else {
            names.insert(name.strip_suffix(".lock").unwrap_or(&name).to_owned());
        }
    }
}
