//! The programs that `install-peers` installs, each with a repository and a home of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::Value;

use super::{Cost, TODOS, todo_text};
use crate::rig::*;

/// A folder and not `PATH`, since the original's program is called `loopx` too.
const FOLDER_VARIABLE: &str = "LOOPX_BENCH_PEERS";

struct Peer {
    rig: Rig,
    folder: PathBuf,
    program: PathBuf,
    home: PathBuf,
}

impl Peer {
    /// Gives it a copy of `beside`'s code, or says that it is skipped.
    fn find(name: &str, program: &str, beside: &Rig) -> Option<Self> {
        let folder =
            std::env::var_os(FOLDER_VARIABLE).and_then(|folder| fs::canonicalize(folder).ok());
        let Some(folder) = folder.filter(|folder| folder.join(program).is_file()) else {
            row(
                name,
                "skipped: not installed",
                &format!("run `tests/bench/install-peers DIR`, and set {FOLDER_VARIABLE}"),
            );
            return None;
        };
        let home = beside
            .root
            .path()
            .join(Path::new(program).iter().next().unwrap());
        let rig = Rig {
            dir: home.join("site"),
            ..beside.clone()
        };
        beside.run(&format!("git clone -q . '{}'", rig.dir.display()));
        rig.run("git remote remove origin");
        fs::copy(
            beside.root.path().join(".gitconfig"),
            home.join(".gitconfig"),
        )
        .unwrap();
        ["bin", "tmp"]
            .iter()
            .for_each(|folder| fs::create_dir(home.join(folder)).unwrap());
        // Peers look for agent hosts on `PATH`, so theirs holds only Node and these.
        for tool in ["git", "sh", "true"] {
            std::os::unix::fs::symlink(
                rig.command(tool).get_program(),
                home.join("bin").join(tool),
            )
            .unwrap();
        }
        Some(Self {
            rig,
            program: folder.join(program),
            folder,
            home,
        })
    }

    fn command(&self, arguments: &str) -> Command {
        let path =
            std::env::join_paths([self.folder.join("runtime/bin"), self.home.join("bin")]).unwrap();
        let mut command = self
            .rig
            .command(&format!("'{}' {arguments}", self.program.display()));
        command
            .env_clear()
            .env("PATH", path)
            .env("HOME", &self.home)
            .env("TMPDIR", self.home.join("tmp"));
        command.envs([("DO_NOT_TRACK", "1"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        command
    }
}

/// LoopX 2.1.1.
pub struct Original(Peer);

impl Original {
    pub fn new(beside: &Rig) -> Option<Self> {
        let original = Self(Peer::find("The original", "original/bin/loopx", beside)?);
        original.call(
            "connect --goal-id g --objective Measure --write-scope src/**",
            "ok",
        );
        original.call(
            "register-agent --goal-id g --agent-id bench --execute",
            "changed",
        );
        (0..TODOS).for_each(|number| _ = original.add(number));
        Some(original)
    }

    /// In JSON, as its own prompts ask. It exits with 0 on a replay or a skip too, so `proof` must be true as well.
    fn call(&self, arguments: &str, proof: &str) -> (Cost, Value) {
        let (cost, output) = Cost::of(self.0.command(&format!("--format json {arguments}")));
        let answer: Value = serde_json::from_str(&output).unwrap();
        assert!(
            answer["ok"] == true && answer[proof] == true,
            "{arguments}: {output}"
        );
        (cost, answer)
    }

    pub fn add(&self, number: usize) -> Cost {
        let text = todo_text(number);
        self.call(
            &format!("todo add --goal-id g --role agent --text '{text}' --validation-command true"),
            "added",
        )
        .0
    }

    /// Also gives the id of the first todo.
    pub fn list(&self) -> (Cost, String) {
        let (cost, list) = self.call("todo list --goal-id g --status open", "ok");
        assert_eq!(list["todo_count"], TODOS);
        (
            cost,
            list["todos"][0]["todo_id"].as_str().unwrap().to_owned(),
        )
    }

    /// Its five calls, `should-run` first. Naming the todo spares it a second `should-run`.
    pub fn turn(&self, number: usize, todo: &str) -> [Cost; 5] {
        let who = format!("--goal-id g --agent-id bench --todo-id {todo}");
        let turn = format!("{who} --turn-instance-id turn-{number}");
        let key = format!("--task-lease-idempotency-key lease-{number}");
        let (should_run, _) = self.call(
            &format!("quota should-run {turn} --runtime-profile generic_cli"),
            "should_run",
        );
        let (claim, claimed) = self.call(
            &format!("todo claim {who} --claimed-by bench {key}"),
            "changed",
        );
        self.0.rig.write("src/0/0.txt", &format!("turn {number}"));
        let lease = format!(
            "{key} --task-lease-expected-version {}",
            claimed["lease"]["version"]
        );
        let (complete, done) = self.call(
            &format!("todo complete {turn} {lease} --evidence Done"),
            "completed",
        );
        assert_eq!(done["validation_receipt"]["passed"], true);
        let outcome = "--classification Done --delivery-batch-scale single_surface --delivery-outcome outcome_progress";
        let (refresh, _) = self.call(&format!("refresh-state {turn} {outcome}"), "appended");
        let (spend, _) = self.call(
            &format!("quota spend-slot {turn} --slots 1 --source heartbeat --execute"),
            "appended",
        );
        [should_run, claim, complete, refresh, spend]
    }
}

/// Its first call leaves a Node process running, and records its id in `TMPDIR/*/runtime-*.json`.
impl Drop for Original {
    fn drop(&mut self) {
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        let records = entries(self.0.home.join("tmp"))
            .flat_map(|folder| entries(folder.path()))
            .filter(|file| file.file_name().to_string_lossy().starts_with("runtime-"));
        let helper = |file: fs::DirEntry| {
            let record: Value = serde_json::from_slice(&fs::read(file.path()).ok()?).ok()?;
            Pid::from_raw(record["pid"].as_u64()?.try_into().ok()?)
        };
        for pid in records.filter_map(helper) {
            _ = kill_process(pid, Signal::TERM);
            // It writes as it ends, into a folder that is about to be removed.
            (0..40)
                .take_while(|_| test_kill_process(pid).is_ok())
                .for_each(|_| {
                    std::thread::sleep(Duration::from_millis(50));
                });
        }
    }
}

/// Backlog.md, which keeps todos as files and has no turns.
pub struct Backlog(Peer);

impl Backlog {
    pub fn new(beside: &Rig) -> Option<Self> {
        let backlog = Self(Peer::find(
            "Backlog.md",
            "backlog/node_modules/.bin/backlog",
            beside,
        )?);
        backlog.call("init Measure --defaults --integration-mode none");
        backlog.call("config set remoteOperations false");
        (0..TODOS).for_each(|number| _ = backlog.add(number));
        Some(backlog)
    }

    fn call(&self, arguments: &str) -> (Cost, String) {
        Cost::of(self.0.command(arguments))
    }

    pub fn add(&self, number: usize) -> Cost {
        self.call(&format!("task create '{}'", todo_text(number))).0
    }

    pub fn list(&self) -> Cost {
        let (cost, list) = self.call("task list --plain --status 'To Do'");
        assert_eq!(list.matches("TASK-").count(), TODOS, "{list}");
        cost
    }

    pub fn finish(&self, number: usize) {
        self.call(&format!("task edit {} --status Done", number + 1));
    }
}
