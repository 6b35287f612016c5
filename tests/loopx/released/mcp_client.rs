//! Just enough of an MCP client to send one request to a new server.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

/// Starts `server`, and returns its whole response to one request.
pub fn request(server: &mut Command, method: &str, params: Value) -> Value {
    let mut server = server.stdin(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut receive = || -> Value {
        let line = output.next().expect("the server ended").unwrap();
        serde_json::from_str(&line).unwrap()
    };
    let mut send = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        input.write_all(format!("{message}\n").as_bytes()).unwrap();
    };

    let hello = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": { "name": "test", "version": "0" },
    });
    send(json!({ "id": 1, "method": "initialize", "params": hello }));
    receive();
    send(json!({ "method": "notifications/initialized" }));
    send(json!({ "id": 2, "method": method, "params": params }));
    let response = receive();

    // The server ends when its input does.
    drop(input);
    server.wait().unwrap();
    response
}
