//! Sorting a worktree's changes into those in a turn's scope, those out of it, and other people's.
//!
//! Several turns can be open in one worktree, and git does not say who changed a file. A turn's
//! neighbours are the other turns that were open in its worktree while it was. A change in a scope
//! that a neighbour declared is taken to be the neighbour's, and is judged when that turn ends.

use crate::kernel::code::scope::{PathContents, TurnDiff, compose};
use crate::kernel::turn::lease::Lease;
use crate::kernel::{Board, GoalState, Refusal, State};
use crate::model::{Change, Claim, Glob, PathMatcher, Receipt, ReceiptKind, Todo};

/// A turn's changes. Those that are other people's are in neither list.
#[derive(Debug, Default)]
pub struct JudgedChanges {
    pub in_scope: Vec<Change>,
    pub out_of_scope: Vec<Change>,
}

/// Judges what the todo's open turn has changed, together with what it inherited.
pub fn judge(board: &Board, todo: &Todo, turn_diff: &TurnDiff) -> Result<JudgedChanges, Refusal> {
    let mut judged = JudgedChanges::default();
    let Some(claim) = todo.state.claim.as_deref() else {
        return Ok(judged);
    };
    let changes = compose(&turn_diff.carried_over, &turn_diff.changes);
    if changes.is_empty() {
        return Ok(judged);
    }
    let goal = &board.goal.goal;
    let guard = Guard {
        todo,
        claim,
        goal_scope: PathMatcher::new(&goal.write_scope)?,
        protected: PathMatcher::new(&goal.protect)?,
        todo_scope: PathMatcher::new(&todo.spec.write_scope)?,
        neighbours_scopes: PathMatcher::new(neighbours_scopes(board, claim))?,
        merged_in: PathContents::of(&turn_diff.merged_in),
        accepted: PathContents::accepted(board.state),
        carried_over: PathContents::of(&turn_diff.carried_over),
    };
    for change in changes {
        match guard.rule_on(&change) {
            Ruling::InScope => judged.in_scope.push(change),
            Ruling::OutOfScope => judged.out_of_scope.push(change),
            Ruling::NotThisTurns => {}
        }
    }
    Ok(judged)
}

enum Ruling {
    InScope,
    OutOfScope,
    NotThisTurns,
}

/// All that one turn's changes are judged by.
struct Guard<'a> {
    todo: &'a Todo,
    claim: &'a Claim,
    goal_scope: PathMatcher<'a>,
    protected: PathMatcher<'a>,
    /// Matches nothing if the todo declared no scope.
    todo_scope: PathMatcher<'a>,
    neighbours_scopes: PathMatcher<'a>,
    merged_in: PathContents<'a>,
    accepted: PathContents<'a>,
    carried_over: PathContents<'a>,
}

impl Guard<'_> {
    /// The order matters: only a merge or the owner can excuse a change to a protected path.
    fn rule_on(&self, change: &Change) -> Ruling {
        let path = &change.path;
        if self.merged_in.contains(change) {
            return Ruling::NotThisTurns;
        }
        if self.accepted.contains(change) {
            if self.is_left_by_another_todo(change) {
                return Ruling::NotThisTurns;
            }
            return Ruling::InScope;
        }
        if self.protected.is_touched_by(change) {
            return Ruling::OutOfScope;
        }
        let is_declared = self.todo_scope.matches(path);
        let is_neighbours = self.neighbours_scopes.matches(path) && !is_declared;
        if is_neighbours || self.claim.byproducts.contains(path) {
            return Ruling::NotThisTurns;
        }
        let spec = &self.todo.spec;
        let todo_allows = !spec.read_only && (spec.write_scope.is_empty() || is_declared);
        if todo_allows && self.goal_scope.matches(path) {
            Ruling::InScope
        } else {
            Ruling::OutOfScope
        }
    }

    /// Whether the turn only inherited this change, from its agent's work on another todo.
    fn is_left_by_another_todo(&self, change: &Change) -> bool {
        let mut left_by_this_todo = self.todo.state.out_of_scope.iter();
        self.carried_over.contains(change)
            && !left_by_this_todo.any(|left| left.change.same_result(change))
    }
}

/// The closing receipts of the turns that ended in the claim's worktree while it was open, each
/// with its goal.
pub fn closed_neighbours<'a>(
    state: &'a State,
    claim: &'a Claim,
) -> impl Iterator<Item = (&'a GoalState, &'a Receipt)> {
    state
        .goals
        .iter()
        .flat_map(|goal| goal.receipts.iter().map(move |receipt| (goal, receipt)))
        .filter(|(_, receipt)| {
            receipt.kind == ReceiptKind::Closed
                && receipt.worktree == claim.place.worktree
                && receipt.charged_at() > claim.opened_at
        })
}

/// The scopes that the claim's neighbours declared, in any goal.
fn neighbours_scopes<'a>(board: &Board<'a>, claim: &'a Claim) -> Vec<&'a Glob> {
    let mut scopes = vec![];
    for goal in &board.state.goals {
        for (todo, other) in goal.claims() {
            if other.turn == claim.turn || other.place.worktree != claim.place.worktree {
                continue;
            }
            let lease = Lease::of(goal, todo, board.now);
            if lease.is_some_and(|lease| lease.expires_at > claim.opened_at) {
                scopes.extend(&todo.spec.write_scope);
            }
        }
    }
    for (_, receipt) in closed_neighbours(board.state, claim) {
        scopes.extend(&receipt.write_scope);
    }
    scopes
}
