//! Codex, headless.

use std::path::Path;

use serde_json::Value;

use crate::host::run::{
    Answer, Call, Finished, Request, classify, overridden, proposal, sum, usage,
};
use crate::kernel::turn::hosted::{Fault, HostFailure};

pub fn call(request: &Request, options: &[String], resume: Option<&str>, schema: &Path) -> Call {
    let schema = schema.to_string_lossy();
    let mut words = vec!["exec"];
    // The sandbox is given on a resume too, or the thread would keep its last one; and before `resume`, or it is refused.
    if !overridden(
        options,
        &[
            "-s",
            "--sandbox",
            "--dangerously-bypass-approvals-and-sandbox",
        ],
    ) {
        words.extend([
            "-s",
            if request.is_read_only() {
                "read-only"
            } else {
                "workspace-write"
            },
        ]);
    }
    words.extend(["-c", "approval_policy=\"never\""]);
    words.extend(options.iter().map(String::as_str));
    words.extend(resume.map(|_| "resume"));
    words.extend(["--json", "--output-schema", &schema]);
    words.extend(resume.into_iter().chain(["-"]));
    Call {
        arguments: words.into_iter().map(str::to_owned).collect(),
        input: request.packet.clone(),
    }
}

fn events(text: &str) -> impl DoubleEndedIterator<Item = Value> {
    text.lines()
        .filter_map(|line| serde_json::from_str(line).ok())
}

/// Codex tells of an API's failure only in prose. An outage is not the todo's fault, so it is waited out like a rate limit.
fn failure(message: &str) -> HostFailure {
    let is_outage = ["high demand", "stream disconnected"]
        .iter()
        .any(|phrase| message.contains(phrase));
    let status = message
        .strip_prefix("unexpected status ")
        .and_then(|rest| rest.get(..3)?.parse().ok());
    if is_outage {
        HostFailure::new(Fault::RateLimited, message)
    } else {
        classify(status, message)
    }
}

pub fn read(finished: &Finished) -> Answer {
    let last = |wanted: fn(&Value) -> bool| events(&finished.stdout).rfind(wanted);
    let failed = last(|event| event["type"] == "turn.failed").map(|event| {
        failure(
            event["error"]["message"]
                .as_str()
                .unwrap_or("the turn failed"),
        )
    });
    let message =
        last(|event| event["type"] == "item.completed" && event["item"]["type"] == "agent_message");
    // Codex does not check its answer against the schema.
    let result = match (failed.or_else(|| finished.crash()), message) {
        (Some(failure), _) => Err(failure),
        (None, Some(event)) => proposal::find(event["item"]["text"].as_str().unwrap_or("")),
        (None, None) => Err(HostFailure::new(
            Fault::NoResult,
            "the host ended without a message",
        )),
    };
    // Cached tokens are part of the input, and reasoning is part of the output.
    let usage = last(|event| event["type"] == "turn.completed").map(|event| {
        usage(
            sum(&event["usage"], &["input_tokens", "output_tokens"]),
            None,
        )
    });
    let conversation =
        events(&finished.head).find_map(|event| Some(event["thread_id"].as_str()?.to_owned()));
    Answer {
        result,
        conversation,
        usage,
        usage_is_total: true,
    }
}
