//! `.git/loopx/`: what this clone knows that is not state. Only `cache/` is free to delete.

use std::io;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{Digest, GateId, LocationHash, Oid, ProviderFault, Time, Todo, TodoId, TurnId};
use crate::store::Repo;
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

/// What a heartbeat last noted of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastTick {
    pub at: Time,
    pub host: String,
    pub turns: u64,
    pub next_at: Time,
}

/// This clone's memory of a monitor. Losing it costs one early poll.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    pub polled_at: Time,
    pub unchanged: u32,
    /// How far the goal had come, for a monitor that steers it.
    pub progress: Option<usize>,
    /// Why the last poll learnt nothing, if so.
    pub fault: Option<ProviderFault>,
}

impl Local {
    pub(super) fn new(repo: &Repo) -> Self {
        Self {
            folder: repo.common_dir.join("loopx"),
        }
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
        self.set_pin(pin)
            .unwrap_or_else(|error| tracing::debug!(%error, "the verified tip was not noted"));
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

    /// Held by the runner of a worktree.
    pub fn runner_lock(&self, worktree: &LocationHash) -> PathBuf {
        self.folder
            .join("runners")
            .join(&Digest::of(worktree.0.as_bytes()).hex()[..16])
    }

    pub fn has_runner(&self, worktree: &LocationHash) -> bool {
        files::is_locked(&self.runner_lock(worktree))
    }

    pub fn save_tick(&self, worktree: &LocationHash, tick: &LastTick) -> io::Result<()> {
        self.save(&format!("ticks/{}", worktree.0), tick)
    }

    /// The latest tick in any worktree, and whether its heartbeat is running. One that runs comes first.
    pub fn last_tick(&self) -> Option<(LastTick, bool)> {
        let names = std::fs::read_dir(self.folder.join("ticks"))
            .ok()?
            .flatten()
            .map(|entry| entry.file_name());
        let worktrees = names.filter_map(|name| {
            Some(LocationHash(
                name.to_str()?.strip_suffix(".json")?.to_owned(),
            ))
        });
        let ticks = worktrees.filter_map(|worktree| {
            Some((
                self.load::<LastTick>(&format!("ticks/{}", worktree.0))?,
                self.has_runner(&worktree),
            ))
        });
        ticks.max_by_key(|(tick, running)| (*running, tick.at))
    }

    pub fn schedule(&self, monitor: &Todo) -> Schedule {
        let unpolled = || Schedule {
            polled_at: monitor.created_at,
            ..Schedule::default()
        };
        self.load(&format!("monitors/{}", monitor.id))
            .unwrap_or_else(unpolled)
    }

    pub fn save_schedule(&self, monitor: TodoId, schedule: &Schedule) -> io::Result<()> {
        self.save(&format!("monitors/{monitor}"), schedule)
    }

    /// A small record of this clone's. One that is missing or torn is none.
    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.folder.join(format!("{name}.json"))).ok()?).ok()
    }

    pub fn save(&self, name: &str, record: &impl Serialize) -> io::Result<()> {
        files::replace(
            &self.folder.join(format!("{name}.json")),
            &serde_json::to_vec(record)?,
        )
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        match fs_err::remove_file(self.folder.join(format!("{name}.json"))) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    pub fn host_log(&self, turn: TurnId) -> PathBuf {
        self.logs().join(format!("{turn}.log"))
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
        let entries: Vec<_> = std::fs::read_dir(self.logs())
            .into_iter()
            .flatten()
            .flatten()
            .collect();
        if entries.len() > MAX_LOGS {
            let mut by_age: Vec<_> = entries
                .iter()
                .map(|entry| {
                    (
                        entry.metadata().and_then(|file| file.modified()).ok(),
                        entry.path(),
                    )
                })
                .collect();
            by_age.sort();
            by_age
                .iter()
                .take(MAX_LOGS / 2)
                .for_each(|(_, path)| drop(std::fs::remove_file(path)));
        }
    }
}
