//! Finds out what a turn has changed, for the write-scope guard in `kernel::code::scope`.
//!
//! The result is a [`TurnDiff`]: the worktree compared with the code at the claim, with what the
//! guard needs in order to tell the turn's changes from other people's.

use crate::kernel::GoalState;
use crate::kernel::code::scope::{self, TurnDiff};
use crate::kernel::turn::OpenTurn;
use crate::kernel::turn::unseen::{self, UnseenChanges};
use crate::model::{Change, Code, GoalId, Receipt, ReceiptKind, Span, Time, Todo, TodoId};
use crate::ops::code::{recorded, snapshots, undone};
use crate::ops::{Context, Result, TodoTarget};
use crate::store::Snapshot;

/// What has changed between a turn's claim and `code`.
pub fn of_turn(ctx: &Context, snapshot: &Snapshot, open: OpenTurn, code: Code) -> Result<TurnDiff> {
    let OpenTurn { goal, todo, claim } = open;
    let workspace = ctx.workspace()?;
    let start = starting_code(ctx, snapshot, open, &code)?;
    let changes = workspace.changes(&start, &code)?;
    let mut diff = TurnDiff::new(claim.turn, code, changes);
    let inherited = scope::inherited(&snapshot.state, todo, claim);
    diff.carried_over = workspace.still_in(&start, inherited.iter().map(|left| &left.change))?;
    add_unlisted_strays(ctx, snapshot, open, &start, &mut diff)?;
    if !diff.changes.is_empty() {
        diff.merged_in
            .extend(workspace.merged_in(claim, &diff.code.at)?);
        if let (Some(merged), Some(head)) = (&todo.state.branch.merges, &claim.code.head) {
            // Whatever git can merge by itself is not the agent's doing, however it made the merge.
            diff.merged_in
                .extend(workspace.changes_by_merge(head, merged)?);
        }
        add_changes_of_others(ctx, snapshot, open, &mut diff)?;
    }

    let board = ctx.board(snapshot, goal);
    let mut judged = scope::judge(&board, todo, claim, &diff)?;
    if !judged.out_of_scope.is_empty() || !goal.goal.protect_existing.is_empty() {
        diff.new_files = recorded::new_files(&recorded::of_goal(ctx, snapshot, goal)?);
        diff.new_files
            .by_checks
            .extend(claim.byproducts.iter().cloned());
        judged = scope::judge(&board, todo, claim, &diff)?;
    }
    diff.undone = undone::by_turn(ctx, snapshot, open, &start, &judged.all(), &diff.code)?;
    Ok(diff)
}

/// Finds again all the changes out of scope of a turn that left too many to list. This turn answers
/// for them as for listed ones, and otherwise may clean them up.
fn add_unlisted_strays(
    ctx: &Context,
    snapshot: &Snapshot,
    open: OpenTurn,
    start: &Code,
    diff: &mut TurnDiff,
) -> Result<()> {
    for earlier in unseen::turns_here(&snapshot.state, &ctx.caller) {
        if !scope::lists_only_a_part(earlier.todo) || earlier.claim.turn == open.claim.turn {
            continue;
        }
        let its_start = starting_code(ctx, snapshot, earlier, start)?;
        let changes = ctx.workspace()?.changes(&its_start, start)?;
        let mut its_diff = TurnDiff::new(earlier.claim.turn, start.clone(), changes);
        add_changes_of_others(ctx, snapshot, earlier, &mut its_diff)?;
        let board = ctx.board(snapshot, earlier.goal);
        let strays = scope::judge(&board, earlier.todo, earlier.claim, &its_diff)?.out_of_scope;
        if earlier.todo.id == open.todo.id || earlier.claim.agent == open.claim.agent {
            diff.carried_over.extend(strays);
        } else {
            diff.merged_in.extend(strays.iter().map(Change::reversed));
        }
    }
    diff.carried_over.sort();
    diff.carried_over.dedup();
    Ok(())
}

