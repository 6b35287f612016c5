//! The two hosts that any program can be: JSON in and JSON out, or text in and an exit code out.

use serde_json::json;

use crate::host::run::{Answer, Call, Finished, Request, proposal, usage};
use crate::import;
use crate::kernel::decide::Action;
use crate::model::{NOT_YET, ResultKind, Text};

const SUMMARY_CHARS: usize = 1000;

pub fn generic_call(request: &Request, options: &[String], resume: bool) -> Call {
    let (goal, todo) = (&request.goal.goal, request.todo);
    let input = json!({
        "turn_key": proposal::turn_key(request.turn),
        "turn_id": request.turn,
        "decision": Action::on(todo),
        "read_only": request.is_read_only(),
        "iteration_context": if resume { "resume" } else { "fresh" },
        "goal": { "goal_id": goal.id, "objective": goal.objective, "non_goals": goal.non_goals, "protect": goal.protect },
        "todo": {
            "todo_id": todo.id,
            "text": todo.spec.text,
            "kind": todo.kind.name(),
            "priority": todo.spec.priority,
            "write_scope": request.goal.scope_of(todo),
            "checks": crate::kernel::turn::settle::checks(goal, todo),
        },
        "packet": request.packet,
        // For a host that was written for the original LoopX.
        "schema_version": "loopx_turn_host_request_v0",
        "route": "ready_for_host",
        "session": { "action": if resume { "resume" } else { "start_new" } },
        "result_contract": {
            "schema_version": "loopx_turn_result_v0",
            "result_kinds": proposal::HOST_KINDS,
            "completed_phases": ["host_execute", "typed_result"],
        },
        "turn_envelope": {
            "goal_id": goal.id,
            "action": {
                "selected_todo": { "todo_id": todo.id, "text": todo.spec.text, "priority": todo.spec.priority },
                "recommended_action": todo.spec.text,
            },
            "required_reads": [],
        },
    });
    Call {
        arguments: options.to_vec(),
        input: format!("{input}\n"),
    }
}

pub fn read_generic(finished: &Finished) -> Answer {
    let found = proposal::find(&finished.stdout);
    let usage = found.as_ref().ok().map(|result| {
        usage(
            result["usage"]["tokens"].as_u64().unwrap_or(0),
            result["usage"]["cost"].as_f64(),
        )
    });
    Answer {
        usage,
        ..finished.crash().map_or(found, Err).into()
    }
}

/// The end of its output is its summary. In a planning turn, a checklist in it is its plan.
pub fn read_shell(finished: &Finished, request: &Request) -> Answer {
    let kind = match (finished.exit_code, finished.crash()) {
        (Some(NOT_YET), _) => ResultKind::Wait,
        (_, Some(failure)) => return Err(failure).into(),
        (_, None) => ResultKind::ValidatedCompletion,
    };
    let plan = if request.todo.is_plan() {
        import::plan::boxes_in(&finished.stdout)
    } else {
        vec![]
    };
    Ok(json!({ "result_kind": kind, "summary": Text::tail(&finished.stdout, SUMMARY_CHARS), "new_todos": plan })).into()
}
