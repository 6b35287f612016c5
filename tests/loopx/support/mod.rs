//! Real repositories and real processes, in a sealed environment with a clock that the test moves.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const LOOPX: &str = env!("CARGO_BIN_EXE_loopx");

/// 2030-01-07 09:00 UTC.
const START: i64 = 1_894_006_800;

/// All that a test's PATH holds, so that no agent host can be found on it.
const TOOLS: &str = "git sh bash env cat cp mv rm ln ls mkdir touch chmod echo printf test true false sleep kill head \
                     tail grep sed tr wc yes seq dd cut sort date basename dirname uname setsid ssh-keygen ssh-agent ssh-add curl";

static BIN: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = std::env::var_os("PATH").unwrap();
    let key = crc32fast::hash(format!("{path:?}{TOOLS}").as_bytes());
    let bin = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!(
        "bin-{key:08x}-{}",
        crc32fast::hash(LOOPX.as_bytes())
    ));
    fs::create_dir_all(&bin).unwrap();
    let found = TOOLS.split(' ').filter_map(|tool| {
        std::env::split_paths(&path)
            .map(|dir| dir.join(tool))
            .find(|file| file.is_file())
    });
    for program in found.chain([LOOPX.into()]) {
        // Another test process may have made it already.
        let _ = std::os::unix::fs::symlink(&program, bin.join(program.file_name().unwrap()));
    }
    bin
});

/// A folder to run commands in, with a home. Its copies share one scratch folder and one clock.
#[derive(Clone)]
pub struct Site {
    pub root: Arc<TempDir>,
    pub dir: PathBuf,
    pub home: PathBuf,
    /// Set for every command, over the usual ones.
    pub vars: Vec<(&'static str, String)>,
    clock: Arc<AtomicI64>,
    seed: Arc<AtomicU64>,
}

impl Site {
    /// An empty folder that is not a repository.
    pub fn empty() -> Self {
        let root = Arc::new(
            tempfile::Builder::new()
                .prefix("loopx-test-")
                .tempdir()
                .unwrap(),
        );
        let (dir, home) = (root.path().join("site"), root.path().join("home"));
        Self {
            root,
            dir,
            home,
            vars: vec![],
            clock: Arc::new(START.into()),
            seed: Arc::default(),
        }
        .at("site")
        .with_home("home")
    }

    /// A repository with one commit: `README.md`, `src/app.css` and `tests/check.sh`.
    pub fn new() -> Self {
        let site = Self::empty();
        site.git("init -q");
        site.write("README.md", "# Site\n");
        site.write("src/app.css", "body {}\n");
        site.write("tests/check.sh", "grep -q dark src/app.css\n");
        site.commit("Start");
        site
    }

    /// As `new`, with the owner's goal `g`, started with these further flags.
    pub fn with_goal(flags: &str) -> Self {
        let site = Self::new();
        site.owner(&format!(
            "start-goal -g g --goal-text 'Add dark mode' {flags}"
        ))
        .ok();
        site
    }

    /// The same user in another folder of the scratch root, which is made if need be.
    pub fn at(&self, folder: &str) -> Self {
        let dir = self.root.path().join(folder);
        fs::create_dir_all(&dir).unwrap();
        Self {
            dir,
            ..self.clone()
        }
    }

    /// The same folder for a user with other keys.
    pub fn with_home(&self, folder: &str) -> Self {
        let home = self.root.path().join(folder);
        fs::create_dir_all(&home).unwrap();
        let config = "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n";
        fs::write(home.join(".gitconfig"), config).unwrap();
        Self {
            home,
            ..self.clone()
        }
    }

    /// Moves the clock, back if negative. Each loopx command also takes one second.
    pub fn wait_minutes(&self, minutes: i64) {
        self.clock.fetch_add(minutes * 60, Ordering::SeqCst);
    }

    pub fn set_clock(&self, time: std::time::SystemTime) {
        self.clock.store(
            chrono::DateTime::<chrono::Utc>::from(time).timestamp(),
            Ordering::SeqCst,
        );
    }

    /// Any program, sealed.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let now = self.clock.load(Ordering::SeqCst);
        let mut command = Command::new(program);
        command
            .env_clear()
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
            .env("PATH", &*BIN)
            .env("HOME", &self.home)
            .env("USER", "owner")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_CEILING_DIRECTORIES", self.root.path());
        command
            .env("GIT_AUTHOR_DATE", format!("{now} +0000"))
            .env("GIT_COMMITTER_DATE", format!("{now} +0000"));
        command.env(
            "LOOPX_TEST_NOW",
            chrono::DateTime::from_timestamp(now, 0)
                .unwrap()
                .to_rfc3339(),
        );
        command.envs(self.vars.iter().cloned());
        command
    }

    /// loopx with a shell-quoted line, as an unnamed caller with no terminal. Ids follow from a seed.
    pub fn loopx(&self, line: &str) -> Command {
        self.clock.fetch_add(1, Ordering::SeqCst);
        let mut command = self.program(LOOPX);
        command.args(shlex::split(line).unwrap()).env(
            "LOOPX_TEST_SEED",
            self.seed.fetch_add(1, Ordering::SeqCst).to_string(),
        );
        command
    }

    /// `who` is `owner`, or an agent's name.
    pub fn command(&self, who: &str, line: &str) -> Command {
        let mut command = self.loopx(line);
        command.envs([if who == "owner" {
            ("LOOPX_AS_OWNER", "1")
        } else {
            ("LOOPX_AGENT_ID", who)
        }]);
        command
    }

    /// Runs with `--json`.
    pub fn agent(&self, who: &str, line: &str) -> Ran {
        Ran::of(&mut self.command(who, &format!("--json {line}")))
    }

