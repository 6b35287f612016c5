//! What setup remembers of its edits, so that `--remove` can undo them.
//!
//! The record is a file in the worktree's git folder, so the keys of these types are a stored
//! format. Without it, as in a fresh clone, removal takes out only what is exactly loopx's.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::host::setup::entry::ConfigEntry;
use crate::host::setup::project::ProjectFiles;
use crate::sys::files;

#[derive(Default, Serialize, Deserialize)]
pub struct UndoRecord {
    /// By path from the top of the worktree. Hosts that share a file share its entry here.
    pub files: BTreeMap<PathBuf, RecordedChange>,
    /// The empty folders that the user had before setup wrote into them. Removal leaves them.
    pub folders: Vec<PathBuf>,
}

/// How setup changed one file.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedChange {
    /// The text without loopx's part. None if there was no file.
    pub before: Option<String>,
    /// The text that setup wrote.
    pub after: String,
    /// The entries that setup added to a config file, as opposed to those that it found there.
    pub added: Vec<ConfigEntry>,
}

impl UndoRecord {
    /// A record that is missing or damaged counts as empty.
    pub fn load(project: &ProjectFiles) -> Self {
        let Ok(bytes) = std::fs::read(record_file(project)) else {
            return Self::default();
        };
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Only the user can read the file, since the settings in it may hold secrets.
    pub fn save(&self, project: &ProjectFiles) -> io::Result<()> {
        let file = record_file(project);
        if self.files.is_empty() {
            if file.exists() {
                fs_err::remove_file(file)?;
            }
            return Ok(());
        }
        let bytes = serde_json::to_vec(self)?;
        let temporary = files::staged(&project.store.repo.git_dir, "tmp_", 0o600, &bytes)?;
        temporary.persist(file)?;
        Ok(())
    }
}

/// It is not in `.git/loopx/`, where an agent's sandbox may write. Otherwise an agent could choose
/// the text that the owner's `--remove` puts into the host's settings.
fn record_file(project: &ProjectFiles) -> PathBuf {
    project.store.repo.git_dir.join("loopx-setup.json")
}
