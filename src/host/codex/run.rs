//! Running Codex without a person: `codex exec --json`, which prints one JSON event a line.

use std::path::Path;

use serde_json::Value;

use crate::host::run::{
    FinishedProcess, HostCommand, HostInput, ParsedOutput, RawResult, ReportedUsage, checked_usage,
    classify_failure, has_option, proposal, sum_fields,
};
use crate::kernel::turn::hosted::{Fault, HostFailure};

pub const PROGRAMS: &[&str] = &["codex"];

const SANDBOX_OPTIONS: &[&str] = &[
    "-s",
    "--sandbox",
    "--dangerously-bypass-approvals-and-sandbox",
];

const OUTAGE_PHRASES: [&str; 2] = ["high demand", "stream disconnected"];

pub fn command(
    input: &HostInput,
    user_options: &[String],
    resume_id: Option<&str>,
    schema_file: &Path,
) -> HostCommand {
    let schema_file = schema_file.to_string_lossy();
    let mut words = vec!["exec"];
    // A resumed thread would keep its last sandbox, so it is given every time. It must come before
    // `resume`, or Codex refuses it.
    if !has_option(user_options, SANDBOX_OPTIONS) {
        let sandbox = if input.is_read_only() {
            "read-only"
        } else {
            "workspace-write"
        };
        words.extend(["-s", sandbox]);
    }
    words.extend(["-c", "approval_policy=\"never\""]);
    words.extend(user_options.iter().map(String::as_str));
    let output_options = ["--json", "--output-schema", &schema_file];
    if let Some(id) = resume_id {
        words.push("resume");
        words.extend(output_options);
        words.push(id);
    } else {
        words.extend(output_options);
    }
    // The prompt is on standard input.
    words.push("-");
    HostCommand {
        arguments: words.into_iter().map(str::to_owned).collect(),
        stdin: input.packet.clone(),
    }
}

pub fn parse_output(finished: &FinishedProcess) -> ParsedOutput {
    ParsedOutput {
        result: result_in(finished),
        conversation: thread_id_in(&finished.stdout_head),
        usage: usage_in(&finished.stdout),
    }
}

fn events(text: &str) -> impl DoubleEndedIterator<Item = Value> {
    text.lines()
        .filter_map(|line| serde_json::from_str(line).ok())
}

fn result_in(finished: &FinishedProcess) -> RawResult {
    let failed = events(&finished.stdout).rfind(|event| event["type"] == "turn.failed");
    if let Some(event) = failed {
        let message = event["error"]["message"].as_str();
        return Err(failure_in(message.unwrap_or("the turn failed")));
    }
    if let Some(failure) = finished.exit_failure() {
        return Err(failure);
    }
    let Some(message) = events(&finished.stdout).rfind(is_agent_message) else {
        let detail = "the host ended without a message";
        return Err(HostFailure::new(Fault::NoResult, detail));
    };
    // Codex does not check the message against the schema, so it may be more than the object.
    proposal::find(message["item"]["text"].as_str().unwrap_or(""))
}

fn is_agent_message(event: &Value) -> bool {
    event["type"] == "item.completed" && event["item"]["type"] == "agent_message"
}

/// Codex describes an API's failure only in prose.
fn failure_in(message: &str) -> HostFailure {
    // An outage is not the todo's fault, so it is waited out like a rate limit.
    if OUTAGE_PHRASES.iter().any(|phrase| message.contains(phrase)) {
        return HostFailure::new(Fault::RateLimited, message);
    }
    classify_failure(http_status_in(message), message)
}

fn http_status_in(message: &str) -> Option<u64> {
    let rest = message.strip_prefix("unexpected status ")?;
    rest.get(..3)?.parse().ok()
}

fn thread_id_in(stdout: &str) -> Option<String> {
    events(stdout).find_map(|event| event["thread_id"].as_str().map(str::to_owned))
}

fn usage_in(stdout: &str) -> Option<ReportedUsage> {
    let event = events(stdout).rfind(|event| event["type"] == "turn.completed")?;
    // Cached tokens are part of the input, and reasoning is part of the output.
    let tokens = sum_fields(&event["usage"], &["input_tokens", "output_tokens"]);
    Some(ReportedUsage::OfConversation(checked_usage(tokens, None)))
}
