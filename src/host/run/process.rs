//! The host's process: a clean environment, a time limit, and bounded output.
//!
//! Once the host has exited, every process that it started is ended too. Its output is kept in a
//! log under the turn's id.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::host::run::{HostCommand, HostInput, classify_failure};
use crate::kernel::turn::hosted::{Fault, HostFailure};
use crate::model::{Span, Text};
use crate::ops::{Context, Result, caller};
use crate::sys::files;
use crate::sys::process::{Exit, Limits, Stream, Supervised, Tail, end_marked};

/// A host that prints more than this is stuck in a loop, and is ended.
const MAX_OUTPUT_BYTES: usize = 64 << 20;
const MAX_LOG_BYTES: usize = MAX_OUTPUT_BYTES / 4;
const STDOUT_HEAD_BYTES: usize = 4096;
/// Every host puts its result at the end of its output.
const STDOUT_TAIL_BYTES: usize = 2 << 20;
const STDERR_TAIL_BYTES: usize = 16 << 10;
/// How much of a crashed host's output goes into its failure.
const CRASH_DETAIL_CHARS: usize = 300;

/// The runner's means to stop a host.
pub struct HostControl<'a> {
    /// Marks the host's processes, so that they can be found and ended later.
    pub marker: u64,
    /// Set when another agent has taken the turn over, and the host is to stop.
    pub cancelled: &'a AtomicBool,
}

/// How a host's process ended, and what it printed.
pub struct FinishedProcess {
    /// None if it did not exit by itself.
    pub exit_code: Option<i32>,
    /// The start of its standard output.
    pub stdout_head: String,
    /// The end of its standard output, which is usually all of it.
    pub stdout: String,
    /// The end of its standard error.
    pub stderr: String,
    /// Why loopx ended it, or could not start it.
    pub cut_off: Option<HostFailure>,
}

impl FinishedProcess {
    /// The failure to report if the host explained none in its own format. None after exit 0.
    pub fn exit_failure(&self) -> Option<HostFailure> {
        let how = match self.exit_code {
            Some(0) => return None,
            Some(code) => format!("exit {code}"),
            None => "ended by a signal".to_owned(),
        };
        let output = if self.stderr.trim().is_empty() {
            &self.stdout
        } else {
            &self.stderr
        };
        let message = format!("{how}: {}", Text::tail(output, CRASH_DETAIL_CHARS));
        Some(classify_failure(None, message.trim_end_matches([':', ' '])))
    }
}

/// The parts of a host's output that are kept in memory.
struct CapturedOutput {
    stdout_head: Vec<u8>,
    stdout: Tail,
    stderr: Tail,
    /// Of both streams, including what was not kept.
    total_bytes: usize,
}

impl CapturedOutput {
    fn new() -> Self {
        Self {
            stdout_head: vec![],
            stdout: Tail::new(STDOUT_TAIL_BYTES),
            stderr: Tail::new(STDERR_TAIL_BYTES),
            total_bytes: 0,
        }
    }

    fn push(&mut self, stream: Stream, chunk: &[u8]) {
        if stream == Stream::Stdout {
            let room = STDOUT_HEAD_BYTES.saturating_sub(self.stdout_head.len());
            self.stdout_head.extend(chunk.iter().take(room));
            self.stdout.push(chunk);
        } else {
            self.stderr.push(chunk);
        }
        self.total_bytes += chunk.len();
    }

    fn is_too_long(&self) -> bool {
        self.total_bytes > MAX_OUTPUT_BYTES
    }
}

/// Runs a host's program at the top of the worktree, and waits for its end.
pub(super) fn run(
    ctx: &Context,
    program: &Path,
    command: &HostCommand,
    input: &HostInput,
    timeout: Span,
    control: &HostControl,
) -> Result<FinishedProcess> {
    let workspace = ctx.workspace()?;
    let local = &ctx.store.local;
    let mut child = workspace.child(program);
    set_variables(&mut child, ctx, input);
    child.args(&command.arguments);
    child.stdin(files::input(&local.logs(), &command.stdin)?);

    let mut log = files::staged(&local.logs(), "running_", 0o600, b"")?;
    let mut output = CapturedOutput::new();
    let too_much_output = AtomicBool::new(false);
    let must_stop =
        || control.cancelled.load(Ordering::SeqCst) || too_much_output.load(Ordering::SeqCst);
    let limits = Limits {
        stop: &must_stop,
        ..timeout.duration().into()
    };
    let on_output = |stream: Stream, chunk: &[u8]| {
        if output.total_bytes < MAX_LOG_BYTES {
            // A full disk may cost the log, but not the result.
            let _ = log.write_all(chunk);
        }
        output.push(stream, chunk);
        too_much_output.store(output.is_too_long(), Ordering::SeqCst);
    };
    let exit = match Supervised::spawn_marked(child, control.marker) {
        Ok(child) => Ok(child.wait(limits, on_output)?),
        Err(error) => Err(error),
    };
    // Whatever the host left running could go on changing the code after it has been judged.
    end_marked(control.marker);
    if output.total_bytes > 0 {
        let kept = log.persist(local.host_log(input.turn));
        if kept.is_ok() {
            local.trim_logs();
        }
    }

    let exit_code = match exit {
        Ok(Exit::Code(code)) => Some(code),
        _ => None,
    };
    Ok(FinishedProcess {
        exit_code,
        stdout_head: String::from_utf8_lossy(&output.stdout_head).into_owned(),
        stdout: output.stdout.text(),
        stderr: workspace.tidy(&output.stderr.text()),
        cut_off: why_cut_off(&exit, &output, timeout),
    })
}

/// Tells the host, and any loopx that it runs, which turn this is.
fn set_variables(child: &mut Command, ctx: &Context, input: &HostInput) {
    // The runner may itself have been started from a host, and this is not that conversation.
    for name in caller::host_variables() {
        child.env_remove(name);
    }
    let read_only = if input.is_read_only() { "1" } else { "0" };
    child
        .env("LOOPX_AGENT_ID", &*ctx.caller.agent)
        .env("LOOPX_GOAL_ID", &*input.goal.goal.id)
        .env("LOOPX_TODO_ID", input.todo.id.to_string())
        .env("LOOPX_TURN_ID", input.turn.to_string())
        .env("LOOPX_READ_ONLY", read_only);
}

/// None if the host ran to its own end. An error in `exit` means that it never started.
fn why_cut_off(
    exit: &std::io::Result<Exit>,
    output: &CapturedOutput,
    timeout: Span,
) -> Option<HostFailure> {
    let exit = match exit {
        Ok(exit) => exit,
        Err(error) => {
            let detail = format!("the host cannot be started: {error}");
            return Some(HostFailure::new(Fault::Missing, detail));
        }
    };
    if matches!(exit, Exit::TimedOut) {
        let detail = format!("the host was ended after {timeout}");
        return Some(HostFailure::new(Fault::TimedOut, detail));
    }
    if output.is_too_long() {
        let megabytes = MAX_OUTPUT_BYTES >> 20;
        let detail = format!("the host was ended after {megabytes} MB of output");
        return Some(HostFailure::new(Fault::TooMuchOutput, detail));
    }
    if matches!(exit, Exit::Interrupted | Exit::Stopped) {
        return Some(HostFailure::new(Fault::Interrupted, "the host was stopped"));
    }
    None
}
