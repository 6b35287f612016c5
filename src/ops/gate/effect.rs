//! `gate exec`: commit the intent, run the approved command once, read back, commit the receipt.

use std::time::Duration;

use crate::kernel::gate::effect::{self, ExecPlan};
use crate::kernel::{GoalState, Refusal};
use crate::model::{Effect, GateId, GoalId, Oid, Prefix, Run, RunOutcome};
use crate::ops::code::checks;
use crate::ops::{Context, Result, Written, gate};
use crate::store::Snapshot;
use crate::sys::{fault, files};
use crate::workspace::Launch;

/// What was run, with the lock that keeps other callers off until the receipt is in.
struct Performed {
    id: GateId,
    run: Option<Run>,
    readback: Option<Run>,
    _lock: Option<std::fs::File>,
}

pub fn exec(ctx: &Context, gate: Prefix<GateId>) -> Result<Written<Effect>> {
    ctx.write_in(
        crate::model::Op::Intent,
        |snapshot| {
            let (goal, gate) = gate::find(ctx, snapshot, gate)?;
            Ok((goal.goal.id.clone(), perform(ctx, snapshot, goal, gate.id)?))
        },
        |tx, done| effect::finish(tx, done.id, done.run.as_ref(), done.readback.as_ref()),
    )
}

fn next_step(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalId,
    id: GateId,
    head: Option<&Oid>,
) -> Result<ExecPlan> {
    let step = effect::next_step(&ctx.board(snapshot, snapshot.state.goal(goal)?), id, head)?;
    match step
        .command
        .iter()
        .chain(&step.readback)
        .find(|command| step.relayed && !checks::may_run_unauthorised(ctx, command))
    {
        Some(command) => Err(Refusal::UnauthorisedCommand {
            gate_id: id,
            command: command.clone(),
        }
        .into()),
        None => Ok(step),
    }
}

fn perform(
    ctx: &Context,
    snapshot: &Snapshot,
    GoalState { goal, .. }: &GoalState,
    id: GateId,
) -> Result<Performed> {
    let (workspace, head) = (ctx.workspace()?, ctx.store.repo.resolve("HEAD"));
    let step = next_step(ctx, snapshot, &goal.id, id, head.as_ref())?;
    if ctx.options.dry_run {
        let assumed = |command| Run::not_run(command, RunOutcome::Passed);
        return Ok(Performed {
            id,
            run: step.command.map(assumed),
            readback: step.readback.map(assumed),
            _lock: None,
        });
    }
    // The command inherits this lock. So with the lock in hand, an intent with no result is one that was cut off.
    let lock = files::lock(&ctx.store.local.effect_lock(id), Duration::ZERO)?
        .ok_or(Refusal::EffectRunning { gate_id: id })?;
    let step = next_step(ctx, &ctx.read()?, &goal.id, id, head.as_ref())?;
    let launch = |command| {
        workspace.run(
            Launch {
                stdin: Some(&lock),
                ..Launch::new(command, goal.time_limit())
            },
            &ctx.store.local,
        )
    };
    if step.command.is_some() {
        // With no key: a replayed intent would let the command run again.
        let mut unkeyed = ctx.step("intent");
        unkeyed.options.idempotency = None;
        unkeyed.write_in(
            crate::model::Op::Effect,
            |_| Ok((goal.id.clone(), ())),
            |tx, ()| effect::begin(tx, id, head.as_ref()),
        )?;
        fault::point(ctx.env(), "after-intent");
    }
    let run = step.command.as_ref().map(launch).transpose()?;
    fault::point(ctx.env(), "after-command");
    let readback = step.readback.as_ref().map(launch).transpose()?;
    Ok(Performed {
        id,
        run,
        readback,
        _lock: Some(lock),
    })
}
