//! The process's surroundings as one value: variables, working folder, terminal and clock.
//!
//! Nothing else reads them from the process. So the demo, a hook and the MCP server can each run
//! a use case in surroundings of their own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::model::{Digest, Time};

/// What git sets for its hooks. Passed on, these would point a child at another repository or index.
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

/// Where the time comes from.
#[derive(Clone, Debug)]
pub enum Clock {
    System,
    /// For tests.
    Fixed(Time),
    /// For a test in which several processes move one clock: the file holds the time.
    InFile(PathBuf),
}

/// The surroundings of one call.
#[derive(Clone, Debug)]
pub struct Env {
    pub vars: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
    /// Whether a person seems to be typing.
    pub terminal: bool,
    /// Whether standard output is a terminal.
    pub stdout_is_terminal: bool,
    pub clock: Clock,
}

impl Env {
    pub fn from_process() -> Self {
        let stdout_is_terminal = std::io::stdout().is_terminal();
        let mut env = Self {
            vars: std::env::vars_os().collect(),
            cwd: std::env::current_dir().unwrap_or_else(|_| ".".into()),
            terminal: std::io::stdin().is_terminal()
                && (stdout_is_terminal || std::io::stderr().is_terminal()),
            stdout_is_terminal,
            clock: Clock::System,
        };
        if let Some(now) = env.test_var("LOOPX_TEST_NOW")
            && let Ok(now) = now.parse()
        {
            env.clock = Clock::Fixed(now);
        }
        if let Some(file) = env.test_var("LOOPX_TEST_CLOCK_FILE") {
            env.clock = Clock::InFile(file.into());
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

    /// A variable that only tests set. A release build ignores it.
    pub fn test_var(&self, name: &str) -> Option<&str> {
        if cfg!(debug_assertions) {
            self.var(name)
        } else {
            None
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.vars.insert(name.into(), value.into());
    }

    pub fn now(&self) -> Time {
        match &self.clock {
            Clock::Fixed(time) => return *time,
            Clock::InFile(file) => {
                let text = std::fs::read_to_string(file).unwrap_or_default();
                return text.trim().parse().unwrap_or_default();
            }
            Clock::System => {}
        }
        let since_epoch = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        Time::from_millis(since_epoch.as_millis() as u64)
    }

    pub fn has_real_clock(&self) -> bool {
        matches!(self.clock, Clock::System)
    }

    /// Moves a clock that is not real forward, in place of a sleep.
    pub fn skip_to(&mut self, time: Time) -> std::io::Result<()> {
        let time = time.max(self.now());
        match &mut self.clock {
            Clock::Fixed(now) => *now = time,
            Clock::InFile(file) => crate::sys::files::replace(file, time.to_string().as_bytes())?,
            Clock::System => {}
        }
        Ok(())
    }

    /// The width of the terminal on standard output, if there is one.
    pub fn columns(&self) -> Option<usize> {
        if !self.stdout_is_terminal {
            return None;
        }
        let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
        match size.ws_col {
            0 => None,
            columns => Some(columns.into()),
        }
    }

    /// A random number. Under `LOOPX_TEST_SEED` the numbers of a process are always the same.
    pub fn random(&self) -> u64 {
        static DRAWS: AtomicU64 = AtomicU64::new(0);
        let Some(seed) = self.test_var("LOOPX_TEST_SEED") else {
            return system_random();
        };
        let draw = DRAWS.fetch_add(1, Ordering::Relaxed);
        Digest::of_fields([seed, &draw.to_string()]).bits()
    }

    /// A variable that names a folder. A relative path counts as unset.
    fn folder_var(&self, name: &str) -> Option<PathBuf> {
        self.vars
            .get(OsStr::new(name))
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.folder_var("HOME")
    }

    /// The user's folder for loopx, which holds the keys.
    pub fn config_dir(&self) -> Option<PathBuf> {
        let config = match self.folder_var("XDG_CONFIG_HOME") {
            Some(folder) => folder,
            None => self.home()?.join(".config"),
        };
        Some(config.join("loopx"))
    }

    /// The user's folder for pooled worktrees. It is not among the caches, where any sandboxed host
    /// may write.
    pub fn worktrees_dir(&self) -> Option<PathBuf> {
        if let Some(folder) = self.folder_var("LOOPX_WORKTREES") {
            return Some(folder);
        }
        let data = match self.folder_var("XDG_DATA_HOME") {
            Some(folder) => folder,
            None => self.home()?.join(".local/share"),
        };
        Some(data.join("loopx/worktrees"))
    }

    /// A child with this environment, less whatever would misdirect git.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let program = program.as_ref();
        // With a full path the standard library can spawn without copying this process first.
        let full_path = self.find_on_path(program);
        let mut command = Command::new(full_path.unwrap_or_else(|| program.into()));
        let passed_on = self
            .vars
            .iter()
            .filter(|(name, _)| !GIT_LOCAL_VARIABLES.iter().any(|local| name == local));
        command.env_clear().envs(passed_on).current_dir(folder);
        command
    }

    /// The program that a user's word names: on PATH, or by its path.
    pub fn locate(&self, name: &str) -> Option<PathBuf> {
        if name.contains('/') {
            which::which(self.cwd.join(name)).ok()
        } else {
            self.find_on_path(name.as_ref())
        }
    }

    /// Looks for a name without a folder. Relative entries of PATH are passed over, because they
    /// would find a program in whatever worktree loopx runs in.
    fn find_on_path(&self, name: &OsStr) -> Option<PathBuf> {
        if Path::new(name).components().count() != 1 {
            return None;
        }
        let path = self.vars.get(OsStr::new("PATH"));
        let mut found = which::which_in_global(name, path).ok()?;
        found.find(|program| program.is_absolute())
    }
}

/// A random number that no test seed changes.
pub(super) fn system_random() -> u64 {
    getrandom::u64().expect("every supported system has a source of random numbers")
}
