//! `.git/loopx/`: what this clone knows that is not part of the state.
//!
//! Nothing here is signed or shared. This module names every file in the folder: a small JSON
//! record by a [`LocalRecord`], and any other file by a method of [`Local`]. A record that is
//! missing or torn counts as absent, so each must be safe to lose. `docs/state-format.md` says
//! what losing each one costs.

use std::io;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::kernel::todo::monitor::MonitorSchedule;
use crate::kernel::turn::baseline::Baseline;
use crate::kernel::turn::hosted::HostHealth;
use crate::model::{
    AgentId, Digest, GateId, GoalId, LocationHash, Time, Todo, TodoId, TurnId, WorkflowName,
};
use crate::model::{Span, Usage};
use crate::store::Repo;
use crate::store::version::VerifiedTip;
use crate::sys::files;

/// How many logs of checks and hosts are kept.
const MAX_LOGS: usize = 200;
/// How much they may take together.
const MAX_LOG_BYTES: u64 = 256 << 20;
/// A scheduled heartbeat's own log starts again once it is this long.
const MAX_HEARTBEAT_LOG_BYTES: u64 = 16 << 20;
const HOSTS_FOLDER: &str = "hosts";
/// An outage is no longer shown once no runner has come back to its host for this long.
const OUTAGE_SHOWN_FOR: Span = Span::hours(24);
const TICKS_FOLDER: &str = "ticks";

/// The folder `.git/loopx/`, which all worktrees of a clone share.
pub struct Local {
    pub folder: PathBuf,
}

