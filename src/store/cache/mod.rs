//! Objects already read: trees as they are, and records in a form that decodes fast.
//!
//! An entry names the object that it was made from, so it is never stale. The file is a log, of which a reader takes
//! as much as is whole. It is written anew when it is torn, foreign, or a third waste.

mod bytes;
pub mod shard;

use std::io::Write;
use std::path::PathBuf;

use gix::ObjectId;

pub use self::bytes::Bytes;
use crate::sys::files;

/// Waste that is never worth a rewrite.
const SLACK_BYTES: usize = 64 << 10;

pub struct Cache {
    file: Option<PathBuf>,
    loaded: bool,
    /// The file's length, if all of it was good.
    whole: Option<usize>,
    entries: gix::hashtable::HashMap<ObjectId, Entry>,
    /// Set once a whole state has been read, so that what was not used can be told for waste.
    pub is_worth_saving: bool,
}

struct Entry {
    data: Bytes,
    used: bool,
    is_new: bool,
}

/// Ties the file to the program that wrote it, whose records may have had other fields.
fn stamp() -> Vec<u8> {
    let program = std::env::current_exe()
        .and_then(std::fs::metadata)
        .map(|file| (file.len(), file.modified().ok()));
    format!("loopx {} {:?}\n", env!("CARGO_PKG_VERSION"), program.ok()).into_bytes()
}

/// A length and a checksum, and under those the key's length, the key and the data.
fn encode(key: &gix::oid, data: &[u8], out: &mut Vec<u8>) {
    let body = [&[key.as_bytes().len() as u8], key.as_bytes(), data].concat();
    out.extend(
        [body.len() as u32, crc32fast::hash(&body)]
            .map(u32::to_le_bytes)
            .concat(),
    );
    out.extend(body);
}

/// The entry at `start`, and where it ends.
fn decode(file: &Bytes, start: usize) -> Option<(ObjectId, Bytes, usize)> {
    let (length, rest) = file.get(start..)?.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let body = rest.get(..u32::from_le_bytes(*length) as usize)?;
    let (key_length, rest) = body
        .split_first()
        .filter(|_| crc32fast::hash(body) == u32::from_le_bytes(*checksum))?;
    let (key, data) = rest.split_at_checked(usize::from(*key_length))?;
    let end = start + 8 + body.len();
    Some((
        ObjectId::try_from(key).ok()?,
        file.part(end - data.len()..end)?,
        end,
    ))
}

impl Cache {
    pub fn open(file: Option<PathBuf>) -> Self {
        Self {
            file,
            loaded: false,
            whole: None,
            entries: Default::default(),
            is_worth_saving: false,
        }
    }

    fn load(&mut self) -> Option<()> {
        let (file, stamp) = (
            Bytes::from(std::fs::read(self.file.as_ref()?).ok()?),
            stamp(),
        );
        let mut at = file.starts_with(&stamp).then_some(stamp.len())?;
        while let Some((key, data, end)) = decode(&file, at) {
            self.entries.insert(
                key,
                Entry {
                    data,
                    used: false,
                    is_new: false,
                },
            );
            at = end;
        }
        self.whole = (at == file.len()).then_some(at);
        Some(())
    }

    pub fn get(&mut self, key: &gix::oid) -> Option<Bytes> {
        if !std::mem::replace(&mut self.loaded, true) {
            self.load();
        }
        let entry = self.entries.get_mut(&key.to_owned())?;
        entry.used = true;
        Some(entry.data.clone())
    }

    pub fn put(&mut self, key: &gix::oid, data: Vec<u8>) -> Bytes {
        let data = Bytes::from(data);
        self.entries.insert(
            key.to_owned(),
            Entry {
                data: data.clone(),
                used: true,
                is_new: true,
            },
        );
        data
    }

    fn encoded(&self, mut bytes: Vec<u8>, such: fn(&Entry) -> bool) -> Vec<u8> {
        let entries = self.entries.iter().filter(|(_, entry)| such(entry));
        entries.for_each(|(key, entry)| encode(key, &entry.data, &mut bytes));
        bytes
    }

    fn save(&self) -> std::io::Result<()> {
        let has_news = self.is_worth_saving && self.entries.values().any(|entry| entry.is_new);
        let Some(file) = self.file.as_ref().filter(|_| has_news) else {
            return Ok(());
        };
        let used: usize = self
            .entries
            .values()
            .filter(|entry| entry.used)
            .map(|entry| entry.data.len() + 32)
            .sum();
        if self
            .whole
            .is_none_or(|length| length > used + used / 2 + SLACK_BYTES)
        {
            return files::replace(file, &self.encoded(stamp(), |entry| entry.used));
        }
        // Another version of loopx may have taken the file since it was read.
        let (mut log, mut start) = (
            std::fs::File::options()
                .read(true)
                .append(true)
                .open(file)?,
            stamp(),
        );
        std::io::Read::read_exact(&mut log, &mut start)?;
        if start == stamp() {
            log.write_all(&self.encoded(vec![], |entry| entry.is_new))
        } else {
            Ok(())
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.save()
            .unwrap_or_else(|error| tracing::debug!(%error, "the cache was not saved"));
    }
}
