//! A minimal MCP client, which speaks JSON-RPC over the server's stdin and stdout.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Site, string};

/// A running `loopx mcp`, which ends with its test.
pub struct Client {
    pub server: Child,
    answers: BufReader<ChildStdout>,
    /// The `_meta` that is sent with each call.
    pub meta: Value,
}

impl Client {
    /// Starts the server, and says nothing to it yet.
    pub fn spawn(command: &mut Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).spawn().unwrap();
        Self {
            answers: BufReader::new(server.stdout.take().unwrap()),
            server,
            meta: json!({}),
        }
    }

    /// Starts the server, and initializes the session.
    pub fn start(command: &mut Command) -> Self {
        let mut client = Self::spawn(command);
        client.initialize();
        client
    }

    pub fn of(site: &Site, agent: &str) -> Self {
        Self::start(&mut site.command(agent, "mcp"))
    }

    pub fn initialize(&mut self) {
        let hello = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "0"},
        });
        assert_eq!(
            self.ask("initialize", hello)["result"]["serverInfo"]["name"],
            "loopx"
        );
        self.write_line(
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string(),
        );
    }

    pub fn write_line(&mut self, line: impl AsRef<[u8]>) {
        let stdin = self.server.stdin.as_mut().unwrap();
        stdin.write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// Sends a request, and does not wait for its answer.
    pub fn send(&mut self, id: &str, method: &str, params: Value) {
        self.write_line(
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string(),
        );
    }

    pub fn next_message(&mut self) -> Value {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let message: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    /// Reads up to the next answer to a request. Every line on the way must be JSON-RPC.
    pub fn next_answer(&mut self) -> Value {
        loop {
            let message = self.next_message();
            if message["id"].is_string() {
                return message;
            }
        }
    }

    /// Sends a request, and returns its answer.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, method, params);
        let answer = self.next_answer();
        assert_eq!(answer["id"], method);
        answer
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let params = json!({"name": tool, "arguments": arguments, "_meta": self.meta});
        self.ask("tools/call", params)["result"].take()
    }

    /// Calls a tool that must succeed. Returns its text.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> String {
        success_text(&self.call(tool, arguments))
    }

    /// Calls a tool that must be refused with this code. Returns its text.
    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value, code: &str) -> String {
        refusal_text(&self.call(tool, arguments), code)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// Asserts that a tool's result is a success, and returns its text.
#[track_caller]
pub fn success_text(result: &Value) -> String {
    assert_eq!(result["isError"], false, "{result:#}");
    assert_eq!(result["structuredContent"], Value::Null, "{result:#}");
    string(&result["content"][0]["text"])
}

/// Asserts that a tool's result is a refusal with this code and a next step, and returns its text.
#[track_caller]
pub fn refusal_text(result: &Value, code: &str) -> String {
    let text = string(&result["content"][0]["text"]);
    assert_eq!(result["isError"], true, "{text}");
    assert!(text.starts_with(&format!("error[{code}]: ")), "{text}");
    assert!(text.contains("\nnext: "), "{text}");
    text
}
