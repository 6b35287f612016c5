//! Runs a command that came in the original LoopX's dialect, with the steps and keys of `compat`.

use crate::cli::args::Command;
use crate::cli::{Outcome, Session};
use crate::compat::OriginalCall;

pub fn run(session: &mut Session, call: &OriginalCall, command: Command) -> Outcome {
    session.result_judge = call.result_judge();
    if call.prints_as_it_goes() {
        return command.run(session);
    }
    session.ui.hold_json();
    let outcome = run_command(session, call, command);
    let held = session.ui.release_json();
    let status = outcome?;
    let Some(mut result) = held else {
        return Ok(status);
    };
    call.run_after(&session.env, &session.options, &mut result)?;
    if session.ui.is_json() {
        call.add_keys(&session.env, &session.options, &mut result);
        session.ui.print_json(&result)?;
    } else {
        for remark in &call.remarks {
            session.ui.aside(&format!("note: {remark}\n"));
        }
    }
    Ok(status)
}

fn run_command(session: &mut Session, call: &OriginalCall, command: Command) -> Outcome {
    if let Some(response) = call.run_substitute(&session.env, &session.options)? {
        return session.ui.respond(&response);
    }
    call.run_before(&session.env, &mut session.options)?;
    command.run(session)
}
