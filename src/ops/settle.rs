//! `todo complete`, and `todo update` with evidence: look at the work, run the checks, and settle the turn.

use super::{Context, Result, Target, Written, checks, sighting};
use crate::kernel::settle::{self, Observed, Report, Settled};
use crate::kernel::{GoalState, Refusal};
use crate::model::*;
use crate::store::Snapshot;

pub fn settle(
    ctx: &Context,
    todo: Option<Prefix<TodoId>>,
    report: &Report,
) -> Result<Written<Settled>> {
    ctx.write_in(
        |snapshot| {
            let (goal, todo) = ctx.todo(
                snapshot,
                Target {
                    todo,
                    turn: report.turn,
                },
            )?;
            let observed = match settle::admit(&ctx.board(snapshot, goal), todo, report) {
                Ok(claim) => {
                    let code = ctx.workspace()?.observe()?;
                    let mut observed =
                        Observed::of(sighting::take(ctx, snapshot, goal, (todo, claim), code)?);
                    examine(ctx, snapshot, goal, todo, report, &mut observed)?;
                    check(ctx, goal, todo, report, &mut observed)?;
                    Some(observed)
                }
                Err(Refusal::LeaseLost { .. }) => None,
                Err(refusal) => return Err(refusal.into()),
            };
            Ok((goal.goal.id.clone(), (todo.id, observed)))
        },
        |tx, (id, observed)| match observed {
            Some(observed) => settle::settle(tx, *id, report, observed),
            None => Err(settle::refuse_late(tx, *id, report)),
        },
    )
}

/// Whatever can refuse the turn does so before the checks, which may take long.
pub(super) fn examine(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    todo: &Todo,
    report: &Report,
    observed: &mut Observed,
) -> Result<()> {
    let (workspace, sighting) = (ctx.workspace()?, &observed.sighting);
    settle::guarded(&ctx.board(snapshot, goal), todo, report, sighting)?;
    let find = |offer: &Text| {
        let problem = || {
            format!(
                "the evidence `{}` is not a file in the worktree",
                excerpt(offer, 200)
            )
        };
        workspace
            .find_evidence(offer, &sighting.changes)
            .ok_or_else(|| Refusal::EvidenceRequired {
                todo_id: todo.id,
                problem: problem(),
            })
    };
    observed.facts = report
        .evidence
        .iter()
        .map(find)
        .collect::<std::result::Result<_, _>>()?;
    // What a recurring todo did at an earlier occurrence is not this one's work.
    if todo.every.is_none() {
        observed.earlier_work = workspace.still_in(
            &sighting.code,
            &sighting::diffs(ctx, snapshot, goal, &todo.evidence)?,
        )?;
    }
    Ok(())
}

/// Runs the checks up to the first that objects, and sees what they changed.
pub(super) fn check(
    ctx: &Context,
    goal: &GoalState,
    todo: &Todo,
    report: &Report,
    observed: &mut Observed,
) -> Result<()> {
    for command in settle::checks(&goal.goal, todo)
        .iter()
        .filter(|_| report.complete)
    {
        if !observed.runs.iter().any(Run::objects) {
            observed.runs.push(checks::run(ctx, goal, command)?);
        }
    }
    if observed.runs.iter().any(|run| run.digest.is_some()) {
        let workspace = ctx.workspace()?;
        let before = &observed.sighting.code;
        observed.side_effects =
            workspace.changes(before, &workspace.observe_since(&before.changes)?)?;
    }
    Ok(())
}
