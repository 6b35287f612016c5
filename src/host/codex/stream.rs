//! Reading what `codex exec --json` prints, one event a line, and what it records beside that.

use serde_json::Value;

use crate::host::codex::failure::failure_in;
use crate::host::codex::rollout::Rollout;
use crate::host::run::{
    FinishedProcess, Outbox, RawResult, ReportedUsage, Session, items_of, proposal, sum_fields,
    text_of,
};
use crate::kernel::turn::hosted::{Fault, HostFailure};
use crate::model::{Access, Time, Usage};

/// Codex has no event for a denial. These are what a command prints when the sandbox keeps it from
/// a folder or from the network, and what Codex answers when the agent asks to leave the sandbox.
const SIGNS_OF_THE_SANDBOX: [&str; 8] = [
    "read-only file system",
    "operation not permitted",
    "could not resolve host",
    "temporary failure in name resolution",
    "eai_again",
    "couldn't connect to server",
    "connect eperm",
    "cannot ask for escalated permissions",
];

pub(in crate::host) struct CodexSession<'a> {
    pub names_a_secret: Box<dyn Fn(&str) -> bool + 'a>,
    rollout: Rollout,
    started_at: Time,
    /// The agent's latest message. The last one is its result.
    message: Option<String>,
    /// The latest command in the rollout, whose output comes next.
    command: String,
    is_completed: bool,
    failure: Option<HostFailure>,
    /// What it last said of its service, until that has answered.
    retrying: Option<HostFailure>,
}

impl CodexSession<'_> {
    pub fn new(rollout: Rollout, started_at: Time) -> Self {
        Self {
            names_a_secret: Box::new(|_| false),
            rollout,
            started_at,
            message: None,
            command: String::new(),
            is_completed: false,
            failure: None,
            retrying: None,
        }
    }

    fn read_event(&mut self, event: &Value, out: &mut Outbox) {
        let item = &event["item"];
        if item.is_object() && item["type"] != "error" {
            self.retrying = None;
        }
        match (text_of(&event["type"]), text_of(&item["type"])) {
            ("thread.started", _) => {
                out.conversation(&event["thread_id"]);
                self.rollout.follow(text_of(&event["thread_id"]));
            }
            ("item.started", "command_execution") => {
                out.did(without_shell(text_of(&item["command"])))
            }
            ("item.started", "mcp_tool_call") => out.did(text_of(&item["tool"])),
            ("item.completed", "command_execution") if item["status"] != "completed" => {
                let command = without_shell(text_of(&item["command"]));
                self.note_if_denied(&command, text_of(&item["aggregated_output"]), out);
            }
            ("item.completed", "file_change") => {
                for change in items_of(&item["changes"]) {
                    out.did(format!(
                        "{} {}",
                        text_of(&change["kind"]),
                        text_of(&change["path"])
                    ));
                }
            }
            ("item.completed", "agent_message") => {
                let text = text_of(&item["text"]);
                // The schema makes an object of every message.
                let object: Value = serde_json::from_str(text).unwrap_or_default();
                out.said(object["summary"].as_str().unwrap_or(text));
                self.message = Some(text.to_owned());
            }
            ("error", _) => {
                out.said(text_of(&event["message"]));
                self.retrying = Some(failure_in(text_of(&event["message"]), self.started_at));
            }
            ("turn.failed", _) => {
                let message = event["error"]["message"].as_str();
                self.failure = Some(failure_in(
                    message.unwrap_or("the turn failed"),
                    self.started_at,
                ));
            }
            ("turn.completed", _) => {
                self.is_completed = true;
                report_usage(&event["usage"], out);
            }
            _ => {}
        }
    }

    fn read_record(&mut self, record: &Value, out: &mut Outbox) {
        let payload = &record["payload"];
        if record["type"] == "token_usage_record" && !self.is_completed {
            report_usage(&payload["thread_token_usage"], out);
        } else if payload["type"] == "function_call" {
            let arguments: Value =
                serde_json::from_str(text_of(&payload["arguments"])).unwrap_or_default();
            text_of(&arguments["cmd"]).clone_into(&mut self.command);
        } else if payload["type"] == "function_call_output" {
            let output = text_of(&payload["output"]);
            if !output.contains("exited with code 0") {
                self.note_if_denied(&self.command, output, out);
            }
        }
    }

    fn note_if_denied(&self, command: &str, output: &str, out: &mut Outbox) {
        let output = output.to_lowercase();
        if command.is_empty()
            || !SIGNS_OF_THE_SANDBOX
                .iter()
                .any(|sign| output.contains(sign))
        {
            return;
        }
        // No sandbox opens these.
        let is_for_good = output.contains(".git/") || (self.names_a_secret)(command);
        out.denied(command, (!is_for_good).then_some(Access::Sandbox));
    }
}

impl Session for CodexSession<'_> {
    fn read(&mut self, lines: &str, out: &mut Outbox) {
        for event in out.objects_in(lines) {
            self.read_event(&event, out);
        }
    }

    fn poll(&mut self, out: &mut Outbox) {
        for record in self.rollout.new_records() {
            self.read_record(&record, out);
        }
    }

    fn has_answered(&self) -> bool {
        self.is_completed || self.failure.is_some()
    }

    fn end(&mut self, finished: &FinishedProcess, _: &mut Outbox) -> RawResult {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        if !self.is_completed
            && let Some(failure) = finished.exit_failure()
        {
            return Err(self.retrying.take().unwrap_or(failure));
        }
        let Some(message) = &self.message else {
            return Err(HostFailure::new(
                Fault::NoResult,
                "the host ended without a message",
            ));
        };
        // Codex does not check the message against the schema, so it may be more than the object.
        proposal::find(message)
    }
}

/// Cached tokens are part of the input, and reasoning is part of the output.
fn report_usage(counts: &Value, out: &mut Outbox) {
    if let Some(tokens) = sum_fields(counts, &["input_tokens", "output_tokens"]) {
        out.used(ReportedUsage::OfConversation(Usage::reported(
            Some(tokens),
            None,
        )));
    }
}

/// The line that the agent wrote, without the `bash -lc` around it.
fn without_shell(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, option, line]) if option == "-lc" || option == "-c" => line.clone(),
        _ => command.to_owned(),
    }
}
