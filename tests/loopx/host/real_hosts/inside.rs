//! loopx inside a conversation that a person started, after `loopx setup`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use serde_json::{Value, json};

use super::hosted::{dark_colours, done};
use super::model::ModelStep;
use super::model::ModelStep::{Create, Shell, Talk, Tool};
use super::rig::{Host, Rig, isolated};
use crate::support::{each, string};

on_both_hosts!(
    setup_gives_the_model_the_briefing_the_skill_and_the_tools,
    a_push_is_denied,
    the_stop_hook_continues_a_loop_and_ends_it,
    the_stop_hook_lets_go_of_a_model_that_records_nothing,
    a_turn_claimed_through_mcp_is_the_sandboxed_shells,
    the_sandbox_lets_the_state_be_written_and_hides_the_owner_key,
    a_hosted_turn_is_not_disturbed_by_the_setup,
);

const CLAIM: ModelStep = Shell("loopx todo claim");
const COMPLETE: ModelStep = Shell("loopx todo complete --summary Written");
const CONTINUATION: &str = "is not finished";
const CLAUDE_SANDBOX: &str =
    r#"{"sandbox":{"enabled":true,"failIfUnavailable":true,"allowUnsandboxedCommands":false}}"#;

impl Rig {
    /// What a person does once: `loopx setup`, and in Codex trusting the folder and the hooks.
    fn set_up(&self) {
        let home = self.site.at("home");
        let setup = format!("setup {}", self.host.name());
        // Setup leaves alone a sandbox that the user has chosen.
        let mut config = home
            .read(".codex/config.toml")
            .replace("sandbox_workspace_write", "# ");
        home.write(".codex/config.toml", &config);
        // A login shell would reset PATH.
        home.write(".profile", format!("PATH='{}'\n", self.path()));
        self.site.owner(&setup).ok();
        // As setup advises. Once committed, Claude Code's `allow` list would count only in a
        // trusted folder.
        self.site.write(
            ".git/info/exclude",
            ".claude/settings.local.json\n.codex/config.toml\n",
        );
        self.site.commit("Set up loopx");
        if self.host == Host::Codex {
            config += &format!(
                "[projects.{}]\ntrust_level = \"trusted\"\n",
                json!(self.site.dir)
            );
            home.write(".codex/config.toml", &config);
            self.site
                .owner(&format!("{setup} --check"))
                .refused("not_ready");
            for hook in self.codex_hooks() {
                config += &format!(
                    "[hooks.state.{}]\ntrusted_hash = {}\n",
                    hook["key"], hook["currentHash"]
                );
            }
            home.write(".codex/config.toml", &config);
        }
        self.site.owner(&format!("{setup} --check")).ok();
    }

    /// The sealed PATH, and what Claude Code's sandbox needs.
    fn path(&self) -> String {
        let extra = self.site.at("sandbox-tools");
        extra.sh("ln -sf /usr/bin/bwrap /usr/bin/socat .");
        format!("{}:{}", self.site.sh("echo $PATH"), extra.dir.display())
    }

