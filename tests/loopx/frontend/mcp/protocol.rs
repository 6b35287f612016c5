//! Bad input, cancellation, and the end of a session.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::client::{Client, success_text};
use crate::support::{Site, until};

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
            client.write_line(line);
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
        assert!(text.contains(said), "{text}");
        assert!(text.len() < 500, "{text}");
    }
    assert_eq!(site.tip(), before);
    drop(client.server.stdin.take());
    assert!(client.server.wait().unwrap().success());
    assert_eq!(site.text("a", "mcp"), "");
}

/// A server in the middle of a check that ends when `../started` is removed, and the todo that it
/// is for.
fn checking() -> (Site, Client, String) {
    let check =
        "cat; echo $$ >../pid; touch ../started; while test -e ../started; do sleep 0.01; done";
    let site = Site::with_goal(&format!("--validation-command '{check}'"));
    let todo = site.add("Check --read-only");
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
    client.write_line(
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"late"}}"#,
    );
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
    site.sh("rm ../started");
    assert!(success_text(&client.next_answer()["result"]).starts_with("Done: "));
    drop(client.server.stdin.take());
    assert!(client.server.wait().unwrap().success());
    assert!(!site.text("owner", "gate list").contains("Late?"));
}

#[test]
fn a_call_that_asks_for_progress_hears_of_it_while_it_waits() {
    let (site, mut client, _) = checking();
    client.send(
        "next",
        "tools/call",
        json!({"name": "next", "_meta": {"progressToken": "p"}}),
    );
    let message = client.next_message();
    assert_eq!(message["method"], "notifications/progress");
    assert_eq!(message["params"]["progressToken"], "p");
    site.sh("rm ../started");
    assert_eq!(client.next_answer()["id"], "long");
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
fn a_request_with_half_an_emoji_is_answered() {
    let site = Site::with_goal("");
    let mut client = Client::of(&site, "ann");
    let params = r#"{"name": "todo_add", "arguments": {"todos": [{"text": "Cut \ud83d"}]}}"#;
    client.write_line(format!(
        r#"{{"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": {params}}}"#
    ));
    success_text(&client.next_answer()["result"]);
    assert_eq!(crate::support::texts(&site), ["Cut \u{fffd}"]);
}
