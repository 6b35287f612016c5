//! A todo's work, and whether a later turn or the final code has lost it.
//!
//! The state holds a todo's work as the diffs of its turns. [`net_work`] adds those up. A turn may
//! not take the whole of it away ([`takes_away`]), and the audit looks for it once more
//! ([`is_missing`]). `presence` says what has become of a single change.

use std::collections::BTreeSet;

use crate::kernel::code::presence::{Comparer, Fate};
use crate::model::{Change, Content, Evidence, Fact, RepoPath, Time, TodoId, TurnId};

/// Gives what a path holds in some state of the code.
pub type ContentAt<'a> = &'a dyn Fn(&RepoPath) -> Option<Content>;

/// A piece of evidence that is a diff.
#[derive(Clone, Debug)]
pub struct RecordedDiff {
    pub todo: Option<TodoId>,
    pub turn: Option<TurnId>,
    pub by_check: bool,
    /// It is the todo's work as that landed on its goal's branch.
    pub is_landing: bool,
    pub changes: Vec<Change>,
    pub at: Time,
}

impl RecordedDiff {
    /// The diffs among some evidence, in the same order.
    pub fn among(evidence: impl IntoIterator<Item = Evidence>) -> Vec<Self> {
        let mut diffs = vec![];
        for item in evidence {
            let is_landing = matches!(item.fact, Fact::Landed { .. });
            let (changes, by_check) = match item.fact {
                Fact::Diff { changes, by_check } => (changes, by_check),
                Fact::Landed { changes, .. } if !changes.is_empty() => (changes, false),
                _ => continue,
            };
            diffs.push(Self {
                todo: item.todo,
                turn: item.turn,
                by_check,
                is_landing,
                changes,
                at: item.at,
            });
        }
        diffs
    }

    /// A recorded diff is sorted by path.
    pub fn change_at(&self, path: &RepoPath) -> Option<&Change> {
        change_at(&self.changes, path)
    }
}

/// The change to a path, in a list that is sorted by path.
pub fn change_at<'c>(changes: &'c [Change], path: &RepoPath) -> Option<&'c Change> {
    let index = changes.binary_search_by(|change| change.path.cmp(path));
    changes.get(index.ok()?)
}

/// Earlier work that a turn has taken away.
#[derive(Clone, Debug, PartialEq)]
pub struct UndoneWork {
    /// None for an uncommitted edit that no turn had made.
    pub todo: Option<TodoId>,
    /// What to apply to the worktree in order to get it back.
    pub restore: Vec<Change>,
}

impl UndoneWork {
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.restore.iter().map(|change| &change.path)
    }
}

/// What the agent's diffs add up to, sorted by path, with a check's edits of the same files.
///
/// A path has several changes if other work came between them. One turn can be recorded twice, at
/// a handoff and at its end, and then counts once. A landing stands for all diffs before it.
pub fn net_work(diffs: &[RecordedDiff]) -> Vec<Change> {
    let last_landing = diffs.iter().rposition(|diff| diff.is_landing);
    let diffs = &diffs[last_landing.unwrap_or(0)..];
    let mut all: Vec<&Change> = vec![];
    let mut by_checks: Vec<&Change> = vec![];
    for diff in diffs {
        let list = if diff.by_check {
            &mut by_checks
        } else {
            &mut all
        };
        list.extend(&diff.changes);
    }
    all.sort_by_key(|change| &change.path);

    let mut work: Vec<Change> = vec![];
    for change in all {
        match work.last_mut() {
            Some(last) if last.path == change.path && leads_on(last, change) => {
                last.after = change.after.clone();
            }
            _ => work.push(change.clone()),
        }
        if let Some(last) = work.last_mut() {
            for edit in by_checks.iter().filter(|edit| edit.path == change.path) {
                if edit.before == last.after {
                    last.after = edit.after.clone();
                }
            }
        }
    }
    work.retain(|change| change.before != change.after);
    work
}

/// Whether `next` goes on from `last`, or records it again.
fn leads_on(last: &Change, next: &Change) -> bool {
    next.before == last.after || next.before == last.before || next.after == last.after
}

/// What a path held before those of these changes that led to `content`. They are oldest first.
pub fn before_changes<'c>(
    path: &RepoPath,
    mut content: &'c Option<Content>,
    changes: impl DoubleEndedIterator<Item = &'c Change>,
) -> &'c Option<Content> {
    for change in changes.rev() {
        if change.path == *path && change.after == *content {
            content = &change.before;
        }
    }
    content
}