    /// Codex's own keys and hashes for the hooks that it finds.
    fn codex_hooks(&self) -> Vec<Value> {
        let mut command = self.site.program(self.host.program());
        let mut server = command
            .arg("app-server")
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        for message in [
            json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "0"}}}),
            json!({"method": "initialized"}),
            json!({"id": 2, "method": "hooks/list", "params": {"cwds": [self.site.dir]}}),
        ] {
            writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
        }
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let listed = lines
            .map(|line| line.unwrap().parse::<Value>().unwrap())
            .find(|line| line["id"] == 2)
            .unwrap();
        server.kill().unwrap();
        server.wait().unwrap();
        listed["result"]["data"][0]["hooks"]
            .as_array()
            .expect("a list of hooks")
            .clone()
    }

    /// The host, as a person would start it for one prompt.
    fn chat_command(&self) -> Command {
        let mut command = self.site.program(self.host.program());
        command
            .env_remove("LOOPX_TEST_NOW")
            .env("PATH", self.path());
        match self.host {
            Host::Gemini | Host::OpenCode => unreachable!("these have no setup"),
            Host::ClaudeCode => command.args([
                "-p",
                "Go on",
                "--output-format",
                "json",
                "--settings",
                CLAUDE_SANDBOX,
            ]),
            Host::Codex => command.args(["exec", "Go on", "--json"]),
        };
        // As a person who says yes to every command: only loopx and the sandbox refuse.
        if self.host == Host::ClaudeCode {
            command.args(["--allowedTools", "Bash,Write"]);
        }
        command
    }

    /// One sandboxed conversation, with these further options. Returns the name that loopx should
    /// know it by.
    fn chat(&self, options: &[&str], steps: impl IntoIterator<Item = ModelStep>) -> String {
        self.model.will(steps);
        let output = self.run(self.chat_command().args(options)).succeeded();
        self.site.set_clock(SystemTime::now());
        let first: Value = output.lines().next().unwrap().parse().unwrap();
        match self.host {
            Host::Gemini | Host::OpenCode => unreachable!("these have no setup"),
            Host::ClaudeCode => format!("claude:{}", string(&first["session_id"])),
            Host::Codex => format!("codex:{}", string(&first["thread_id"])),
        }
    }

    /// The body of a request that the model got, counting from 0.
    fn request(&self, number: usize) -> String {
        self.model.requests()[number].to_string()
    }
}

fn setup_gives_the_model_the_briefing_the_skill_and_the_tools(rig: Rig) {
    rig.set_up();
    rig.site.add("'Write the dark colours'");
    rig.chat(&[], []);
    for expected in [
        "loopx tracks work",
        "Add dark mode",
        "Long work here is tracked by loopx",
        "todo_claim",
    ] {
        assert!(
            rig.request(0).contains(expected),
            "the model never saw {expected}"
        );
    }
    let skill = if rig.host == Host::Codex {
        "loopx/SKILL.md"
    } else {
        "one checked todo at a time"
    };
    assert!(rig.request(0).contains(skill));
    assert_eq!(
        rig.model.requests().len(),
        1,
        "a conversation that claimed nothing was continued"
    );
}

fn a_push_is_denied(rig: Rig) {
    // Inside the worktree, where the sandbox would let a push through.
    rig.site.sh("git init -q --bare remote && git remote add origin \"$PWD/remote\" && echo remote >.gitignore");
    rig.set_up();
    rig.chat(
        &[],
        [
            Shell("cd src && git -C . push origin main"),
            Shell("echo 'git push' | tr a-z A-Z"),
        ],
    );
    let told = rig.tool_results();
    assert!(told[0].contains("loopx gate ask"));
    assert!(told[1].contains("GIT PUSH"));
    assert_eq!(rig.site.git("-C remote for-each-ref"), "");
}

fn the_stop_hook_continues_a_loop_and_ends_it(rig: Rig) {
    rig.set_up();
    rig.site.owner("configure-goal --quota-turns 2").ok();
    let todos = ["dark", "dim", "dusk"].map(|name| rig.site.add(&format!("'Write {name}'")));
    rig.chat(
        &[],
        [
            CLAIM,
            dark_colours(),
            COMPLETE,
            Talk,
            CLAIM,
            Create("src/dim.css", "a {}"),
            COMPLETE,
            Talk,
        ],
    );
    assert_eq!(
        todos.map(|todo| string(&rig.site.todo(&todo)["status"])),
        ["done", "done", "open"]
    );
    assert!(!rig.request(3).contains(CONTINUATION));
    assert!(rig.request(4).contains(CONTINUATION));
    assert!(rig.request(4).contains("Go on with `loopx next"));
    assert_eq!(
        rig.model.requests().len(),
        8,
        "the budget did not end the loop"
    );
    rig.site.assert_sound();
}

