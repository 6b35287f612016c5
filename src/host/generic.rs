//! The generic host: any program that reads one JSON request and prints one JSON result.

use serde_json::{Value, json};

use crate::host::run::{
    FinishedProcess, HostCommand, HostInput, HostSettings, ParsedOutput, ReportedUsage,
    checked_usage, proposal,
};
use crate::kernel::decide::Action;
use crate::kernel::turn::settle;

pub fn command(input: &HostInput, user_options: &[String], settings: &HostSettings) -> HostCommand {
    let goal = &input.goal.goal;
    let todo = input.todo;
    let mut request = json!({
        "turn_key": proposal::turn_key(input.turn),
        "turn_id": input.turn,
        "decision": Action::on(todo),
        "read_only": input.is_read_only(),
        "iteration_context": if settings.resume { "resume" } else { "fresh" },
        "goal": {
            "goal_id": goal.id,
            "objective": goal.objective,
            "non_goals": goal.non_goals,
            "protect": goal.protect,
            "protect_existing": goal.protect_existing,
        },
        "todo": {
            "todo_id": todo.id,
            "text": todo.spec.text,
            "kind": todo.kind.name(),
            "priority": todo.spec.priority,
            "write_scope": input.goal.scope_of(todo),
            "checks": settle::checks(goal, todo),
        },
        "packet": input.packet,
    });
    if let Some(extension) = settings.extension {
        for (key, value) in (extension.input_keys)(input, settings) {
            request[key] = value;
        }
    }
    HostCommand {
        arguments: user_options.to_vec(),
        stdin: format!("{request}\n"),
    }
}

/// A bad exit fails the turn whatever was printed, but the usage in a printed result still counts.
pub fn parse_output(finished: &FinishedProcess) -> ParsedOutput {
    let found = proposal::find(&finished.stdout);
    let usage = found.as_ref().ok().map(usage_in);
    let result = match finished.exit_failure() {
        Some(failure) => Err(failure),
        None => found,
    };
    ParsedOutput {
        result,
        conversation: None,
        usage,
    }
}

fn usage_in(result: &Value) -> ReportedUsage {
    let tokens = result["usage"]["tokens"].as_u64().unwrap_or(0);
    let cost = result["usage"]["cost"].as_f64();
    ReportedUsage::OfTurn(checked_usage(tokens, cost))
}
