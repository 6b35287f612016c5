//! Starting a host, and turning whatever it does into a result or a typed failure.

pub mod claude;
pub mod codex;
pub mod cursor;
#[cfg(test)]
mod fuzz;
pub mod plain;
pub mod process;
pub mod proposal;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::process::Control;
use self::process::Finished;
use crate::kernel::turn::hosted::{Fault, HostFailure};
use crate::kernel::turn::settle;
use crate::kernel::{GoalState, authority};
use crate::model::{CommandLine, Cost, Invalid, Span, Todo, TurnId, Usage, word_enum};
use crate::ops::{Context, Result};
use crate::runner::Setup;
use crate::store::LocalRecord;
use crate::view::Finish;

word_enum! {
    Host { ClaudeCode = "claude-code", Codex = "codex", Cursor = "cursor", Generic = "generic-cli", Shell = "shell" }
}

/// One turn, as a host is to be given it.
pub struct Request<'a> {
    pub goal: &'a GoalState,
    pub todo: &'a Todo,
    pub turn: TurnId,
    pub packet: String,
    /// What is left of the goal's cost limit.
    pub cost_left: Option<f64>,
}

impl Request<'_> {
    fn is_read_only(&self) -> bool {
        self.goal.scope_of(self.todo).is_empty()
    }

    /// The checks that the owner authorised, which the host may run for itself.
    fn own_checks(&self) -> Vec<CommandLine> {
        let checks = settle::checks(&self.goal.goal, self.todo)
            .into_iter()
            .chain(self.goal.goal.accept.iter().cloned());
        checks
            .filter(|check| authority::of(self.goal, check).is_granted())
            .collect()
    }
}

/// What came of one call of a host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub result: std::result::Result<Value, HostFailure>,
    pub usage: Usage,
}

/// A host's conversation, with the running totals that it last reported.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Conversation {
    id: String,
    total: Usage,
}

/// What an adapter read from a host's output.
pub struct Answer {
    result: std::result::Result<Value, HostFailure>,
    conversation: Option<String>,
    /// For the whole conversation, if `usage_is_total`.
    usage: Option<Usage>,
    usage_is_total: bool,
}

impl From<std::result::Result<Value, HostFailure>> for Answer {
    fn from(result: std::result::Result<Value, HostFailure>) -> Self {
        Self {
            result,
            conversation: None,
            usage: None,
            usage_is_total: false,
        }
    }
}

/// How to start a host: its arguments, and its standard input.
pub struct Call {
    arguments: Vec<String>,
    input: String,
}

impl Host {
    /// How the packet tells this host to end its turn.
    pub fn finish(self) -> Finish {
        if self == Self::Shell {
            Finish::ExitCode
        } else {
            Finish::Result
        }
    }

    fn programs(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &["claude"],
            Self::Codex => &["codex"],
            Self::Cursor => &["cursor-agent", "agent"],
            Self::Generic | Self::Shell => &[],
        }
    }
}

impl Setup {
    /// Whether `argv` starts with a program, as opposed to options for the host's usual one.
    pub fn names_program(&self) -> bool {
        self.argv
            .first()
            .is_some_and(|first| !first.starts_with('-'))
    }

    pub fn check(&self) -> std::result::Result<(), Invalid> {
        if self.host.programs().is_empty() && !self.names_program() {
            return Err(Invalid(format!(
                "--host {} needs its command after `--`",
                self.host
            )));
        } else if !(Span::seconds(1)..=Span::hours(24)).contains(&self.timeout) {
            return Err(Invalid::new("--timeout-seconds is from 1 to 86400"));
        }
        Ok(())
    }

    /// The host's program, looked for before a turn is claimed, so that a missing one costs nothing.
    pub fn program(&self, ctx: &Context) -> std::result::Result<std::path::PathBuf, HostFailure> {
        let names = if self.names_program() {
            &[self.argv[0].as_str()]
        } else {
            self.host.programs()
        };
        let found = names.iter().find_map(|name| ctx.env().locate(name));
        found.ok_or_else(|| {
            HostFailure::new(
                Fault::Missing,
                format!(
                    "`{}` is not a program on PATH",
                    names.first().unwrap_or(&"")
                ),
            )
        })
    }

    /// The user's arguments, as the words before the first option (such as `npx some-host`) and the rest.
    fn passed_through(&self) -> (&[String], &[String]) {
        let words = &self.argv[usize::from(self.names_program())..];
        words.split_at(
            words
                .iter()
                .position(|word| word.starts_with('-'))
                .unwrap_or(words.len()),
        )
    }
}

/// Whether the user passed any of these options, so that ours must give way.
fn overridden(options: &[String], names: &[&str]) -> bool {
    options
        .iter()
        .any(|option| names.contains(&option.split('=').next().unwrap_or(option)))
}

