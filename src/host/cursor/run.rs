//! Running Cursor's CLI without a person. It takes no schema, so the result is found in its text.

use crate::host::run::{
    FinishedProcess, HostCommand, HostInput, ParsedOutput, ReportedUsage, checked_usage,
    classify_failure, has_option, proposal, sum_fields,
};

pub const PROGRAMS: &[&str] = &["cursor-agent", "agent"];

pub fn command(input: &HostInput, user_options: &[String], resume_id: Option<&str>) -> HostCommand {
    let mut words = vec!["-p", "--output-format", "json"];
    if input.is_read_only() && !has_option(user_options, &["--mode"]) {
        words.extend(["--mode", "ask"]);
    }
    if let Some(id) = resume_id {
        words.extend(["--resume", id]);
    }
    words.extend(user_options.iter().map(String::as_str));
    words.push(&input.packet);
    HostCommand {
        arguments: words.into_iter().map(str::to_owned).collect(),
        stdin: String::new(),
    }
}

pub fn parse_output(finished: &FinishedProcess) -> ParsedOutput {
    if let Some(failure) = finished.exit_failure() {
        return ParsedOutput::only(Err(failure));
    }
    let event = match proposal::find(&finished.stdout) {
        Ok(event) => event,
        Err(failure) => return ParsedOutput::only(Err(failure)),
    };
    let text = event["result"].as_str().unwrap_or("");
    let result = if event["is_error"] == true {
        Err(classify_failure(None, text))
    } else {
        proposal::find(text)
    };
    let tokens = sum_fields(&event["usage"], &["inputTokens", "outputTokens"]);
    ParsedOutput {
        result,
        conversation: event["session_id"].as_str().map(str::to_owned),
        usage: Some(ReportedUsage::OfTurn(checked_usage(tokens, None))),
    }
}
