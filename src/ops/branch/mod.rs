//! The use cases of a goal that owns a branch, and the steps that other use cases take for one.
//! `kernel::branch` has the rules, and `workspace::branch` the git work.
//!
//! - `tip` finds where the branch stands, and `advance` moves it.
//! - `worktree` lends a pooled worktree, and `layout` gives one a todo's code.
//! - `shelf` keeps a todo's unfinished work, and `offer` makes a commit of its finished work.
//! - `conflict` looks at how a turn has resolved its conflicts.
//! - `land` is `branch land`, which runners and `todo complete` also do. `landing` lands one todo.
//! - `update` is `branch update`.
//! - `start` makes the branch, and `retire` removes the worktrees of a goal that is over.
//! - `look` finds a worktree for a command that only looks at the code.
//! - `by_hand` is for an agent that works in a checkout of the branch.
//!
//! Read `landing` first.

pub mod advance;
pub mod by_hand;
pub mod conflict;
mod event;
pub mod land;
mod landing;
pub mod layout;
pub mod look;
pub mod offer;
pub mod retire;
pub mod shelf;
pub mod start;
pub mod tip;
pub mod update;
pub mod worktree;

pub use self::event::{BranchEvent, OnBranchEvent};
use crate::kernel::Refusal;
use crate::kernel::branch::merge::without_a_branch;
use crate::model::{BranchTrouble, GitName, Goal};
use crate::ops::{Context, Error, Result};
use crate::store::{LocalRecord, NotedTrouble, Remote, StoreError};

fn name_of(goal: &Goal) -> Result<&GitName> {
    Ok(goal.branch.as_ref().ok_or_else(without_a_branch)?)
}

/// A ref on the remote to which the goal's branch is pushed. None if it is not pushed.
fn on_remote(ctx: &Context, goal: &Goal, refname: String) -> Result<Option<Remote>> {
    let Some(remote) = &goal.push_branch else {
        return Ok(None);
    };
    if ctx.options.offline {
        return Err(StoreError::Offline.into());
    }
    let name = remote.to_string();
    Ok(Some(Remote { name, refname }))
}

/// The error for a trouble, which is also noted in the clone for `status` to show.
fn in_trouble(ctx: &Context, goal: &Goal, trouble: BranchTrouble) -> Error {
    let branch = match name_of(goal) {
        Ok(branch) => branch.clone(),
        Err(error) => return error,
    };
    let noted = NotedTrouble {
        trouble: trouble.clone(),
        local_tip: ctx.store.repo.read_ref(&branch.branch_ref()).ok().flatten(),
    };
    let record = LocalRecord::BranchTrouble(&goal.id);
    if let Err(error) = ctx.store.local.save(record, &noted) {
        tracing::debug!(%error, "the branch's trouble was not noted");
    }
    Refusal::Branch {
        branch,
        remote: goal.push_branch.clone(),
        trouble: Box::new(trouble),
    }
    .into()
}

/// Forgets the noted trouble, if it is one of those that have passed.
fn end_trouble(ctx: &Context, goal: &Goal, has_passed: fn(&BranchTrouble) -> bool) -> Result<()> {
    let record = LocalRecord::BranchTrouble(&goal.id);
    let noted: Option<NotedTrouble> = ctx.store.local.load(record);
    if noted.is_some_and(|noted| has_passed(&noted.trouble)) {
        ctx.store.local.remove(record)?;
    }
    Ok(())
}
