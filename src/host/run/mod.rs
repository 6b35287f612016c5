//! Running a host for one turn, and turning whatever it does into a result or a typed failure.
//!
//! [`call`] is the way in. The host's [`Adapter`] builds its command, `process` runs that, and the
//! adapter's [`Session`] reads the output as it comes. The result is still raw JSON: `proposal` reads
//! that into what the kernel takes.

mod adapter;
mod caches;
mod chain;
mod extension;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod log;
mod output;
mod process;
pub mod proposal;
mod running;
mod settings;
mod usage;
mod version;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::adapter::Restraint;
pub(super) use self::adapter::{
    Adapter, HostCommand, HostEvent, HostProfile, HostTurn, Outbox, Session, items_of, text_of,
};
pub(super) use self::caches::package_caches;
pub(super) use self::chain::split_commands;
pub use self::extension::{ProtocolExtension, ResultExtras};
pub(super) use self::output::{FinishedProcess, failure_of_service};
pub use self::process::HostControl;
use self::process::ProcessOutcome;
pub(super) use self::settings::has_option;
pub use self::settings::{HostChoice, HostSettings};
pub(super) use self::usage::{ReportedUsage, amount, sum_fields};
pub use self::version::check_versions;
use crate::host::setup::project::ProjectFiles;
use crate::kernel::GoalState;
use crate::kernel::authority;
use crate::kernel::turn::hosted::{Allowance, Fault, HostFailure, HostProposal, HostRun};
use crate::kernel::turn::{review, settle};
use crate::model::{Access, CommandLine, Todo, TurnId, Usage};
use crate::ops::{Context, Result};
use crate::store::LocalRecord;

const MAX_COMMANDS_NAMED: usize = 10;

/// The JSON object that a host gave as its result, or why there is none.
pub type RawResult = std::result::Result<Value, HostFailure>;

/// One turn, as a host is to be given it.
pub struct HostInput<'a> {
    pub goal: &'a GoalState,
    pub todo: &'a Todo,
    pub turn: TurnId,
    /// The instructions for the agent.
    pub packet: String,
    pub allowance: Allowance,
}

impl HostInput<'_> {
    pub(super) fn is_read_only(&self) -> bool {
        self.goal.scope_of(self.todo).is_empty()
    }

    /// The packet for a host that may run only the commands which the owner has named.
    pub(super) fn packet_with_allowed_commands(&self) -> String {
        let goal = &self.goal.goal;
        if goal.access() > Access::Edits {
            return self.packet.clone();
        }
        let mut allowed = "the checks, exactly as written".to_owned();
        for prefix in goal.allow_commands.iter().take(MAX_COMMANDS_NAMED) {
            allowed += &format!(", `{prefix} …`");
        }
        format!(
            "{}\nYou may run {allowed}, and commands that only read. Any other is denied, and the owner is asked.\n",
            self.packet
        )
    }

    /// Those of the todo's checks and the goal's acceptance checks that the owner authorised.
    pub(super) fn authorised_checks(&self) -> Vec<CommandLine> {
        let mut checks = settle::checks(&self.goal.goal, self.todo);
        checks.extend(self.goal.goal.accept.iter().cloned());
        checks.retain(|check| authority::of(self.goal, check).is_granted());
        checks
    }
}

/// What came of one call of a host. The runner's journal stores it, so its keys are a format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostReply {
    pub result: RawResult,
    #[serde(flatten)]
    pub run: HostRun,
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
    control: &mut HostControl,
) -> Result<HostReply> {
    let local = &ctx.store.local;
    let record = LocalRecord::Conversation {
        worktree: &ctx.caller.place.worktree,
        host: &settings.kind.to_string(),
        goal: &input.goal.goal.id,
    };
    let mut resumed: Option<Conversation> = None;
    // A reviewer must not be the author's conversation, nor become it.
    let is_review = review::is_awaited(input.todo);
    if settings.resume && !is_review {
        resumed = local.load(record);
    }
    let mut outcome = run_program(ctx, settings, input, resumed.as_ref(), control)?;
    // A forgotten conversation fails before any model is asked, so the turn can start a new one.
    if resumed.is_some() && crashed_without_conversation(&outcome) {
        local.remove(record)?;
        resumed = None;
        outcome = run_program(ctx, settings, input, None, control)?;
    }

    let heard = outcome.heard;
    let total_before = match resumed {
        Some(resumed) if heard.conversation.as_ref() == Some(&resumed.id) => resumed.total,
        _ => Usage::default(),
    };
    // The id goes onto a later command line, where a leading dash would make it an option.
    if let Some(id) = heard.conversation
        && !id.starts_with('-')
        && !is_review
    {
        let total = match heard.usage {
            Some(ReportedUsage::OfConversation(total)) => total,
            _ => total_before,
        };
        local.save(record, &Conversation { id, total })?;
    }
    Ok(HostReply {
        result: outcome.result,
        run: HostRun {
            usage: heard
                .usage
                .map_or(Usage::unknown(), |usage| usage.since(total_before)),
            time: Some(outcome.time),
            denials: heard.denials,
            lacks_a_sandbox: settings.restraint() != Restraint::ItsOwn,
            ..HostRun::default()
        },
    })
}

impl HostReply {
    /// What the host proposes, or how it failed.
    pub fn answer(
        &self,
        turn: TurnId,
        settings: &HostSettings,
    ) -> Result<HostProposal, HostFailure> {
        match &self.result {
            Ok(result) => proposal::parse(result, turn, settings.extension),
            Err(failure) => Err(failure.clone()),
        }
    }
}

/// Adds a line of the runner's own to a turn's log.
pub fn add_to_log(ctx: &Context, turn: TurnId, line: &str) {
    log::TurnLog::open(&ctx.store.local, turn).write(line);
}

/// This is how a host fails when it has forgotten the conversation that it was to resume.
fn crashed_without_conversation(outcome: &ProcessOutcome) -> bool {
    let crashed = matches!(&outcome.result, Err(failure) if failure.fault == Fault::Crashed);
    crashed && outcome.heard.conversation.is_none()
}

fn run_program(
    ctx: &Context,
    settings: &HostSettings,
    input: &HostInput,
    resumed: Option<&Conversation>,
    control: &mut HostControl,
) -> Result<ProcessOutcome> {
    let program = match settings.find_program(ctx.env()) {
        Ok(program) => program,
        Err(failure) => return Ok(ProcessOutcome::not_started(failure)),
    };
    let user = settings.user_arguments();
    let turn = HostTurn {
        ctx,
        input,
        settings,
        options: user.options,
        resume_id: resumed.map(|conversation| &*conversation.id),
        total_before: resumed.map(|it| it.total).unwrap_or_default(),
        secrets: &ProjectFiles::of(&ctx.store)?.owner_secrets(),
    };
    let (mut command, mut session) = settings.kind.adapter().start(&turn)?;
    command.arguments = [user.leading, &command.arguments].concat();
    process::run(&turn, &program, &command, &mut *session, control)
}
