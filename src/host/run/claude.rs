//! Claude Code, headless.

use serde_json::Value;

use crate::host::run::proposal::SCHEMA;
use crate::host::run::{Answer, Call, Finished, Request, classify, overridden, sum, usage};
use crate::kernel::turn::hosted::{Fault, HostFailure};

pub fn call(request: &Request, options: &[String], resume: Option<&str>) -> Call {
    let mut words = vec!["-p", "--output-format", "json", "--json-schema", SCHEMA];
    if !overridden(
        options,
        &["--permission-mode", "--dangerously-skip-permissions"],
    ) {
        words.extend(["--permission-prompts", "none", "--permission-mode"]);
        words.extend(if request.is_read_only() {
            &["dontAsk", "--tools", "Read,Grep,Glob,Bash"][..]
        } else {
            &["acceptEdits"]
        });
    }
    words.extend(resume.into_iter().flat_map(|id| ["--resume", id]));
    let mut arguments: Vec<String> = words.into_iter().map(str::to_owned).collect();
    if let Some(left) = request
        .cost_left
        .filter(|_| !overridden(options, &["--max-budget-usd"]))
    {
        arguments.extend([
            "--max-budget-usd".to_owned(),
            format!("{:.2}", left.max(0.01)),
        ]);
    }
    if !request.is_read_only() {
        let checks = request.own_checks();
        let exact = checks.iter().flat_map(|check| commands(check)).map(escaped);
        let prefixes = request
            .goal
            .goal
            .allow_commands
            .iter()
            .map(|prefix| format!("{} *", escaped(prefix)));
        let rules: Vec<String> = exact
            .chain(prefixes)
            .filter_map(|pattern| rule(&pattern))
            .collect();
        arguments.extend(
            (!rules.is_empty())
                .then(|| "--allowedTools".to_owned())
                .into_iter()
                .chain(rules),
        );
    }
    arguments.extend_from_slice(options);
    Call {
        arguments,
        input: request.packet.clone(),
    }
}

/// The commands of a chain or pipeline, since Claude Code judges each by itself.
fn commands(line: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut previous) = (None, ' ');
    let is_separator = move |c: char| {
        let before = std::mem::replace(&mut previous, c);
        match (quote, c) {
            // An escaped backslash escapes nothing.
            _ if before == '\\' && quote != Some('\'') => previous = ' ',
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, '|' | ';' | '\n') => return true,
            (None, '&') => return !matches!(before, '>' | '<'),
            _ => {}
        }
        false
    };
    line.split(is_separator)
        .map(str::trim)
        .filter(|command| !command.is_empty())
}

/// A command as it is written in a rule. A `*` stays a wildcard, because an escaped one does not match itself.
fn escaped(command: &str) -> String {
    command
        .replace('\\', r"\\")
        .replace('(', r"\(")
        .replace(')', r"\)")
}

/// Past a `)`, even an escaped one, a space or comma starts another rule, which could allow any tool.
/// Such a command gets no rule: the host cannot run it, and loopx still does.
fn rule(pattern: &str) -> Option<String> {
    let would_split = pattern
        .split_once(')')
        .is_some_and(|(_, rest)| rest.contains(|c: char| c == ',' || c.is_whitespace()));
    (!would_split).then(|| format!("Bash({pattern})"))
}

/// With `--verbose` the result is the last of an array.
fn result_event(stdout: &str) -> Option<Value> {
    let mut values = [stdout]
        .into_iter()
        .chain(stdout.lines().rev())
        .filter_map(|text| serde_json::from_str::<Value>(text).ok());
    values.find_map(|value| {
        value
            .as_array()
            .map_or(Some(&value), |events| events.last())
            .filter(|event| event["type"] == "result")
            .cloned()
    })
}

pub fn read(finished: &Finished) -> Answer {
    let Some(event) = result_event(&finished.stdout) else {
        return Err(finished.crash().unwrap_or_else(|| {
            HostFailure::new(
                Fault::InvalidResult,
                format!("no result from Claude Code, but: {}", finished.head),
            )
        }))
        .into();
    };
    // An API error still has the subtype `success`, and a success may still lack the typed answer.
    let result = if event["is_error"] == true {
        let errors = event["errors"]
            .as_array()
            .into_iter()
            .flatten()
            .chain([&event["result"]])
            .filter_map(Value::as_str);
        let message = errors.collect::<Vec<_>>().join("; ");
        Err(match event["subtype"].as_str() {
            Some("error_max_budget_usd") => HostFailure::new(Fault::CostLimit, message),
            Some("error_max_structured_output_retries") => {
                HostFailure::new(Fault::InvalidResult, message)
            }
            _ if event["terminal_reason"] == "api_error"
                && event["api_error_status"].is_null()
                && message.contains("onnect") =>
            {
                HostFailure::new(Fault::RateLimited, message)
            }
            _ => classify(event["api_error_status"].as_u64(), &message),
        })
    } else if event["structured_output"].is_object() {
        Ok(event["structured_output"].clone())
    } else {
        Err(HostFailure::new(
            Fault::NoResult,
            format!(
                "the host ended without a typed result. It said: {}",
                event["result"].as_str().unwrap_or("")
            ),
        ))
    };
    // `modelUsage` counts subagents, which `usage` leaves out.
    let fields = [
        "inputTokens",
        "outputTokens",
        "cacheReadInputTokens",
        "cacheCreationInputTokens",
    ];
    let by_model = event["modelUsage"]
        .as_object()
        .filter(|models| !models.is_empty());
    let tokens = match by_model {
        Some(models) => models
            .values()
            .map(|model| sum(model, &fields))
            .fold(0, u64::saturating_add),
        None => sum(
            &event["usage"],
            &[
                "input_tokens",
                "output_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
            ],
        ),
    };
    let usage = Some(usage(tokens, event["total_cost_usd"].as_f64()))
        .filter(|usage| *usage != Default::default());
    Answer {
        result,
        conversation: event["session_id"].as_str().map(str::to_owned),
        usage,
        usage_is_total: by_model.is_some(),
    }
}