/// What is left of an edit without the `known` changes that were made on top of it. It changes
/// nothing if they made all of it. They may be in any order.
pub fn without_known(edit: &Change, mut known: Vec<&Change>) -> Change {
    known.retain(|change| change.path == edit.path);
    let mut content = &edit.after;
    while *content != edit.before
        && let Some(position) = known.iter().rposition(|change| change.after == *content)
    {
        content = &known.remove(position).before;
    }
    Change {
        after: content.clone(),
        ..edit.clone()
    }
}

/// Splits some work into sets that each have a path at most once, the oldest changes first.
pub fn in_rounds(work: &[Change]) -> Vec<Vec<Change>> {
    let mut rounds: Vec<Vec<Change>> = vec![];
    for of_one_path in work.chunk_by(|one, next| one.path == next.path) {
        rounds.resize(rounds.len().max(of_one_path.len()), vec![]);
        for (round, change) in rounds.iter_mut().zip(of_one_path) {
            round.push(change.clone());
        }
    }
    rounds
}

/// Whether `later` changes moved a part of some work to another file. Going back to a file that the
/// work itself had removed is no move: that undoes a rename.
pub fn has_moved(work: &[Change], part: &Change, later: &[Change], lines: Comparer) -> bool {
    let removed: BTreeSet<&RepoPath> = work
        .iter()
        .filter(|it| it.after.is_none())
        .map(|it| &it.path)
        .collect();
    let onward = later
        .iter()
        .filter(|change| !removed.contains(&change.path));
    lines.has_moved(part, onward)
}

/// The parts of some work that were there before a turn, and that it neither kept, rewrote nor
/// moved. `changes` are the turn's, sorted by path.
pub fn lost_parts<'w>(work: &'w [Change], changes: &[Change], lines: Comparer) -> Vec<&'w Change> {
    work.iter()
        .filter(|part| is_lost(work, part, changes, lines))
        .collect()
}

/// As [`lost_parts`], for one part of the work.
pub fn is_lost(work: &[Change], part: &Change, changes: &[Change], lines: Comparer) -> bool {
    change_at(changes, &part.path).is_some_and(|change| {
        lines.is_gone(part, change.after.as_ref())
            && !lines.is_gone(part, change.before.as_ref())
            && !has_moved(work, part, changes, lines)
    })
}

/// If a turn takes away all that was left of some work, this gives the changes that restore it.
/// `now` is the code that the turn leaves.
pub fn takes_away(
    work: &[Change],
    changes: &[Change],
    now: ContentAt,
    lines: Comparer,
) -> Option<Vec<Change>> {
    let is_gone = |part: &Change| lines.is_gone(part, now(&part.path).as_ref());
    if !work.iter().all(is_gone) {
        return None;
    }
    let lost = lost_parts(work, changes, lines);
    if lost.is_empty()
        || work
            .iter()
            .any(|part| has_moved(work, part, changes, lines))
    {
        return None;
    }
    let mut restore: Vec<Change> = vec![];
    for part in lost {
        let change = change_at(changes, &part.path)?;
        if restore.last().is_some_and(|last| last.path == part.path) {
            continue;
        }
        // A file that was deleted has no edits of the turn's to keep.
        let base = change.after.as_ref().and(part.before.clone());
        restore.push(Change {
            path: part.path.clone(),
            before: base,
            after: change.before.clone(),
        });
    }
    Some(restore)
}

/// Whether the code holds nothing of a todo's work. `later` are the diffs of the goal's other
/// todos since, oldest first.
pub fn is_missing(
    work: &[Change],
    later: &[&RecordedDiff],
    now: ContentAt,
    lines: Comparer,
) -> bool {
    !work.is_empty()
        && work
            .iter()
            .all(|part| is_part_missing(part, later, now, lines))
}

