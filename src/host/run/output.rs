//! The parts of a host's output that are kept in memory, and what they say once it has ended.

use crate::kernel::turn::hosted::{Fault, HostFailure};
use crate::model::Text;
use crate::sys::process::{Stream, Tail};

/// A host that prints more than this is stuck in a loop, and is ended.
pub(super) const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// Every host puts its result at the end of its output.
const STDOUT_TAIL_BYTES: usize = 2 << 20;
const STDERR_TAIL_BYTES: usize = 16 << 10;
/// A longer line is handed on in pieces.
const MAX_LINE_BYTES: usize = 8 << 20;
/// How much of a crashed host's output goes into its failure.
const CRASH_DETAIL_CHARS: usize = 300;

/// How a host's process ended, and what it printed.
pub(in crate::host) struct FinishedProcess {
    /// None if it did not exit by itself.
    pub exit_code: Option<i32>,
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
        if self.cut_off.is_some() {
            return self.cut_off.clone();
        }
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
        Some(HostFailure::new(
            Fault::Crashed,
            message.trim_end_matches([':', ' ']),
        ))
    }
}

/// The failure for a status with which a model's service has refused a host.
pub(in crate::host) fn failure_of_service(http_status: Option<u64>, message: &str) -> HostFailure {
    let fault = match http_status {
        Some(401 | 403) => Fault::NotLoggedIn,
        // The request itself was refused, which may lie with the todo.
        Some(400 | 413 | 422) => Fault::Crashed,
        _ => Fault::RateLimited,
    };
    HostFailure::new(fault, message)
}

pub(super) struct CapturedOutput {
    pub stdout: Tail,
    pub stderr: Tail,
    /// Of both streams, including what was not kept.
    pub total_bytes: usize,
    /// The start of a line of standard output whose end has not come.
    unfinished_line: Vec<u8>,
}

impl CapturedOutput {
    pub fn new() -> Self {
        Self {
            stdout: Tail::new(STDOUT_TAIL_BYTES),
            stderr: Tail::new(STDERR_TAIL_BYTES),
            total_bytes: 0,
            unfinished_line: vec![],
        }
    }

    /// Returns the lines of standard output that this chunk completes.
    pub fn push(&mut self, stream: Stream, chunk: &[u8]) -> String {
        self.total_bytes += chunk.len();
        if stream == Stream::Stderr {
            self.stderr.push(chunk);
            return String::new();
        }
        self.stdout.push(chunk);
        let whole = match chunk.iter().rposition(|byte| *byte == b'\n') {
            Some(last_break) => last_break + 1,
            None if self.unfinished_line.len() > MAX_LINE_BYTES => chunk.len(),
            None => {
                self.unfinished_line.extend_from_slice(chunk);
                return String::new();
            }
        };
        self.unfinished_line.extend_from_slice(&chunk[..whole]);
        let lines = self.take_rest();
        self.unfinished_line.extend_from_slice(&chunk[whole..]);
        lines
    }

    /// What has come since the last whole line.
    pub fn take_rest(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.unfinished_line)).into_owned()
    }
}
