//! `quota spend-slot`: show what a settled turn was charged, or raise that.

use serde::Serialize;

use crate::kernel::goal::quota::{self, Budget};
use crate::kernel::goal::spend::{self, Spent};
use crate::kernel::{Draft, GoalState, Refusal};
use crate::model::{GoalId, Id, Op, Prefix, TodoId, TurnId, counted};
use crate::ops::{Context, Response, Result, TodoTarget, Transition};
use crate::store::Snapshot;
use crate::view::render::{Wording, Words};

#[derive(Debug, Serialize)]
pub struct SpendRequest {
    /// With neither a todo nor a turn, it is the caller's last settled turn.
    pub target: TodoTarget,
    /// The charge to raise the turn to. With none, nothing changes.
    pub slots: Option<u64>,
}

#[derive(Serialize)]
pub struct SpendResponse {
    #[serde(flatten)]
    pub spent: Spent,
    pub already_charged: bool,
    pub quota: Budget,
}

pub fn spend(ctx: &Context, request: &SpendRequest) -> Result<Response<SpendResponse>> {
    let written = ctx.write(request)?;
    let spent = written.value;
    let state = &written.snapshot.state;
    let (goal, _) = state.find_todo(None, spent.todo_id.into())?;
    let body = SpendResponse {
        spent,
        already_charged: !spent.appended,
        quota: quota::budget(state, goal, ctx.now()),
    };
    Ok(Response::wrote(ctx, &written, body))
}

/// Where to look for the turn.
pub struct SpendTarget {
    goal: GoalId,
    todo: Option<TodoId>,
}

impl Transition for SpendRequest {
    type Observed = SpendTarget;
    type Outcome = Spent;

    fn op(&self) -> Op {
        Op::Spend
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<SpendTarget> {
        let TodoTarget { todo, turn } = self.target;
        let goal = match turn.and_then(|turn| goal_with_turn(snapshot, turn)) {
            Some(goal) => goal,
            None => ctx.goal_of(snapshot, todo)?,
        };
        Ok(SpendTarget {
            goal: goal.goal.id.clone(),
            todo: todo.map(|prefix| goal.resolve(prefix)).transpose()?,
        })
    }

    fn decide(&self, draft: &mut Draft, found: &SpendTarget) -> Result<Spent, Refusal> {
        let tx = &mut draft.within(&found.goal)?;
        spend::spend(tx, found.todo, self.target.turn, self.slots)
    }
}

fn goal_with_turn(snapshot: &Snapshot, turn: Prefix<TurnId>) -> Option<&GoalState> {
    snapshot.state.goals.iter().find(|goal| {
        let mut receipts = goal.receipts.iter();
        receipts.any(|receipt| turn.matches(receipt.turn))
    })
}

impl Wording for SpendResponse {
    fn words(&self) -> Words {
        let turn = self.spent.turn_id.short();
        let todo = self.spent.todo_id.short();
        let verb = if self.already_charged {
            "was already charged"
        } else {
            "is now charged"
        };
        let slots = counted(self.spent.slots as usize, "slot");
        format!("{turn} on {todo} {verb} {slots}").into()
    }
}
