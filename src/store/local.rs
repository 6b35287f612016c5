//! `.git/loopx/`: what this clone knows that is not state. Only `cache/` is free to delete.

use std::io;
use std::path::PathBuf;

use super::Repo;
use crate::model::{Digest, GateId, Oid};
use crate::sys::files;

/// How many check logs are kept.
const MAX_LOGS: usize = 200;

pub struct Local {
    pub folder: PathBuf,
}

/// A commit that is known to be valid, with its history.
#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    /// The store's identity.
    pub root: Oid,
    pub commit: Oid,
    /// How many commits lead up to it, itself included.
    pub length: usize,
}

impl Local {
    pub(super) fn new(repo: &Repo) -> Self {
        Self { folder: repo.common_dir.join("loopx") }
    }

    pub(super) fn cache_file(&self) -> PathBuf {
        self.folder.join("cache/objects")
    }

    /// A pin that is missing or torn only means that everything is verified again.
    pub(super) fn pin(&self) -> Option<Pin> {
        let text = std::fs::read_to_string(self.folder.join("verified")).ok()?;
        let mut words = text.strip_suffix('\n')?.split(' ');
        Some(Pin {
            root: words.next()?.parse().ok()?,
            commit: words.next()?.parse().ok()?,
            length: words.next()?.parse().ok()?,
        })
    }

    pub(super) fn set_pin(&self, pin: &Pin) -> io::Result<()> {
        files::replace(
            &self.folder.join("verified"),
            format!("{} {} {}\n", pin.root, pin.commit, pin.length).as_bytes(),
        )
    }

    /// As `set_pin`, where failing only costs the next command some verifying.
    pub(super) fn try_pin(&self, pin: &Pin) {
        self.set_pin(pin).unwrap_or_else(|error| tracing::debug!(%error, "the verified tip was not noted"));
    }

    /// Notes that a command was written from this clone. The state cannot say so: anyone could claim it there.
    pub fn own_command(&self, digest: &Digest) -> io::Result<()> {
        files::replace(&self.folder.join("commands").join(digest.hex()), b"")
    }

    pub fn wrote_command(&self, digest: &Digest) -> bool {
        self.folder.join("commands").join(digest.hex()).exists()
    }

    /// Held while a gate's command runs.
    pub fn effect_lock(&self, gate: GateId) -> PathBuf {
        self.folder.join(format!("effects/{gate}"))
    }

    pub fn logs(&self) -> PathBuf {
        self.folder.join("logs")
    }

    /// Where the output with this digest is kept, if it was made here and is recent.
    pub fn log_file(&self, digest: &Digest) -> PathBuf {
        self.logs().join(format!("{}.log", &digest.hex()[..16]))
    }

    /// Removes the older half of the logs once there are too many.
    pub fn trim_logs(&self) {
        let entries: Vec<_> = std::fs::read_dir(self.logs()).into_iter().flatten().flatten().collect();
        if entries.len() > MAX_LOGS {
            let mut by_age: Vec<_> = entries
                .iter()
                .map(|entry| (entry.metadata().and_then(|file| file.modified()).ok(), entry.path()))
                .collect();
            by_age.sort();
            by_age.iter().take(MAX_LOGS / 2).for_each(|(_, path)| drop(std::fs::remove_file(path)));
        }
    }
}