    pub fn owner(&self, line: &str) -> Ran {
        self.agent("owner", line)
    }

    /// The text that a command prints, which must succeed.
    pub fn text(&self, who: &str, line: &str) -> String {
        Ran::of(&mut self.command(who, line)).succeeded()
    }

    /// The owner adds a todo. Returns its id.
    pub fn add(&self, line: &str) -> String {
        string(&self.owner(&format!("todo add {line}")).ok()["todo_id"])
    }

    pub fn todo(&self, id: &str) -> Value {
        self.owner(&format!("todo show {id}")).ok()["todo"].take()
    }

    pub fn should_run(&self, who: &str) -> Value {
        self.agent(who, "quota should-run").ok()
    }

    /// git's trimmed output. It must succeed.
    pub fn git(&self, line: &str) -> String {
        Ran::of(self.program("git").args(shlex::split(line).unwrap()))
            .succeeded()
            .trim_end()
            .to_owned()
    }

    pub fn sh(&self, script: &str) -> String {
        Ran::of(self.program("sh").args(["-ec", script]))
            .succeeded()
            .trim_end()
            .to_owned()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = self.dir.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn commit(&self, subject: &str) {
        self.git("add -A");
        self.git(&format!("commit -q --allow-empty -m '{subject}'"));
    }

    pub fn tip(&self) -> String {
        self.git("rev-parse refs/loopx/state")
    }

    pub fn commits(&self) -> usize {
        self.git("rev-list --count refs/loopx/state")
            .parse()
            .unwrap()
    }

    /// The default private key for `agent` or `owner`.
    pub fn key(&self, role: &str) -> PathBuf {
        self.home.join(format!(".config/loopx/{role}.key"))
    }

    /// Commits to the state with plain git, signed by `key` if there is one. None deletes a file.
    pub fn forge(&self, key: Option<&Path>, files: &[(&str, Option<&str>)]) -> String {
        let mut script =
            "export GIT_INDEX_FILE=\"$HOME/forged-index\"; git read-tree refs/loopx/state\n"
                .to_owned();
        for (number, (path, content)) in files.iter().enumerate() {
            script += &match content {
                Some(content) => {
                    fs::write(self.home.join(format!("forged-{number}")), content).unwrap();
                    format!(
                        "git update-index --add --cacheinfo 100644,$(git hash-object -w \"$HOME/forged-{number}\"),'{path}'\n"
                    )
                }
                None => format!("git update-index --force-remove '{path}'\n"),
            };
        }
        let signing = key.map_or("commit-tree".to_owned(), |key| {
            format!("-c gpg.format=ssh commit-tree -S'{}'", key.display())
        });
        self.sh(&format!("{script}git update-ref refs/loopx/state $(git {signing} -p refs/loopx/state -m 'By hand' $(git write-tree))"));
        self.tip()
    }

    /// git finds no fault, and neither does loopx.
    #[track_caller]
    pub fn assert_sound(&self) {
        assert_eq!(
            self.sh(
                "git fsck --strict --no-dangling --no-progress 2>&1 | grep -v '^notice:' || true"
            ),
            ""
        );
        assert_eq!(self.owner("verify").ok()["commits"], self.commits());
    }
}

/// A finished process.
#[derive(Debug)]
pub struct Ran {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// Starts them all, then waits for them all.
    pub fn race(commands: impl IntoIterator<Item = Command>) -> Vec<Self> {
        let children: Vec<_> = commands
            .into_iter()
            .map(|mut command| command.spawn().unwrap())
            .collect();
        children
            .into_iter()
            .map(|child| child.wait_with_output().unwrap().into())
            .collect()
    }

    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.stdout);
        assert!(parsed.is_ok(), "not JSON: {self:#?}");
        parsed.unwrap()
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        let json = self.json();
        assert_eq!(
            (self.code, &json["ok"]),
            (Some(0), &Value::Bool(true)),
            "{self:#?}"
        );
        json
    }

    /// A refusal with this code, a message and a hint.
    #[track_caller]
    pub fn refused(&self, code: &str) -> Value {
        let json = self.json();
        let exit = if code == "usage" { 2 } else { 1 };
        assert_eq!(
            (self.code, &json["ok"], json["error_code"].as_str()),
            (Some(exit), &Value::Bool(false), Some(code)),
            "{self:#?}"
        );
        assert!(
            !string(&json["error"]).is_empty() && !string(&json["hint"]).is_empty(),
            "{self:#?}"
        );
        json
    }
}

#[track_caller]
pub fn string(value: &Value) -> String {
    assert!(value.is_string(), "not a string: {value}");
    value.as_str().unwrap().to_owned()
}

/// One field of each item in a JSON list.
#[track_caller]
pub fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| string(&item[field]))
        .collect()
}

/// Installs packages at exact versions, unless they are there. None of their scripts is run.
pub fn npm_install(folder: &str, packages: &[(&str, &str)]) {
    let is_pinned = |(name, version): &(&str, &str)| {
        let manifest =
            fs::read(format!("{folder}/node_modules/{name}/package.json")).unwrap_or_default();
        serde_json::from_slice::<Value>(&manifest)
            .is_ok_and(|manifest| manifest["version"] == *version)
    };
    if !packages.iter().all(is_pinned) {
        fs::create_dir_all(folder).unwrap();
        let mut npm = Command::new("npm");
        npm.args([
            "install",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "--prefix",
            folder,
        ]);
        Ran::of(
            npm.args(
                packages
                    .iter()
                    .map(|(name, version)| format!("{name}@{version}")),
            ),
        )
        .succeeded();
    }
}

/// Waits for another process to get somewhere. The limit is only there to end a test that hangs.
#[track_caller]
pub fn until(mut happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !happened() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}
