//! Hands each command to the function that builds its request.

use crate::cli::args::Command;
use crate::cli::goal::{self, status};
use crate::cli::manual::{man, reference};
use crate::cli::serve::{dashboard, hook, mcp};
use crate::cli::turn::{self, handoff, hosted};
use crate::cli::{Outcome, Session, demo, review, share, store};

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
            Self::Tell(args) => goal::tell(session, args),
            Self::Next(args) => turn::next(session, args),
            Self::Todo(command) => command.run(session),
            Self::Review(command) => command.run(session),
            Self::TaskLease(command) => command.run(session),
            Self::Handoff(args) => handoff::handoff(session, args),
            Self::Quota(command) => command.run(session),
            Self::Gate(command) => command.run(session),
            Self::Monitor(command) => command.run(session),
            Self::Capability(command) => command.run(session),
            Self::Extension(command) => command.run(session),
            Self::Turn(command) => command.run(session),
            Self::Heartbeat(flags) => hosted::heartbeat(session, &flags),
            Self::Branch(command) => command.run(session),
            Self::Logs(args) => turn::logs::logs(session, args),
            Self::HeartbeatPrompt => hosted::prompt(session),
            Self::Setup(command) => command.run(session),
            Self::Hook(args) => hook::hook(session, args),
            Self::Status(args) => status::status(session, args),
            Self::History(args) => store::history::history(session, args),
            Self::Spend(args) => goal::spend::spend(session, args),
            Self::Blame(args) => turn::blame::blame(session, args),
            Self::Diff(args) => store::history::diff(session, args),
            Self::Diagnose(args) => status::diagnose(session, args),
            Self::Dashboard(args) => dashboard::dashboard(session, args),
            Self::ReviewPacket(args) => review::review(session, args),
            Self::Vouch(args) => review::vouch(session, args),
            Self::Mcp => mcp::serve(session),
            Self::Doctor => store::doctor::doctor(session),
            Self::Trust(command) => command.run(session),
            Self::Verify => store::verify(session),
            Self::Repair(args) => store::repair(session, args),
            Self::Template(command) => command.run(session),
            Self::Commands => reference::commands(session),
            Self::Completions { shell } => reference::completions(session, shell),
            Self::Man => man::man(session),
            Self::Demo(args) => demo::demo(session, args),
        }
    }
}
