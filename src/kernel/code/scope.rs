//! The workspace guard: which of the changes in a worktree are a turn's, and whether it was allowed to make them.

use std::collections::{BTreeMap, BTreeSet};

use crate::kernel::{Board, GoalState, Refusal, State, Tx};
use crate::model::{
    Allows, Change, Claim, Code, Content, Glob, Goal, OutOfScopeChange, PathMatcher, Receipt,
    ReceiptKind, RepoPath, Todo, TodoId, TurnId,
};

const MAX_PATHS_SHOWN: usize = 50;

/// What was seen of a turn's worktree.
#[derive(Clone, Debug)]
pub struct TurnDiff {
    pub turn: TurnId,
    pub code: Code,
    /// Every difference from the code at the claim.
    pub changes: Vec<Change>,
    /// Contents that came with commits pulled or merged in, or that a neighbour's closed turn answered for.
    pub merged_in: Vec<Change>,
    /// Those of `inherited` that were still in place at the claim.
    pub carried_over: Vec<Change>,
}

#[derive(Debug, Default)]
pub struct JudgedChanges {
    pub in_scope: Vec<Change>,
    pub out_of_scope: Vec<Change>,
}

/// Strays that a turn must answer for: those of its todo, and those that its agent left in this worktree.
pub fn inherited<'a>(
    state: &'a State,
    todo: &'a Todo,
    claim: &'a Claim,
) -> impl Iterator<Item = &'a Change> {
    let everywhere = state
        .goals
        .iter()
        .flat_map(|goal| goal.todos.with_out_of_scope_changes())
        .flat_map(|other| &other.state.out_of_scope);
    let own = everywhere
        .filter(|stray| stray.agent == claim.agent && stray.worktree == claim.place.worktree);
    todo.state
        .out_of_scope
        .iter()
        .chain(own)
        .map(|stray| &stray.change)
}

/// The turns that were closed in the claim's worktree while it was open.
pub fn closed_neighbours<'a>(
    state: &'a State,
    claim: &'a Claim,
) -> impl Iterator<Item = (&'a GoalState, &'a Receipt)> {
    let receipts = state
        .goals
        .iter()
        .flat_map(|goal| goal.receipts.iter().map(move |receipt| (goal, receipt)));
    receipts.filter(|(_, receipt)| {
        receipt.kind == ReceiptKind::Closed
            && receipt.worktree == claim.place.worktree
            && receipt.charged_at() > claim.opened_at
    })
}

/// The declared scopes of the claims that overlapped this one in its worktree.
fn neighbours_scopes<'a>(board: &Board<'a>, claim: &'a Claim) -> Vec<&'a Glob> {
    let open = board.state.goals.iter().flat_map(|goal| {
        let beside = goal.claims().filter(|(_, other)| {
            other.turn != claim.turn && other.place.worktree == claim.place.worktree
        });
        beside.map(|(todo, _)| todo).filter(|todo| {
            crate::kernel::turn::lease::Lease::of(goal, todo, board.now)
                .is_some_and(|lease| lease.expires_at > claim.opened_at)
        })
    });
    let closed =
        closed_neighbours(board.state, claim).flat_map(|(_, receipt)| &receipt.write_scope);
    open.flat_map(|todo| &todo.spec.write_scope)
        .chain(closed)
        .collect()
}

type Outcomes<'a> = BTreeSet<(&'a RepoPath, &'a Option<Content>)>;

fn outcomes<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Outcomes<'a> {
    changes
        .into_iter()
        .map(|change| (&change.path, &change.after))
        .collect()
}

fn accepted(state: &State) -> Outcomes<'_> {
    outcomes(
        state
            .goals
            .iter()
            .flat_map(|goal| &goal.permits)
            .flat_map(|permit| match &permit.allows {
                Allows::Paths { changes } => &changes[..],
                _ => &[],
            }),
    )
}

/// `first`, then `second`, as one set of changes.
pub fn compose(first: &[Change], second: &[Change]) -> Vec<Change> {
    let mut by_path: BTreeMap<&RepoPath, Change> = first
        .iter()
        .map(|change| (&change.path, change.clone()))
        .collect();
    for change in second {
        by_path
            .entry(&change.path)
            .and_modify(|earlier| earlier.after = change.after.clone())
            .or_insert_with(|| change.clone());
    }
    by_path
        .into_values()
        .filter(|change| change.before != change.after)
        .collect()
}

