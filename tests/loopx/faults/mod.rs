//! Every writing command under kills, torn files, a full disk, a busy git and a jumping clock. Read
//! [`tour`] first: it lists the commands, and says what must hold after each fault.
//!
//! `LOOPX_FAULT_ROUNDS` makes the run longer. Each round has its own seed.

mod damage;
mod disk;
mod environment;
mod hints;
mod kills;
mod kills_off_tour;
mod local_files;
mod objects;
pub mod tour;

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// How many seeds each test tries.
fn rounds() -> usize {
    std::env::var("LOOPX_FAULT_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// A number below `limit` that follows from the seed.
pub fn draw(seed: impl std::fmt::Debug, limit: usize) -> usize {
    let digest = Sha256::digest(format!("{seed:?}"));
    u32::from_le_bytes(digest[..4].try_into().unwrap()) as usize % limit
}

/// All the files below a folder, sorted. A folder that does not exist has none.
fn files(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else {
        return vec![];
    };
    let mut found = vec![];
    for entry in entries {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files(&path));
        } else {
            found.push(path);
        }
    }
    found.sort();
    found
}
