//! `loopx mcp`, as a host speaks to it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{LOOPX, Ran, Site, each, npm_install, string, until};

const TERMS: &str = "--write-scope 'src/**' --validation-command 'sh tests/check.sh'";

struct Client {
    server: Child,
    answers: BufReader<ChildStdout>,
    /// Sent with each call.
    meta: Value,
}

impl Client {
    fn spawn(command: &mut Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).spawn().unwrap();
        Self {
            answers: BufReader::new(server.stdout.take().unwrap()),
            server,
            meta: json!({}),
        }
    }

    fn start(command: &mut Command) -> Self {
        let mut client = Self::spawn(command);
        client.initialize();
        client
    }

    fn of(site: &Site, agent: &str) -> Self {
        Self::start(&mut site.command(agent, "mcp"))
    }

    fn initialize(&mut self) {
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "0"}});
        assert_eq!(
            self.ask("initialize", hello)["result"]["serverInfo"]["name"],
            "loopx"
        );
        self.say(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
    }

    fn say(&mut self, line: impl AsRef<[u8]>) {
        self.server
            .stdin
            .as_mut()
            .unwrap()
            .write_all(&[line.as_ref(), b"\n"].concat())
            .unwrap();
    }

    fn send(&mut self, id: &str, method: &str, params: Value) {
        self.say(
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string(),
        );
    }

    /// The next answer to a request. Every line on the way must be protocol.
    fn hear(&mut self) -> Value {
        let mut lines = (&mut self.answers)
            .lines()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        lines
            .by_ref()
            .inspect(|line| assert_eq!(line["jsonrpc"], "2.0"))
            .find(|line| line["id"].is_string())
            .unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, method, params);
        let answer = self.hear();
        assert_eq!(answer["id"], method);
        answer
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask(
            "tools/call",
            json!({"name": tool, "arguments": arguments, "_meta": self.meta}),
        )["result"]
            .take()
    }

    #[track_caller]
    fn ok(&mut self, tool: &str, arguments: Value) -> String {
        done(&self.call(tool, arguments))
    }

    #[track_caller]
    fn refused(&mut self, tool: &str, arguments: Value, code: &str) -> String {
        refusal(&self.call(tool, arguments), code)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[track_caller]
fn done(result: &Value) -> String {
    assert_eq!(
        (&result["isError"], &result["structuredContent"]),
        (&json!(false), &Value::Null),
        "{result:#}"
    );
    string(&result["content"][0]["text"])
}

#[track_caller]
fn refusal(result: &Value, code: &str) -> String {
    let text = string(&result["content"][0]["text"]);
    assert_eq!(result["isError"], true, "{text}");
    assert!(
        text.starts_with(&format!("error[{code}]: ")) && text.contains("\nnext: "),
        "{text}"
    );
    text
}

#[test]
fn a_goal_is_planned_and_worked_through_tools() {
    let site = Site::with_goal(TERMS);
    let mut client = Client::start(
        site.command("a", "-v mcp")
            .env("CLICOLOR_FORCE", "1")
            .stderr(Stdio::null()),
    );
    assert!(client.ok("todo_claim", json!({})).contains("Add dark mode"));
    let todos = json!([
        {"text": "Write \"dark\": 深色 🌙\nin two lines", "key": "write", "priority": null, "after": []},
        {"text": "Survey", "after": ["write"], "read_only": true},
    ]);
    assert_eq!(
        client
            .ok("todo_add", json!({"todos": todos}))
            .lines()
            .count(),
        2
    );
    let packet = client.ok(
        "todo_complete",
        json!({"summary": "Planned", "claim_next": true}),
    );
    assert!(
        packet.starts_with("Done: ") && packet.contains("Todo: Write \"dark\": 深色 🌙"),
        "{packet}"
    );

    client.ok(
        "todo_update",
        json!({"note": "Only app.css matters", "todo_id": ""}),
    );
    client.refused(
        "todo_complete",
        json!({"summary": "Too early"}),
        "validation_failed",
    );
    client.ok("todo_release", json!({"tried": ["Doing nothing"]}));
    let packet = client.ok("todo_claim", json!({}));
    assert!(
        packet.contains("Only app.css matters") && packet.contains("Doing nothing"),
        "{packet}"
    );
    site.write("src/app.css", "/* dark */\n");
    client.ok(
        "handoff_prepare",
        json!({"summary": "Written, not checked"}),
    );
    assert_eq!(client.ok("handoff", json!({})), site.text("a", "handoff"));
    let mut next = Client::of(&site, "b");
    next.ok("handoff_adopt", json!({}));
    assert!(
        next.ok("todo_complete", json!({"summary": "Dark"}))
            .contains("verified")
    );

    next.ok(
        "gate_ask",
        json!({"question": "Black or grey?", "option": ["black", "grey"]}),
    );
    assert!(next.ok("status", json!({})).contains("Black or grey?"));
    site.assert_sound();
}

#[test]
fn the_tool_list_is_small_annotated_and_true_to_the_command_line() {
    let site = Site::empty();
    let mut client = Client::of(&site, "a");
    let tools = client.ask("tools/list", json!({}))["result"]["tools"].take();
    // Compact JSON takes well over three bytes to a token.
    assert!(
        tools.to_string().len() < 6000,
        "{} bytes",
        tools.to_string().len()
    );
    for tool in tools.as_array().unwrap() {
        let (name, hints) = (string(&tool["name"]), &tool["annotations"]);
        assert!(
            hints["readOnlyHint"] == true || hints["destructiveHint"] == false,
            "{name}"
        );
        assert_eq!(hints["openWorldHint"], false);
        let sample = |(key, schema): (&String, &Value)| {
            let word = if key == "turn_id" || key == "todo_id" || key == "blocks" {
                "abcd"
            } else {
                "word"
            };
            (
                key.clone(),
                [json!(word), json!([word]), json!(true)][kind(schema)].clone(),
            )
        };
        let all = tool["inputSchema"]["properties"]
            .as_object()
            .unwrap()
            .iter()
            .map(sample)
            .collect();
        // It got past the parser.
        client.refused(&name, Value::Object(all), "not_a_repository");
    }

    fn kind(schema: &Value) -> usize {
        ["string", "array", "boolean"]
            .iter()
            .position(|name| schema["type"] == *name)
            .unwrap()
    }
}

#[test]
fn the_agent_is_the_one_that_the_hosts_shell_would_be() {
    let site = Site::with_goal("");
    let claim = |client: &mut Client, arguments: Value| {
        let id = site.add("Survey --read-only");
        client.ok("todo_claim", arguments);
        assert_eq!(site.todo(&id)["status"], "open");
        id
    };
    let finishes = |variable: &str, value: &str, id: String| {
        let settled = Ran::of(
            site.loopx("--json todo complete --summary Found")
                .env(variable, value),
        )
        .ok();
        assert_eq!(settled["todo_id"], id);
    };
    let mut claude = Client::start(site.loopx("mcp").env("CLAUDE_CODE_SESSION_ID", "s-1"));
    finishes(
        "CLAUDE_CODE_SESSION_ID",
        "s-1",
        claim(&mut claude, json!({})),
    );
    finishes(
        "LOOPX_AGENT_ID",
        "named",
        claim(&mut claude, json!({"agent_id": "named"})),
    );
    let mut codex = Client::start(&mut site.loopx("mcp"));
    for thread in ["t-1", "t-2"] {
        codex.meta = json!({"threadId": thread});
        finishes("CODEX_THREAD_ID", thread, claim(&mut codex, json!({})));
    }
    let mut fixed = Client::start(&mut site.loopx("mcp --agent-id fixed"));
    finishes("LOOPX_AGENT_ID", "fixed", claim(&mut fixed, json!({})));
}

#[test]
fn it_is_never_the_owner_and_runs_no_command_of_the_agents() {
    let site = Site::with_goal("--write-scope 'src/**'");
    let mut client = Client::start(&mut site.command("owner", "mcp --as-owner"));
    client.ok(
        "todo_add",
        json!({"todos": [{"text": "Write", "validation_command": "touch ../ran"}]}),
    );
    client.ok("todo_claim", json!({}));
    site.write("README.md", "Outside the scope\n");
    for name in ["accept_paths", "as_owner", "summary_file"] {
        client.refused(
            "todo_complete",
            json!({"summary": "Wrote", name: true}),
            "usage",
        );
    }
    client.refused(
        "todo_complete",
        json!({"summary": "--accept-paths"}),
        "out_of_scope",
    );
    site.git("checkout README.md");
    site.write("src/app.css", "/* dark */\n");
    assert!(
        client
            .ok("todo_complete", json!({"summary": "-"}))
            .contains("skipped")
    );
    assert!(!site.root.path().join("ran").exists());
    assert_eq!(
        each(&site.owner("gate list").ok()["gates"], "status"),
        ["open"]
    );
    assert_eq!(
        client.ask("tools/call", json!({"name": "gate_approve"}))["error"]["code"],
        -32602
    );
}

#[test]
fn bad_input_is_answered_and_the_server_goes_on() {
    let site = Site::with_goal("");
    let before = site.tip();
    let mut client = Client::spawn(&mut site.command("a", "mcp"));
    let babble = |client: &mut Client| {
        for line in [
            &b"{not json"[..],
            b"",
            b"\xff\xfe",
            b"[]",
            b"7",
            b"{\"jsonrpc\":\"2.0\"}",
            &[b'['; 5000],
        ] {
            client.say(line);
        }
    };
    babble(&mut client);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {},
    });
    assert!(
        client.ask("server/discover", json!({"_meta": meta}))["result"]["capabilities"]["tools"]
            .is_object()
    );
    client.initialize();
    babble(&mut client);
    for (tool, arguments, code, said) in [
        ("gate_ask", json!({}), "usage", "`question` is required"),
        (
            "gate_ask",
            json!({"question": 7}),
            "usage",
            "question: give a string",
        ),
        (
            "gate_ask",
            json!({"question": "Why?", "option": [["a"]]}),
            "usage",
            "a list of strings",
        ),
        (
            "gate_ask",
            json!({"question": "?".repeat(20_000)}),
            "usage",
            "the limit is 16000",
        ),
        (
            "todo_claim",
            json!({"id": "x"}),
            "usage",
            "there are todo_id",
        ),
        (
            "todo_claim",
            json!({"todo_id": "abcd"}),
            "not_found",
            "abcd",
        ),
        (
            "todo_add",
            json!({"todos": []}),
            "invalid_input",
            "no todos",
        ),
        (
            "todo_add",
            json!({"todos": [{"text": "One"}, {"key": "two"}]}),
            "invalid_input",
            "no `text`",
        ),
    ] {
        let text = client.refused(tool, arguments, code);
        assert!(text.contains(said) && text.len() < 500, "{text}");
    }
    assert_eq!(site.tip(), before);
    drop(client.server.stdin.take());
    assert!(client.server.wait().unwrap().success());
    assert_eq!(site.text("a", "mcp"), "");
}

