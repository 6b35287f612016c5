//! Objects already read, by id: trees as they are, and records in a form that decodes fast.
//!
//! An id names its content, so an entry is never stale. A torn or foreign file is an empty cache.

use std::ops::Range;
use std::path::PathBuf;

use gix::ObjectId;

use crate::sys::files;

#[derive(Default)]
pub struct Cache {
    file: Option<PathBuf>,
    loaded: bool,
    /// The file, then what was added since. An entry is an id's length, the id, a length and the data.
    bytes: Vec<u8>,
    entries: gix::hashtable::HashMap<ObjectId, Entry>,
    misses: usize,
}

struct Entry {
    data: Range<usize>,
    used: bool,
}

/// Ties the file to the program that wrote it, whose records may have had other fields.
fn stamp() -> Vec<u8> {
    let program = std::env::current_exe().and_then(std::fs::metadata).map(|file| (file.len(), file.modified().ok()));
    format!("loopx {} {:?}\n", env!("CARGO_PKG_VERSION"), program.ok()).into_bytes()
}

impl Cache {
    pub fn open(file: PathBuf) -> Self {
        Self { file: Some(file), ..Self::default() }
    }

    fn load(&mut self) -> Option<()> {
        let bytes = std::fs::read(self.file.as_ref()?).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        let mut rest =
            body.strip_prefix(&stamp()[..]).filter(|_| crc32fast::hash(body) == u32::from_le_bytes(*checksum))?;
        let mut entries = gix::hashtable::HashMap::with_capacity_and_hasher(rest.len() / 128, Default::default());
        while let Some((id_length, after)) = rest.split_first() {
            let (id, after) = after.split_at_checked(usize::from(*id_length))?;
            let (length, after) = after.split_first_chunk()?;
            let (start, length) = (body.len() - after.len(), u32::from_le_bytes(*length) as usize);
            rest = after.get(length..)?;
            entries.insert(ObjectId::try_from(id).ok()?, Entry { data: start..start + length, used: false });
        }
        (self.bytes, self.entries) = (bytes, entries);
        Some(())
    }

    pub fn get(&mut self, id: &gix::oid) -> Option<&[u8]> {
        if !std::mem::replace(&mut self.loaded, true) {
            self.load();
        }
        let entry = self.entries.get_mut(&id.to_owned())?;
        entry.used = true;
        self.bytes.get(entry.data.clone())
    }

    pub fn put(&mut self, id: &gix::oid, data: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(data);
        self.entries.insert(id.to_owned(), Entry { data: start..self.bytes.len(), used: true });
        self.misses += 1;
    }

    /// Keeps what was used, once the misses cost more than writing would. Failing to is no error.
    pub fn save(&mut self) {
        let Some(file) = self.file.as_ref().filter(|_| self.misses >= 24 + self.entries.len() / 250) else { return };
        let mut bytes = stamp();
        for (id, entry) in self.entries.iter().filter(|(_, entry)| entry.used) {
            bytes.push(id.as_bytes().len() as u8);
            bytes.extend_from_slice(id.as_bytes());
            bytes.extend_from_slice(&(entry.data.len() as u32).to_le_bytes());
            bytes.extend_from_slice(&self.bytes[entry.data.clone()]);
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        if let Err(error) = files::replace(file, &bytes) {
            tracing::debug!(%error, "the cache was not saved");
        }
        self.misses = 0;
    }
}
