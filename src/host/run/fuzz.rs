//! Whatever a host prints is read as a result that a host may give, or as a failure.

use crate::fuzz::Target;
use crate::host::run::proposal::{self, HOST_KINDS};
use crate::host::run::{FinishedProcess, HostEvent, Outbox, RawResult, Session};
use crate::host::{claude_code, codex, cursor, generic};
use crate::model::{Time, TurnId, Usage};

pub const OUTPUT_OF_HOSTS: Target = Target {
    name: "host-output",
    samples: OUTPUTS,
    check,
};

fn sessions() -> [Box<dyn Session>; 4] {
    [
        Box::new(generic::GenericSession::default()),
        Box::new(claude_code::stream::ClaudeSession::new(Box::new(|_, _| {
            None
        }))),
        Box::new(codex::stream::CodexSession::new(
            Default::default(),
            Time::default(),
        )),
        Box::new(cursor::run::CursorSession),
    ]
}

/// A good output for each of `sessions`, in the same order, and then two failures.
const OUTPUTS: &[&str] = &[
    r#"Here: ```json
    {"result_kind": "user_action_required", "summary": "Stuck", "evidence": ["src/app.css"], "tried": "Filters",
     "gate": {"question": "Ship?", "options": ["a", "b"], "command": "git push", "write_scope": "docs/**"},
     "usage": {"tokens": 5, "cost": 0.5}}```"#,
    r#"[{"type": "result", "is_error": false, "session_id": "s", "total_cost_usd": 0.5, "modelUsage": {"m": {"inputTokens": 5,
     "outputTokens": 7}}, "structured_output": {"result_kind": "validated_completion", "summary": "Done",
     "new_todos": [{"text": "Next", "priority": "P0", "after": ["a"]}]}}]"#,
    r#"{"type": "thread.started", "thread_id": "t"}
{"type": "item.completed", "item": {"type": "agent_message", "text": "{\"result_kind\": \"wait\", \"summary\": \"Later\"}"}}
{"type": "turn.completed", "usage": {"input_tokens": 5, "output_tokens": 7}}"#,
    r#"{"result": "So: {\"result_kind\": \"validated_progress\", \"summary\": \"Some\"}", "usage": {"inputTokens": 5}}"#,
    r#"{"type": "result", "is_error": true, "api_error_status": 429, "errors": ["rate limit"], "result": "API status 401"}"#,
    r#"{"type": "turn.failed", "error": {"message": "unexpected status 503: high demand"}}"#,
];

fn play(session: &mut dyn Session, output: &str, exit_code: i32) -> (RawResult, Vec<HostEvent>) {
    let finished = FinishedProcess {
        exit_code: Some(exit_code),
        stdout: output.to_owned(),
        stderr: output.to_owned(),
        cut_off: None,
    };
    let mut out = Outbox::default();
    session.read(output, &mut out);
    (session.end(&finished, &mut out), out.events)
}

fn turn() -> TurnId {
    "turn_a6cc38805d19e4b2".parse().unwrap()
}

#[test]
fn the_samples_are_valid() {
    for (mut session, output) in sessions().into_iter().zip(OUTPUTS) {
        let result = play(&mut *session, output, 0).0.unwrap();
        proposal::parse(&result, turn(), None).unwrap();
    }
}

fn check(output: &str) {
    for exit_code in [0, 1] {
        for mut session in sessions() {
            let (result, events) = play(&mut *session, output, exit_code);
            for event in events {
                if let HostEvent::Used(usage) = event {
                    assert!((0.0..=1e9).contains(&usage.since(Usage::default()).cost.amount()));
                }
            }
            match result.and_then(|result| proposal::parse(&result, turn(), None)) {
                Ok(proposal) => assert!(HOST_KINDS.contains(&proposal.kind)),
                Err(failure) => assert!(failure.detail.chars().count() <= 2000),
            }
        }
    }
}
