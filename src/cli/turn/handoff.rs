//! `handoff`.

use clap::{Args, Subcommand};

use crate::cli::args::TurnArg;
use crate::cli::argv::TEXT;
use crate::cli::ui::object;
use crate::cli::{Failure, Outcome, Session};
use crate::kernel::turn::handoff::{HandoffOutcome, HandoffRequest};
use crate::model::{AgentId, Id, Text};
use crate::ops::{self, Context};
use crate::store::Snapshot;
use crate::view::{HandoffView, LeaseView};

#[derive(Debug, Args)]
pub struct HandoffArgs {
    #[command(subcommand)]
    command: Option<HandoffCommand>,
}

#[derive(Debug, Subcommand)]
enum HandoffCommand {
    /// Record what the next agent should know and the exact code, and pass on your turn
    Prepare(PrepareArgs),
    /// Check that this worktree has the handoff's code, and take up its turn
    Adopt {
        /// Go on although some of the code is missing
        #[arg(long)]
        accept_missing: bool,
    },
}

#[derive(Debug, Args)]
struct PrepareArgs {
    #[command(flatten)]
    target: TurnArg,
    /// Who gets your lease; by default whoever adopts before you write again
    #[arg(long, value_name = "AGENT")]
    to: Option<AgentId>,
    /// Where the work stands
    #[arg(long, value_name = TEXT)]
    summary: Option<Text>,
    /// A decision and its reason, for every later turn
    #[arg(long, value_name = TEXT)]
    decision: Vec<Text>,
    /// An approach that failed
    #[arg(long, value_name = TEXT)]
    tried: Vec<Text>,
    /// What to do next, in order
    #[arg(long, value_name = TEXT)]
    next: Vec<Text>,
}

fn identity(ctx: &Context) -> String {
    ctx.options
        .agent
        .as_ref()
        .map(|agent| format!(" --agent-id {agent}"))
        .unwrap_or_default()
}

fn after<'a>(
    ctx: &'a Context,
    snapshot: &'a Snapshot,
    handed: &HandoffOutcome,
) -> Result<(HandoffView, Option<LeaseView>), Failure> {
    let (view, goal) = (ctx.view(snapshot), snapshot.state.goal(&handed.goal_id)?);
    let lease = handed
        .todo_id
        .and_then(|id| view.lease(goal, goal.todo(id).ok()?));
    Ok((
        view.handoff_of(goal, handed.handoff_id, &identity(ctx))?,
        lease,
    ))
}

pub fn handoff(session: &mut Session, args: HandoffArgs) -> Outcome {
    match args.command {
        Some(HandoffCommand::Prepare(args)) => prepare(session, args),
        Some(HandoffCommand::Adopt { accept_missing }) => adopt(session, accept_missing),
        None => {
            let ctx = session.open()?;
            let snapshot = ctx.read_fresh()?;
            let shown = ctx.view(&snapshot).handoff(
                ops::turn::handoff::goal_of(&ctx, &snapshot)?,
                &identity(&ctx),
            )?;
            session.ui.show(&shown, shown.packet.clone())
        }
    }
}

fn prepare(session: &mut Session, args: PrepareArgs) -> Outcome {
    let PrepareArgs {
        target,
        to,
        summary,
        decision,
        tried,
        next,
    } = args;
    let (ctx, request) = (
        session.open()?,
        HandoffRequest {
            to,
            summary,
            decisions: decision,
            tried,
            next,
        },
    );
    let written = ops::turn::handoff::prepare(&ctx, target.get(), &request)?;
    let handed = &written.value;
    let (shown, lease) = after(&ctx, &written.snapshot, handed)?;
    let mut lines = vec![format!("Recorded {}.", handed.handoff_id.short())];
    lines.push(match (handed.todo_id.zip(lease.as_ref()), &request.to) {
        (Some((todo, lease)), Some(to)) => {
            format!(
                "{to} now holds {}, until {}.",
                todo.short(),
                lease.expires_at.brief()
            )
        }
        (Some((todo, _)), None) => format!(
            "Whoever adopts it gets {}, unless you go on with that.",
            todo.short()
        ),
        (None, _) => "You hold no turn here, so no lease was passed.".to_owned(),
    });
    if shown.code_dirty {
        lines.push(
            "Some changes are uncommitted: another worktree needs them committed or copied."
                .to_owned(),
        );
    }
    if shown
        .handoff
        .as_ref()
        .is_some_and(|handoff| !handoff.unpushed.is_empty())
    {
        lines.push(
            "Some commits are not pushed: another clone cannot get them until they are.".to_owned(),
        );
    }
    let taker = request
        .to
        .as_ref()
        .map(|to| format!(" --agent-id {to}"))
        .unwrap_or_default();
    lines.push(format!(
        "The next agent runs: loopx handoff adopt -g {}{taker}",
        handed.goal_id
    ));
    session.ui.wrote(
        &written,
        &object!({ "lease": lease }, shown, handed),
        lines.join("\n"),
    )
}

fn adopt(session: &mut Session, accept_missing: bool) -> Outcome {
    let ctx = session.open()?;
    let written = ops::turn::handoff::adopt(&ctx, accept_missing)?;
    let adopted = &written.value;
    let (shown, lease) = after(&ctx, &written.snapshot, &adopted.handed)?;
    let code = if adopted.lacking.is_empty() {
        "has the code"
    } else {
        "goes on without some of the code"
    };
    let turn = adopted
        .handed
        .todo_id
        .map(|todo| format!(" {} is yours.", todo.short()))
        .unwrap_or_default();
    let text = format!("This worktree {code}.{turn}\n\n{}", shown.packet);
    session
        .ui
        .wrote(&written, &object!({ "lease": lease }, shown, adopted), text)
}
