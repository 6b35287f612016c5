//! A scripted model on loopback, which speaks the Messages API to Claude Code and OpenCode, the
//! Responses API to Codex, and Gemini's API to Gemini CLI.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// Every answer reports 100 fresh input tokens, 40 cached ones and 20 of output.
pub const TOKENS_PER_ANSWER: u64 = 160;

const GEMINI_PATH: &str = "/v1beta/models/mock-model:streamGenerateContent";

/// What the model does in answer to one request.
pub enum ModelStep {
    Shell(&'static str),
    /// Reads a file with the host's own reading tool. Only for Claude Code.
    Read(String),
    /// Creates a file with the host's own editing tool.
    Create(&'static str, &'static str),
    /// One of loopx's MCP tools.
    Tool(&'static str, Value),
    /// Says that it is done, so that the host wants to stop.
    Talk,
    /// The typed result.
    Finish(Value),
    /// Answers with this HTTP status.
    Refuse(u16),
    /// Says that the usage limit is reached until this second.
    Limit(u64),
    /// Closes the connection without an answer.
    HangUp,
}

#[derive(Default)]
struct Script {
    steps: VecDeque<ModelStep>,
    requests: Vec<Value>,
}

/// The server, which follows a script of steps and keeps every request.
pub struct Model {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            script: Arc::default(),
        };
        let script = model.script.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let script = script.clone();
                // A host may open a connection and leave it idle.
                std::thread::spawn(move || serve(&stream, &script));
            }
        });
        model
    }

    /// One step answers one request. After the last, the model only talks.
    pub fn will(&self, steps: impl IntoIterator<Item = ModelStep>) {
        self.script.lock().unwrap().steps = steps.into_iter().collect();
    }

    /// The bodies of all requests so far.
    pub fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().requests.clone()
    }
}

/// Answers one request.
fn serve(mut stream: &TcpStream, script: &Mutex<Script>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length:")?
            .trim()
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let mut headers = String::new();
    let (status, body) = match head.first().and_then(|line| line.split([' ', '?']).nth(1)) {
        Some(path @ ("/v1/messages" | "/v1/responses" | GEMINI_PATH)) => {
            let mut script = script.lock().unwrap();
            script.requests.push(serde_json::from_slice(&body)?);
            let number = script.requests.len();
            match script.steps.pop_front() {
                Some(ModelStep::Refuse(status)) => {
                    // A host that tries again meets the same refusal.
                    script.steps.push_front(ModelStep::Refuse(status));
                    headers += "retry-after-ms: 1\r\n";
                    (
                        status,
                        json!({"type": "error", "error": {"type": "error", "message": "No"}})
                            .to_string(),
                    )
                }
                Some(ModelStep::Limit(reset)) => {
                    for (name, value) in [
                        ("status", "rejected"),
                        ("reset", &reset.to_string()),
                        ("representative-claim", "five_hour"),
                    ] {
                        headers += &format!("anthropic-ratelimit-unified-{name}: {value}\r\n");
                    }
                    let error = json!({"type": "usage_limit_reached", "message": "No", "resets_at": reset, "plan_type": "plus"});
                    (429, json!({"type": "error", "error": error}).to_string())
                }
                step if path == GEMINI_PATH => (200, gemini(step)),
                Some(ModelStep::HangUp) => {
                    script.steps.push_front(ModelStep::HangUp);
                    return Ok(());
                }
                step if path == "/v1/messages" => (
                    200,
                    messages(step, number, &script.requests[number - 1]["model"]),
                ),
                step => (200, responses(step, number)),
            }
        }
        _ => (404, "{}".to_owned()),
    };
    let kind = if status == 200 {
        "text/event-stream"
    } else {
        "application/json"
    };
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status} \r\ncontent-type: {kind}\r\ncontent-length: {length}\r\n"
    )?;
    write!(stream, "{headers}connection: close\r\n\r\n{body}")
}

fn event_stream(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| {
            format!(
                "event: {}\ndata: {event}\n\n",
                event["type"].as_str().unwrap()
            )
        })
        .collect()
}

/// A step as a stream of the Messages API.
fn messages(step: Option<ModelStep>, number: usize, model: &Value) -> String {
    let tool = |name: &str, input: Value| {
        let block =
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {}});
        (
            block,
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        )
    };
    let say = |text: &str| {
        (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        )
    };
    let is_opencode = model == "mock-model";
    let (block, delta, stop_reason) = match step {
        Some(ModelStep::Shell(command)) if is_opencode => tool("bash", json!({"command": command})),
        Some(ModelStep::Create(path, line)) if is_opencode => tool(
            "write",
            json!({"filePath": path, "content": format!("{line}\n")}),
        ),
        Some(ModelStep::Finish(result)) if is_opencode => say(&result.to_string()),
        Some(ModelStep::Read(path)) => tool("Read", json!({"file_path": path})),
        Some(ModelStep::Shell(command)) => tool("Bash", json!({"command": command})),
        Some(ModelStep::Create(path, line)) => tool(
            "Write",
            json!({"file_path": path, "content": format!("{line}\n")}),
        ),
        Some(ModelStep::Tool(name, input)) => tool(&format!("mcp__loopx__{name}"), input),
        Some(ModelStep::Finish(result)) => tool("StructuredOutput", result),
        _ => say("All done."),
    };
    let message = json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": model, "content": [],
        "stop_reason": null,
        "usage": {"input_tokens": 100, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 40, "output_tokens": 1},
    });
    event_stream(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 20}}),
        json!({"type": "message_stop"}),
    ])
}

/// A step as a stream of the Responses API.
fn responses(step: Option<ModelStep>, number: usize) -> String {
    let shell = |command: &str| {
        let arguments = json!({"cmd": command}).to_string();
        json!({"type": "function_call", "call_id": format!("call_{number}"), "name": "exec_command", "arguments": arguments})
    };
    let say = |text: &str| {
        let content = json!([{"type": "output_text", "text": text}]);
        json!({"type": "message", "role": "assistant", "id": format!("msg_{number}"), "content": content})
    };
    let item = match step {
        Some(ModelStep::Shell(command)) => shell(command),
        Some(ModelStep::Create(path, line)) => shell(&format!(
            "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\nEOF"
        )),
        Some(ModelStep::Tool(name, input)) => json!({
            "type": "function_call", "call_id": format!("call_{number}"), "namespace": "mcp__loopx", "name": name,
            "arguments": input.to_string(),
        }),
        Some(ModelStep::Finish(result)) => say(&result.to_string()),
        _ => say("All done."),
    };
    let id = format!("resp_{number}");
    let usage = json!({
        "input_tokens": 140, "input_tokens_details": {"cached_tokens": 40},
        "output_tokens": 20, "output_tokens_details": {"reasoning_tokens": 5}, "total_tokens": TOKENS_PER_ANSWER,
    });
    event_stream(&[
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ])
}

/// A step as a stream of Gemini's API.
fn gemini(step: Option<ModelStep>) -> String {
    let tool = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match step {
        Some(ModelStep::Shell(command)) => tool("run_shell_command", json!({"command": command})),
        Some(ModelStep::Create(path, line)) => tool(
            "write_file",
            json!({"file_path": path, "content": format!("{line}\n")}),
        ),
        Some(ModelStep::Finish(result)) => json!({"text": result.to_string()}),
        _ => json!({"text": "All done."}),
    };
    let answer = json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 140, "candidatesTokenCount": 20, "totalTokenCount": TOKENS_PER_ANSWER},
    });
    format!("data: {answer}\n\n")
}
