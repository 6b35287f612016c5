//! Judging what the turns that ended unseen have left in this worktree, where no claim is about to
//! do so: before an audit, and when a host has exited.

use serde::Serialize;

use crate::kernel::turn::unseen::{self, UnseenChanges};
use crate::kernel::{Draft, Refusal};
use crate::model::Op;
use crate::ops::code::turn_diff;
use crate::ops::{Context, Result, Transition};
use crate::store::Snapshot;

/// Writes nothing, and does not look at the worktree, unless there is such a turn.
pub fn judge_worktree(ctx: &Context) -> Result<()> {
    if !unseen::turns_here(&ctx.read()?.state, &ctx.caller).is_empty() {
        ctx.step("unseen").write(&JudgeWorktree {})?;
    }
    Ok(())
}

#[derive(Serialize)]
struct JudgeWorktree {}

impl Transition for JudgeWorktree {
    type Observed = Vec<UnseenChanges>;
    type Outcome = ();

    fn op(&self) -> Op {
        Op::Check
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<Vec<UnseenChanges>> {
        turn_diff::of_unseen_turns(ctx, snapshot, &ctx.workspace()?.observe()?)
    }

    fn decide(&self, draft: &mut Draft, found: &Vec<UnseenChanges>) -> Result<(), Refusal> {
        unseen::judge(draft, found)
    }
}
