//! `task-lease`: show, extend, pass on or give back the lease on a todo.

use clap::{Args, Subcommand};

use crate::cli::args::TurnArg;
use crate::cli::turn::{self, ReleaseArgs};
use crate::cli::{Outcome, Session};
use crate::model::{AgentId, Span};
use crate::ops::turn::lease::inspect::{self, InspectLeaseRequest};
use crate::ops::turn::lease::renew::{self, RenewRequest};
use crate::ops::turn::lease::transfer::{self, TransferRequest};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum LeaseCommand {
    /// Show who holds a todo, and until when
    Inspect(TurnArg),
    /// Extend your lease from now
    Renew(RenewArgs),
    /// Pass your turn to another agent
    Transfer {
        #[command(flatten)]
        renew: RenewArgs,
        /// The new holder
        #[arg(long, value_name = "AGENT")]
        new_owner: AgentId,
    },
    /// The same as `todo release`
    Release(ReleaseArgs),
}

#[derive(Debug, Args)]
pub struct RenewArgs {
    #[command(flatten)]
    target: TurnArg,
    /// The new length of the lease; by default the same as before
    #[arg(long, value_name = "N")]
    ttl_seconds: Option<u64>,
}

impl LeaseCommand {
    pub fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::Inspect(target) => inspect(session, &target),
            Self::Renew(args) => renew(session, &args),
            Self::Transfer { renew, new_owner } => transfer(session, &renew, new_owner),
            Self::Release(args) => turn::release(session, args),
        }
    }
}

fn inspect(session: &mut Session, target: &TurnArg) -> Outcome {
    let request = InspectLeaseRequest {
        target: target.get(),
    };
    let response = inspect::inspect(&session.open()?, &request)?;
    session.ui.respond(&response)
}

fn renew(session: &mut Session, args: &RenewArgs) -> Outcome {
    let request = RenewRequest {
        target: args.target.get(),
        ttl: args.ttl_seconds.map(Span::seconds),
    };
    let response = renew::renew(&session.open()?, &request)?;
    session.ui.respond(&response)
}

fn transfer(session: &mut Session, args: &RenewArgs, to: AgentId) -> Outcome {
    let request = TransferRequest {
        target: args.target.get(),
        to,
        ttl: args.ttl_seconds.map(Span::seconds),
    };
    let response = transfer::transfer(&session.open()?, &request)?;
    session.ui.respond(&response)
}
