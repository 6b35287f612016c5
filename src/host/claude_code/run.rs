//! Running Claude Code without a person: `claude -p`, which prints one JSON result event.

use serde_json::Value;

use crate::host::claude_code::allowed_tools;
use crate::host::run::proposal::SCHEMA;
use crate::host::run::{
    FinishedProcess, HostCommand, HostInput, ParsedOutput, RawResult, ReportedUsage, checked_usage,
    classify_failure, has_option, sum_fields,
};
use crate::kernel::turn::hosted::{Fault, HostFailure};
use crate::model::Usage;

pub const PROGRAMS: &[&str] = &["claude"];

const PERMISSION_OPTIONS: &[&str] = &["--permission-mode", "--dangerously-skip-permissions"];

/// The token counts of each model in `modelUsage`.
const MODEL_TOKEN_FIELDS: &[&str] = &[
    "inputTokens",
    "outputTokens",
    "cacheReadInputTokens",
    "cacheCreationInputTokens",
];

/// The token counts in `usage`.
const TURN_TOKEN_FIELDS: &[&str] = &[
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
];

pub fn command(input: &HostInput, user_options: &[String], resume_id: Option<&str>) -> HostCommand {
    let mut words = vec!["-p", "--output-format", "json", "--json-schema", SCHEMA];
    if !has_option(user_options, PERMISSION_OPTIONS) {
        words.extend(["--permission-prompts", "none"]);
        if input.is_read_only() {
            words.extend(["--permission-mode", "dontAsk"]);
            words.extend(["--tools", "Read,Grep,Glob,Bash"]);
        } else {
            words.extend(["--permission-mode", "acceptEdits"]);
        }
    }
    if let Some(id) = resume_id {
        words.extend(["--resume", id]);
    }

    let mut arguments: Vec<String> = words.into_iter().map(str::to_owned).collect();
    if let Some(cost_left) = input.cost_left
        && !has_option(user_options, &["--max-budget-usd"])
    {
        arguments.push("--max-budget-usd".to_owned());
        arguments.push(format!("{:.2}", cost_left.max(0.01)));
    }
    if !input.is_read_only() {
        let rules = allowed_tools::rules(input);
        if !rules.is_empty() {
            arguments.push("--allowedTools".to_owned());
            arguments.extend(rules);
        }
    }
    arguments.extend_from_slice(user_options);
    HostCommand {
        arguments,
        stdin: input.packet.clone(),
    }
}

pub fn parse_output(finished: &FinishedProcess) -> ParsedOutput {
    let Some(event) = find_result_event(&finished.stdout) else {
        let failure = finished.exit_failure().unwrap_or_else(|| {
            let detail = format!("no result from Claude Code, but: {}", finished.stdout_head);
            HostFailure::new(Fault::InvalidResult, detail)
        });
        return ParsedOutput::only(Err(failure));
    };
    ParsedOutput {
        result: result_in(&event),
        conversation: event["session_id"].as_str().map(str::to_owned),
        usage: usage_in(&event),
    }
}

/// The event is all of the output, or else its last line that is one.
fn find_result_event(stdout: &str) -> Option<Value> {
    result_event(stdout).or_else(|| stdout.lines().rev().find_map(result_event))
}

fn result_event(text: &str) -> Option<Value> {
    let event = match serde_json::from_str(text).ok()? {
        // With `--verbose` the result is the last of an array of events.
        Value::Array(mut events) => events.pop()?,
        event => event,
    };
    (event["type"] == "result").then_some(event)
}

/// An API error still has the subtype `success`, and a success may still lack the typed result.
fn result_in(event: &Value) -> RawResult {
    if event["is_error"] == true {
        return Err(failure_in(event));
    }
    if event["structured_output"].is_object() {
        return Ok(event["structured_output"].clone());
    }
    let said = event["result"].as_str().unwrap_or("");
    let detail = format!("the host ended without a typed result. It said: {said}");
    Err(HostFailure::new(Fault::NoResult, detail))
}

fn failure_in(event: &Value) -> HostFailure {
    let mut texts = vec![];
    if let Some(errors) = event["errors"].as_array() {
        texts.extend(errors.iter().filter_map(Value::as_str));
    }
    texts.extend(event["result"].as_str());
    let message = texts.join("; ");

    if event["subtype"] == "error_max_budget_usd" {
        return HostFailure::new(Fault::CostLimit, message);
    }
    if event["subtype"] == "error_max_structured_output_retries" {
        return HostFailure::new(Fault::InvalidResult, message);
    }
    // An API that cannot be reached is not the todo's fault, so it is waited out like a rate limit.
    // The text has "connect" or "Connection".
    let is_unreachable = event["terminal_reason"] == "api_error"
        && event["api_error_status"].is_null()
        && message.contains("onnect");
    if is_unreachable {
        return HostFailure::new(Fault::RateLimited, message);
    }
    classify_failure(event["api_error_status"].as_u64(), &message)
}

/// `modelUsage` is preferred, because it counts subagents and `usage` does not.
fn usage_in(event: &Value) -> Option<ReportedUsage> {
    let models = event["modelUsage"]
        .as_object()
        .filter(|models| !models.is_empty());
    let tokens = match models {
        Some(models) => models
            .values()
            .map(|model| sum_fields(model, MODEL_TOKEN_FIELDS))
            .fold(0, u64::saturating_add),
        None => sum_fields(&event["usage"], TURN_TOKEN_FIELDS),
    };
    let usage = checked_usage(tokens, event["total_cost_usd"].as_f64());
    if usage == Usage::default() {
        None
    } else if models.is_some() {
        Some(ReportedUsage::OfConversation(usage))
    } else {
        Some(ReportedUsage::OfTurn(usage))
    }
}
