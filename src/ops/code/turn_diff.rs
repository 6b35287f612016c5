//! Finds out what a turn has changed, for the write-scope guard in `kernel::code::scope`.
//!
//! The result is a [`TurnDiff`]: the worktree compared with the code at the claim, with what the
//! guard needs in order to tell the turn's changes from other people's.

use crate::kernel::GoalState;
use crate::kernel::code::scope::{self, TurnDiff};
use crate::kernel::turn::OpenTurn;
use crate::model::{Change, Code, Evidence, Fact, GoalId, Link, Todo, TodoId};
use crate::ops::code::snapshots;
use crate::ops::{Context, Result, TodoTarget};
use crate::store::Snapshot;

/// What has changed between a turn's claim and `code`.
pub fn of_turn(ctx: &Context, snapshot: &Snapshot, open: OpenTurn, code: Code) -> Result<TurnDiff> {
    let OpenTurn { todo, claim, .. } = open;
    let workspace = ctx.workspace()?;
    let start = starting_code(ctx, snapshot, open, &code)?;
    let changes = workspace.changes(&start, &code)?;
    let inherited = scope::inherited(&snapshot.state, todo, claim);
    let carried_over = workspace.still_in(&start, inherited)?;
    let mut merged_in = vec![];
    if !changes.is_empty() {
        merged_in = workspace.merged_in(claim, &code.at)?;
        for (goal, receipt) in scope::closed_neighbours(&snapshot.state, claim) {
            merged_in.extend(recorded_changes(ctx, snapshot, goal, &receipt.evidence)?);
        }
    }
    Ok(TurnDiff {
        turn: claim.turn,
        code,
        changes,
        merged_in,
        carried_over,
    })
}

/// The code that the turn started from, as far as it applies to the caller's worktree.
fn starting_code(ctx: &Context, snapshot: &Snapshot, open: OpenTurn, now: &Code) -> Result<Code> {
    let OpenTurn { goal, claim, .. } = open;
    let at_claim = ctx
        .store
        .code(&snapshot.version, &goal.goal.id, &claim.code)?;
    if claim.place.worktree == ctx.caller.place.worktree {
        return Ok(at_claim);
    }
    // What was uncommitted in another worktree was never here, so its absence is no change.
    let head = match &claim.code.head {
        Some(head) if ctx.store.repo.has(head) => Some(head),
        _ => now.at.head.as_ref(),
    };
    Ok(ctx.workspace()?.committed(head)?)
}

/// The diffs among some evidence, taken together as one set of changes.
pub fn recorded_changes(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    links: &[Link],
) -> Result<Vec<Change>> {
    let records: Vec<Evidence> = ctx.store.records(&snapshot.version, &goal.goal.id, links)?;
    let mut all = vec![];
    for evidence in records {
        if let Fact::Diff { changes } = evidence.fact {
            all = scope::compose(&all, &changes);
        }
    }
    Ok(all)
}

/// What the todo's open turn has changed. None unless it is claimed in the caller's worktree.
pub fn if_claimed_here(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    todo: &Todo,
) -> Result<Option<TurnDiff>> {
    let Some(claim) = todo.state.claim.as_deref() else {
        return Ok(None);
    };
    if claim.place.worktree != ctx.caller.place.worktree {
        return Ok(None);
    }
    let code = snapshots::observe_and_keep(ctx, goal)?;
    let open = OpenTurn { goal, todo, claim };
    Ok(Some(of_turn(ctx, snapshot, open, code)?))
}

/// The todo that a call names, with what its open turn has changed in the caller's worktree.
pub struct TargetChanges {
    pub goal_id: GoalId,
    pub todo_id: TodoId,
    /// None unless the todo is claimed in the caller's worktree.
    pub turn_diff: Option<TurnDiff>,
}

/// Observes the world for a transition that may end the target's turn.
pub fn of_target(ctx: &Context, snapshot: &Snapshot, target: TodoTarget) -> Result<TargetChanges> {
    let (goal, todo) = ctx.todo(snapshot, target)?;
    Ok(TargetChanges {
        goal_id: goal.goal.id.clone(),
        todo_id: todo.id,
        turn_diff: if_claimed_here(ctx, snapshot, goal, todo)?,
    })
}