/// Names one of this clone's JSON records. The module that writes a record defines its content.
#[derive(Clone, Copy, Debug)]
pub enum LocalRecord<'a> {
    /// The remote in use, and its last known tip.
    Remote,
    /// When a fetch was last tried, while no remote has ever answered.
    LastRemoteSearch,
    /// The git settings that loopx's setup replaced, so that it can put them back.
    GitSetup,
    /// The last tick of a worktree's heartbeat.
    Tick(&'a LocationHash),
    /// The moment of a worktree's latest claim.
    ClaimMark(&'a LocationHash),
    /// What the hosted turn in a worktree has done so far.
    Journal(&'a LocationHash),
    /// What the host in a worktree is doing.
    Activity(&'a LocationHash),
    /// How the host with this command line has been doing.
    HostHealth(&'a str),
    /// How a goal's check last stood in a worktree.
    Baseline(&'a LocationHash, &'a GoalId),
    /// A host's last conversation about a goal in a worktree.
    Conversation {
        worktree: &'a LocationHash,
        host: &'a str,
        goal: &'a GoalId,
    },
    /// The turn after which the stop hook last kept an agent going.
    Continuation(&'a AgentId),
    /// What the hooks have passed on to an agent.
    Heard(&'a AgentId),
    /// When a monitor was last polled.
    Monitor(TodoId),
    /// The journal of a built-in workflow, such as a benchmark's last runs.
    WorkflowJournal {
        workflow: &'a str,
        driver_todo: TodoId,
    },
    /// The folder that an extension was installed from.
    ExtensionSource(&'a WorkflowName),
    /// That the notice with this id has been sent.
    NoticeSent(NoticeChannel, &'a str),
    /// The id of the large uncommitted file at this path.
    LargeFile(&'a str),
    /// When the webhook was last posted to.
    LastWebhookPost,
}

/// A way of notifying the owner. Each keeps its own records of what was sent.
#[derive(Clone, Copy, Debug)]
pub enum NoticeChannel {
    Command,
    Webhook,
}

impl NoticeChannel {
    fn folder(self) -> &'static str {
        match self {
            Self::Command => "told",
            Self::Webhook => "posted",
        }
    }
}

impl LocalRecord<'_> {
    /// Its path below `.git/loopx/`. Other releases use the same clone, so these never change.
    fn path(self) -> String {
        let name = match self {
            Self::Remote => "remote".to_owned(),
            Self::LastRemoteSearch => "looked".to_owned(),
            Self::GitSetup => "git-setup".to_owned(),
            Self::Tick(worktree) => format!("{TICKS_FOLDER}/{worktree}"),
            Self::ClaimMark(worktree) => format!("claims/{worktree}"),
            Self::Journal(worktree) => format!("journals/{worktree}"),
            Self::Activity(worktree) => format!("activity/{worktree}"),
            Self::HostHealth(command) => format!("{HOSTS_FOLDER}/{}", safe_name(command)),
            Self::Baseline(worktree, goal) => format!("baselines/{worktree}-{goal}"),
            Self::Conversation {
                worktree,
                host,
                goal,
            } => format!("conversations/{worktree}-{host}-{goal}"),
            Self::Continuation(agent) => format!("continued/{}", safe_name(agent)),
            Self::Heard(agent) => format!("heard/{}", safe_name(agent)),
            Self::Monitor(todo) => format!("monitors/{todo}"),
            Self::WorkflowJournal {
                workflow,
                driver_todo,
            } => format!("{workflow}/{driver_todo}"),
            Self::ExtensionSource(name) => format!("extensions/{}", safe_name(name)),
            Self::NoticeSent(channel, id) => format!("{}/{id}", channel.folder()),
            Self::LargeFile(path) => format!("large-files/{}", safe_name(path)),
            Self::LastWebhookPost => format!("{}/last", NoticeChannel::Webhook.folder()),
        };
        format!("{name}.json")
    }
}

/// A file name for any text: the start of its digest.
fn safe_name(text: &str) -> String {
    Digest::of(text.as_bytes()).hex()[..16].to_owned()
}

/// What a heartbeat last recorded about itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastTick {
    pub at: Time,
    pub host: String,
    pub turns: u64,
    pub next_at: Time,
    /// What keeps it from working, or made it give up, other than a host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
}

/// What a running host has done so far. It outlasts a runner that is killed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub turn_id: TurnId,
    pub host: String,
    pub started_at: Time,
    /// The last thing that it said or did, fit to be shown.
    pub last_line: Option<String>,
    pub last_at: Time,
    pub usage: Usage,
}

/// A host's health, under the host's name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NamedHostHealth {
    pub host: String,
    #[serde(flatten)]
    pub health: HostHealth,
}

/// A heartbeat's last tick, and whether that heartbeat is still running.
pub struct LatestHeartbeat {
    pub tick: LastTick,
    pub is_running: bool,
}

/// JSON records.
impl Local {
    pub fn new(repo: &Repo) -> Self {
        Self {
            folder: repo.common_dir.join("loopx"),
        }
    }

    /// Returns None if the record is missing or torn.
    pub fn load<T: DeserializeOwned>(&self, record: LocalRecord) -> Option<T> {
        let bytes = std::fs::read(self.folder.join(record.path())).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// When the record was last saved, by the file system's clock.
    pub fn saved_at(&self, record: LocalRecord) -> Option<std::time::SystemTime> {
        self.folder
            .join(record.path())
            .metadata()
            .ok()?
            .modified()
            .ok()
    }

    /// Replaces the record in one step, so that a reader sees the old content or the new.
    pub fn save(&self, record: LocalRecord, content: &impl Serialize) -> io::Result<()> {
        let bytes = serde_json::to_vec(content)?;
        files::replace(&self.folder.join(record.path()), &bytes)
    }

    /// Removing a record that is not there is no error.
    pub fn remove(&self, record: LocalRecord) -> io::Result<()> {
        match fs_err::remove_file(self.folder.join(record.path())) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    pub fn save_tick(&self, worktree: &LocationHash, tick: &LastTick) -> io::Result<()> {
        self.save(LocalRecord::Tick(worktree), tick)
    }

    /// The heartbeat that ticked last in any worktree. One that is running comes before the rest.
    pub fn latest_heartbeat(&self) -> Option<LatestHeartbeat> {
        let entries = std::fs::read_dir(self.folder.join(TICKS_FOLDER)).ok()?;
        entries
            .flatten()
            .filter_map(|entry| self.heartbeat_in_file(entry.file_name().to_str()?))
            .max_by_key(|heartbeat| (heartbeat.is_running, heartbeat.tick.at))
    }

    fn heartbeat_in_file(&self, file_name: &str) -> Option<LatestHeartbeat> {
        let worktree: LocationHash = file_name.strip_suffix(".json")?.parse().ok()?;
        Some(LatestHeartbeat {
            tick: self.load(LocalRecord::Tick(&worktree))?,
            is_running: self.has_runner(&worktree),
        })
    }

    /// None unless the worktree's host is, or last was, at this turn.
    pub fn activity(&self, worktree: &LocationHash, turn: TurnId) -> Option<Activity> {
        let activity: Activity = self.load(LocalRecord::Activity(worktree))?;
        (activity.turn_id == turn).then_some(activity)
    }

    /// The hosts that are at fault on this machine, by name.
    pub fn hosts_at_fault(&self, now: Time) -> Vec<NamedHostHealth> {
        let entries = std::fs::read_dir(self.folder.join(HOSTS_FOLDER));
        let mut hosts: Vec<NamedHostHealth> = vec![];
        for entry in entries.into_iter().flatten().flatten() {
            let bytes = std::fs::read(entry.path()).unwrap_or_default();
            hosts.extend(serde_json::from_slice(&bytes).ok());
        }
        hosts.retain(|NamedHostHealth { health, .. }| {
            let is_recent = health.retry_at.is_none_or(|at| now < at + OUTAGE_SHOWN_FOR);
            health.outage.is_some() && is_recent
        });
        hosts.sort_by(|one, other| one.host.cmp(&other.host));
        hosts
    }

    pub fn baseline(&self, worktree: &LocationHash, goal: &GoalId) -> Option<Baseline> {
        self.load(LocalRecord::Baseline(worktree, goal))
    }

    /// A monitor that was never polled here counts as polled when it was created.
    pub fn schedule(&self, monitor: &Todo) -> MonitorSchedule {
        self.load(LocalRecord::Monitor(monitor.id))
            .unwrap_or_else(|| MonitorSchedule {
                polled_at: monitor.created_at,
                ..MonitorSchedule::default()
            })
    }

    pub fn save_schedule(&self, monitor: TodoId, schedule: &MonitorSchedule) -> io::Result<()> {
        self.save(LocalRecord::Monitor(monitor), schedule)
    }
}

/// What this clone trusts: the verified tip, and the commands that were written here.
impl Local {
    /// If the file is missing or torn, everything is verified again and the root is pinned anew.
    pub(super) fn verified_tip(&self) -> Option<VerifiedTip> {
        let text = std::fs::read_to_string(self.verified_file()).ok()?;
        let mut words = text.strip_suffix('\n')?.split(' ');
        Some(VerifiedTip {
            root: words.next()?.parse().ok()?,
            commit: words.next()?.parse().ok()?,
            length: words.next()?.parse().ok()?,
        })
    }

    pub(super) fn save_verified_tip(&self, pin: &VerifiedTip) -> io::Result<()> {
        let line = format!("{} {} {}\n", pin.root, pin.commit, pin.length);
        files::replace(&self.verified_file(), line.as_bytes())
    }

    /// As `save_verified_tip`, for where a failure only costs the next command some verifying.
    pub(super) fn try_save_verified_tip(&self, pin: &VerifiedTip) {
        if let Err(error) = self.save_verified_tip(pin) {
            tracing::debug!(%error, "the verified tip was not noted");
        }
    }

    fn verified_file(&self) -> PathBuf {
        self.folder.join("verified")
    }

    /// Records that a command was written in this clone. The state cannot hold that fact, because
    /// any agent on any machine could claim it there.
    pub fn note_written_command(&self, digest: &Digest) -> io::Result<()> {
        files::replace(&self.command_file(digest), b"")
    }

    /// Whether the command with this digest was written in this clone.
    pub fn wrote_command(&self, digest: &Digest) -> bool {
        self.command_file(digest).exists()
    }

    fn command_file(&self, digest: &Digest) -> PathBuf {
        self.folder.join("commands").join(digest.hex())
    }
}

/// Lock files. The system releases a lock when its holder exits, however that happens.
impl Local {
    /// Held while a commit is being written.
    pub(super) fn write_lock(&self) -> PathBuf {
        self.folder.join("lock")
    }

    /// Held by the background `git repack`.
    pub(super) fn repack_lock(&self) -> PathBuf {
        self.folder.join("repack")
    }

    /// Held while a gate's command runs.
    pub fn effect_lock(&self, gate: GateId) -> PathBuf {
        self.folder.join(format!("effects/{gate}"))
    }

    /// Held while a built-in workflow has its journal open.
    pub fn workflow_lock(&self, workflow: &str) -> PathBuf {
        self.folder.join(format!("{workflow}/lock"))
    }

    /// Held while a notice is being sent by this channel.
    pub fn notice_lock(&self, channel: NoticeChannel) -> PathBuf {
        self.folder.join(channel.folder()).join("lock")
    }

    /// Held by the runner of a worktree.
    pub fn runner_lock(&self, worktree: &LocationHash) -> PathBuf {
        self.folder.join("runners").join(safe_name(worktree))
    }

    pub fn has_runner(&self, worktree: &LocationHash) -> bool {
        files::is_locked(&self.runner_lock(worktree))
    }
}

/// Logs, the cache, and files that other programs read.
impl Local {
    pub(super) fn cache_folder(&self) -> PathBuf {
        self.folder.join("cache")
    }

    pub(super) fn cache_file(&self) -> PathBuf {
        self.cache_folder().join("objects")
    }

    /// The keys that git checks the state's signatures against.
    pub fn allowed_signers_file(&self) -> PathBuf {
        self.folder.join("allowed_signers")
    }

    /// The JSON schema of a turn's result, for a host that takes it as a file.
    pub fn result_schema_file(&self) -> PathBuf {
        self.folder.join("result.schema.json")
    }

    /// The folder in which an extension is unpacked in order to run.
    pub fn extensions_folder(&self) -> PathBuf {
        self.folder.join("extensions")
    }

    /// Where a scheduled heartbeat's output goes.
    pub fn heartbeat_log(&self) -> PathBuf {
        self.folder.join("heartbeat.log")
    }

    /// The PATH of the scheduled heartbeat with this name, if its entry has no room for that.
    pub fn scheduled_path_file(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.path"))
    }

    /// The folder with the output of recent checks and hosts.
    pub fn logs(&self) -> PathBuf {
        self.folder.join("logs")
    }

    pub fn host_log(&self, turn: TurnId) -> PathBuf {
        self.logs().join(format!("{turn}.log"))
    }

    /// Where the output with this digest is kept, if it was made here and is recent.
    pub fn log_file(&self, digest: &Digest) -> PathBuf {
        self.logs().join(format!("{}.log", &digest.hex()[..16]))
    }

    /// Removes the oldest logs once there are too many, or they take too much room. A log that
    /// cannot be removed stays.
    pub fn trim_logs(&self) {
        let Ok(entries) = std::fs::read_dir(self.logs()) else {
            return;
        };
        let mut logs = vec![];
        for entry in entries.flatten() {
            if let Ok(file) = entry.metadata() {
                logs.push((file.modified().ok(), entry.path(), file.len()));
            }
        }
        logs.sort();
        let mut bytes: u64 = 0;
        for (newer_logs, (_, path, length)) in logs.iter().rev().enumerate() {
            bytes = bytes.saturating_add(*length);
            if newer_logs >= MAX_LOGS || bytes > MAX_LOG_BYTES {
                let _ = std::fs::remove_file(path);
            }
        }
    }

    /// The scheduler holds this log open, so it is emptied and not removed.
    pub fn trim_heartbeat_log(&self) {
        let log = self.heartbeat_log();
        if log
            .metadata()
            .is_ok_and(|file| file.len() > MAX_HEARTBEAT_LOG_BYTES)
        {
            let _ = std::fs::File::create(log);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{LocalRecord, NoticeChannel};
    use crate::model::{Id, TodoId};

    #[test]
    fn records_keep_the_file_names_that_other_releases_use() {
        let worktree = &"c1f0".parse().unwrap();
        let todo = TodoId::from_bits(0xab);
        let conversation = LocalRecord::Conversation {
            worktree,
            host: "codex",
            goal: &"dark-mode".parse().unwrap(),
        };
        let agent = "abc".parse().unwrap();
        let extension = "abc".parse().unwrap();
        for (record, name) in [
            (LocalRecord::Remote, "remote"),
            (LocalRecord::LastRemoteSearch, "looked"),
            (LocalRecord::GitSetup, "git-setup"),
            (LocalRecord::Tick(worktree), "ticks/c1f0"),
            (LocalRecord::Journal(worktree), "journals/c1f0"),
            (conversation, "conversations/c1f0-codex-dark-mode"),
            (
                LocalRecord::Continuation(&agent),
                "continued/ba7816bf8f01cfea",
            ),
            (LocalRecord::Monitor(todo), "monitors/todo_00000000000000ab"),
            (
                LocalRecord::WorkflowJournal {
                    workflow: "benchmark",
                    driver_todo: todo,
                },
                "benchmark/todo_00000000000000ab",
            ),
            (
                LocalRecord::ExtensionSource(&extension),
                "extensions/ba7816bf8f01cfea",
            ),
            (
                LocalRecord::NoticeSent(NoticeChannel::Command, "gate_1"),
                "told/gate_1",
            ),
            (
                LocalRecord::NoticeSent(NoticeChannel::Webhook, "gate_1"),
                "posted/gate_1",
            ),
            (LocalRecord::LastWebhookPost, "posted/last"),
        ] {
            assert_eq!(record.path(), format!("{name}.json"));
        }
    }
}
