//! `turn list`, `turn diff`, `turn undo` and `turn restore`.

use clap::Args;

use crate::cli::argv::TEXT;
use crate::cli::output::patch;
use crate::cli::{Outcome, Session};
use crate::model::Text;
use crate::ops::turn::changes::diff::{self, DiffTurnRequest};
use crate::ops::turn::changes::list::{self, ListTurnsRequest};
use crate::ops::turn::changes::undo::{self, UndoTurnRequest};
use crate::ops::turn::changes::{TurnOrTodo, restore};

#[derive(Debug, Args)]
pub struct ListArgs {
    /// Only the turns of this todo
    #[arg(value_name = "TODO")]
    only: Option<TurnOrTodo>,
    /// Count the lines that changed in each file
    #[arg(long)]
    stat: bool,
    /// Show at most this many; 0 for all
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

#[derive(Debug, Args)]
pub struct DiffArgs {
    /// A turn, or a todo for all of its turns; by default the open turn, or else the latest change
    #[arg(value_name = "TURN-OR-TODO")]
    target: Option<TurnOrTodo>,
    /// Only count the lines that changed in each file
    #[arg(long)]
    stat: bool,
    /// Only these files and folders, from the top of the worktree
    #[arg(value_name = "PATH", last = true)]
    paths: Vec<String>,
}

#[derive(Debug, Args)]
pub struct UndoArgs {
    /// A turn, or a todo for all of its turns; by default the latest change, even if that is an undo
    #[arg(value_name = "TURN-OR-TODO")]
    target: Option<TurnOrTodo>,
    /// Why; the todo's next turn is told
    #[arg(long, value_name = TEXT)]
    reason: Option<Text>,
}

pub fn list(session: &mut Session, args: ListArgs) -> Outcome {
    let ListArgs { only, stat, limit } = args;
    let response = list::list(&session.open()?, &ListTurnsRequest { only, stat, limit })?;
    session.ui.respond(&response)
}

pub fn diff(session: &mut Session, args: DiffArgs) -> Outcome {
    let request = DiffTurnRequest {
        target: args.target,
        stat: args.stat,
        only: args.paths,
    };
    let ctx = session.open()?;
    let response = diff::diff(&ctx, &request)?;
    if session.ui.is_json() {
        return session.ui.respond(&response);
    }
    patch::show(&mut session.ui, &ctx, &response.body)
}

pub fn undo(session: &mut Session, args: UndoArgs) -> Outcome {
    let UndoArgs { target, reason } = args;
    let response = undo::undo(&session.open()?, &UndoTurnRequest { target, reason })?;
    session.ui.respond(&response)
}

pub fn restore(session: &mut Session) -> Outcome {
    let response = restore::restore(&session.open()?)?;
    session.ui.respond(&response)
}
