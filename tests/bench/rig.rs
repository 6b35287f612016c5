//! A scratch repository with a goal, and commands that run in it in a sealed environment.

use std::fs::{self, DirEntry, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use tempfile::TempDir;

use crate::measure;

const LOOPX: &str = env!("CARGO_BIN_EXE_loopx");
/// Under `target/`, since the system's temporary folder may be memory, where a sync costs nothing.
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// A repository to measure in. Its clones share the scratch folder, which goes with the last.
#[derive(Clone)]
pub struct Rig {
    /// The scratch folder, which is also the home of every command.
    pub root: Arc<TempDir>,
    /// The repository.
    pub dir: PathBuf,
    /// The build that `loopx` stands for in a line.
    pub program: PathBuf,
}

impl Rig {
    fn empty() -> Self {
        let root = Arc::new(tempfile::tempdir_in(SCRATCH).unwrap());
        Self {
            dir: root.path().join("site"),
            root,
            program: LOOPX.into(),
        }
    }

    /// A repository of `files` files. Its goal has `todos` todos and a budget that never runs out.
    pub fn new(files: usize, todos: usize) -> Self {
        Self::with_goal(files, todos, "--validation-command true")
    }

    /// As `new`, with the goal's check and any other flags of `start-goal`.
    pub fn with_goal(files: usize, todos: usize, flags: &str) -> Self {
        let rig = Self::empty();
        // git never packs by itself. With `gc.auto=0`, loopx would not either.
        let config = "[user]\nname = bench\nemail = bench@example.com\n\
                      [gc]\nauto = 1000000000\nautoPackLimit = 0\n";
        rig.write("../.gitconfig", config);
        for number in 0..files {
            let path = format!("src/{}/{number}.txt", number / 100);
            rig.write(&path, &number.to_string());
        }
        rig.run("git init -q");
        rig.run("git add -A");
        rig.run("git commit -q -m Start");
        rig.run(&format!(
            "loopx start-goal -g g --goal-text Measure --write-scope src {flags} \
             --quota-compute 1000 --quota-turns 1000000"
        ));
        let plan: String = (0..todos)
            .map(|number| format!("- [ ] {}\n", todo_text(number)))
            .collect();
        rig.write("../plan.md", &plan);
        rig.run("loopx todo add --from ../plan.md");
        rig
    }

    /// A copy of a rig that takes minutes to build. The original is kept for one day only, since
    /// the window of its budget moves on.
    pub fn cached(name: &str, build: impl FnOnce() -> Self) -> Self {
        let today = chrono::Utc::now().date_naive();
        let original = format!("{SCRATCH}/kept-{today}-{name}");
        if !fs::exists(&original).unwrap() {
            fs::rename(build().root.path(), &original).unwrap();
        }
        let rig = Self::empty();
        let copied = Command::new("cp")
            .args(["-Rp", &format!("{original}/.")])
            .arg(rig.root.path())
            .status();
        assert!(copied.unwrap().success());
        rig
    }

    /// Programs are started by their full paths, so that the search is no part of any time.
    fn full_path(&self, program: &str) -> PathBuf {
        if program == "loopx" {
            return self.program.clone();
        }
        let path = std::env::var_os("PATH").unwrap();
        std::env::split_paths(&path)
            .map(|folder| folder.join(program))
            .find(|file| file.is_file())
            .unwrap_or_else(|| program.into())
    }

    pub fn write(&self, path: &str, content: &str) {
        let file = self.dir.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    /// A command from a line with shell quoting. `loopx` is this build, run as the owner.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let mut command = Command::new(self.full_path(&words[0]));
        command
            .args(&words[1..])
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.root.path())
            .env("USER", "bench")
            .env("LOOPX_AS_OWNER", "1")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// Runs a line, which must succeed, and returns its output.
    pub fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Runs a line, which must succeed, and returns its time in milliseconds.
    pub fn time(&self, line: &str) -> f64 {
        measure::time(&mut self.command(line))
    }

    /// Runs loopx, and returns its peak resident memory in words. It takes GNU time to tell.
    pub fn memory(&self, arguments: &str) -> String {
        match self.peak_kilobytes(arguments) {
            Some(kilobytes) => format!("{:.1} MB", kilobytes / 1024.0),
            None => "skipped: no GNU time".to_owned(),
        }
    }

    fn peak_kilobytes(&self, arguments: &str) -> Option<f64> {
        let line = format!("/usr/bin/time -f %M '{LOOPX}' {arguments}");
        let output = self.command(&line).output().ok()?;
        let report = String::from_utf8_lossy(&output.stderr);
        report.lines().last()?.parse().ok()
    }

    /// The private key with which loopx signs an agent's commits.
    pub fn agent_key(&self) -> PathBuf {
        self.root.path().join(".config/loopx/agent.key")
    }

    /// The line with which plain git commits every change, signed by the same key.
    pub fn signed_commit_line(&self) -> String {
        let key = self.agent_key();
        format!(
            "git -c gpg.format=ssh commit -q -a -m Edit -S'{}'",
            key.display()
        )
    }

    /// How many commits the state has.
    pub fn state_commits(&self) -> usize {
        let count = self.run("git rev-list --count refs/loopx/state");
        count.trim().parse().unwrap()
    }

    /// Waits for a repack in the background, which holds this lock until it ends.
    pub fn wait_for_repack(&self) {
        if let Ok(lock) = File::open(self.dir.join(".git/loopx/repack")) {
            lock.lock().unwrap();
        }
    }
}

pub fn todo_text(number: usize) -> String {
    format!("Give component {number} its dark colours")
}

/// A folder's entries. One that is gone has none, since another process may remove it at any time.
pub fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
