//! Plays the steps of a script in a scratch repository, with a fixed clock and seed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use super::facts::{Detail, Facts};
use super::fixture::site_with_fixture_keys;
use super::script::{Action, INDENT, ScriptStep};
use super::{binary_under_test, mcp_client};
use crate::support::{Ran, Site};

/// 2030-01-07 09:00 UTC.
const START: Duration = Duration::from_secs(1_894_006_800);
/// How many digits of an id loopx shows.
const SHORT_ID_DIGITS: usize = 8;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$([A-Z_]+)(\.short)?").unwrap());
/// A record's id, a git object's id, or a public key.
static RANDOM_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b([a-z]+_)?[0-9a-f]{8,}\b|AAAA[A-Za-z0-9+/]+").unwrap());

pub struct Player {
    pub site: Site,
    /// The JSON of the last answer, or null if that was not JSON.
    pub answer: Value,
    /// What `let` has named.
    pub variables: BTreeMap<String, String>,
    detail: Detail,
    env: BTreeMap<String, String>,
    /// The folder that comes first on the `PATH`. Its `loopx` is the binary under test.
    bin: PathBuf,
    now: SystemTime,
    seed: u64,
}

impl Player {
    pub fn new(detail: Detail) -> Self {
        let site = site_with_fixture_keys();
        let bin = site.at("bin").dir;
        std::os::unix::fs::symlink(binary_under_test(), bin.join("loopx")).unwrap();
        let path = format!("{}:{}", bin.display(), site.sh("echo \"$PATH\""));
        Self {
            site,
            answer: Value::Null,
            variables: BTreeMap::new(),
            detail,
            env: BTreeMap::from([("PATH".to_owned(), path)]),
            bin,
            now: UNIX_EPOCH + START,
            seed: 0,
        }
    }

    /// Plays one step. Returns the facts of its answer, which are none if it asks nothing.
    pub fn play(&mut self, step: &ScriptStep) -> Facts {
        match &step.action {
            Action::Run { who, line } => return self.run(who, line),
            Action::CallTool {
                who,
                tool,
                arguments,
            } => {
                return self.call_tool(who, tool, arguments);
            }
            Action::Comment => {}
            Action::Shell(script) => {
                let script = self.expand(script);
                let ran = Ran::of(self.program(Path::new("sh")).args(["-ec", &script]));
                assert_eq!(ran.code, Some(0), "{}: {ran:#?}", step.place);
            }
            Action::Let { name, value } => {
                let Some(value) = self.evaluate(value) else {
                    panic!("{}: there is no {value} in {}", step.place, self.answer);
                };
                self.variables.insert(name.clone(), value);
            }
            Action::SetEnv { name, value } => {
                self.env.insert(name.clone(), self.expand(value));
            }
            Action::ChangeFolder(folder) => self.site = self.site.at(folder),
            Action::ChangeHome(folder) => self.site = self.site.with_home(folder),
            Action::WaitMinutes(minutes) => self.now += Duration::from_secs(minutes * 60),
        }
        Facts::default()
    }

    /// Plays a recorded step, and describes how its answer differs from the recorded one.
    pub fn check(&mut self, step: &ScriptStep) -> Option<String> {
        let differences = self
            .play(step)
            .differences_from(&Facts::parse(&step.recorded));
        if differences.is_empty() {
            return None;
        }
        let report = format!(
            "{}: {}\n  {}",
            step.place,
            step.text,
            differences.join("\n  ")
        );
        // Shown if a later step cannot be played at all, for which this may be the reason.
        eprintln!("{report}");
        Some(report)
    }

    /// Plays the steps, and returns them as a recording.
    pub fn record(&mut self, steps: &[ScriptStep]) -> String {
        let mut recording = String::new();
        for step in steps {
            recording += &format!("{}\n", step.text);
            for line in self.play(step).lines() {
                recording += &format!("{INDENT}{line}\n");
            }
        }
        recording
    }

