//! Starting, changing and pausing a goal.

pub mod audit;
pub mod import;
pub mod pin;
pub mod workflow;

use serde::{Deserialize, Serialize};

use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::{Draft, Refusal, goal};
use crate::model::{GoalId, Terms, Text, TodoId};
use crate::ops::store::connect;
use crate::ops::{Context, Result, Written};

/// A goal as flags or a file give it.
#[derive(Debug, Default)]
pub struct NewGoal {
    pub id: Option<GoalId>,
    pub terms: Terms,
    pub todos: Vec<NewTodo>,
}

#[derive(Serialize, Deserialize)]
pub struct Started {
    #[serde(flatten)]
    pub goal: goal::Started,
    pub todo_ids: Vec<TodoId>,
    /// Set if this call had to connect. It is no part of a result that is replayed.
    #[serde(skip)]
    pub search: Option<connect::RemoteSearch>,
}

pub fn start(ctx: &Context, new: &NewGoal) -> Result<Written<Started>> {
    let decide = |draft: &mut Draft| -> std::result::Result<Started, Refusal> {
        let goal = goal::start(draft, new.id.as_ref(), &new.terms)?;
        let message = draft.edits.message.clone();
        let added = plan::add(
            &mut draft.within(&goal.goal_id)?,
            if goal.created { &new.todos } else { &[] },
        )?;
        if let Some(workflow) = new.terms.workflow.as_ref().filter(|_| goal.created) {
            goal::workflow::attach_workflow(&mut draft.within(&goal.goal_id)?, workflow)?;
        }
        draft.edits.message = message;
        Ok(Started {
            goal,
            todo_ids: added.todo_ids,
            search: None,
        })
    };
    let (mut written, search) = connect::and_write(ctx, crate::model::Op::StartGoal, decide)?;
    written.value.search = search;
    crate::ops::store::fleet::enrol(ctx);
    Ok(written)
}

pub fn configure(ctx: &Context, terms: &Terms) -> Result<Written<GoalId>> {
    ctx.write_in(
        crate::model::Op::ConfigureGoal,
        |snapshot| Ok((ctx.goal(snapshot)?.goal.id.clone(), ())),
        |tx, ()| goal::configure(tx, terms).map(|()| tx.goal_id()),
    )
}

pub fn set_paused(ctx: &Context, paused: bool, reason: Option<&Text>) -> Result<Written<GoalId>> {
    ctx.write_in(
        crate::model::Op::Pause,
        |snapshot| Ok((ctx.goal(snapshot)?.goal.id.clone(), ())),
        |tx, ()| goal::set_paused(tx, paused, reason).map(|()| tx.goal_id()),
    )
}
