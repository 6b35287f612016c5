//! A turn from the command line: claim, settle, release.

pub mod handoff;
pub mod host_flags;
pub mod hosted;
pub mod lease;

use clap::Args;
use serde::Serialize;

use crate::cli::args::{CapabilityArg, TodoArg, TurnArg};
use crate::cli::argv::TEXT;
use crate::cli::ui::object;
use crate::cli::{Failure, Outcome, Session};
use crate::kernel::todo::plan::NewTodo;
use crate::kernel::turn::claim::Claimed;
use crate::kernel::turn::settle::TurnReport;
use crate::model::{Cost, GoalId, Id, Span, Text, Usage, counted, is_default};
use crate::ops::{self, Context, Written};
use crate::view::render::Template;
use crate::view::{Finish, LeaseView};

#[derive(Debug, Args)]
pub struct ClaimArgs {
    #[command(flatten)]
    todo: TodoArg,
    /// The length of the lease, which each of your writes renews [default: 2700]
    #[arg(long, value_name = "N")]
    ttl_seconds: Option<u64>,
    /// Replace a holder that is gone: from its worktree, or as the owner
    #[arg(long)]
    take_over: bool,
    #[command(flatten)]
    capabilities: CapabilityArg,
}

#[derive(Debug, Args)]
pub struct CompleteArgs {
    #[command(flatten)]
    pub target: TurnArg,
    /// What was done, or found
    #[arg(long, value_name = TEXT)]
    pub summary: Option<Text>,
    /// A file, a commit, or text. Text alone settles only a read-only todo
    #[arg(long, value_name = TEXT)]
    pub evidence: Vec<Text>,
    /// A decision and its reason, for every later turn
    #[arg(long, value_name = TEXT)]
    pub decision: Vec<Text>,
    /// An approach that failed
    #[arg(long, value_name = TEXT)]
    pub tried: Vec<Text>,
    /// A todo that follows from this one
    #[arg(long, value_name = TEXT)]
    next_agent_todo: Vec<Text>,
    /// Tokens that the turn used
    #[arg(long, value_name = "N")]
    tokens: Option<u64>,
    /// What the turn cost
    #[arg(long, value_name = "X")]
    cost: Option<Cost>,
    /// Then claim the next todo, if a turn may run
    #[arg(long)]
    claim_next: bool,
    /// Accept the changes that are outside the scope (owner)
    #[arg(long)]
    pub accept_paths: bool,
    #[command(flatten)]
    capabilities: CapabilityArg,
}

impl CompleteArgs {
    /// Whether all that was given makes sense without settling.
    pub fn only_words(&self) -> bool {
        self.next_agent_todo.is_empty()
            && self.tokens.is_none()
            && self.cost.is_none()
            && !self.claim_next
    }
}

#[derive(Debug, Args)]
pub struct ReleaseArgs {
    #[command(flatten)]
    pub target: TurnArg,
    /// Why
    #[arg(long, value_name = TEXT)]
    pub reason: Option<Text>,
    /// An approach that failed
    #[arg(long, value_name = TEXT)]
    pub tried: Vec<Text>,
}

#[derive(Serialize)]
struct Turn<'a> {
    goal_id: &'a GoalId,
    #[serde(flatten)]
    claimed: &'a Claimed,
    lease: Option<LeaseView>,
    /// The remote has not confirmed it, so another machine may hold the todo too.
    #[serde(skip_serializing_if = "is_default")]
    provisional: bool,
    packet: String,
}