/// A server in the middle of a check that ends when `../started` is removed, and the todo that it is for.
fn checking() -> (Site, Client, String) {
    let check =
        "cat; echo $$ >../pid; touch ../started; while test -e ../started; do sleep 0.01; done";
    let site = Site::with_goal(&format!("--validation-command '{check}'"));
    let todo = site.add("Check");
    let mut client = Client::of(&site, "a");
    client.ok("todo_claim", json!({}));
    client.send(
        "long",
        "tools/call",
        json!({"name": "todo_complete", "arguments": {"summary": "Checked"}}),
    );
    until(|| site.root.path().join("started").exists());
    (site, client, todo)
}

#[test]
fn a_long_check_blocks_no_ping_and_a_call_cancelled_behind_it_never_runs() {
    let (site, mut client, _) = checking();
    client.send(
        "late",
        "tools/call",
        json!({"name": "gate_ask", "arguments": {"question": "Late?"}}),
    );
    client.say(
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"late"}}"#,
    );
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
    site.sh("rm ../started");
    assert!(done(&client.hear()["result"]).starts_with("Done: "));
    drop(client.server.stdin.take());
    assert!(client.server.wait().unwrap().success());
    assert!(!site.text("owner", "gate list").contains("Late?"));
}

#[test]
fn a_client_that_leaves_during_a_check_loses_no_turn() {
    let (site, mut client, todo) = checking();
    drop(client.server.stdin.take());
    site.sh("rm ../started");
    assert!(client.server.wait().unwrap().success());
    assert_eq!(site.todo(&todo)["status"], "done");
}

