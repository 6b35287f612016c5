//! The finished work that the code under review lacks, file by file.
//!
//! The audit asks only whether anything is left of a todo's work. A review must also notice one file
//! that was never added, or one commit that was not picked.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::kernel::GoalState;
use crate::kernel::code::coverage::{PathContent, PathEdit};
use crate::kernel::code::presence::Comparer;
use crate::kernel::code::recorded::RecordedTurn;
use crate::kernel::code::work::{self, RecordedDiff};
use crate::kernel::goal::missing_work;
use crate::model::{Change, Status, TodoId};

/// The work of each todo of this goal that is done, unless it was reverted or given up on purpose.
/// `turns` are those of all goals, in the order in which they ended.
pub fn finished_work(goal: &GoalState, turns: &[RecordedTurn]) -> Vec<(TodoId, Vec<Change>)> {
    if goal.discards_work() {
        return vec![];
    }
    let mut reverted: HashSet<TodoId> = HashSet::new();
    let mut diffs: HashMap<TodoId, Vec<RecordedDiff>> = HashMap::new();
    for turn in turns {
        reverted.extend(&turn.last_receipt().work.reverted_todos);
        let its_diffs = RecordedDiff::among(turn.evidence.iter().cloned());
        diffs.entry(turn.opened.todo).or_default().extend(its_diffs);
    }
    let mut finished = vec![];
    for todo in goal.todos.matching(|todo| todo.status == Status::Done) {
        // What a merge brought in is the base's work.
        let is_expected = todo.state.branch.merges.is_none()
            && !reverted.contains(&todo.id)
            && !missing_work::is_given_up(goal, todo);
        if is_expected && let Some(diffs) = diffs.get(&todo.id) {
            finished.push((todo.id, work::net_work(diffs)));
        }
    }
    finished
}

/// One path's recorded edits, and what the head has there.
pub struct PathAtHead<'a> {
    edits: &'a [PathEdit<'a>],
    content: PathContent,
    /// The results of those edits from which later ones lead on to the head's content.
    led_to_it: BTreeSet<&'a PathContent>,
}

impl<'a> PathAtHead<'a> {
    /// `edits` are oldest first.
    pub fn new(edits: &'a [PathEdit<'a>], content: PathContent) -> Self {
        let mut owners: Vec<&Change> = vec![];
        owners.extend(
            edits
                .iter()
                .filter(|it| it.turn.is_none())
                .map(|it| it.change),
        );
        let mut reached = BTreeSet::from([&content]);
        let mut led_to_it = BTreeSet::new();
        for edit in edits.iter().rev().filter(|edit| edit.turn.is_some()) {
            // The owner's edits have no place in the order, so they may come between any two.
            while let Some(next) = owners.iter().position(|it| reached.contains(&it.after)) {
                reached.insert(&owners.swap_remove(next).before);
            }
            if reached.contains(&edit.change.after) {
                reached.insert(&edit.change.before);
                led_to_it.insert(&edit.change.after);
            }
        }
        Self {
            edits,
            content,
            led_to_it,
        }
    }

    /// Whether the head lacks this part of a todo's work, although no later edit took it away.
    pub fn lacks(&self, part: &Change, lines: Comparer) -> bool {
        if self.led_to_it.contains(&part.after) {
            return false;
        }
        let made_it = |edit: &PathEdit| edit.turn.is_some() && edit.change.after == part.after;
        let made_at = self.edits.iter().rposition(made_it).map_or(0, |it| it + 1);
        let (so_far, later) = self.edits.split_at(made_at);
        let is_an_older_version = so_far
            .iter()
            .any(|edit| edit.turn.is_some() && edit.change.before == self.content);
        if !is_an_older_version && !lines.is_gone(part, self.content.as_ref()) {
            return false;
        }
        let owners = so_far.iter().filter(|edit| edit.turn.is_none());
        let took_it_away = |edit: &PathEdit| {
            let Change { before, after, .. } = edit.change;
            // After a rebase, the contents in between may not be in this clone.
            let is_unreadable = |content: &_| (lines.read)(&part.path, content).is_none();
            let may_lack_it = lines.is_gone(part, after.as_ref())
                || (!is_an_older_version && after.iter().any(is_unreadable));
            edit.settled && may_lack_it && !lines.is_gone(part, before.as_ref())
        };
        !later.iter().chain(owners).any(took_it_away)
    }
}

/// Whether the base once had this part, so that what became of it is no matter of the range.
/// `versions` are what its path held in the base's history, newest first.
pub fn was_in_the_base(part: &Change, versions: &[PathContent]) -> bool {
    let Some(with_it) = versions.iter().position(|it| *it == part.after) else {
        return false;
    };
    versions[with_it..].contains(&part.before)
}

#[cfg(test)]
mod tests {
    use super::{PathAtHead, was_in_the_base};
    use crate::kernel::code::coverage::PathEdit;
    use crate::kernel::code::presence::tests::{COMPARER, change, file};
    use crate::model::{Id, TurnId};

    #[test]
    fn a_part_is_lacking_unless_it_is_there_or_a_recorded_edit_took_it() {
        let part = change("f", "a/b", "x/a/b");
        // A later edit, whether a turn made it, and what the head has.
        let cases = [
            (("x/a/b", "x/a/b/y"), true, "x/a/b/y", false),
            (("x/a/b", "x/a/b/y"), true, "a/b", true),
            (("x/a/b", "x/a/b/y"), true, "a/b/y", true),
            (("x/a/b", "x/a/b/y"), true, "x/a/c/b/y", false),
            (("a/b", "a/b/y"), true, "a/b/y", true),
            (("a/b", "a/b/y"), true, "x/a/b/y", false),
            (("x/a/b", "a/b"), true, "a/b", false),
            (("x/a/b", "a/b"), true, "a/b/c", false),
            (("x/a/b", "a/b"), false, "a/b", false),
        ];
        for ((before, after), is_a_turns, head, expected) in cases {
            let later = change("f", before, after);
            let edit = |change, is_a_turns: bool| PathEdit {
                change,
                turn: is_a_turns.then(|| TurnId::from_bits(1)),
                settled: true,
                landed: false,
            };
            let mut edits = vec![edit(&part, true), edit(&later, is_a_turns)];
            edits.sort_by_key(|it| it.turn.is_some());
            let lacks = PathAtHead::new(&edits, file(head)).lacks(&part, COMPARER);
            assert_eq!(lacks, expected, "{later:?}, then {head}");
        }
    }

    #[test]
    fn the_time_before_a_file_was_made_is_not_its_deletion() {
        let made = [file("a"), None];
        assert!(!was_in_the_base(&change("f", "a", ""), &made));
        assert!(was_in_the_base(&change("f", "", "a"), &made));
    }
}