/// Tells the failures that are not the todo's fault by what the host said.
fn classify(status: Option<u64>, message: &str) -> HostFailure {
    let lower = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let has_status = |code: &str| {
        lower
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(|word| word == code)
            && says(&["status", "http", "api"])
    };
    let fault = if matches!(status, Some(429 | 500..=599))
        || has_status("429")
        || says(&[
            "rate limit",
            "rate-limit",
            "rate_limit",
            "too many requests",
            "usage limit",
            "overloaded",
            "quota exceeded",
            "credit balance",
        ]) {
        Fault::RateLimited
    } else if matches!(status, Some(401 | 403))
        || has_status("401")
        || says(&[
            "not logged in",
            "/login",
            "please log in",
            "not authenticated",
            "authentication required",
            "invalid api key",
            "unauthorized",
        ])
    {
        Fault::NotLoggedIn
    } else {
        Fault::Crashed
    };
    HostFailure::new(fault, message)
}

/// Runs the host once. Only a failure of loopx's own is an error.
pub fn call(ctx: &Context, setup: &Setup, request: &Request, control: &Control) -> Result<Reply> {
    let memory = LocalRecord::Conversation {
        worktree: &ctx.caller.place.worktree,
        host: &setup.host.to_string(),
        goal: &request.goal.goal.id,
    };
    let mut earlier: Option<Conversation> = ctx.store.local.load(memory).filter(|_| setup.resume);
    let mut answer = attempt(ctx, setup, request, earlier.as_ref(), control)?;
    // A conversation that the host has forgotten fails before any model is asked. It is no reason to lose the turn.
    if earlier.is_some()
        && answer.conversation.is_none()
        && answer
            .result
            .as_ref()
            .is_err_and(|failure| failure.fault == Fault::Crashed)
    {
        ctx.store.local.remove(memory)?;
        earlier = None;
        answer = attempt(ctx, setup, request, None, control)?;
    }
    let before = earlier
        .filter(|earlier| Some(&earlier.id) == answer.conversation.as_ref())
        .map(|earlier| earlier.total)
        .unwrap_or_default();
    let usage = match answer.usage {
        // A total that has shrunk was started afresh.
        Some(total) if answer.usage_is_total && total.tokens >= before.tokens => Usage {
            tokens: total.tokens - before.tokens,
            cost: Cost::lossy(
                ((total.cost.amount() - before.cost.amount()).max(0.0) * 1e6).round() / 1e6,
            ),
        },
        usage => usage.unwrap_or_default(),
    };
    if let Some(id) = answer.conversation.filter(|id| !id.starts_with('-')) {
        ctx.store.local.save(
            memory,
            &Conversation {
                id,
                total: answer.usage.unwrap_or(before),
            },
        )?;
    }
    Ok(Reply {
        result: answer.result,
        usage,
    })
}

fn attempt(
    ctx: &Context,
    setup: &Setup,
    request: &Request,
    earlier: Option<&Conversation>,
    control: &Control,
) -> Result<Answer> {
    let ((leading, options), resume) =
        (setup.passed_through(), earlier.map(|earlier| &*earlier.id));
    let schema_file = ctx.store.local.result_schema_file();
    let call = match setup.host {
        Host::ClaudeCode => crate::host::run::claude::call(request, options, resume),
        Host::Codex => {
            crate::sys::files::replace(
                &schema_file,
                crate::host::run::proposal::SCHEMA.as_bytes(),
            )?;
            crate::host::run::codex::call(request, options, resume, &schema_file)
        }
        Host::Cursor => crate::host::run::cursor::call(request, options, resume),
        Host::Generic => crate::host::run::plain::generic_call(request, options, setup.resume),
        Host::Shell => Call {
            arguments: options.to_vec(),
            input: request.packet.clone(),
        },
    };
    let call = Call {
        arguments: [leading, &call.arguments].concat(),
        ..call
    };
    let finished: Finished = match setup.program(ctx) {
        Ok(program) => {
            crate::host::run::process::run(ctx, &program, &call, request, setup.timeout, control)?
        }
        Err(failure) => return Ok(Err(failure).into()),
    };
    let answer = match setup.host {
        Host::ClaudeCode => crate::host::run::claude::read(&finished),
        Host::Codex => crate::host::run::codex::read(&finished),
        Host::Cursor => crate::host::run::cursor::read(&finished),
        Host::Generic => crate::host::run::plain::read_generic(&finished),
        Host::Shell => crate::host::run::plain::read_shell(&finished, request),
    };
    Ok(Answer {
        result: finished.cut_off.map_or(answer.result, Err),
        ..answer
    })
}

/// A host's own report of its usage. Nonsense counts as none.
fn usage(tokens: u64, cost: Option<f64>) -> Usage {
    Usage {
        tokens,
        cost: cost.map(Cost::lossy).unwrap_or_default(),
    }
}

/// The sum of those of an object's fields that are whole numbers.
fn sum(object: &Value, fields: &[&str]) -> u64 {
    fields
        .iter()
        .filter_map(|field| object[field].as_u64())
        .fold(0, u64::saturating_add)
}