#[test]
fn a_signal_ends_the_check_and_the_server() {
    let (site, mut client, todo) = checking();
    kill_process(Pid::from_child(&client.server), Signal::TERM).unwrap();
    assert_eq!(client.server.wait().unwrap().code(), Some(1));
    site.sh("if kill -0 $(cat ../pid); then exit 1; fi");
    assert_eq!(site.todo(&todo)["status"], "open");
}

#[test]
#[ignore = "installs the SDK with npm, and needs node"]
fn the_official_typescript_client_completes_a_turn() {
    const FOLDER: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/mcp-sdk");
    npm_install(FOLDER, &[("@modelcontextprotocol/sdk", "1.32.3")]);
    let script = format!("{FOLDER}/client.mjs");
    std::fs::write(&script, include_str!("client.mjs")).unwrap();
    let node = Ran::of(Command::new("node").args(["-p", "process.execPath"])).succeeded();

    let site = Site::with_goal(TERMS);
    let todo = site.add("'Write the dark colours'");
    let told = Ran::of(
        site.program(node.trim())
            .args([&script, LOOPX])
            .env("LOOPX_AGENT_ID", "sdk"),
    )
    .json();
    assert!(each(&told["tools"], "name").contains(&"todo_claim".to_owned()));
    assert!(done(&told["claimed"]).contains("Todo: Write the dark colours"));
    refusal(&told["early"], "validation_failed");
    assert!(done(&told["completed"]).contains("verified"));
    assert_eq!(site.todo(&todo)["status"], "done");
    site.assert_sound();
}
