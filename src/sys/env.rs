//! The process's surroundings as one value, so that the demo can bring its own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, RandomState};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::model::{Digest, Time};

/// What git sets for its hooks. Passed on, these would point a child at another repository, index or identity.
const GIT_LOCAL_VARIABLES: [&str; 15] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REFLOG_ACTION",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

#[derive(Clone, Copy, Debug)]
pub enum Clock {
    System,
    Fixed(Time),
}

#[derive(Clone, Debug)]
pub struct Env {
    pub vars: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
    /// Whether a person seems to be typing.
    pub terminal: bool,
    /// Whether standard output is a terminal.
    pub screen: bool,
    pub clock: Clock,
    /// Stands in for standard input, where that carries a protocol.
    pub input: Option<String>,
}

impl Env {
    pub fn from_process() -> Self {
        let screen = std::io::stdout().is_terminal();
        let mut env = Self {
            vars: std::env::vars_os().collect(),
            cwd: std::env::current_dir().unwrap_or_else(|_| ".".into()),
            terminal: std::io::stdin().is_terminal() && (screen || std::io::stderr().is_terminal()),
            screen,
            clock: Clock::System,
            input: None,
        };
        if let Some(now) = env
            .test_var("LOOPX_TEST_NOW")
            .and_then(|now| now.parse().ok())
        {
            env.clock = Clock::Fixed(now);
        }
        env
    }

    /// An empty variable counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars
            .get(OsStr::new(name))?
            .to_str()
            .filter(|value| !value.is_empty())
    }

    /// A release build has no test switches.
    pub fn test_var(&self, name: &str) -> Option<&str> {
        self.var(name).filter(|_| cfg!(debug_assertions))
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.vars.insert(name.into(), value.into());
    }

    pub fn now(&self) -> Time {
        match self.clock {
            Clock::Fixed(time) => time,
            Clock::System => Time::from_millis(
                SystemTime::now()
                    .duration_since(UNIX_EPOCH)
                    .map_or(0, |since| since.as_millis() as u64),
            ),
        }
    }

    /// The width of the terminal on standard output.
    pub fn columns(&self) -> Option<usize> {
        let size = self
            .screen
            .then(|| rustix::termios::tcgetwinsize(std::io::stdout()).ok())
            .flatten();
        size.map(|size| usize::from(size.ws_col))
            .filter(|columns| *columns > 0)
    }

    pub fn random(&self) -> u64 {
        static DRAWS: AtomicU64 = AtomicU64::new(0);
        match self.test_var("LOOPX_TEST_SEED") {
            Some(seed) => {
                Digest::of_fields([seed, &DRAWS.fetch_add(1, Ordering::Relaxed).to_string()]).bits()
            }
            None => {
                getrandom::u64().unwrap_or_else(|_| RandomState::new().hash_one(SystemTime::now()))
            }
        }
    }

    fn folder_var(&self, name: &str) -> Option<PathBuf> {
        self.vars
            .get(OsStr::new(name))
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.folder_var("HOME")
    }

    /// Where the keys live.
    pub fn config_dir(&self) -> Option<PathBuf> {
        Some(
            self.folder_var("XDG_CONFIG_HOME")
                .or_else(|| Some(self.home()?.join(".config")))?
                .join("loopx"),
        )
    }

    /// A child with this environment, less whatever would misdirect git.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = Command::new(self.find_program(program.as_ref()));
        let passed_on = self
            .vars
            .iter()
            .filter(|(name, _)| !GIT_LOCAL_VARIABLES.iter().any(|local| name == local));
        command.env_clear().envs(passed_on).current_dir(folder);
        command
    }

    /// The program that a user's word names: on PATH, or by its path.
    pub fn locate(&self, name: &str) -> Option<PathBuf> {
        let found = if name.contains('/') {
            self.cwd.join(name)
        } else {
            self.find_program(name.as_ref())
        };
        Some(found)
            .filter(|path| path.components().count() > 1 && crate::sys::files::is_program(path))
    }

    /// With a full path the standard library can spawn without copying this process first.
    fn find_program(&self, name: &OsStr) -> PathBuf {
        let folders = self
            .vars
            .get(OsStr::new("PATH"))
            .into_iter()
            .flat_map(std::env::split_paths);
        let mut candidates = folders
            .filter(|folder| folder.is_absolute())
            .map(|folder| folder.join(name));
        let is_bare = Path::new(name).components().count() == 1;
        candidates
            .find(|path| is_bare && crate::sys::files::is_program(path))
            .unwrap_or_else(|| name.into())
    }
}
