//! `todo claim`: open a turn.

use super::{Context, Result, Written, sighting};
use crate::kernel::claim::{self, Claimed, Request, Start};
use crate::model::*;

pub fn claim(
    ctx: &Context,
    todo: Option<Prefix<TodoId>>,
    ttl: Option<Span>,
    take_over: bool,
) -> Result<Written<Claimed>> {
    ctx.write_in(
        |snapshot| {
            let goal = ctx.goal_of(snapshot, todo)?;
            let request = Request {
                todo: todo.map(|prefix| goal.resolve(prefix)).transpose()?,
                ttl,
                take_over,
            };
            let workspace = ctx.workspace()?;
            let (reflog, code) = (workspace.reflog_length(), workspace.observe()?);
            let replaceable = claim::replaceable(&ctx.board(snapshot, goal), &request);
            let sightings = replaceable
                .into_iter()
                .map(|turn| sighting::take(ctx, snapshot, goal, turn, code.clone()))
                .collect::<Result<Vec<_>>>()?;
            Ok((goal.goal.id.clone(), (request, code, reflog, sightings)))
        },
        |tx, (request, code, reflog, sightings)| {
            claim::claim(
                tx,
                request,
                &Start {
                    code,
                    reflog: *reflog,
                    sightings,
                },
            )
        },
    )
}
