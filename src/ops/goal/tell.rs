//! `tell`: the owner gives the agents an instruction, or takes one back.

use serde::{Deserialize, Serialize};

use crate::kernel::goal::tell;
use crate::kernel::{Draft, Refusal};
use crate::model::{GoalId, Id, Note, NoteId, Op, Prefix, RecordKind, Text, TodoId, excerpt};
use crate::ops::{Context, Response, Result, Transition};
use crate::store::Snapshot;
use crate::view::render::{Wording, Words};

#[derive(Debug, Serialize)]
pub struct TellRequest {
    pub text: Option<Text>,
    /// The todo that the text is for. With none, it is for every turn of the goal.
    pub todo: Option<Prefix<TodoId>>,
    /// An instruction, or an agent's decision. With a text too, that takes its place.
    pub retract: Option<Prefix<NoteId>>,
}

/// It is stored under idempotency keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct Told {
    pub goal_id: GoalId,
    /// The new instruction, or else the one that was retracted.
    pub note_id: Option<NoteId>,
    pub todo_id: Option<TodoId>,
    pub retracted: Option<NoteId>,
}

#[derive(Serialize)]
pub struct TellResponse {
    #[serde(flatten)]
    pub told: Told,
    #[serde(skip)]
    retracted_text: Option<Text>,
}

pub fn tell(ctx: &Context, request: &TellRequest) -> Result<Response<TellResponse>> {
    let written = ctx.write(request)?;
    let told = written.value.clone();
    let mut notes = written
        .snapshot
        .state
        .goal(&told.goal_id)?
        .owner_notes
        .iter();
    let retraction = notes.find(|note| note.retracts.is_some() && note.retracts == told.retracted);
    let body = TellResponse {
        retracted_text: retraction.map(|note| note.text.clone()),
        told,
    };
    Ok(Response::wrote(ctx, &written, body))
}

/// Whom the owner is telling.
pub struct Addressee {
    goal_id: GoalId,
    todo_id: Option<TodoId>,
    /// The goal's decisions, if something is to be retracted.
    decisions: Vec<Note>,
}

impl Transition for TellRequest {
    type Observed = Addressee;
    type Outcome = Told;

    fn op(&self) -> Op {
        Op::Tell
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<Addressee> {
        let goal = ctx.goal_of(snapshot, self.todo)?;
        let goal_id = goal.goal.id.clone();
        let mut decisions = vec![];
        if self.retract.is_some() {
            let kind = RecordKind::Decisions;
            decisions = ctx
                .store
                .latest(&snapshot.version, &goal_id, kind, usize::MAX)?;
        }
        Ok(Addressee {
            goal_id,
            todo_id: self.todo.map(|prefix| goal.resolve(prefix)).transpose()?,
            decisions,
        })
    }

    fn decide(&self, draft: &mut Draft, to: &Addressee) -> Result<Told, Refusal> {
        let tx = &mut draft.within(&to.goal_id)?;
        let mut retracted = None;
        if let Some(prefix) = self.retract {
            retracted = Some(tell::retract(tx, prefix, &to.decisions)?);
        }
        let mut note_id = retracted;
        if let Some(text) = &self.text {
            note_id = Some(tell::tell(tx, text, to.todo_id)?);
        }
        Ok(Told {
            goal_id: to.goal_id.clone(),
            note_id,
            todo_id: to.todo_id,
            retracted,
        })
    }
}

impl Wording for TellResponse {
    fn words(&self) -> Words {
        let told = &self.told;
        let mut lines = vec![];
        if let Some((id, text)) = told.retracted.zip(self.retracted_text.as_ref()) {
            lines.push(format!("Retracted {}: {}", id.short(), excerpt(text, 100)));
        }
        if let Some(id) = told.note_id.filter(|id| Some(*id) != told.retracted) {
            let whom = match told.todo_id {
                Some(todo) => format!("whoever works on {}", todo.short()),
                None => format!("every turn of {}", told.goal_id),
            };
            lines.push(format!(
                "Told {whom}. To take it back: loopx tell --retract {}",
                id.short()
            ));
        }
        lines.join("\n").into()
    }
}
