//! `task-lease`.

use clap::{Args, Subcommand};

use crate::cli::args::TurnArg;
use crate::cli::turn::{self, ReleaseArgs};
use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::model::{AgentId, Id, Span, TodoId};
use crate::ops;
use crate::view::LeaseView;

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

fn describe(id: TodoId, lease: Option<&LeaseView>) -> String {
    let Some(lease) = lease else {
        return format!("Nobody holds {}", id.short());
    };
    let until = if lease.active { "until" } else { "expired" };
    format!(
        "{} is held by {} in {}, {until} {}",
        id.short(),
        lease.owner,
        lease.turn_id.short(),
        lease.expires_at.brief()
    )
}

impl LeaseCommand {
    pub fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::Inspect(target) => {
                let ctx = session.open()?;
                let snapshot = ctx.read()?;
                let (goal, todo) = ctx.todo(&snapshot, target.get())?;
                let lease = ctx.view(&snapshot).lease(goal, todo);
                let active = lease.as_ref().is_some_and(|lease| lease.active);
                session.ui.show(
                    &object!({ "todo_id": todo.id, "active": active, "lease": lease }),
                    describe(todo.id, lease.as_ref()),
                )
            }
            Self::Renew(args) => renew(session, args, None),
            Self::Transfer {
                renew: args,
                new_owner,
            } => renew(session, args, Some(&new_owner)),
            Self::Release(args) => turn::release(session, args),
        }
    }
}

fn renew(session: &mut Session, args: RenewArgs, to: Option<&AgentId>) -> Outcome {
    let ctx = session.open()?;
    let written = ops::turn::lease::renew(
        &ctx,
        args.target.get(),
        to,
        args.ttl_seconds.map(Span::seconds),
    )?;
    let (goal, todo) = written
        .snapshot
        .state
        .find_todo(None, written.value.into())?;
    let lease = ctx.view(&written.snapshot).lease(goal, todo);
    session.ui.wrote(
        &written,
        &object!({ "todo_id": todo.id, "lease": lease }),
        describe(todo.id, lease.as_ref()),
    )
}
