//! Work that an agent did just before its claim, and names as evidence.
//!
//! It counts as the turn's if it was made since the goal began, is still in the code, and is not
//! some other todo's already.

use crate::kernel::code::work::change_at;
use crate::kernel::turn::OpenTurn;
use crate::kernel::turn::settle::{ObservedWork, is_within};
use crate::model::{Change, Code, Fact, Goal, Oid, Status};
use crate::ops::code::{recorded, turn_diff};
use crate::ops::{Context, Result};
use crate::store::Snapshot;
use crate::workspace::Workspace;

/// The changes from before the claim that the work's facts name, sorted by path.
pub fn named_by(
    ctx: &Context,
    snapshot: &Snapshot,
    open: OpenTurn,
    work: &ObservedWork,
) -> Result<Vec<Change>> {
    let is_in_the_turn = |fact: &Fact| match fact {
        Fact::File { path } => change_at(&work.turn_diff.changes, path).is_some(),
        _ => false,
    };
    if work.facts.iter().all(is_in_the_turn) {
        return Ok(vec![]);
    }
    let workspace = ctx.workspace()?;
    let at_claim = turn_diff::starting_code(ctx, snapshot, open, &work.turn_diff.code)?;
    let base = start_of_goal(&workspace, &open.goal.goal, &at_claim)?;
    let mut changes = workspace.changes(&workspace.committed(base.as_ref())?, &at_claim)?;

    let mut names: Vec<String> = vec![];
    for fact in work.facts.iter().filter(|fact| !is_in_the_turn(fact)) {
        match fact {
            Fact::File { path } => names.push(path.to_string()),
            // A file that was deleted is only a name.
            Fact::Text { text } => names.push(text.to_string()),
            Fact::Commit { commit }
                if !base
                    .as_ref()
                    .is_some_and(|base| ctx.store.repo.is_ancestor(commit, base)) =>
            {
                let in_commit = workspace.changes_in([commit])?;
                names.extend(in_commit.iter().map(|change| change.path.to_string()));
            }
            _ => {}
        }
    }
    changes.retain(|change| names.iter().any(|name| is_within(&change.path, name)));
    if changes.is_empty() {
        return Ok(changes);
    }

    // The work of a todo that was dropped is free for its replacement to take up.
    let mut diffs = recorded::of_all_goals(ctx, snapshot)?;
    diffs.retain(|diff| {
        let todo = diff
            .todo
            .and_then(|id| snapshot.state.find_todo(None, id.into()).ok());
        todo.is_some_and(|(_, todo)| todo.state.status != Status::Superseded)
    });
    for change in &mut changes {
        let earlier: Vec<&Change> = diffs
            .iter()
            .filter_map(|it| it.change_at(&change.path))
            .collect();
        if earlier.iter().any(|known| known.after == change.after) {
            change.before = change.after.clone();
        } else if let Some(latest) = earlier.last() {
            change.before = latest.after.clone();
        }
    }
    changes.retain(|change| change.before != change.after);
    Ok(changes)
}

/// The commit that the goal began on. A goal that does not name one goes by its time.
fn start_of_goal(workspace: &Workspace, goal: &Goal, at_claim: &Code) -> Result<Option<Oid>> {
    let Some(head) = &at_claim.at.head else {
        return Ok(None);
    };
    if let Some(start) = &goal.start_commit {
        // Where the two have nothing in common, only what is uncommitted counts.
        return Ok(workspace.merge_base(start, head).or(Some(head.clone())));
    }
    Ok(workspace.last_commit_before(head, goal.created_at)?)
}