pub fn judge(board: &Board, todo: &Todo, turn_diff: &TurnDiff) -> Result<JudgedChanges, Refusal> {
    let mut judged = JudgedChanges::default();
    let changes = compose(&turn_diff.carried_over, &turn_diff.changes);
    let Some(claim) = todo.state.claim.as_deref().filter(|_| !changes.is_empty()) else {
        return Ok(judged);
    };
    let goal = &board.goal.goal;
    let (granted, protected) = (
        PathMatcher::new(&goal.write_scope)?,
        PathMatcher::new(&goal.protect)?,
    );
    let (declared, neighbours) = (
        PathMatcher::new(&todo.spec.write_scope)?,
        PathMatcher::new(neighbours_scopes(board, claim))?,
    );
    let (merged_in, accepted, carried_over) = (
        outcomes(&turn_diff.merged_in),
        accepted(board.state),
        outcomes(&turn_diff.carried_over),
    );
    for change in changes {
        let (path, outcome) = (&change.path, (&change.path, &change.after));
        let allowed = !todo.spec.read_only
            && granted.matches(path)
            && (todo.spec.write_scope.is_empty() || declared.matches(path));
        if merged_in.contains(&outcome) {
            continue;
        } else if accepted.contains(&outcome) {
            // A stray that the owner accepted earlier is no longer anybody's news.
            if !carried_over.contains(&outcome)
                || todo
                    .state
                    .out_of_scope
                    .iter()
                    .any(|stray| stray.change.same_result(&change))
            {
                judged.in_scope.push(change);
            }
        } else if protected.is_touched_by(&change) {
            judged.out_of_scope.push(change);
        } else if claim.byproducts.contains(path)
            || (neighbours.matches(path) && !declared.matches(path))
        {
            continue;
        } else if allowed {
            judged.in_scope.push(change);
        } else {
            judged.out_of_scope.push(change);
        }
    }
    Ok(judged)
}

pub fn refuse_out_of_scope(
    goal: &Goal,
    todo_id: Option<TodoId>,
    out_of_scope: &[Change],
) -> Result<(), Refusal> {
    if out_of_scope.is_empty() {
        return Ok(());
    }
    let protected = PathMatcher::new(&goal.protect)?;
    let (first, others): (Vec<&Change>, Vec<&Change>) = out_of_scope
        .iter()
        .partition(|change| protected.is_touched_by(change));
    let paths: Vec<RepoPath> = first
        .iter()
        .chain(&others)
        .take(MAX_PATHS_SHOWN)
        .map(|change| change.path.clone())
        .collect();
    let protected_paths = paths.iter().take(first.len()).cloned().collect();
    Err(Refusal::OutOfScope {
        todo_id,
        more: out_of_scope.len() - paths.len(),
        paths,
        protected_paths,
    })
}

/// The owner accepts what a todo changed outside its scope: these contents, and no later ones.
pub fn accept(tx: &mut Tx, id: TodoId, turn_diff: Option<&TurnDiff>) -> Result<(), Refusal> {
    tx.require_owner("accept paths outside the write scope")?;
    let todo = tx.goal().todo(id)?;
    let changes = match turn_diff {
        Some(turn_diff) => judge(&tx.board(), todo, turn_diff)?.out_of_scope,
        None => todo
            .state
            .out_of_scope
            .iter()
            .map(|stray| stray.change.clone())
            .collect(),
    };
    if !changes.is_empty() {
        tx.permit(Allows::Paths { changes });
    }
    Ok(())
}

/// Strays that unsettled turns of the goal left, and that the owner has not accepted.
pub fn outstanding<'a>(state: &'a State, goal: &'a GoalState) -> Vec<&'a Change> {
    let accepted = accepted(state);
    let out_of_scope = goal
        .todos
        .with_out_of_scope_changes()
        .flat_map(|todo| &todo.state.out_of_scope)
        .map(|stray| &stray.change);
    out_of_scope
        .filter(|change| !accepted.contains(&(&change.path, &change.after)))
        .collect()
}

/// Forgets the strays that a settled turn has undone or answered for.
pub fn clear(tx: &mut Tx, settled: TodoId, turn_diff: &TurnDiff) -> Result<(), Refusal> {
    let worktree = tx.caller.place.worktree.clone();
    let is_cleared = |todo: TodoId, stray: &OutOfScopeChange| {
        (todo == settled && stray.worktree == worktree)
            || turn_diff.carried_over.contains(&stray.change)
    };
    let affected = tx.goal().todos.with_out_of_scope_changes().filter(|todo| {
        todo.state
            .out_of_scope
            .iter()
            .any(|stray| is_cleared(todo.id, stray))
    });
    for id in affected.map(|todo| todo.id).collect::<Vec<_>>() {
        tx.edit(id)?
            .state
            .out_of_scope
            .retain(|stray| !is_cleared(id, stray));
    }
    Ok(())
}
