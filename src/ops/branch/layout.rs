//! Giving a pooled worktree a todo's code, and freeing it afterwards.
//!
//! A turn starts on the branch's tip. The todo's unfinished work is brought up to that tip, and laid
//! over it as uncommitted changes, with markers where the two conflict. So each turn's diff is the
//! todo's whole change, and the guard judges all of it again.
//!
//! A merge is the exception. What it brings in is not the agent's doing, so its turn starts on a
//! commit that holds the merge as far as git could make it. A review starts on the commit that it judges.

use crate::kernel::GoalState;
use crate::kernel::turn::{OpenTurn, review};
use crate::model::{Code, Oid, Receipt, Todo, last_n};
use crate::ops::branch::OnBranchEvent;
use crate::ops::branch::shelf::{self, Leaving};
use crate::ops::branch::worktree::PooledWorktree;
use crate::ops::code::snapshots;
use crate::ops::{Context, Result};
use crate::store::{Carried, LaidOut, Snapshot};
use crate::workspace::Workspace;
use crate::workspace::branch::Joined;

/// How many of the commits that have landed meanwhile a packet may name.
const MAX_LANDED: usize = 13;

/// The commit on which a turn on this todo starts. The worktree must be at the branch's tip.
pub fn starting_commit(
    worktree: &PooledWorktree,
    goal: &GoalState,
    todo: &Todo,
    tip: &Oid,
) -> Result<Oid> {
    if review::is_awaited(todo) {
        let finished = todo.state.branch.landing.as_ref().map(|it| &it.commit);
        let at_hand = finished.filter(|commit| worktree.ctx.store.repo.has(commit));
        return Ok(at_hand.unwrap_or(tip).clone());
    }
    let Some(merged) = &todo.state.branch.merges else {
        return Ok(tip.clone());
    };
    let ctx = &worktree.ctx;
    let name = shelf::ref_of(todo);
    let shelved = match ctx.store.repo.read_ref(&name)? {
        Some(shelved) => shelved,
        None => merged.clone(),
    };
    shelf::put(ctx, &goal.goal, &name, Some(&shelved))?;
    let workspace = ctx.workspace()?;
    let joined = workspace.merge("HEAD", &name)?;
    Ok(workspace.private_commit(&joined.tree, &[tip, &shelved], "A merge under way")?)
}

/// Lays out the todo's unfinished work, in a worktree that has been reset to the claim's commit.
pub fn lay_out(worktree: &PooledWorktree, open: OpenTurn, report: OnBranchEvent) -> Result<()> {
    let OpenTurn { goal, todo, claim } = open;
    let Some(head) = claim.code.head.clone() else {
        return Ok(());
    };
    let ctx = &worktree.ctx;
    let workspace = ctx.workspace()?;
    let mut laid = LaidOut {
        todo: todo.id,
        turn: claim.turn,
        generation: todo.state.branch.generation,
        tip: head.clone(),
        head,
        carried: None,
        failed_setup: None,
        is_shelved: false,
    };
    let name = shelf::ref_of(todo);
    if claim.is_review {
        // It starts on the finished work, which stays on the shelf whatever the reviewer does.
        laid.is_shelved = true;
        laid.failed_setup = worktree.set_up(goal, report)?;
    } else if todo.state.branch.merges.is_some() {
        if let [tip, shelved] = &workspace.commit_parts(&laid.head)?.parents[..] {
            laid.carried = Some(carried(shelved, vec![], workspace.merge(tip, shelved)?));
            laid.tip = tip.clone();
        }
    } else if let Some(shelved) = ctx.store.repo.read_ref(&name)? {
        let (joined, landed) = brought_up(&workspace, &laid.tip, &shelved, &name)?;
        workspace.lay_out_tree(&worktree.lock, &joined.tree)?;
        laid.carried = Some(carried(&shelved, landed, joined));
    }
    if laid.carried.is_some() {
        laid.failed_setup = worktree.set_up(goal, report)?;
    }
    let mut record = worktree.record(goal);
    record.turn = Some(laid);
    worktree.save(&record)
}

/// Lays out code that was seen on this commit, in a worktree that has been reset to that commit.
pub fn lay_out_code(
    worktree: &PooledWorktree,
    goal: &GoalState,
    commit: &Oid,
    code: &Code,
) -> Result<()> {
    let workspace = worktree.ctx.workspace()?;
    let by_setup = worktree.record(goal).by_setup;
    let mut changes = code.changes.clone();
    changes.retain(|change| by_setup.iter().all(|it| it.path != change.path));
    if !changes.is_empty() {
        workspace.lay_out_tree(&worktree.lock, &workspace.store_tree(commit, &changes)?)?;
        worktree.set_up(goal, &mut |_| {})?;
    }
    Ok(())
}

/// Shelved work as it would be on the tip, and the subjects of what has landed since it was begun.
fn brought_up(
    workspace: &Workspace,
    tip: &Oid,
    shelved: &Oid,
    name: &str,
) -> Result<(Joined, Vec<String>)> {
    let parents = workspace.commit_parts(shelved)?.parents;
    let base = parents.first().unwrap_or(tip);
    let range = format!("{base}..{tip}");
    let mut landed = workspace.subjects(&[&range]).unwrap_or_default();
    landed.truncate(MAX_LANDED);
    Ok((workspace.rebase_onto(tip, base, name)?, landed))
}

fn carried(commit: &Oid, landed: Vec<String>, joined: Joined) -> Carried {
    Carried {
        commit: commit.clone(),
        tree: joined.tree,
        landed,
        conflicts: joined.conflicts,
        remarks: joined.remarks,
    }
}

/// Frees a worktree whose turn is over. If somebody else ended that turn, its work is shelved now.
pub fn put_away(worktree: &PooledWorktree, goal: &GoalState, snapshot: &Snapshot) -> Result<()> {
    let ctx = &worktree.ctx;
    let Some(laid) = worktree.record(goal).turn else {
        return Ok(());
    };
    if !laid.is_shelved {
        ctx.workspace()?.return_head_to(&laid.head)?;
        let code = snapshots::observe_and_keep(ctx, goal)?;
        if is_latest_work(ctx, snapshot, goal, &laid)? {
            shelf::keep(ctx, goal, laid.turn, &code, Leaving::Unfinished)?;
        }
    }
    let mut record = worktree.record(goal);
    if record.turn.take().is_some_and(|laid| !laid.is_shelved) {
        // Nothing is known of what that turn installed.
        record.set_up = None;
    }
    worktree.save(&record)
}

/// False if the todo has had another turn since, whose work must stay on the shelf.
fn is_latest_work(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    laid: &LaidOut,
) -> Result<bool> {
    let state = &goal.todo(laid.todo)?.state;
    let links = last_n(&state.turns, 1);
    let last: Vec<Receipt> = ctx.store.records(&snapshot.version, &goal.goal.id, links)?;
    Ok(state.claim.is_none()
        && state.branch.landing.is_none()
        && state.branch.merges.is_none()
        && state.branch.generation == laid.generation
        && last.iter().all(|receipt| receipt.turn == laid.turn))
}
