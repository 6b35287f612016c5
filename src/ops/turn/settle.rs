//! `todo complete`, and `todo update` with evidence: look at the work, run the checks, and settle the turn.

use crate::kernel::turn::settle::{self, ObservedWork, Settled, TurnReport};
use crate::kernel::{GoalState, Refusal};
use crate::model::{Prefix, Run, Text, Todo, TodoId, excerpt};
use crate::ops::code::{checks, turn_diff};
use crate::ops::{Context, Result, TodoTarget, Written};
use crate::store::Snapshot;

pub fn settle(
    ctx: &Context,
    todo: Option<Prefix<TodoId>>,
    report: &TurnReport,
) -> Result<Written<Settled>> {
    ctx.write_in(
        crate::model::Op::Complete,
        |snapshot| {
            let (goal, todo) = ctx.todo(
                snapshot,
                TodoTarget {
                    todo,
                    turn: report.turn,
                },
            )?;
            let observed = match settle::admit(&ctx.board(snapshot, goal), todo, report) {
                Ok(claim) => {
                    let code = ctx.workspace()?.observe()?;
                    let mut observed = ObservedWork::of(turn_diff::of_turn(
                        ctx,
                        snapshot,
                        goal,
                        (todo, claim),
                        code,
                    )?);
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
pub fn examine(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    todo: &Todo,
    report: &TurnReport,
    observed: &mut ObservedWork,
) -> Result<()> {
    let (workspace, turn_diff) = (ctx.workspace()?, &observed.turn_diff);
    settle::guarded(&ctx.board(snapshot, goal), todo, report, turn_diff)?;
    let find = |offer: &Text| {
        let problem = || {
            format!(
                "the evidence `{}` is not a file in the worktree",
                excerpt(offer, 200)
            )
        };
        workspace
            .find_evidence(offer, &turn_diff.changes)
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
    if todo.spec.every.is_none() {
        observed.earlier_work = workspace.still_in(
            &turn_diff.code,
            &turn_diff::recorded_changes(ctx, snapshot, goal, &todo.state.evidence)?,
        )?;
    }
    Ok(())
}

/// Runs the checks up to the first that objects, and sees what they changed.
pub fn check(
    ctx: &Context,
    goal: &GoalState,
    todo: &Todo,
    report: &TurnReport,
    observed: &mut ObservedWork,
) -> Result<()> {
    for command in settle::checks(&goal.goal, todo)
        .iter()
        .filter(|_| report.complete)
    {
        if !observed.runs.iter().any(Run::blocks_completion) {
            observed.runs.push(checks::run(ctx, goal, command)?);
        }
    }
    if observed.runs.iter().any(|run| run.digest.is_some()) {
        let workspace = ctx.workspace()?;
        let before = &observed.turn_diff.code;
        observed.side_effects =
            workspace.changes(before, &workspace.observe_since(&before.changes)?)?;
    }
    Ok(())
}
