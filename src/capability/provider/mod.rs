//! Providers talk to the outside, and return a bounded observation or a typed fault.

pub mod github;
pub mod webhook;

use std::cell::Cell;
use std::process::Command;

pub use crate::model::ProviderFault as Fault;
use crate::model::{FaultKind, Span};
use crate::ops::{Context, Result};
use crate::sys::files;
use crate::sys::process::{self, Exit, Limits, Supervised, Tail};
use crate::workspace::WorkspaceError;

const MAX_OUTPUT_BYTES: usize = 4 << 20;

pub struct Provider {
    pub name: &'static str,
    pub about: &'static str,
    /// Fails with `Error::Provider` if it cannot be used from here.
    pub check: fn(&Context) -> Result<()>,
}

pub const PROVIDERS: &[Provider] = &[github::PROVIDER, webhook::PROVIDER];

/// A child that ran to its end.
pub struct Output {
    pub code: i32,
    pub stdout: Vec<u8>,
    /// Only its end.
    pub stderr: String,
}

/// Runs a child within `limit`, and ends it with all that it started if it hangs or floods.
pub fn call(ctx: &Context, mut command: Command, stdin: &str, limit: Span) -> Result<Output> {
    let program = std::path::Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    let fault = |kind, what: String| Fault::new(kind, format!("{program} {what}"));
    command.stdin(files::input(&ctx.store.local.logs(), stdin)?);
    let child = Supervised::spawn_marked(command, process::new_marker())
        .map_err(|error| fault(FaultKind::Missing, format!("cannot be run: {error}")))?;
    let (mut stdout, mut stderr, length) = (vec![], Tail::new(4096), Cell::new(0usize));
    let floods = || length.get() > MAX_OUTPUT_BYTES;
    let exit = child.wait(
        Limits {
            time: limit.duration(),
            stop: &floods,
        },
        |stream, chunk| {
            length.set(length.get().saturating_add(chunk.len()));
            match stream {
                0 if !floods() => stdout.extend_from_slice(chunk),
                _ => stderr.push(chunk),
            }
        },
    )?;
    Err(match exit {
        Exit::Interrupted => return Err(WorkspaceError::Interrupted.into()),
        Exit::Code(code) if !floods() => {
            return Ok(Output {
                code,
                stdout,
                stderr: stderr.text(),
            });
        }
        Exit::Code(_) | Exit::Stopped => fault(
            FaultKind::TooLarge,
            format!("printed over {} MB", MAX_OUTPUT_BYTES >> 20),
        ),
        Exit::TimedOut => fault(FaultKind::TimedOut, format!("gave no answer in {limit}")),
        Exit::Signal => fault(FaultKind::Failed, "was ended by a signal".to_owned()),
    }
    .into())
}
