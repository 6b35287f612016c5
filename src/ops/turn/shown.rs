//! Recording that the holder of a turn has been shown its todo's new wording.

use serde::Serialize;

use crate::kernel::turn::{OpenTurn, wording};
use crate::kernel::{Draft, Refusal};
use crate::model::{Digest, GoalId, Op, TodoId, TurnId};
use crate::ops::{Context, Result, Transition};
use crate::store::Snapshot;

/// Writes nothing if the holder knew the wording. A failure is passed over: the worst that follows
/// is that the holder's completion is refused once, and shows the wording again.
pub fn note_shown(ctx: &Context, OpenTurn { goal, todo, claim }: OpenTurn) {
    if !wording::is_unseen(goal, todo) {
        return;
    }
    let shown = WordingShown {
        goal_id: goal.goal.id.clone(),
        todo_id: todo.id,
        turn_id: claim.turn,
        digest: wording::digest(goal, todo),
    };
    let mut step = ctx.step("shown");
    step.options.offline = true;
    if let Err(error) = step.write(&shown) {
        tracing::debug!(%error, "the wording was not noted as shown");
    }
}

#[derive(Serialize)]
struct WordingShown {
    goal_id: GoalId,
    todo_id: TodoId,
    turn_id: TurnId,
    digest: Digest,
}

impl Transition for WordingShown {
    type Observed = ();
    type Outcome = ();

    fn op(&self) -> Op {
        Op::Renew
    }

    fn observe(&self, _: &Context, _: &Snapshot) -> Result<()> {
        Ok(())
    }

    fn decide(&self, draft: &mut Draft, (): &()) -> Result<(), Refusal> {
        let tx = &mut draft.within(&self.goal_id)?;
        wording::note_shown(tx, self.todo_id, self.turn_id, self.digest.clone())
    }
}