/// Adds what other turns in this worktree, and the checks of this turn's earlier tries, are known
/// to have written since the claim.
fn add_changes_of_others(
    ctx: &Context,
    snapshot: &Snapshot,
    OpenTurn { goal, todo, claim }: OpenTurn,
    diff: &mut TurnDiff,
) -> Result<()> {
    let mut on_top = recorded::diffs(ctx, snapshot, goal, &todo.state.evidence)?;
    on_top.retain(|own| own.by_check && own.turn == Some(claim.turn));
    for (its_goal, receipt) in scope::closed_neighbours(&snapshot.state, claim) {
        let diffs = recorded::diffs(ctx, snapshot, its_goal, &receipt.evidence)?;
        if began_at(its_goal, receipt).is_some_and(|at| at >= claim.opened_at) {
            on_top.extend(diffs);
        } else {
            diff.merged_in
                .extend(diffs.into_iter().flat_map(|it| it.changes));
        }
    }
    on_top.sort_by_key(|other| other.at);
    diff.on_top = on_top.into_iter().flat_map(|it| it.changes).collect();
    Ok(())
}

/// When the turn of a closing receipt began. None if that was before the receipts at hand.
fn began_at(goal: &GoalState, closing: &Receipt) -> Option<Time> {
    if closing.work.undoes.is_some() {
        return Some(closing.at);
    }
    let mut receipts = goal.receipts.iter();
    let opening = receipts.find(|it| it.turn == closing.turn && it.kind == ReceiptKind::Opened)?;
    Some(opening.at)
}

/// What the turns that ended unseen have left in `code`, which is the caller's worktree.
pub fn of_unseen_turns(
    ctx: &Context,
    snapshot: &Snapshot,
    code: &Code,
) -> Result<Vec<UnseenChanges>> {
    let mut found = vec![];
    for turn in unseen::turns_here(&snapshot.state, &ctx.caller) {
        let mut turn_diff = None;
        if ctx.workspace()?.knows(&turn.claim.code) {
            snapshots::keep(ctx, turn.goal, code);
            turn_diff = Some(of_turn(ctx, snapshot, turn, code.clone())?);
        }
        found.push(UnseenChanges {
            goal_id: turn.goal.goal.id.clone(),
            todo_id: turn.todo.id,
            turn_id: turn.claim.turn,
            turn_diff,
        });
    }
    Ok(found)
}

/// The code that the turn started from, as far as it applies to the caller's worktree.
pub fn starting_code(
    ctx: &Context,
    snapshot: &Snapshot,
    open: OpenTurn,
    now: &Code,
) -> Result<Code> {
    let OpenTurn { goal, claim, .. } = open;
    let at_claim = ctx
        .store
        .code(&snapshot.version, &goal.goal.id, &claim.code)?;
    if claim.place.worktree == ctx.caller.place.worktree {
        if ctx.workspace()?.knows(&claim.code) {
            return Ok(at_claim);
        }
        return nearest_to_pruned(ctx, &at_claim, claim.opened_at, now);
    }
    // What was uncommitted in another worktree was never here, so its absence is no change.
    let head = match &claim.code.head {
        Some(head) if ctx.store.repo.has(head) => Some(head),
        _ => now.at.head.as_ref(),
    };
    Ok(ctx.workspace()?.committed(head)?)
}

/// The commit that a turn started on has been amended and pruned. The last one that is older than
/// the turn stands in for it, so that the turn answers for all of the amended commit.
fn nearest_to_pruned(ctx: &Context, at_claim: &Code, opened_at: Time, now: &Code) -> Result<Code> {
    let workspace = ctx.workspace()?;
    let mut older = None;
    if let Some(head) = &now.at.head {
        older = workspace.last_commit_before(head, opened_at - Span::seconds(1))?;
    }
    let committed = workspace.committed(older.as_ref())?;
    let mut uncommitted = at_claim.changes.clone();
    for change in &mut uncommitted {
        change.before = workspace.content(&committed, &change.path)?;
    }
    Ok(workspace.after_changes(&committed, &uncommitted)?)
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