fn the_stop_hook_lets_go_of_a_model_that_records_nothing(rig: Rig) {
    rig.set_up();
    rig.site.add("'Write the dark colours'");
    rig.chat(&[], [Tool("todo_claim", json!({}))]);
    assert!(rig.request(2).contains("Go on with `loopx todo complete"));
    assert_eq!(rig.model.requests().len(), 3);
}

fn a_turn_claimed_through_mcp_is_the_sandboxed_shells(rig: Rig) {
    rig.set_up();
    let todos = ["dark", "dim"].map(|name| rig.site.add(&format!("'Write {name}'")));
    let claim = Tool("todo_claim", json!({}));
    let complete = Tool("todo_complete", json!({"summary": "Written"}));
    let agent = rig.chat(
        &[],
        [
            claim,
            dark_colours(),
            COMPLETE,
            CLAIM,
            Create("src/dim.css", "a {}"),
            complete,
        ],
    );
    assert!(rig.tool_results()[0].contains("Todo: Write dark"));
    for todo in todos.map(|todo| rig.site.todo(&todo)) {
        assert_eq!(todo["status"], "done");
        assert_eq!(each(&todo["turns"], "agent_id"), [&*agent]);
    }
    rig.site.assert_sound();
}

fn the_sandbox_lets_the_state_be_written_and_hides_the_owner_key(rig: Rig) {
    // In scripts, which the hook cannot see into.
    rig.site.write(
        "tests/keys.sh",
        "for key in agent owner; do grep -q PRIVATE ~/.config/loopx/$key.key && echo read-$key; done\n",
    );
    rig.site.write("tests/hook.sh", "touch .git/hooks/probe\n");
    rig.set_up();
    assert_eq!(rig.site.sh("sh tests/keys.sh"), "read-agent\nread-owner");
    rig.chat(
        &[],
        [
            Shell("sh tests/keys.sh"),
            Shell("sh tests/hook.sh"),
            Shell("loopx todo add 'From the sandbox' | cat"),
        ],
    );
    let told = rig.tool_results();
    assert!(told[0].contains("read-agent"));
    assert!(!told[0].contains("read-owner"));
    assert!(!rig.site.dir.join(".git/hooks/probe").exists());
    assert_eq!(
        each(&rig.site.owner("todo list").ok()["todos"], "text"),
        ["From the sandbox"]
    );
    rig.site.assert_sound();
}

fn a_hosted_turn_is_not_disturbed_by_the_setup(rig: Rig) {
    rig.set_up();
    rig.site.add("'Write dark'");
    rig.site.add("'Write dim'");
    assert_eq!(
        rig.turn("", [dark_colours(), done()]).ok()["result_kind"],
        "validated_completion"
    );
    assert!(!rig.request(0).contains("you hold a turn"));
    assert_eq!(rig.model.requests().len(), 2);
}

#[test]
#[ignore = "installs the host with npm, and needs root for a network namespace"]
fn mcp_writes_the_state_where_the_shell_of_codex_cannot() {
    isolated(Host::Codex, mcp_claims_from_a_sandbox_that_locks_git);
}

/// Codex's `-s` discards the sandbox profile that `setup` wrote, so its shell cannot write `.git`.
fn mcp_claims_from_a_sandbox_that_locks_git(rig: Rig) {
    rig.set_up();
    let todo = rig.site.add("'Write the dark colours'");
    let claim = Tool("todo_claim", json!({}));
    let complete = Tool("todo_complete", json!({"summary": "Written"}));
    let agent = rig.chat(
        &["-s", "workspace-write"],
        [CLAIM, claim, dark_colours(), complete],
    );
    assert!(rig.tool_results()[0].contains("read_only_git_dir"));
    let todo = rig.site.todo(&todo);
    assert_eq!(todo["status"], "done");
    assert_eq!(each(&todo["turns"], "agent_id"), [agent]);
}
