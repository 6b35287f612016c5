//! `conflict list`: the conflicts that the owner has not cleared, in one goal or in all.

use serde::Serialize;

use crate::kernel::share::conflict;
use crate::model::{Conflict, GoalId};
use crate::ops::{Context, Response, Result};
use crate::view::Page;
use crate::view::render::{Template, Wording, Words};

#[derive(Debug)]
pub struct ListConflictsRequest {
    /// The most to list, or 0 for all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct ListConflictsResponse {
    #[serde(flatten)]
    pub page: Page,
    pub conflicts: Vec<ConflictRow>,
}

#[derive(Serialize)]
pub struct ConflictRow {
    #[serde(flatten)]
    pub conflict: Conflict,
    pub goal_id: GoalId,
}

pub fn list_conflicts(
    ctx: &Context,
    request: &ListConflictsRequest,
) -> Result<Response<ListConflictsResponse>> {
    let snapshot = ctx.read()?;
    let mut conflicts = vec![];
    for goal in snapshot.state.goals_within(ctx.options.goal.as_ref())? {
        for conflict in conflict::open_conflicts(goal) {
            conflicts.push(ConflictRow {
                conflict: conflict.clone(),
                goal_id: goal.goal.id.clone(),
            });
        }
    }
    let page = Page::cut(&mut conflicts, request.limit);
    Ok(Response::read(ListConflictsResponse { page, conflicts }))
}

impl Wording for ListConflictsResponse {
    fn words(&self) -> Words {
        Template::Conflicts.into()
    }
}
