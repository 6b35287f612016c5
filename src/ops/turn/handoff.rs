//! `handoff prepare` and `handoff adopt`.

use crate::kernel::turn::handoff::{
    self, Adopted, HandoffOutcome, HandoffRequest, SourceWorktree, TargetWorktree,
};
use crate::kernel::{GoalState, Refusal, turn};
use crate::model::{Claim, Todo};
use crate::ops::code::turn_diff;
use crate::ops::write::exchange::Exchange;
use crate::ops::{Context, Error, Result, TodoTarget, Written};
use crate::store::Snapshot;

/// The turn that was named, else the caller's own if it has one: a handoff can also fall between turns.
fn turn_of<'a>(
    ctx: &'a Context,
    snapshot: &'a Snapshot,
    target: TodoTarget,
) -> Result<Option<(&'a GoalState, &'a Todo, &'a Claim)>> {
    let held = ctx.todo(snapshot, target).and_then(|(goal, todo)| {
        Ok((
            goal,
            todo,
            turn::held_claim(&ctx.board(snapshot, goal), todo, target.turn)?,
        ))
    });
    let is_named = target.todo.is_some() || target.turn.is_some();
    match held {
        Err(Error::Refused { refusal, .. })
            if !is_named && !matches!(*refusal, Refusal::AmbiguousClaim { .. }) =>
        {
            Ok(None)
        }
        held => held.map(Some),
    }
}

pub fn prepare(
    ctx: &Context,
    target: TodoTarget,
    request: &HandoffRequest,
) -> Result<Written<HandoffOutcome>> {
    ctx.write_in(
        crate::model::Op::Handoff,
        |snapshot| {
            let held = turn_of(ctx, snapshot, target)?;
            let goal = held.map_or_else(|| ctx.goal(snapshot), |(goal, ..)| Ok(goal))?;
            let workspace = ctx.workspace()?;
            let code = workspace.observe()?;
            // The owner may pass on a turn from a worktree that knows nothing of it.
            let seen = held.filter(|(.., claim)| {
                claim.agent == ctx.caller.agent || claim.place.worktree == ctx.caller.place.worktree
            });
            let source = SourceWorktree {
                unpushed: workspace.unpushed(&code.at)?,
                turn: held.map(|(_, todo, claim)| (todo.id, claim.turn)),
                turn_diff: seen
                    .map(|(goal, todo, claim)| {
                        turn_diff::of_turn(ctx, snapshot, goal, (todo, claim), code.clone())
                    })
                    .transpose()?,
                last_rank: ctx
                    .view(snapshot)
                    .handoffs(goal)?
                    .iter()
                    .map(|handoff| handoff.rank)
                    .max()
                    .unwrap_or(0),
                code,
            };
            Ok((goal.goal.id.clone(), source))
        },
        |tx, source| handoff::prepare(tx, request, source),
    )
}

pub fn adopt(ctx: &Context, accept_missing: bool) -> Result<Written<Adopted>> {
    // However recent the last fetch, the handoff may be more so, and an older one would pass for it.
    let snapshot = ctx.read()?;
    if let Some(mut exchange) =
        Exchange::of(ctx, &snapshot).filter(|it| it.remote_error.is_none() && !ctx.options.dry_run)
    {
        let lock = ctx.store.lock()?;
        exchange.pull(&lock, &ctx.current(snapshot)?.version);
    }
    ctx.write_in(
        crate::model::Op::Adopt,
        |snapshot| {
            let goal = goal_of(ctx, snapshot)?;
            let goal_id = goal.goal.id.clone();
            let handoff = handoff::current(
                &ctx.board(snapshot, goal),
                ctx.view(snapshot).handoffs(goal)?,
            )
            .ok_or_else(|| Refusal::NoHandoff {
                goal_id: goal_id.clone(),
            })?;
            let workspace = ctx.workspace()?;
            let (reflog, code) = (workspace.reflog_length(), workspace.observe()?);
            let theirs = ctx.store.code(&snapshot.version, &goal_id, &handoff.code)?;
            let work = turn_diff::recorded_changes(ctx, snapshot, goal, &handoff.evidence)?;
            let lacking = workspace.lacking(&code, &handoff, &theirs, &work)?;
            Ok((
                goal_id,
                TargetWorktree {
                    handoff,
                    code,
                    reflog,
                    lacking,
                },
            ))
        },
        |tx, arrival| handoff::adopt(tx, arrival, accept_missing),
    )
}

/// The goal in which the caller holds a turn, else the default one.
pub fn goal_of<'a>(ctx: &'a Context, snapshot: &'a Snapshot) -> Result<&'a GoalState> {
    ctx.goal(snapshot).or_else(|error| {
        ctx.todo(snapshot, TodoTarget::default())
            .map(|(goal, _)| goal)
            .map_err(|_| error)
    })
}
