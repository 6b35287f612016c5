//! The rules that one file of the state must meet: its size, its syntax and its place.
//!
//! The reader and `read_back` both call these, so they cannot disagree about a file. A broken rule
//! is reported as [`StoreError::Damaged`].

use std::fmt::Display;

use gix::objs::Kind;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::{FORMAT, GoalId, Link};
use crate::store::{Repo, Result, SETTINGS_FILE, StoreError, yaml};

pub const MAX_FILE_BYTES: usize = 16 << 20;

/// The name of the file with a goal's terms, inside the goal's folder.
pub const GOAL_FILE: &str = "goal.yaml";

/// The one field of `loopx.yaml` that is read first, since a newer format may change the rest.
#[derive(Deserialize)]
pub struct FormatNumber {
    format: u32,
}

impl FormatNumber {
    pub fn require_supported(&self) -> Result<()> {
        match self.format {
            1..=FORMAT => Ok(()),
            0 => Err(StoreError::damaged(SETTINGS_FILE, "there is no format 0")),
            newer => Err(StoreError::NewerFormat(newer)),
        }
    }
}

/// The content of a stored file. One that is too large is refused before it is read.
pub fn read_bytes(repo: &Repo, blob: &gix::oid, path: impl Display) -> Result<Vec<u8>> {
    if let Ok(header) = repo.gix.find_header(blob)
        && header.size() > MAX_FILE_BYTES as u64
    {
        let problem = format!("it is larger than {MAX_FILE_BYTES} bytes");
        return Err(StoreError::damaged(path, problem));
    }
    repo.read_checked(blob, Kind::Blob)
        .map_err(|error| StoreError::damaged(path, error))
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8], path: impl Display) -> Result<T> {
    yaml::from_bytes(bytes).map_err(|invalid| StoreError::damaged(path, invalid))
}

/// Reads and parses a stored file, without the cache.
pub fn load<T: DeserializeOwned>(repo: &Repo, blob: &gix::oid, path: impl Display) -> Result<T> {
    parse(&read_bytes(repo, blob, &path)?, &path)
}

/// The last part of a path.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The id that a goal's folder is named by.
pub fn goal_id_of(folder: &str) -> Result<GoalId> {
    let id = base_name(folder).parse::<GoalId>();
    id.map_err(|invalid| StoreError::damaged(folder, invalid))
}

/// Refuses a goal that lies in another goal's folder.
pub fn require_goal_folder(id: &GoalId, folder: &str) -> Result<()> {
    if **id == *base_name(folder) {
        return Ok(());
    }
    let path = format!("{folder}/{GOAL_FILE}");
    Err(StoreError::damaged(path, "its id is not its folder's name"))
}

/// Refuses a record whose id does not give its file's name and its shard. A shard is a folder that
/// is named by the first digits of the ids in it.
pub fn require_place(link: Link, shard_path: &str, file_name: &[u8]) -> Result<()> {
    let id_in_name = std::str::from_utf8(file_name)
        .ok()
        .and_then(|name| link.kind.bits_of(name));
    let digits = link.shard_digits();
    let shard_name = base_name(shard_path);
    let is_in_its_shard = shard_name.len() == digits as usize
        && u64::from_str_radix(shard_name, 16) == Ok(link.bits >> (64 - 4 * digits));
    if id_in_name == Some(link.bits) && is_in_its_shard {
        return Ok(());
    }
    let path = format!("{shard_path}/{}", String::from_utf8_lossy(file_name));
    Err(StoreError::damaged(path, "its id does not match its place"))
}
