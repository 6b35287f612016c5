//! Reads the diffs that turns have recorded.

use std::collections::BTreeSet;

use crate::kernel::GoalState;
use crate::kernel::code::scope::{self, NewFiles};
use crate::kernel::code::work::RecordedDiff;
use crate::kernel::turn::review;
use crate::model::{Change, Evidence, Link, Receipt, RecordKind, Todo};
use crate::ops::{Context, Result};
use crate::store::Snapshot;

/// The diffs among some evidence, in the order of the links.
pub fn diffs(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    links: &[Link],
) -> Result<Vec<RecordedDiff>> {
    let evidence: Vec<Evidence> = ctx.store.records(&snapshot.version, &goal.goal.id, links)?;
    Ok(RecordedDiff::among(evidence))
}

/// The diffs among some evidence, taken together as one set of changes.
pub fn changes(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    links: &[Link],
) -> Result<Vec<Change>> {
    let mut all = vec![];
    for diff in diffs(ctx, snapshot, goal, links)? {
        all = scope::compose(&all, &diff.changes);
    }
    Ok(all)
}

/// Every diff of a goal, oldest first. This reads all its evidence, so an ordinary turn avoids it.
pub fn of_goal(ctx: &Context, snapshot: &Snapshot, goal: &GoalState) -> Result<Vec<RecordedDiff>> {
    let kind = RecordKind::Evidence;
    let newest_first: Vec<Evidence> =
        ctx.store
            .latest(&snapshot.version, &goal.goal.id, kind, usize::MAX)?;
    Ok(RecordedDiff::among(newest_first.into_iter().rev()))
}

/// Every diff of every goal, oldest first. Goals share a worktree, so any may explain a file.
pub fn of_all_goals(ctx: &Context, snapshot: &Snapshot) -> Result<Vec<RecordedDiff>> {
    let mut all = vec![];
    for goal in &snapshot.state.goals {
        all.extend(of_goal(ctx, snapshot, goal)?);
    }
    all.sort_by_key(|diff| diff.at);
    Ok(all)
}

/// The todo's diffs since it was last completed or undone. One that was opened again needs new work.
pub fn since_last_completion(
    ctx: &Context,
    snapshot: &Snapshot,
    goal: &GoalState,
    todo: &Todo,
) -> Result<Vec<RecordedDiff>> {
    let turns: Vec<Receipt> =
        ctx.store
            .records(&snapshot.version, &goal.goal.id, &todo.state.turns)?;
    diffs(
        ctx,
        snapshot,
        goal,
        review::unaccepted_evidence(todo, &turns),
    )
}

/// The files that these diffs created. A file that was deleted and written anew is not new.
pub fn new_files(oldest_first: &[RecordedDiff]) -> NewFiles {
    let mut seen = BTreeSet::new();
    let mut new = NewFiles::default();
    for diff in oldest_first {
        for change in &diff.changes {
            if seen.insert(&change.path) && change.before.is_none() {
                let list = if diff.by_check {
                    &mut new.by_checks
                } else {
                    &mut new.by_turns
                };
                list.insert(change.path.clone());
            }
        }
    }
    new
}
