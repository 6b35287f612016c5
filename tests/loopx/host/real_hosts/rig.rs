//! Pinned copies of the hosts, in a namespace where the mock model is all that they can reach.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::model::{Model, ModelStep};
use crate::support::{Ran, Site, npm_install};

const PACKAGES: [(&str, &str); 4] = [
    ("@google/gemini-cli", "0.72.0"),
    ("opencode-ai", "1.19.5"),
    ("@anthropic-ai/claude-code", "2.1.358"),
    ("@openai/codex", "0.177.3"),
];
const FOLDER: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/real-hosts");
/// Set for the copy of the test binary that runs in the namespace.
const INSIDE: &str = "LOOPX_TEST_IN_NAMESPACE";

#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    ClaudeCode,
    Codex,
    Gemini,
    OpenCode,
}

impl Host {
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::OpenCode => "opencode",
        }
    }

    /// The native program where there is one, since npm's launchers need node on PATH.
    pub fn program(self) -> PathBuf {
        let arch = std::env::consts::ARCH;
        let cpu = if arch == "aarch64" { "arm64" } else { "x64" };
        PathBuf::from(FOLDER).join("node_modules").join(match self {
            Self::ClaudeCode => format!("@anthropic-ai/claude-code-linux-{cpu}/claude"),
            Self::Gemini => "@google/gemini-cli/bundle/gemini.js".to_owned(),
            Self::OpenCode => format!("opencode-linux-{cpu}/bin/opencode"),
            Self::Codex => {
                format!("@openai/codex-linux-{cpu}/vendor/{arch}-unknown-linux-musl/bin/codex")
            }
        })
    }
}

/// Runs the calling test again in new network and process namespaces, and only there calls
/// `scenario`.
pub fn isolated(host: Host, scenario: fn(Rig)) {
    if std::env::var_os(INSIDE).is_some() {
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        assert_eq!(routes.lines().nth(1), None, "the namespace has a way out");
        return scenario(Rig::new(host));
    }
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| npm_install(FOLDER, &PACKAGES));
    assert!(
        host.program().is_file(),
        "npm left out the program for this platform; remove {FOLDER} and try again"
    );
    let mut command = Command::new("unshare");
    command
        .env_clear()
        .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
        .env(INSIDE, "1");
    command.args(["-n", "-p", "-f", "--mount-proc", "--kill-child"]);
    // The shell stays as process 1, to reap orphans.
    command
        .args(["sh", "-c", "ip link set lo up && \"$@\"; exit", "sh"])
        .arg(std::env::current_exe().unwrap());
    let ran = Ran::of(command.args([
        std::thread::current().name().unwrap(),
        "--exact",
        "--ignored",
    ]));
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
    assert!(
        ran.stdout.contains(" 1 passed"),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
}

/// A repository with a goal, and a host that is set up to ask the mock model.
pub struct Rig {
    pub host: Host,
    pub site: Site,
    pub model: Model,
}

impl Rig {
    fn new(host: Host) -> Self {
        let mut site = Site::new();
        let model = Model::start();
        // Codex does not pass the test's clock on to an MCP server, so the state must lie in the
        // real past.
        site.set_clock(SystemTime::now() - Duration::from_secs(600));
        // What it prints is in no command, so it can reach the model only by being run.
        site.write(
            "tests/check.sh",
            "grep -q dark src/dark.css && echo the-check-passed\n",
        );
        site.commit("Check for dark colours");
        let flags =
            "--write-scope 'src/**' --validation-command 'sh tests/check.sh' --quota-cost 5";
        site.owner(&format!(
            "start-goal -g g --goal-text 'Add dark mode' {flags}"
        ))
        .ok();
        site.at("home/.codex")
            .write("config.toml", codex_config(&model.url));
        site.at("home/.gemini")
            .write("settings.json", GEMINI_SETTINGS);
        // Further programs that the hosts need, and no host.
        let tools = site.at("tools");
        tools.sh("ln -s /usr/bin/node /usr/bin/make /usr/bin/bwrap /usr/bin/socat .");
        site.vars = vec![(
            "PATH",
            format!("{}:{}", site.sh("echo $PATH"), tools.dir.display()),
        )];
        Self { host, site, model }
    }

