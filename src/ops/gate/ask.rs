//! `gate ask`: ask the owner one question.

use serde::Serialize;

use crate::kernel::gate::{self, Asked, Question};
use crate::kernel::{Draft, Refusal};
use crate::model::{Code, GoalId, Id, NextStep, Op};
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
}

impl Transition for AskRequest {
    type Observed = AskedIn;
    type Outcome = Asked;

    fn op(&self) -> Op {
        Op::Ask
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<AskedIn> {
        let goal = ctx.goal_of(snapshot, self.question.blocks.first().copied())?;
        let code = match self.question.command {
            Some(_) => Some(ctx.workspace()?.observe()?),
            None => None,
        };
        Ok(AskedIn {
            goal_id: goal.goal.id.clone(),
            code,
        })
    }

    fn decide(&self, draft: &mut Draft, place: &AskedIn) -> std::result::Result<Asked, Refusal> {
        let mut tx = draft.within(&place.goal_id)?;
        gate::ask(&mut tx, &self.question, place.code.as_ref())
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
