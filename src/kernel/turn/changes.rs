//! Recording what a turn has changed in the caller's worktree.
//!
//! What it was allowed to change becomes evidence. The rest stays with its todo, for a later turn
//! to undo or the owner to accept. So an agent cannot get a change past the guard by releasing the
//! todo and claiming it again.

use std::collections::BTreeSet;

use crate::kernel::code::scope::{self, TurnDiff};
use crate::kernel::code::work::UndoneWork;
use crate::kernel::turn::settle::evidence::{self, GradedFact};
use crate::kernel::{Refusal, Tx};
use crate::model::{Claim, Link, MAX_ITEMS, OutOfScopeChange, RepoPath, Status, TodoId};

pub struct Recorded {
    pub evidence: Vec<Link>,
    /// The first of the paths that the turn was not allowed to change.
    pub refused_paths: Vec<RepoPath>,
}

/// For a turn that has passed the guard. Its diff is stored among its other facts.
pub(super) fn record_settled(
    tx: &mut Tx,
    id: TodoId,
    claim: &Claim,
    turn_diff: &TurnDiff,
    mut facts: Vec<GradedFact>,
) -> Result<Recorded, Refusal> {
    let in_scope = judge(tx, id, claim, turn_diff)?.in_scope;
    if !in_scope.is_empty() {
        let after_the_checks = facts.iter().take_while(|fact| fact.is_check()).count();
        facts.insert(after_the_checks, GradedFact::diff(in_scope));
    }
    let code = tx.add_code(&turn_diff.code);
    let evidence = evidence::add(tx, id, claim.turn, &code, facts)?;
    scope::clear(tx, id, turn_diff)?;
    Ok(Recorded {
        evidence,
        refused_paths: vec![],
    })
}

/// For a turn that is given back, handed on, or judged after its end.
pub(super) fn record_unsettled(
    tx: &mut Tx,
    id: TodoId,
    claim: &Claim,
    turn_diff: &TurnDiff,
) -> Result<Recorded, Refusal> {
    let judged = judge(tx, id, claim, turn_diff)?;
    let undone: BTreeSet<&RepoPath> = turn_diff
        .undone
        .iter()
        .flat_map(UndoneWork::paths)
        .collect();
    let mut undoing = judged.all();
    undoing.retain(|change| undone.contains(&change.path));
    let mut allowed = judged.in_scope;
    allowed.retain(|change| !undone.contains(&change.path));

    let code = tx.add_code(&turn_diff.code);
    let mut evidence = vec![];
    // A todo that is done has its work, and what is found later in some worktree is no part of it.
    if !allowed.is_empty() && tx.goal().todo(id)?.state.status != Status::Done {
        let facts = vec![GradedFact::diff(allowed)];
        evidence = evidence::add(tx, id, claim.turn, &code, facts)?;
    }

    let refused: BTreeSet<&RepoPath> = judged
        .out_of_scope
        .iter()
        .chain(&undoing)
        .map(|change| &change.path)
        .collect();
    let refused_paths = refused.into_iter().take(MAX_ITEMS).cloned().collect();
    let worktree = tx.caller.place.worktree.clone();
    let is_pooled = claim.hosted && tx.goal().goal.branch.is_some();
    let left_behind = &mut tx.edit(id)?.state.out_of_scope;
    // The diff has judged anew all that the todo had left in this worktree. A pooled one is given
    // all of the todo's work, wherever that was done.
    left_behind.retain(|earlier| earlier.worktree != worktree && !is_pooled);
    for (changes, undoes) in [(judged.out_of_scope, false), (undoing, true)] {
        left_behind.extend(changes.into_iter().map(|change| OutOfScopeChange {
            change,
            undoes,
            agent: claim.agent.clone(),
            worktree: worktree.clone(),
        }));
    }
    Ok(Recorded {
        evidence,
        refused_paths,
    })
}

/// Refuses a diff that was made for an earlier turn of the todo.
fn judge(
    tx: &Tx,
    id: TodoId,
    claim: &Claim,
    turn_diff: &TurnDiff,
) -> Result<scope::JudgedChanges, Refusal> {
    if claim.turn != turn_diff.turn {
        return Err(Refusal::Outdated {});
    }
    scope::judge(&tx.board(), tx.goal().todo(id)?, claim, turn_diff)
}
