//! A file of objects that were read before: trees as they are, and records in a form that decodes
//! faster than YAML. It is safe to delete.
//!
//! An entry names the git object that it was made from, so it is never stale. The file is a stamp
//! of the program that wrote it, and then a log of entries, each with a checksum. A reader takes
//! the entries up to the first bad one. New entries are appended when the [`Cache`] is dropped. The
//! file is written anew if it is torn, is another program's, or is more than a third waste.
//!
//! `shard` has the form in which todos are kept.

mod bytes;
pub mod shard;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use gix::ObjectId;

pub use self::bytes::Bytes;
use crate::sys::files;

/// So little waste is never worth a rewrite.
const SLACK_BYTES: usize = 64 << 10;
/// About what an entry takes in the file, beside its data.
const ENTRY_OVERHEAD_BYTES: usize = 32;
/// An entry starts with the length and the checksum of its body, of four bytes each.
const FRAME_BYTES: usize = 8;

/// The cache of one command. Its file is read at the first [`Cache::get`].
pub struct Cache {
    /// None if it is kept only in memory.
    file: Option<PathBuf>,
    has_loaded: bool,
    /// The file's length, if all of the file was good.
    intact_length: Option<usize>,
    entries: gix::hashtable::HashMap<ObjectId, CacheEntry>,
    /// Set this once a whole state has been read. Only then is an unused entry known to be waste.
    pub is_worth_saving: bool,
}

struct CacheEntry {
    data: Bytes,
    /// This command has read or added it.
    is_used: bool,
    /// It is not in the file.
    is_new: bool,
}

impl Cache {
    pub fn open(file: Option<PathBuf>) -> Self {
        Self {
            file,
            has_loaded: false,
            intact_length: None,
            entries: Default::default(),
            is_worth_saving: false,
        }
    }

    pub fn get(&mut self, key: &gix::oid) -> Option<Bytes> {
        if !self.has_loaded {
            self.has_loaded = true;
            self.load();
        }
        let entry = self.entries.get_mut(&key.to_owned())?;
        entry.is_used = true;
        Some(entry.data.clone())
    }

    /// Has the next [`Cache::get`] take in what other processes have added to the file.
    pub fn look_again(&mut self) {
        self.has_loaded = false;
    }

    /// Every entry in the file, for a repair that looks for what git has lost.
    pub fn all(mut self) -> Vec<Bytes> {
        self.load();
        self.entries.values().map(|it| it.data.clone()).collect()
    }

    /// Returns the data as [`Cache::get`] would.
    pub fn put(&mut self, key: &gix::oid, data: Vec<u8>) -> Bytes {
        let data = Bytes::from(data);
        let entry = CacheEntry {
            data: data.clone(),
            is_used: true,
            is_new: true,
        };
        self.entries.insert(key.to_owned(), entry);
        data
    }

    /// A file that is missing or another program's leaves the cache empty.
    fn load(&mut self) {
        self.intact_length = None;
        let Some(Ok(content)) = self.file.as_ref().map(fs::read) else {
            return;
        };
        let content = Bytes::from(content);
        let stamp = program_stamp();
        if !content.starts_with(&stamp) {
            return;
        }
        let mut offset = stamp.len();
        while let Some(decoded) = decode_entry(&content, offset) {
            let entry = CacheEntry {
                data: decoded.data,
                is_used: false,
                is_new: false,
            };
            self.entries.insert(decoded.key, entry);
            offset = decoded.end;
        }
        if offset == content.len() {
            self.intact_length = Some(offset);
        }
    }

    fn save(&self) -> io::Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        if !self.is_worth_saving || !self.entries.values().any(|entry| entry.is_new) {
            return Ok(());
        }
        if self.needs_rewriting() {
            let mut content = program_stamp();
            self.encode(|entry| entry.is_used, &mut content);
            files::replace(file, &content)
        } else {
            self.append_new_entries(file)
        }
    }

    fn needs_rewriting(&self) -> bool {
        let Some(length) = self.intact_length else {
            return true;
        };
        let used: usize = self
            .entries
            .values()
            .filter(|entry| entry.is_used)
            .map(|entry| entry.data.len() + ENTRY_OVERHEAD_BYTES)
            .sum();
        length > used + used / 2 + SLACK_BYTES
    }

    fn append_new_entries(&self, file: &Path) -> io::Result<()> {
        let mut log = File::options().read(true).append(true).open(file)?;
        // Another build of loopx may have replaced the file since it was read.
        let stamp = program_stamp();
        let mut start_of_file = vec![0; stamp.len()];
        log.read_exact(&mut start_of_file)?;
        if start_of_file != stamp {
            return Ok(());
        }
        let mut new_entries = vec![];
        self.encode(|entry| entry.is_new, &mut new_entries);
        log.write_all(&new_entries)
    }

    fn encode(&self, is_wanted: fn(&CacheEntry) -> bool, out: &mut Vec<u8>) {
        for (key, entry) in self.entries.iter() {
            if is_wanted(entry) {
                encode_entry(key, &entry.data, out);
            }
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if let Err(error) = self.save() {
            tracing::debug!(%error, "the cache was not saved");
        }
    }
}

/// Ties the file to the build that wrote it, since another build's records may have other fields.
fn program_stamp() -> Vec<u8> {
    let program = std::env::current_exe().and_then(fs::metadata).ok();
    let size_and_time = program.map(|file| (file.len(), file.modified().ok()));
    format!("loopx {} {size_and_time:?}\n", env!("CARGO_PKG_VERSION")).into_bytes()
}

/// Writes the body's length, its checksum, and the body: the key's length, the key and the data.
fn encode_entry(key: &gix::oid, data: &[u8], out: &mut Vec<u8>) {
    let key = key.as_bytes();
    let body = [&[key.len() as u8], key, data].concat();
    out.extend((body.len() as u32).to_le_bytes());
    out.extend(crc32fast::hash(&body).to_le_bytes());
    out.extend(body);
}

struct DecodedEntry {
    key: ObjectId,
    data: Bytes,
    /// The offset of the next entry.
    end: usize,
}

/// None at the end of the file, and for an entry that is torn or damaged.
fn decode_entry(file: &Bytes, offset: usize) -> Option<DecodedEntry> {
    let (length, rest) = file.get(offset..)?.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let body = rest.get(..u32::from_le_bytes(*length) as usize)?;
    if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
        return None;
    }
    let (key_length, rest) = body.split_first()?;
    let (key, data) = rest.split_at_checked(usize::from(*key_length))?;
    let end = offset + FRAME_BYTES + body.len();
    Some(DecodedEntry {
        key: ObjectId::try_from(key).ok()?,
        data: file.part(end - data.len()..end)?,
        end,
    })
}