fn is_part_missing(
    part: &Change,
    later: &[&RecordedDiff],
    now: ContentAt,
    lines: Comparer,
) -> bool {
    let content = now(&part.path);
    if content == part.after {
        return false;
    }
    let edits: Vec<(&RecordedDiff, &Change)> = later
        .iter()
        .filter_map(|diff| Some((*diff, diff.change_at(&part.path)?)))
        .collect();
    if lines.is_gone(part, content.as_ref()) {
        let has_moved_it = |(diff, _): &(&RecordedDiff, &Change)| {
            let is_still_there = |moved: &&Change| !lines.is_gone(moved, now(&moved.path).as_ref());
            lines.has_moved(part, diff.changes.iter().filter(is_still_there))
        };
        return !edits.iter().any(has_moved_it);
    }
    // What stands in its place may come from turns in another worktree, which never had it.
    let mut content = &content;
    for (_, edit) in edits.iter().rev() {
        if edit.after == *content && *content != part.after {
            content = &edit.before;
        }
    }
    lines.is_gone(part, content.as_ref()) && !has_lines_of(part, now, lines)
}

fn has_lines_of(part: &Change, now: ContentAt, lines: Comparer) -> bool {
    lines.fate(part, now(&part.path).as_ref()) == Fate::Present
}

#[cfg(test)]
mod tests {
    use super::{RecordedDiff, is_missing, net_work, takes_away};
    use crate::kernel::code::presence::tests::{COMPARER, change, file};
    use crate::model::{Change, RepoPath, Time};

    fn diff(changes: &[Change], by_check: bool) -> RecordedDiff {
        RecordedDiff {
            todo: None,
            turn: None,
            by_check,
            is_landing: false,
            changes: changes.to_vec(),
            at: Time::default(),
        }
    }

    #[test]
    fn the_diffs_of_a_todo_add_up() {
        let step = |before, after| diff(&[change("f", before, after)], false);
        let formatted = diff(&[change("f", "b", "B"), change("lock", "1", "2")], true);
        for (diffs, expected) in [
            (vec![step("a", "b"), step("b", "c")], vec![("a", "c")]),
            (vec![step("a", "b"), step("a", "c")], vec![("a", "c")]),
            (vec![step("a", "b"), step("b", "a")], vec![]),
            (vec![formatted.clone(), step("a", "b")], vec![("a", "B")]),
            (
                vec![step("a", "b"), formatted, step("B", "c")],
                vec![("a", "c")],
            ),
            (
                vec![step("a", "b"), step("x", "y")],
                vec![("a", "b"), ("x", "y")],
            ),
        ] {
            let expected: Vec<Change> = expected
                .into_iter()
                .map(|(before, after)| change("f", before, after))
                .collect();
            assert_eq!(net_work(&diffs), expected);
        }
    }

    #[test]
    fn only_the_loss_of_the_whole_is_taking_work_away() {
        let work = [change("f", "a", "a/x"), change("g", "", "new")];
        let unedit = change("f", "a/x", "a");
        let delete = change("g", "new", "");
        for (changes, is_taken) in [
            (vec![unedit.clone(), delete.clone()], true),
            (vec![unedit.clone()], false),
            (vec![change("f", "a/x", "a/y"), delete.clone()], false),
            (vec![unedit, delete, change("h", "", "new")], false),
        ] {
            let now = |path: &RepoPath| {
                let mut newest_first = changes.iter().chain(&work);
                newest_first.find(|it| it.path == *path)?.after.clone()
            };
            let restore = takes_away(&work, &changes, &now, COMPARER);
            assert_eq!(restore, is_taken.then(|| work.to_vec()), "{changes:?}");
        }
    }

    #[test]
    fn work_is_missing_unless_it_is_there_or_later_work_built_on_it() {
        let work = [change("f", "a", "a/x")];
        for (case, later, now, expected) in [
            ("kept", vec![], "a/x/y", false),
            ("reset", vec![], "a", true),
            ("rewritten", vec![change("f", "a/x", "a/y")], "a/y", false),
            ("never merged", vec![change("f", "a", "a/y")], "a/y", true),
            ("merged", vec![change("f", "a", "a/y")], "a/x/y", false),
            ("deleted", vec![change("f", "a/x", "")], "", true),
        ] {
            let later = diff(&later, false);
            let found = is_missing(&work, &[&later], &|_| file(now), COMPARER);
            assert_eq!(found, expected, "{case}");
        }
    }

    #[test]
    fn work_that_was_moved_is_looked_for_in_its_new_place() {
        let work = [change("f", "a", "a/x")];
        let moved = change("g", "", "a/x");
        let rename = diff(&[change("f", "a/x", ""), moved.clone()], false);
        let kept = |path: &RepoPath| file(if *path == moved.path { "a/x" } else { "" });
        assert!(!is_missing(&work, &[&rename], &kept, COMPARER));
        assert!(is_missing(&work, &[&rename], &|_| None, COMPARER));
    }
}
