//! `todo claim`: open a turn.

use crate::kernel::turn::claim::{self, ClaimOptions, Claimed, WorktreeAtClaim};
use crate::model::{Prefix, Span, TodoId};
use crate::ops::code::turn_diff;
use crate::ops::{Context, Result, Written};

pub fn claim(
    ctx: &Context,
    todo: Option<Prefix<TodoId>>,
    ttl: Option<Span>,
    take_over: bool,
) -> Result<Written<Claimed>> {
    ctx.write_in(
        crate::model::Op::Claim,
        |snapshot| {
            let goal = ctx.goal_of(snapshot, todo)?;
            let request = ClaimOptions {
                todo: todo.map(|prefix| goal.resolve(prefix)).transpose()?,
                ttl,
                take_over,
            };
            let workspace = ctx.workspace()?;
            let (reflog, code) = (workspace.reflog_length(), workspace.observe()?);
            let replaceable = claim::replaceable(&ctx.board(snapshot, goal), &request);
            let turn_diffs = replaceable
                .into_iter()
                .map(|turn| turn_diff::of_turn(ctx, snapshot, goal, turn, code.clone()))
                .collect::<Result<Vec<_>>>()?;
            Ok((goal.goal.id.clone(), (request, code, reflog, turn_diffs)))
        },
        |tx, (request, code, reflog, turn_diffs)| {
            claim::claim(
                tx,
                request,
                &WorktreeAtClaim {
                    code,
                    reflog: *reflog,
                    turn_diffs,
                },
            )
        },
    )
}
