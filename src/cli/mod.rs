//! The command line: arguments in, text or JSON out.

pub(crate) mod args;
pub(crate) mod argv;
mod capability;
mod demo;
mod failure;
mod gate;
mod goal;
mod manual;
mod released_keys;
mod review;
mod serve;
mod setup;
mod share;
mod store;
mod todo;
mod turn;
pub(crate) mod ui;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, FromArgMatches};

use self::args::{Cli, Command, Format};
pub(crate) use self::failure::Failure;
use self::failure::Invocation;
use self::ui::Ui;
use crate::model::Invalid;
use crate::ops::{Context, Idempotency, Options};
use crate::runner::ResultJudge;
use crate::sys::Env;
use crate::view::render::overrides::Overrides;

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
}

pub(crate) type Outcome = Result<Exit, Failure>;

/// What a command is given beside its own arguments.
pub(crate) struct Session<'a> {
    pub env: Arc<Env>,
    pub options: Options,
    pub ui: Ui<'a>,
    /// A further judge of each hosted turn's result, for a command that runs turns.
    pub result_judge: Option<Arc<dyn ResultJudge>>,
}

impl Session<'_> {
    pub fn open(&self) -> Result<Context, Failure> {
        let ctx = Context::open(self.env.clone(), self.options.clone())?;
        self.ui
            .overrides
            .get_or_init(|| Overrides::of(&ctx.store.repo));
        Ok(ctx)
    }

    /// Reports a failure, if that is how it ended.
    fn finish(&mut self, outcome: Outcome, invocation: &mut Invocation) -> Exit {
        outcome.unwrap_or_else(|failure| failure.report(invocation, self))
    }
}

pub fn main() -> ExitCode {
    let args = std::env::args_os().skip(1).collect();
    ExitCode::from(run(
        Env::from_process(),
        args,
        &mut std::io::stdout(),
        &mut std::io::stderr(),
    ) as u8)
}

fn run(env: Env, args: Vec<OsString>, out: &mut dyn Write, err: &mut dyn Write) -> Exit {
    let mut invocation = Invocation::new(&args);
    let ui = Ui::new(&env, out, err, invocation.wants_json());
    let mut session = Session {
        env: Arc::new(env),
        options: Options::default(),
        ui,
        result_judge: None,
    };
    let outcome = respond(&mut session, args, &mut invocation);
    match session.finish(outcome, &mut invocation) {
        // A host takes 2 from a hook as an order: to block the tool, or never to stop.
        Exit::Usage if invocation.help().starts_with("loopx hook ") => Exit::Failure,
        exit => exit,
    }
}

fn respond(session: &mut Session, args: Vec<OsString>, invocation: &mut Invocation) -> Outcome {
    let (args, original) =
        crate::compat::translate(argv::prepare(args, &session.env)?, &session.env)?;
    invocation.is_original = original.is_some();
    let command = parse(session, args, invocation)?;
    match original {
        Some(original) => original.run(session, command),
        None => command.run(session),
    }
}

/// Reads the prepared arguments, and applies the global ones to the session.
fn parse(
    session: &mut Session,
    args: Vec<OsString>,
    invocation: &mut Invocation,
) -> Result<Command, Failure> {
    let line = || {
        std::iter::once(std::ffi::OsStr::new("loopx")).chain(args.iter().map(OsString::as_os_str))
    };
    let matches = Cli::command()
        .try_get_matches_from(line())
        .or_else(|_| crate::cli::manual::help::parser().try_get_matches_from(line()))?;
    invocation.path = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand())
        .map(|(name, _)| name.to_owned())
        .collect();
    let Cli { global, command } = Cli::from_arg_matches(&matches)?;
    if global.format == Some(Format::Html) && !matches!(command, Command::ReviewPacket(_)) {
        let message = "--format html is only for review-packet; use text, markdown or json";
        return Err(clap::Error::raw(clap::error::ErrorKind::InvalidValue, message).into());
    }
    if global.verbose {
        let _ = tracing_subscriber::fmt()
            .with_max_level(tracing::Level::DEBUG)
            .with_writer(std::io::stderr)
            .try_init();
    }
    if let Some(folder) = &global.project {
        let folder = session.env.cwd.join(folder);
        if !folder.is_dir() {
            return Err(Invalid(format!("{} is not a folder", folder.display())).into());
        }
        Arc::make_mut(&mut session.env).cwd = folder;
    }
    session.ui.set_format(
        if global.json {
            Some(Format::Json)
        } else {
            global.format
        },
        global.dry_run,
    );
    invocation.flags.goal = global.goal_id.clone();
    invocation.flags.folder = global
        .project
        .as_ref()
        .map(|folder| folder.display().to_string());
    invocation.flags.agent = global.agent_id.clone();
    session.options = Options {
        goal: global.goal_id,
        agent: global.agent_id,
        as_owner: global.as_owner,
        dry_run: global.dry_run,
        offline: global.offline,
        require_sync: global.require_sync,
        idempotency: global.idempotency_key.map(|key| Idempotency {
            key: format!("{} {key}", invocation.path.join(" ")),
            same_call: crate::ops::SameCall::ByRequest {
                released_digest: released_keys::digest(&matches),
            },
        }),
        ..Options::default()
    };
    Ok(command)
}

impl Command {
    pub fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::Connect(args) => store::connect(session, args),
            Self::Share(args) => share::share(session, args),
            Self::Sync(args) => share::sync(session, args),
            Self::Conflict(command) => command.run(session),
            Self::Import(command) => command.run(session),
            Self::StartGoal(args) => goal::start(session, args),
            Self::ConfigureGoal(args) => goal::configure(session, args),
            Self::Goal(command) => command.run(session),
            Self::Todo(command) => command.run(session),
            Self::TaskLease(command) => command.run(session),
            Self::Handoff(args) => crate::cli::turn::handoff::handoff(session, args),
            Self::Quota(command) => command.run(session),
            Self::Gate(command) => command.run(session),
            Self::Monitor(command) => command.run(session),
            Self::Capability(command) => command.run(session),
            Self::Extension(command) => command.run(session),
            Self::Turn(command) => command.run(session),
            Self::Heartbeat(flags) => crate::cli::turn::hosted::heartbeat(session, &flags),
            Self::HeartbeatPrompt => crate::cli::turn::hosted::prompt(session),
            Self::Setup(command) => command.run(session),
            Self::Hook(args) => crate::cli::serve::hook::hook(session, args),
            Self::Status(args) => crate::cli::goal::status::status(session, args),
            Self::History(args) => crate::cli::store::history::history(session, args),
            Self::Diff(args) => crate::cli::store::history::diff(session, args),
            Self::Diagnose(args) => crate::cli::goal::status::diagnose(session, args),
            Self::Dashboard(args) => crate::cli::serve::dashboard::dashboard(session, args),
            Self::ReviewPacket(args) => review::review(session, args),
            Self::Mcp => crate::cli::serve::mcp::serve(session),
            Self::Doctor => store::doctor::doctor(session),
            Self::Trust(command) => command.run(session),
            Self::Verify => store::verify(session),
            Self::Repair(args) => store::repair(session, args),
            Self::Template(command) => command.run(session),
            Self::Commands => crate::cli::manual::reference::commands(session),
            Self::Completions { shell } => {
                crate::cli::manual::reference::completions(session, shell)
            }
            Self::Man => crate::cli::manual::man::man(session),
            Self::Demo(args) => demo::demo(session, args),
        }
    }
}