    /// One `turn run-once`, with these further flags, in which the model takes these steps.
    pub fn turn(&self, flags: &str, steps: impl IntoIterator<Item = ModelStep>) -> Ran {
        self.model.will(steps);
        self.show(&mut self.runner(&format!("turn run-once {flags}")))
    }

    /// Prepares `turn run-once` or `heartbeat` with this host.
    pub fn runner(&self, line: &str) -> Command {
        let line = format!(
            "--json {line} --host {} --timeout-seconds 90 --",
            self.host.name()
        );
        let mut command = self.site.command("runner", &line);
        self.point_at_mock(command.arg(self.host.program()));
        command
    }

    /// Runs a command whose last words are the host's, with the mock as its model.
    pub fn run(&self, command: &mut Command) -> Ran {
        self.point_at_mock(command);
        self.show(command)
    }

    /// Every host's variables are set, so that any can be the fallback.
    fn point_at_mock(&self, command: &mut Command) {
        let url = &*self.model.url;
        command.env("TMPDIR", self.site.at("tmp").dir).envs([
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", "dummy"),
            ("CLAUDE_CODE_MAX_RETRIES", "0"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_TELEMETRY", "1"),
            ("DISABLE_ERROR_REPORTING", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("MOCK_KEY", "dummy"),
            ("GOOGLE_GEMINI_BASE_URL", url),
            ("GEMINI_API_KEY", "dummy"),
            ("OPENCODE_CONFIG_CONTENT", &opencode_config(url)),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
            ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
        ]);
        match self.host {
            Host::ClaudeCode => command.args(["--model", "claude-sonnet-4-5"]),
            // Without a model it would first ask another which one to use.
            Host::Gemini => command.args(["-m", "mock-model"]),
            Host::Codex | Host::OpenCode => command,
        };
    }

    pub fn show(&self, command: &mut Command) -> Ran {
        let ran = Ran::of(command);
        // Shown only if the test fails.
        println!(
            "{}{}\nThe model was told: {:#?}",
            ran.stdout,
            ran.stderr,
            self.tool_results()
        );
        ran
    }

    /// What the host's tools answered, as of the model's last request.
    pub fn tool_results(&self) -> Vec<String> {
        let request = self.model.requests().pop().unwrap_or_default();
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let blocks = items(&request["messages"])
            .into_iter()
            .flat_map(|message| items(&message["content"]));
        let results = blocks.chain(items(&request["input"]));
        results
            .filter(|item| item["type"] == "tool_result" || item["type"] == "function_call_output")
            .map(|item| item.to_string())
            .collect()
    }
}

/// An unknown model gets plain function tools. The sandbox would otherwise let it write all of
/// `/tmp`.
fn codex_config(url: &str) -> String {
    format!(
        r#"model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
sandbox_workspace_write.exclude_slash_tmp = true

[features]
apps = false
daemon_auto_start = false
plugins = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"#
    )
}

const GEMINI_SETTINGS: &str = r#"{"privacy": {"usageStatisticsEnabled": false}, "general": {"maxAttempts": 1},
    "security": {"auth": {"selectedType": "gemini-api-key"}}}"#;

fn opencode_config(url: &str) -> String {
    let model =
        json!({"limit": {"context": 200_000, "output": 8000}, "cost": {"input": 1, "output": 10}});
    let options = json!({"baseURL": format!("{url}/v1"), "apiKey": "dummy"});
    let provider =
        json!({"npm": "@ai-sdk/anthropic", "options": options, "models": {"mock-model": model}});
    let config = json!({
        "model": "mock/mock-model", "enabled_providers": ["mock"], "provider": {"mock": provider},
        "agent": {"title": {"disable": true}},
    });
    config.to_string()
}
