//! The official TypeScript client, which `client.mjs` drives:
//! `cargo test --test loopx mcp:: -- --ignored`.

use std::process::Command;

use super::TERMS;
use super::client::{refusal_text, success_text};
use crate::support::{LOOPX, Ran, Site, each, npm_install};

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
    assert!(success_text(&told["claimed"]).contains("Todo: Write the dark colours"));
    refusal_text(&told["early"], "validation_failed");
    assert!(success_text(&told["completed"]).contains("verified"));
    assert_eq!(site.todo(&todo)["status"], "done");
    site.assert_sound();
}
