//! `todo complete`, and `todo update` with evidence: look at the work, run the checks, and settle the turn.

use super::{Context, Result, Target, Written, checks, sighting};
use crate::kernel::settle::{self, Observed, Report, Settled};
use crate::kernel::{GoalState, Refusal};
use crate::model::*;
use crate::store::Snapshot;

pub fn settle(ctx: &Context, todo: Option<Prefix<TodoId>>, report: &Report) -> Result<Written<Settled>> {
    ctx.write_in(
        |snapshot| {
            let (goal, todo) = ctx.todo(snapshot, Target { todo, turn: report.turn })?;
            let observed = match settle::admit(&ctx.board(snapshot, goal), todo, report) {
                Ok(claim) => Some(observe(ctx, snapshot, goal, (todo, claim), report)?),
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
fn observe(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    (todo, claim): (&Todo, &Claim),
    report: &Report,
) -> Result<Observed> {
    let workspace = ctx.workspace()?;
    let sighting = sighting::take(ctx, snapshot, goal, (todo, claim), workspace.observe()?)?;
    settle::guarded(&ctx.board(snapshot, goal), todo, report, &sighting)?;
    let find = |offer: &Text| {
        let problem = || format!("the evidence `{}` is not a file in the worktree", excerpt(offer, 200));
        workspace
            .find_evidence(offer, &sighting.changes)
            .ok_or_else(|| Refusal::EvidenceRequired { todo_id: todo.id, problem: problem() })
    };
    let facts = report.evidence.iter().map(find).collect::<std::result::Result<Vec<Fact>, _>>()?;
    let earlier_work = workspace.still_in(&sighting.code, &sighting::diffs(ctx, snapshot, goal, &todo.evidence)?)?;

    let mut runs: Vec<Run> = vec![];
    for command in settle::checks(&goal.goal, todo).iter().filter(|_| report.complete) {
        if !runs.iter().any(Run::objects) {
            runs.push(checks::run(ctx, goal, command)?);
        }
    }
    let ran = runs.iter().any(|run| run.digest.is_some());
    let side_effects = if ran { workspace.changes(&sighting.code, &workspace.observe()?)? } else { vec![] };
    Ok(Observed { sighting, facts, runs, side_effects, earlier_work })
}
