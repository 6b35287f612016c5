//! What must hold for anything that an extension or `gh` prints, and for any name on GitHub.

use serde_json::Value;

use crate::capability::extension::protocol::read_output;
use crate::capability::provider::ChildOutput;
use crate::capability::provider::github::names::{GithubRepo, PullHead, Reference};
use crate::capability::provider::github::reply;
use crate::fuzz::Target;

pub const OUTPUT_OF_PROVIDERS: Target = Target {
    name: "provider-output",
    samples: OUTPUTS,
    check,
};

const OUTPUTS: &[&str] = &[
    r#"{"protocol": 1, "proposals": [{
            "key": "k", "summary": "s", "data": {"n": 1}, "tried": ["That"], "finish": false,
            "todos": ["Do it", {"text": "More", "every": "24h", "write_scope": "src/**"}],
            "drop": ["todo_8d28de93a1b04c57"],
            "gate": {"question": "Ship?", "options": ["a"],
                "command": "git push", "readback": "true"}
        }]}"#,
    r#"{"protocol": 1, "fault": {"kind": "malformed", "detail": "No"}}"#,
    "HTTP/2.0 403 Forbidden\r\nRetry-After: 60\r\nX-Ratelimit-Remaining: 0\r\nEtag: \"a\"\r\n\r\n{\"message\": \"rate limit\"}",
    "https://github.com/owner/name/pull/7",
    "git@github.com:owner/name.git",
];

#[test]
fn the_samples_are_valid() {
    let proposals = read_output(OUTPUTS[0].as_bytes()).unwrap();
    assert_eq!(proposals[0].todos.len(), 2);
    let fault = read_output(OUTPUTS[1].as_bytes()).unwrap_err();
    assert_eq!(fault.detail, "No");
}

fn check(text: &str) {
    // An extension's output is read whole, or is a short fault.
    match read_output(text.as_bytes()) {
        Ok(proposals) => {
            let output: Value = serde_json::from_str(text).unwrap();
            if output.is_object() {
                let written = output["proposals"].as_array().map_or(0, Vec::len);
                assert_eq!(proposals.len(), written);
            }
        }
        Err(fault) => assert!(fault.detail.chars().count() <= 2000),
    }
    let output = ChildOutput {
        code: 1,
        stdout: text.into(),
        stderr: text.to_owned(),
    };
    let _ = reply::read::<Value>("repos/owner/name", &output);
    let _ = text.parse::<GithubRepo>();
    let _ = text.parse::<Reference>();
    let _ = text.parse::<PullHead>();
}
