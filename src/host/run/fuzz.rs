//! What hosts print, damaged at random.

use proptest::prelude::*;

use crate::fuzz::{config, mutant};
use crate::host::run::proposal::{self, HOST_KINDS};
use crate::host::run::{Answer, Finished, claude, codex, cursor, plain};

const READERS: [fn(&Finished) -> Answer; 4] =
    [plain::read_generic, claude::read, codex::read, cursor::read];
/// A good answer for each reader, then failures.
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

fn finished(output: &str, exit_code: i32) -> Finished {
    let text = || output.to_owned();
    Finished {
        exit_code: Some(exit_code),
        head: text(),
        stdout: text(),
        stderr: text(),
        cut_off: None,
    }
}

fn turn() -> crate::model::TurnId {
    "turn_a6cc38805d19e4b2".parse().unwrap()
}

#[test]
fn the_samples_are_valid() {
    for (read, output) in READERS.iter().zip(OUTPUTS) {
        proposal::parse(&read(&finished(output, 0)).result.unwrap(), turn()).unwrap();
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_output_is_a_hosts_kind_of_result_or_a_short_failure(output in mutant(OUTPUTS), fails in prop::bool::weighted(0.1)) {
        for read in READERS {
            let answer = read(&finished(&output, fails.into()));
            prop_assert!(answer.usage.is_none_or(|usage| (0.0..=1e9).contains(&usage.cost.amount())));
            match answer.result.and_then(|result| proposal::parse(&result, turn())) {
                Ok(proposal) => prop_assert!(HOST_KINDS.contains(&proposal.kind)),
                Err(failure) => prop_assert!(failure.detail.chars().count() <= 2000),
            }
        }
    }
}