    /// The binary under test, with no arguments yet, for `owner`, `nobody` or an agent.
    pub fn loopx(&mut self, who: &str) -> Command {
        let mut command = self.program(&self.bin.join("loopx"));
        match who {
            "nobody" => &mut command,
            "owner" => command.env("LOOPX_AS_OWNER", "1"),
            agent => command.env("LOOPX_AGENT_ID", agent),
        };
        command
    }

    /// Each program starts a second after the last, with a seed of its own.
    fn program(&mut self, program: &Path) -> Command {
        self.now += Duration::from_secs(1);
        self.seed += 1;
        self.site.set_clock(self.now);
        let mut command = self.site.program(program);
        command.envs(&self.env);
        command.env("LOOPX_TEST_SEED", self.seed.to_string());
        command
    }

    fn run(&mut self, who: &str, line: &str) -> Facts {
        let mut words = shlex::split(&self.expand(line)).unwrap();
        let mut command = self.loopx(who);
        if let Some(at) = words.iter().position(|word| word == "<") {
            command.stdin(File::open(self.site.dir.join(&words[at + 1])).unwrap());
            words.truncate(at);
        }
        if !words.iter().any(|word| word == "--format") {
            command.arg("--json");
        }
        let ran = Ran::of(command.args(words));

        let mut facts = Facts::default();
        let exit = ran
            .code
            .map_or("killed".to_owned(), |code| code.to_string());
        facts.add_phrase("exit", &exit);
        self.answer = serde_json::from_str(&ran.stdout).unwrap_or_default();
        if self.answer.is_null() {
            facts.add_phrase(
                "stdout",
                if ran.stdout.is_empty() {
                    "empty"
                } else {
                    "text"
                },
            );
            facts.add_refusal(&self.normalise(&ran.stderr));
        } else {
            facts.add_json(&self.answer, self.detail, &|hint| self.normalise(hint));
        }
        facts
    }

    fn call_tool(&mut self, who: &str, tool: &str, arguments: &str) -> Facts {
        let arguments: Value = serde_json::from_str(&self.expand(arguments)).unwrap();
        let params = json!({ "name": tool, "arguments": arguments });
        self.answer = mcp_client::request(self.loopx(who).arg("mcp"), "tools/call", params);

        let mut facts = Facts::default();
        facts.add_json(&self.answer, self.detail, &|hint| self.normalise(hint));
        let result = &self.answer["result"];
        if result["isError"] == true {
            let text = result["content"][0]["text"].as_str().unwrap_or_default();
            facts.add_refusal(&self.normalise(text));
        }
        facts
    }

    /// The value of a `let`. None if it points at no text in the last answer.
    fn evaluate(&self, value: &str) -> Option<String> {
        if !value.starts_with('/') {
            return Some(value.to_owned());
        }
        Some(self.answer.pointer(value)?.as_str()?.to_owned())
    }

    /// Puts in the values of variables. A name that no `let` gave is left for the shell.
    pub fn expand(&self, text: &str) -> String {
        let value_of = |found: &Captures| {
            let Some(value) = self.variables.get(&found[1]) else {
                return found[0].to_owned();
            };
            if found.get(2).is_none() {
                return value.clone();
            }
            let digits_start = value.find('_').map_or(0, |at| at + 1);
            value[..digits_start + SHORT_ID_DIGITS].to_owned()
        };
        VARIABLE.replace_all(text, value_of).into_owned()
    }

    /// Takes out of a hint what differs between runs. An id becomes its variable, if it has one.
    fn normalise(&self, hint: &str) -> String {
        let root = self.site.root.path();
        let real_root = fs::canonicalize(root).unwrap();
        let hint = hint.replace(real_root.to_str().unwrap(), "SCRATCH");
        let hint = hint.replace(root.to_str().unwrap(), "SCRATCH");
        let name_of = |found: &Captures| {
            let mut variables = self.variables.iter();
            match variables.find(|(_, value)| value.starts_with(&found[0])) {
                Some((name, _)) => format!("${name}"),
                None => format!("{}ID", found.get(1).map_or("", |kind| kind.as_str())),
            }
        };
        RANDOM_WORD.replace_all(&hint, name_of).into_owned()
    }
}
