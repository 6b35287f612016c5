//! Following the file in which Codex records a thread.
//!
//! Its standard output gives the usage only of a turn that ends well, and leaves out some commands
//! that its sandbox stopped. This file has both, as they happen. Its form is Codex's own business, so
//! where it cannot be found or read, the usage is unknown and nothing else changes.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::sys::Env;

#[derive(Default)]
pub(in crate::host) struct Rollout {
    /// The folder that has one for each year, month and day.
    sessions: Option<PathBuf>,
    thread: Option<String>,
    file: Option<BufReader<File>>,
    /// The start of a record that is still being written.
    line: Vec<u8>,
}

impl Rollout {
    /// What a resumed thread has recorded so far is passed over.
    pub fn new(env: &Env, resumed_thread: Option<&str>) -> Self {
        let home = env.var("CODEX_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(env.home()?.join(".codex")));
        let mut rollout = Self {
            sessions: home.map(|home| home.join("sessions")),
            thread: resumed_thread.map(str::to_owned),
            ..Self::default()
        };
        rollout.file = rollout.open().and_then(|mut file| {
            file.seek(SeekFrom::End(0)).ok()?;
            Some(file)
        });
        rollout
    }

    pub fn follow(&mut self, thread: &str) {
        if self.thread.as_deref() != Some(thread) {
            self.thread = Some(thread.to_owned());
            self.file = None;
        }
    }

    /// The records that have been written since the last call.
    pub fn new_records(&mut self) -> Vec<Value> {
        if self.file.is_none() {
            self.file = self.open();
        }
        let mut records = vec![];
        while let Some(file) = &mut self.file
            && file.read_until(b'\n', &mut self.line).is_ok()
            && self.line.ends_with(b"\n")
        {
            records.extend(serde_json::from_slice::<Value>(&self.line).ok());
            self.line.clear();
        }
        records
    }

    fn open(&self) -> Option<BufReader<File>> {
        let name_end = format!("-{}.jsonl", self.thread.as_ref()?);
        let path = find_newest_first(self.sessions.as_ref()?, 3, &name_end)?;
        File::open(path).ok().map(BufReader::new)
    }
}

/// Looks for a file that lies `depth` folders down.
fn find_newest_first(folder: &Path, depth: usize, name_end: &str) -> Option<PathBuf> {
    let entries = std::fs::read_dir(folder).ok()?.flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    let mut newest_first = paths.into_iter().rev();
    if depth == 0 {
        return newest_first.find(|path| path.to_string_lossy().ends_with(name_end));
    }
    newest_first.find_map(|path| find_newest_first(&path, depth - 1, name_end))
}
