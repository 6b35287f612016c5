//! The host's process: a clean environment, a time limit, and bounded output.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::host::run::{Call, Request};
use crate::kernel::turn::hosted::{Fault, HostFailure};
use crate::model::{Span, Text};
use crate::ops::{Context, Result, caller};
use crate::sys::files;
use crate::sys::process::{Exit, Limits, Supervised, Tail, end_marked};

/// A host that prints more than this is stuck in a loop.
const MAX_OUTPUT: usize = 64 << 20;
/// The end of its output, where every host puts its result.
const KEPT_OUTPUT: usize = 2 << 20;

/// The runner's hold on a host.
pub struct Control<'a> {
    pub marker: u64,
    /// Set when the turn has passed to another, and the host is to stop.
    pub cancelled: &'a AtomicBool,
}

pub struct Finished {
    pub exit_code: Option<i32>,
    /// The first of its output, and the last.
    pub head: String,
    pub stdout: String,
    pub stderr: String,
    /// Why loopx ended it, or could not start it.
    pub cut_off: Option<HostFailure>,
}

impl Finished {
    /// The failure of a host that exited badly and gave no account in its own format.
    pub fn crash(&self) -> Option<HostFailure> {
        let how = match self.exit_code {
            Some(0) => return None,
            Some(code) => format!("exit {code}"),
            None => "ended by a signal".to_owned(),
        };
        let last_words = Text::tail(
            if self.stderr.trim().is_empty() {
                &self.stdout
            } else {
                &self.stderr
            },
            300,
        );
        Some(crate::host::run::classify(
            None,
            format!("{how}: {last_words}").trim_end_matches([':', ' ']),
        ))
    }
}

pub fn run(
    ctx: &Context,
    program: &Path,
    call: &Call,
    request: &Request,
    timeout: Span,
    control: &Control,
) -> Result<Finished> {
    let (workspace, local) = (ctx.workspace()?, &ctx.store.local);
    let mut command = workspace.child(program);
    // The runner may itself have been started from a host, whose conversation this is not.
    for name in caller::host_variables() {
        command.env_remove(name);
    }
    command
        .args(&call.arguments)
        .env("LOOPX_AGENT_ID", &*ctx.caller.agent)
        .env("LOOPX_GOAL_ID", &*request.goal.goal.id);
    command
        .env("LOOPX_TODO_ID", request.todo.id.to_string())
        .env("LOOPX_TURN_ID", request.turn.to_string());
    command.env(
        "LOOPX_READ_ONLY",
        if request.is_read_only() { "1" } else { "0" },
    );
    command.stdin(files::input(&local.logs(), &call.input)?);

    let mut log = files::staged(&local.logs(), "running_", 0o600, b"")?;
    let (mut head, mut streams, mut length) =
        (vec![], [Tail::new(KEPT_OUTPUT), Tail::new(16 << 10)], 0);
    let flooded = AtomicBool::new(false);
    let limits = Limits {
        stop: &|| control.cancelled.load(Ordering::SeqCst) || flooded.load(Ordering::SeqCst),
        ..timeout.duration().into()
    };
    let exit = match Supervised::spawn_marked(command, control.marker) {
        Ok(child) => Ok(child.wait(limits, |stream, chunk| {
            streams[stream].push(chunk);
            head.extend(chunk.iter().take(if stream == 0 {
                4096usize.saturating_sub(head.len())
            } else {
                0
            }));
            // A full disk may cost the log, but not the result.
            let _ = log.write_all(if length < MAX_OUTPUT / 4 { chunk } else { b"" });
            length += chunk.len();
            flooded.store(length > MAX_OUTPUT, Ordering::SeqCst);
        })?),
        Err(error) => Err(error),
    };
    // Whatever the host left running could go on changing the code after it has been judged.
    end_marked(control.marker);
    if length > 0 && log.persist(local.host_log(request.turn)).is_ok() {
        local.trim_logs();
    }
    let cut_off = match &exit {
        Err(error) => Some(HostFailure::new(
            Fault::Missing,
            format!("the host cannot be started: {error}"),
        )),
        Ok(Exit::TimedOut) => Some(HostFailure::new(
            Fault::TimedOut,
            format!("the host was ended after {timeout}"),
        )),
        Ok(_) if length > MAX_OUTPUT => Some(HostFailure::new(
            Fault::TooMuchOutput,
            format!("the host was ended after {} MB of output", MAX_OUTPUT >> 20),
        )),
        Ok(Exit::Interrupted | Exit::Stopped) => {
            Some(HostFailure::new(Fault::Interrupted, "the host was stopped"))
        }
        Ok(Exit::Code(_) | Exit::Signal) => None,
    };
    let exit_code = if let Ok(Exit::Code(code)) = exit {
        Some(code)
    } else {
        None
    };
    let head = String::from_utf8_lossy(&head).into_owned();
    Ok(Finished {
        exit_code,
        head,
        stdout: streams[0].text(),
        stderr: workspace.tidy(&streams[1].text()),
        cut_off,
    })
}
