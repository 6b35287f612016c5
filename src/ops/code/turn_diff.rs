//! Gathers what the workspace guard needs to know about a turn.

use crate::kernel::GoalState;
use crate::kernel::code::scope::{self, TurnDiff};
use crate::model::{Change, Claim, Code, Evidence, Fact, GoalId, Link, Todo, TodoId};
use crate::ops::{Context, Result, TodoTarget};
use crate::store::Snapshot;

/// What has changed between a claim and `code`.
pub fn of_turn(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    (todo, claim): (&Todo, &Claim),
    code: Code,
) -> Result<TurnDiff> {
    let (workspace, version) = (ctx.workspace()?, &snapshot.version);
    let mut start = ctx.store.code(version, &goal.goal.id, &claim.code)?;
    if claim.place.worktree != ctx.caller.place.worktree {
        // What was dirty in another worktree was never here, and its absence is no change.
        let head = claim
            .code
            .head
            .as_ref()
            .filter(|head| ctx.store.repo.has(head))
            .or(code.at.head.as_ref());
        start = workspace.committed(head)?;
    }
    let changes = workspace.changes(&start, &code)?;
    let carried_over =
        workspace.still_in(&start, scope::inherited(&snapshot.state, todo, claim))?;
    let mut merged_in = vec![];
    if !changes.is_empty() {
        merged_in = workspace.pulled(claim, &code.at)?;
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

/// The changes that some evidence records.
pub fn recorded_changes(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    links: &[Link],
) -> Result<Vec<Change>> {
    let evidence: Vec<Evidence> = ctx.store.records(&snapshot.version, &goal.goal.id, links)?;
    Ok(evidence
        .into_iter()
        .fold(vec![], |all, evidence| match evidence.fact {
            Fact::Diff { changes } => scope::compose(&all, &changes),
            _ => all,
        }))
}

/// None unless the todo is claimed in this worktree.
pub fn if_claimed_here(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    todo: &Todo,
) -> Result<Option<TurnDiff>> {
    let claim = todo
        .state
        .claim
        .as_deref()
        .filter(|claim| claim.place.worktree == ctx.caller.place.worktree);
    claim
        .map(|claim| {
            of_turn(
                ctx,
                snapshot,
                goal,
                (todo, claim),
                ctx.workspace()?.observe()?,
            )
        })
        .transpose()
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
