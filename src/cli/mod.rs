//! The command line: arguments in, text or JSON out.
//!
//! Each command is a clap struct and a function that builds a request, calls one use case, and
//! shows the response. It decides nothing. `args` is the top of the parser, `dispatch` leads to each
//! command, and `output` prints the response or the failure.

mod args;
mod argv;
mod capability;
mod demo;
mod dispatch;
mod gate;
mod goal;
mod manual;
mod original;
mod output;
mod released_keys;
mod review;
mod second_look;
mod serve;
mod session;
mod setup;
mod share;
mod store;
mod todo;
mod turn;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

#[cfg(any(test, fuzzing))]
pub use self::argv::fuzz;
use self::output::failure::Failure;
use self::output::invocation::Invocation;
use self::output::ui::Ui;
use self::session::Session;
use crate::compat;
use crate::sys::Env;

/// The program's exit code.
#[derive(Clone, Copy, Debug, PartialEq)]
enum ExitStatus {
    Success = 0,
    /// The call was refused, or its result is bad news.
    Failure = 1,
    /// The arguments could not be read.
    Usage = 2,
}

type Outcome = Result<ExitStatus, Failure>;

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let args = std::env::args_os().skip(1).collect();
    let mut out = std::io::stdout();
    let mut err = std::io::stderr();
    let status = run(Env::from_process(), args, &mut out, &mut err);
    ExitCode::from(status as u8)
}

/// Runs one command line, and prints its result or its failure.
fn run(env: Env, args: Vec<OsString>, out: &mut dyn Write, err: &mut dyn Write) -> ExitStatus {
    let mut invocation = Invocation::new(&args);
    let ui = Ui::new(&env, out, err, invocation.wants_json());
    let mut session = Session::new(env, ui);
    let status = match parse_and_run(&mut session, args, &mut invocation) {
        Ok(status) => status,
        Err(failure) => failure.report(&invocation, &mut session),
    };
    // A host takes 2 from a hook as an order: to block the tool, or never to stop.
    if status == ExitStatus::Usage && invocation.is_a_hook() {
        return ExitStatus::Failure;
    }
    status
}

fn parse_and_run(
    session: &mut Session,
    args: Vec<OsString>,
    invocation: &mut Invocation,
) -> Outcome {
    let args = argv::prepare(args, &session.env)?;
    let translation = compat::translate(args, &session.env)?;
    invocation.is_original = translation.original.is_some();
    let started_in = session.env.clone();
    let outcome = run_translated(session, &translation, invocation);
    if !second_look::is_worthwhile(&outcome, invocation, session) {
        return outcome;
    }
    // `--project` is relative to the folder that the process started in.
    session.env = started_in;
    run_translated(session, &translation, invocation)
}

fn run_translated(
    session: &mut Session,
    translation: &compat::Translation,
    invocation: &mut Invocation,
) -> Outcome {
    let command = session.parse(&translation.args, invocation)?;
    match &translation.original {
        Some(call) => original::run(session, call, command),
        None => command.run(session),
    }
}
