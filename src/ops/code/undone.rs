//! Finds the earlier work that a turn has taken away: a finished todo's, or an uncommitted edit
//! that no turn made. `kernel::code::work` has the rules.
//!
//! This runs at the end of every turn, and a goal may have thousands of finished todos. So it first
//! looks for a sign of loss, and reads a todo's diffs only if it finds one.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::kernel::code::presence::Comparer;
use crate::kernel::code::scope;
use crate::kernel::code::work::{self, RecordedDiff, UndoneWork, change_at};
use crate::kernel::turn::OpenTurn;
use crate::kernel::{GoalState, State};
use crate::model::OutOfScopeChange;
use crate::model::{Change, Code, Content, RepoPath, Status, Todo, TodoId};
use crate::ops::code::recorded;
use crate::ops::{Context, Result};
use crate::store::Snapshot;

/// How many of the latest finished todos are looked at. The audit looks at all of them.
const MAX_TODOS: usize = 200;
/// Of those, how many whose work is in a file that the turn changed.
const MAX_COMPARED: usize = 25;

/// `changes` are the turn's own, sorted by path. `start` is the code at its claim.
pub fn by_turn(
    ctx: &Context,
    snapshot: &Snapshot,
    open: OpenTurn,
    start: &Code,
    changes: &[Change],
    now: &Code,
) -> Result<Vec<UndoneWork>> {
    if changes.is_empty() || open.goal.discards_work() {
        return Ok(vec![]);
    }
    let workspace = ctx.workspace()?;
    let inherited = scope::inherited(&snapshot.state, open.todo, open.claim);
    // A reset by an earlier turn counts for as long as its loss is left behind.
    let was_reset = LazyCell::new(|| {
        let mut losses = inherited.iter().filter(|left| left.undoes);
        losses.any(|left| change_at(changes, &left.change.path).is_some())
            || workspace.was_reset_since(open.claim, start, now)
    });
    let lines = Comparer {
        read: &|path, content| workspace.text_at(path, content),
        was_reset: &|| *was_reset,
    };
    let committed = workspace.committed(start.at.head.as_ref())?;
    // A path that cannot be read counts as absent, and so as nobody's work.
    let at_head = |path: &RepoPath| workspace.content(&committed, path).ok().flatten();
    let content_now = |path: &RepoPath| workspace.content(now, path).ok().flatten();

    let mut suspects = todos_with_a_lost_sample(open.goal, changes, lines);
    let mut undone = vec![];
    let mut wiped = wiped_uncommitted(start, changes, &at_head, lines);
    let committed_strays = committed_strays(&inherited, start);
    wiped.retain(|edit| !committed_strays.contains(&edit.path));
    if !wiped.is_empty() {
        let diffs = recorded::of_all_goals(ctx, snapshot)?;
        for edit in &wiped {
            let of_this_path = diffs
                .iter()
                .filter(|diff| diff.change_at(&edit.path).is_some());
            suspects.extend(of_this_path.filter_map(|diff| diff.todo));
            let by_hand = [part_that_no_turn_made(&snapshot.state, edit, &diffs)];
            if by_hand[0].before != by_hand[0].after
                && let Some(restore) = work::takes_away(&by_hand, changes, &content_now, lines)
            {
                undone.push(UndoneWork {
                    todo: None,
                    restore,
                });
            }
        }
    }

    let mut finished = vec![];
    for id in suspects {
        let (goal, todo) = snapshot.state.find_todo(None, id.into())?;
        if todo.state.status == Status::Done && id != open.todo.id {
            finished.push((goal, todo));
        }
    }
    finished.sort_by_key(|(_, todo)| (todo.state.closed_at, todo.rank));
    for (goal, todo) in finished {
        let its_work = work::net_work(&recorded::diffs(ctx, snapshot, goal, &todo.state.evidence)?);
        if let Some(restore) = work::takes_away(&its_work, changes, &content_now, lines) {
            let todo = Some(todo.id);
            undone.push(UndoneWork { todo, restore });
        }
    }
    // A file that the work had removed has come back as HEAD has it, not as it was then.
    for change in undone.iter_mut().flat_map(|work| &mut work.restore) {
        if change.after.is_none()
            && let Some(committed) = at_head(&change.path)
        {
            change.before = Some(committed);
        }
    }
    Ok(undone)
}

fn todos_with_a_lost_sample(
    goal: &GoalState,
    changes: &[Change],
    lines: Comparer,
) -> BTreeSet<TodoId> {
    let entries = goal.todos.entries().iter();
    let mut done: Vec<_> = entries
        .filter(|it| it.summary().status == Status::Done)
        .collect();
    if done.len() > MAX_TODOS {
        done.select_nth_unstable_by_key(MAX_TODOS, |it| Reverse(it.summary().closed_at));
        done.truncate(MAX_TODOS);
    }
    done.sort_by_key(|it| Reverse((it.summary().closed_at, it.summary().rank)));

    let with_its_change = |todo: &Todo| {
        let sample = todo.state.sample_change.as_deref()?;
        Some((todo.id, sample.clone(), change_at(changes, &sample.path)?))
    };
    done.into_iter()
        .filter_map(|entry| with_its_change(entry.todo()))
        .take(MAX_COMPARED)
        .filter(|(_, sample, change)| lines.is_gone(sample, change.after.as_ref()))
        .map(|(id, ..)| id)
        .collect()
}

/// The paths in which an earlier turn left a change out of scope, and committed it. The turn's
/// changes start from before that commit, which must not be taken for an uncommitted edit.
fn committed_strays<'a>(
    inherited: &[&'a OutOfScopeChange],
    start: &Code,
) -> BTreeSet<&'a RepoPath> {
    let mut paths: BTreeSet<&RepoPath> = inherited.iter().map(|left| &left.change.path).collect();
    for left in inherited {
        if left.undoes || change_at(&start.changes, &left.change.path).is_some() {
            paths.remove(&left.change.path);
        }
    }
    paths
}

/// The uncommitted edits, each from HEAD to what the file held, that the turn has put back.
fn wiped_uncommitted(
    start: &Code,
    changes: &[Change],
    at_head: &dyn Fn(&RepoPath) -> Option<Content>,
    lines: Comparer,
) -> Vec<Change> {
    let mut wiped = vec![];
    for change in changes {
        let committed = match change_at(&start.changes, &change.path) {
            Some(uncommitted) => uncommitted.before.clone(),
            None => at_head(&change.path),
        };
        let edit = Change {
            path: change.path.clone(),
            before: committed,
            after: change.before.clone(),
        };
        if edit.before != edit.after && lines.is_gone(&edit, change.after.as_ref()) {
            wiped.push(edit);
        }
    }
    wiped
}

/// An uncommitted edit without what turns and checks made on top of it. It changes nothing if they
/// made all of it.
fn part_that_no_turn_made(state: &State, edit: &Change, diffs: &[RecordedDiff]) -> Change {
    let mut known: Vec<&Change> = diffs
        .iter()
        .filter_map(|it| it.change_at(&edit.path))
        .collect();
    for goal in &state.goals {
        known.extend(scope::left_in(goal).map(|left| &left.change));
    }
    work::without_known(edit, known)
}
