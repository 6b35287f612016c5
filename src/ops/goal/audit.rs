//! `goal audit`: run the owner's acceptance checks on today's code.

use crate::kernel::GoalState;
use crate::kernel::code::scope;
use crate::kernel::goal::audit::{self, Audited, Findings};
use crate::ops::code::checks;
use crate::ops::goal::pin;
use crate::ops::{Context, Result, Written};
use crate::store::Snapshot;

pub fn audit(ctx: &Context, accept_paths: bool) -> Result<Written<Audited>> {
    ctx.write_in(
        crate::model::Op::Audit,
        |snapshot| {
            let goal = ctx.goal(snapshot)?;
            let findings = if audit::finished(goal) {
                None
            } else {
                Some(examine(ctx, snapshot, goal, accept_paths)?)
            };
            Ok((goal.goal.id.clone(), findings))
        },
        |tx, findings| audit::record(tx, findings.as_ref(), accept_paths),
    )
}

fn examine(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    accept_paths: bool,
) -> Result<Findings> {
    let basis = audit::admit(&ctx.board(snapshot, goal))?;
    let workspace = ctx.workspace()?;
    let code = workspace.observe()?;
    let out_of_scope = workspace.still_in(&code, scope::outstanding(&snapshot.state, goal))?;
    let departure = if accept_paths || ctx.options.dry_run {
        None
    } else {
        pin::objection(ctx, snapshot, goal, &code)?
    };
    let checks = goal
        .goal
        .accept
        .iter()
        .map(|command| checks::run(ctx, goal, command));
    let checks = checks.chain(departure.map(Ok)).collect::<Result<_>>()?;
    Ok(Findings {
        basis,
        code,
        checks,
        out_of_scope,
    })
}
