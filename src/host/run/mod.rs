//! Running a host for one turn, and turning whatever it does into a result or a typed failure.
//!
//! [`call`] is the way in. It has the host's own module build a [`HostCommand`], runs that
//! (`process`), and has the same module read what was printed into a [`ParsedOutput`]. The result
//! in it is still raw JSON: `proposal` reads that into what the kernel takes.

mod extension;
mod failure;
#[cfg(test)]
mod fuzz;
mod process;
pub mod proposal;
mod settings;
mod usage;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::extension::{ProtocolExtension, ResultExtras};
pub(super) use self::failure::classify_failure;
pub(super) use self::process::FinishedProcess;
pub use self::process::HostControl;
pub use self::settings::HostSettings;
pub(super) use self::settings::has_option;
pub(super) use self::usage::{ReportedUsage, checked_usage, sum_fields};
use crate::host::{Host, claude_code, codex, cursor, generic, shell};
use crate::kernel::GoalState;
use crate::kernel::turn::hosted::{Fault, HostFailure};
use crate::model::{Todo, TurnId, Usage};
use crate::ops::{Context, Result};
use crate::store::LocalRecord;
use crate::sys::files;

/// The JSON object that a host gave as its result, or why there is none.
pub type RawResult = std::result::Result<Value, HostFailure>;

/// One turn, as a host is to be given it.
pub struct HostInput<'a> {
    pub goal: &'a GoalState,
    pub todo: &'a Todo,
    pub turn: TurnId,
    /// The instructions for the agent.
    pub packet: String,
    /// What is left of the goal's cost limit.
    pub cost_left: Option<f64>,
}

impl HostInput<'_> {
    pub(super) fn is_read_only(&self) -> bool {
        self.goal.scope_of(self.todo).is_empty()
    }
}

/// What came of one call of a host. The runner's journal stores it, so its keys are a format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostReply {
    pub result: RawResult,
    /// What this turn alone used.
    pub usage: Usage,
}

/// How to start a host's program.
pub(super) struct HostCommand {
    pub arguments: Vec<String>,
    pub stdin: String,
}

/// What a host's module read from the host's output.
pub(super) struct ParsedOutput {
    pub result: RawResult,
    /// The id by which a later turn can resume this conversation.
    pub conversation: Option<String>,
    pub usage: Option<ReportedUsage>,
}

impl ParsedOutput {
    /// The output of a host that named no conversation and reported no usage.
    pub fn only(result: RawResult) -> Self {
        Self {
            result,
            conversation: None,
            usage: None,
        }
    }

    /// This is how a host fails when it has forgotten the conversation that it was to resume.
    fn crashed_without_conversation(&self) -> bool {
        let crashed = matches!(&self.result, Err(failure) if failure.fault == Fault::Crashed);
        crashed && self.conversation.is_none()
    }
}

/// A host's last conversation for one goal and worktree. It is saved in the clone.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Conversation {
    id: String,
    /// The usage that the host last reported for it.
    total: Usage,
}

/// Runs the host for one turn. Only a failure of loopx itself is an error; the host's failure is
/// in the reply.
pub fn call(
    ctx: &Context,
    settings: &HostSettings,
    input: &HostInput,
    control: &HostControl,
) -> Result<HostReply> {
    let local = &ctx.store.local;
    let record = LocalRecord::Conversation {
        worktree: &ctx.caller.place.worktree,
        host: &settings.kind.to_string(),
        goal: &input.goal.goal.id,
    };
    let mut resumed: Option<Conversation> = None;
    if settings.resume {
        resumed = local.load(record);
    }
    let resume_id = resumed.as_ref().map(|conversation| &*conversation.id);
    let mut output = run_and_parse(ctx, settings, input, resume_id, control)?;
    // A forgotten conversation fails before any model is asked, so the turn can start a new one.
    if resumed.is_some() && output.crashed_without_conversation() {
        local.remove(record)?;
        resumed = None;
        output = run_and_parse(ctx, settings, input, None, control)?;
    }

    let total_before = match resumed {
        Some(resumed) if output.conversation.as_ref() == Some(&resumed.id) => resumed.total,
        _ => Usage::default(),
    };
    // The id goes onto a later command line, where a leading dash would make it an option.
    if let Some(id) = output.conversation
        && !id.starts_with('-')
    {
        let total = output.usage.map_or(total_before, ReportedUsage::amount);
        local.save(record, &Conversation { id, total })?;
    }
    let usage = output.usage.map(|usage| usage.since(total_before));
    Ok(HostReply {
        result: output.result,
        usage: usage.unwrap_or_default(),
    })
}

fn run_and_parse(
    ctx: &Context,
    settings: &HostSettings,
    input: &HostInput,
    resume_id: Option<&str>,
    control: &HostControl,
) -> Result<ParsedOutput> {
    let command = prepare_command(ctx, settings, input, resume_id)?;
    let program = match settings.find_program(ctx.env()) {
        Ok(program) => program,
        Err(failure) => return Ok(ParsedOutput::only(Err(failure))),
    };
    let finished = process::run(ctx, &program, &command, input, settings.timeout, control)?;
    let mut output = match settings.kind {
        Host::ClaudeCode => claude_code::run::parse_output(&finished),
        Host::Codex => codex::run::parse_output(&finished),
        Host::Cursor => cursor::run::parse_output(&finished),
        Host::Generic => generic::parse_output(&finished),
        Host::Shell => shell::parse_output(&finished, input),
    };
    if let Some(failure) = finished.cut_off {
        output.result = Err(failure);
    }
    Ok(output)
}

/// Builds the host's command, and writes any file that the command names.
fn prepare_command(
    ctx: &Context,
    settings: &HostSettings,
    input: &HostInput,
    resume_id: Option<&str>,
) -> Result<HostCommand> {
    let user = settings.user_arguments();
    let mut command = match settings.kind {
        Host::ClaudeCode => claude_code::run::command(input, user.options, resume_id),
        Host::Codex => {
            let schema_file = ctx.store.local.result_schema_file();
            files::replace(&schema_file, proposal::SCHEMA.as_bytes())?;
            codex::run::command(input, user.options, resume_id, &schema_file)
        }
        Host::Cursor => cursor::run::command(input, user.options, resume_id),
        Host::Generic => generic::command(input, user.options, settings),
        Host::Shell => shell::command(input, user.options),
    };
    command.arguments = [user.leading, &command.arguments].concat();
    Ok(command)
}
