//! The programs that `install-peers` installs, each with a repository and a home of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::Value;

use super::TODOS;
use super::cost::{Cost, TurnCost};
use crate::measure::row;
use crate::rig::{Rig, entries, todo_text};

/// Names the folder that `install-peers` filled. The programs are not looked for on `PATH`, since
/// the original's is called `loopx` too.
const FOLDER_VARIABLE: &str = "LOOPX_BENCH_PEERS";

/// An installed program, set up to be measured.
struct Peer {
    rig: Rig,
    /// Where `install-peers` put the programs.
    folder: PathBuf,
    program: PathBuf,
    home: PathBuf,
}

/// The folder of the installed programs, if it has this one.
fn folder_with(program: &str) -> Option<PathBuf> {
    let folder = fs::canonicalize(std::env::var_os(FOLDER_VARIABLE)?).ok()?;
    folder.join(program).is_file().then_some(folder)
}

impl Peer {
    /// Gives the program a home and a copy of `beside`'s code. If it is not installed, this prints
    /// a row that says so.
    fn set_up(name: &str, program: &str, beside: &Rig) -> Option<Self> {
        let Some(folder) = folder_with(program) else {
            let advice = format!("run `tests/bench/install-peers DIR`, and set {FOLDER_VARIABLE}");
            row(name, "skipped: not installed", &advice);
            return None;
        };
        let root = beside.root.path();
        let top_folder = Path::new(program).iter().next().unwrap();
        let home = root.join(top_folder);
        let rig = Rig {
            dir: home.join("site"),
            ..beside.clone()
        };
        beside.run(&format!("git clone -q . '{}'", rig.dir.display()));
        rig.run("git remote remove origin");
        fs::copy(root.join(".gitconfig"), home.join(".gitconfig")).unwrap();
        fs::create_dir(home.join("bin")).unwrap();
        fs::create_dir(home.join("tmp")).unwrap();
        // Peers look for agent hosts on `PATH`, so theirs holds only Node and these.
        for tool in ["git", "sh", "true"] {
            let link = home.join("bin").join(tool);
            std::os::unix::fs::symlink(rig.command(tool).get_program(), link).unwrap();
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
        let original = Self(Peer::set_up("The original", "original/bin/loopx", beside)?);
        original.call(
            "connect --goal-id g --objective Measure --write-scope src/**",
            "ok",
        );
        original.call(
            "register-agent --goal-id g --agent-id bench --execute",
            "changed",
        );
        for number in 0..TODOS {
            original.add(number);
        }
        Some(original)
    }

    /// Runs it with JSON output, as its prompts ask agents to. It exits with 0 on a replay or a
    /// skip too, so the answer's key `proof` must be true as well.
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
        let line =
            format!("todo add --goal-id g --role agent --text '{text}' --validation-command true");
        let (cost, _) = self.call(&line, "added");
        cost
    }

    /// The cost of listing the open todos, and the id of the first.
    pub fn list(&self) -> (Cost, String) {
        let (cost, list) = self.call("todo list --goal-id g --status open", "ok");
        assert_eq!(list["todo_count"], TODOS);
        let first_todo = list["todos"][0]["todo_id"].as_str().unwrap();
        (cost, first_todo.to_owned())
    }

    /// A turn takes it five calls. Naming the todo spares it a second `should-run`.
    pub fn turn(&self, number: usize, todo: &str) -> TurnCost {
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
        let total = Cost::total(&[should_run, claim, complete, refresh, spend]);
        TurnCost { should_run, total }
    }
}

/// Ends the Node process that the original's first call leaves running. The original records its
/// id in `TMPDIR/*/runtime-*.json`.
impl Drop for Original {
    fn drop(&mut self) {
        let records = entries(&self.0.home.join("tmp"))
            .flat_map(|folder| entries(&folder.path()))
            .filter(|file| file.file_name().to_string_lossy().starts_with("runtime-"));
        for record in records {
            if let Some(pid) = recorded_pid(&record.path()) {
                end_process(pid);
            }
        }
    }
}

fn recorded_pid(file: &Path) -> Option<Pid> {
    let record: Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    Pid::from_raw(record["pid"].as_u64()?.try_into().ok()?)
}

/// Waits up to two seconds for its end, since it writes into a folder that is about to be removed.
fn end_process(pid: Pid) {
    _ = kill_process(pid, Signal::TERM);
    for _ in 0..40 {
        if test_kill_process(pid).is_err() {
            return;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Backlog.md, which keeps todos as files and has no turns.
pub struct Backlog(Peer);

impl Backlog {
    pub fn new(beside: &Rig) -> Option<Self> {
        let backlog = Self(Peer::set_up(
            "Backlog.md",
            "backlog/node_modules/.bin/backlog",
            beside,
        )?);
        backlog.call("init Measure --defaults --integration-mode none");
        backlog.call("config set remoteOperations false");
        for number in 0..TODOS {
            backlog.add(number);
        }
        Some(backlog)
    }

    fn call(&self, arguments: &str) -> (Cost, String) {
        Cost::of(self.0.command(arguments))
    }

    pub fn add(&self, number: usize) -> Cost {
        let (cost, _) = self.call(&format!("task create '{}'", todo_text(number)));
        cost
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
