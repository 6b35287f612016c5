//! The ids of large uncommitted files, remembered so that one which is left alone is hashed once.
//!
//! git's index does this for tracked files, and by the same means: a file whose size, times and
//! inode are unchanged is taken to be unchanged.

use std::fs::Metadata;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::model::Oid;
use crate::store::{Local, LocalRecord};
use crate::sys::files;
use crate::workspace::Workspace;
use crate::workspace::observe::MAX_READ_BYTES;

/// A large file, as it was before it was hashed.
pub(super) struct LargeFile {
    local: Local,
    path: String,
    stamp: String,
}

#[derive(Serialize, Deserialize)]
struct KnownId {
    stamp: String,
    id: Oid,
}

impl Workspace<'_> {
    /// None for a small file, and for one so fresh that a further write might not show.
    pub(super) fn large_file(&self, file: &Path, metadata: &Metadata) -> Option<LargeFile> {
        if metadata.len() <= MAX_READ_BYTES as u64 {
            return None;
        }
        Some(LargeFile {
            stamp: files::settled_stamp(metadata)?,
            local: Local::new(self.repo),
            path: file.to_string_lossy().into_owned(),
        })
    }
}

impl LargeFile {
    pub fn known_id(&self) -> Option<Oid> {
        let known: KnownId = self.local.load(LocalRecord::LargeFile(&self.path))?;
        (known.stamp == self.stamp).then_some(known.id)
    }

    /// Where `.git` is read-only, the file is simply hashed again next time.
    pub fn remember(&self, id: &str) {
        if let Ok(id) = id.parse() {
            let stamp = self.stamp.clone();
            let record = LocalRecord::LargeFile(&self.path);
            let _ = self.local.save(record, &KnownId { stamp, id });
        }
    }
}
