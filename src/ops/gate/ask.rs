//! `gate ask`: ask the owner one question.

use serde::Serialize;

use crate::kernel::code::scope;
use crate::kernel::gate::{self, Asked, AskersWorktree, Question};
use crate::kernel::{Draft, GoalState, Refusal};
use crate::model::{Change, Code, GoalId, Id, NextStep, Op};
use crate::ops::code::{snapshots, turn_diff};
use crate::ops::{Context, Response, Result, Transition};
use crate::store::Snapshot;
use crate::view::next_step::command_line;
use crate::view::render::{Wording, Words};

#[derive(Debug, Serialize)]
pub struct AskRequest {
    pub question: Question,
}

#[derive(Serialize)]
pub struct AskResponse {
    #[serde(flatten)]
    pub asked: Asked,
}

pub fn ask(ctx: &Context, request: &AskRequest) -> Result<Response<AskResponse>> {
    let written = ctx.write(request)?;
    let asked = written.value;
    Ok(Response::wrote(ctx, &written, AskResponse { asked }))
}

/// Where a question is asked.
pub struct AskedIn {
    goal_id: GoalId,
    /// The asker's worktree, if the question has a command.
    code: Option<Code>,
    /// What the asker's turn has changed and is not allowed to.
    refused: Vec<Change>,
}

impl Transition for AskRequest {
    type Observed = AskedIn;
    type Outcome = Asked;

    fn op(&self) -> Op {
        Op::Ask
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<AskedIn> {
        let goal = ctx.goal_of(snapshot, self.question.blocks.first().copied())?;
        let mut asked_in = AskedIn {
            goal_id: goal.goal.id.clone(),
            code: None,
            refused: vec![],
        };
        if self.question.command.is_some() {
            asked_in.code = Some(snapshots::observe_and_keep(ctx, goal)?);
        } else if self.question.options.is_empty() {
            asked_in.refused = self.refused_changes(ctx, snapshot, goal)?;
        }
        Ok(asked_in)
    }

    fn decide(&self, draft: &mut Draft, place: &AskedIn) -> std::result::Result<Asked, Refusal> {
        let worktree = AskersWorktree {
            code: place.code.as_ref(),
            refused: &place.refused,
        };
        gate::ask(&mut draft.within(&place.goal_id)?, &self.question, worktree)
    }
}

impl AskRequest {
    /// The changes out of scope of the turn that the question is about: the first that it blocks,
    /// or else the asker's own.
    fn refused_changes(
        &self,
        ctx: &Context,
        snapshot: &Snapshot,
        goal: &GoalState,
    ) -> Result<Vec<Change>> {
        let board = ctx.board(snapshot, goal);
        let todo = match self.question.blocks.first() {
            Some(prefix) => Some(goal.todo(goal.resolve(*prefix)?)?),
            None => board.callers_claims().next(),
        };
        if let Some(todo) = todo
            && let Some(claim) = todo.state.claim.as_deref()
            && let Some(turn_diff) = turn_diff::if_claimed_here(ctx, snapshot, goal, todo)?
        {
            return Ok(scope::judge(&board, todo, claim, &turn_diff)?.out_of_scope);
        }
        Ok(vec![])
    }
}

impl Wording for AskResponse {
    fn words(&self) -> Words {
        let Asked { gate_id, created } = self.asked;
        let lead = if created { "Asked" } else { "Already asked:" };
        let show = command_line(&NextStep::ShowGate(gate_id).into());
        format!("{lead} {}. Tell the owner to run: {show}", gate_id.short()).into()
    }
}