fn turn<'a>(ctx: &'a Context, written: &'a Written<Claimed>) -> Result<Turn<'a>, Failure> {
    let (goal, todo) = written
        .snapshot
        .state
        .find_todo(None, written.value.todo_id.into())?;
    let view = ctx.view(&written.snapshot);
    let identity = ctx
        .options
        .agent
        .as_ref()
        .map(|agent| format!(" --agent-id {agent}"))
        .unwrap_or_default();
    // A replayed claim may be long over, and then it has no lease to show.
    let lease = view
        .lease(goal, todo)
        .filter(|lease| lease.turn_id == written.value.turn_id);
    let mut packet = if lease.is_some() {
        view.packet(
            goal,
            todo,
            Finish::Command {
                identity: &identity,
            },
        )?
    } else {
        format!("That turn on {} is over.\n", todo.id.short())
    };
    let provisional = written.unsynced.is_some();
    if provisional && lease.is_some() {
        packet += "\nThis claim is provisional: another machine may hold the todo too.\n";
    }
    Ok(Turn {
        goal_id: &goal.goal.id,
        claimed: &written.value,
        lease,
        provisional,
        packet,
    })
}

pub fn claim(session: &mut Session, args: ClaimArgs) -> Outcome {
    session.options.capabilities = args.capabilities.available_capability;
    let ctx = session.open()?;
    let written = ops::turn::claim::claim(
        &ctx,
        args.todo.get(),
        args.ttl_seconds.map(Span::seconds),
        args.take_over,
    )?;
    let turn = turn(&ctx, &written)?;
    session.ui.wrote(&written, &turn, turn.packet.clone())
}

pub fn settle(
    session: &mut Session,
    args: CompleteArgs,
    complete: bool,
    notes: Vec<Text>,
) -> Outcome {
    let target = args.target.get();
    let report = TurnReport {
        complete,
        turn: target.turn,
        summary: args.summary,
        evidence: args.evidence,
        notes,
        decisions: args.decision,
        tried: args.tried,
        next_todos: args
            .next_agent_todo
            .into_iter()
            .map(NewTodo::from)
            .collect(),
        usage: Usage {
            tokens: args.tokens.unwrap_or(0),
            cost: args.cost.unwrap_or_default(),
        },
        accept_paths: args.accept_paths,
    };
    session.options.capabilities = args.capabilities.available_capability;
    let ctx = session.open()?;
    let written = ops::turn::settle::settle(&ctx, target.todo, &report)?;
    let (settled, view) = (&written.value, ctx.view(&written.snapshot));
    let (goal, _) = written
        .snapshot
        .state
        .find_todo(None, settled.closed.todo_id.into())?;
    let mut after = view.should_run(goal);

    // The settlement stands whatever becomes of the next claim, so that one's failure is only reported.
    let mut next_ctx = ctx.step("next");
    next_ctx.options.goal = Some(goal.goal.id.clone());
    let next = (args.claim_next && after.should_run && !ctx.options.dry_run)
        .then(|| ops::turn::claim::claim(&next_ctx, None, None, false));
    let next = next.and_then(|claim| claim.map_err(|error| after.reason = error.to_string()).ok());
    let value = object!(
        {
            "evidence": view.fresh_evidence(goal, &settled.evidence_links)?,
            "next_todo_ids": settled.next_todo_ids,
            "should_run": after.should_run,
            "reason": after.reason,
            "next_command": after.next_command,
            "next": next.as_ref().map(|next| turn(&next_ctx, next)).transpose()?,
        },
        settled.closed,
    );
    session.ui.wrote(&written, &value, Template::Settled)
}

pub fn release(session: &mut Session, args: ReleaseArgs) -> Outcome {
    let written = ops::turn::lease::release(
        &session.open()?,
        args.target.get(),
        args.reason.as_ref(),
        &args.tried,
    )?;
    let closed = &written.value;
    let after = match closed.gate_id {
        Some(gate) => format!(
            ". It now waits for the owner: loopx gate show {}",
            gate.short()
        ),
        None if closed.strikes > 0 => format!(
            "; it has {} of 3",
            counted(closed.strikes as usize, "strike")
        ),
        None => String::new(),
    };
    let line = format!(
        "Released {}, charged {}{after}",
        closed.todo_id.short(),
        counted(closed.slots as usize, "slot")
    );
    session
        .ui
        .wrote(&written, &object!({ "lease": null }, closed), line)
}
