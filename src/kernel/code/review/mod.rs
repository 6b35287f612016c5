//! The rules for reviewing a range of commits: whether it passes, and which turns belong to it.
//!
//! A range passes `review-packet --check` when settled turns account for every changed path, which
//! `coverage` decides path by path. `--strict` asks three more things, each with its module:
//!
//! - `passes`: have the owner's checks passed on exactly this code, and the original tests too?
//! - `lacking`: does the code hold all the finished work?
//! - `standing`: was all the work in it completed, and approved where the goal asks for that?

pub mod lacking;
pub mod passes;
pub mod standing;

use std::collections::HashSet;

use crate::kernel::code::coverage::PathAccount;
use crate::kernel::code::recorded::RecordedTurn;
use crate::model::{Fact, GoalId, Oid, RepoPath, TodoId, TurnId};

/// Whether a range passes, and if not, why.
#[derive(Debug, PartialEq)]
pub enum ReviewVerdict {
    Passed,
    /// The goal began on this commit, which the head cannot be compared with. So nobody can say
    /// what has changed, and finding no changes must not count as a pass.
    UnknownBase(Oid),
    /// No settled turn accounts for the changes to these paths.
    Uncovered(Vec<RepoPath>),
}

/// Judges a range by the accounts of all its changed paths.
pub fn verdict(unknown_base: Option<&Oid>, accounts: &[PathAccount]) -> ReviewVerdict {
    if let Some(commit) = unknown_base {
        return ReviewVerdict::UnknownBase(commit.clone());
    }
    let uncovered: Vec<RepoPath> = accounts
        .iter()
        .filter(|account| account.gap.is_some())
        .map(|account| account.change.path.clone())
        .collect();
    if uncovered.is_empty() {
        ReviewVerdict::Passed
    } else {
        ReviewVerdict::Uncovered(uncovered)
    }
}

/// Picks the turns that made a range. It also picks those of the same goals that left the same code,
/// such as a turn that changed nothing or took another's work out again, and those that reviewed it.
/// `turns` are in the order in which they ended, and `head` is the tree under review.
pub fn turns_of_range<'a>(
    turns: &[&'a RecordedTurn<'a>],
    accounts: &[PathAccount],
    range: &HashSet<&Oid>,
    head: &Oid,
) -> Vec<&'a RecordedTurn<'a>> {
    let credited: HashSet<&TurnId> = accounts.iter().flat_map(|account| &account.turns).collect();
    let made_the_range = |turn: &RecordedTurn| {
        // Uncommitted changes on top of a commit of the range may never have reached it.
        let left_changes_out = turn.ended_dirty() && !turn.changed_nothing();
        let has_landed = turn.evidence.iter().any(
            |item| matches!(&item.fact, Fact::Landed { commit, .. } if range.contains(commit)),
        );
        has_landed || credited.contains(&turn.id) || (turn.ended_on(range) && !left_changes_out)
    };

    let mut trees: HashSet<(&GoalId, &Oid)> = HashSet::new();
    let mut todos: HashSet<TodoId> = HashSet::new();
    for turn in turns.iter().filter(|turn| made_the_range(turn)) {
        todos.insert(turn.opened.todo);
        trees.insert((turn.goal_id(), head));
        for code in turn.opened.code.iter().chain(turn.last_code()) {
            trees.insert((turn.goal_id(), &code.tree));
        }
    }
    let left_the_same_code = |turn: &RecordedTurn| match turn.last_code() {
        Some(code) if trees.is_empty() => code.tree == *head,
        Some(code) => trees.contains(&(turn.goal_id(), &code.tree)),
        None => false,
    };
    // On a goal's branch, the turn that lands holds the work of its todo's earlier ones.
    let led_to_it =
        |turn: &RecordedTurn| turn.goal.goal.branch.is_some() && todos.contains(&turn.opened.todo);
    let judged_it = |turn: &RecordedTurn| {
        let todo = turn.goal.todo(turn.opened.todo).ok();
        let other = todo.and_then(|todo| todo.spec.not_by_author_of);
        (turn.is_review() && todos.contains(&turn.opened.todo))
            || other.is_some_and(|other| todos.contains(&other))
    };

    let mut picked = vec![];
    let mut has_begun = false;
    for &turn in turns {
        let has_made_it = made_the_range(turn);
        has_begun |= has_made_it;
        // An earlier turn with changes has only left the code that the range starts from.
        let took_part = (has_begun || turn.changed_nothing()) && left_the_same_code(turn);
        if has_made_it || took_part || led_to_it(turn) || judged_it(turn) {
            picked.push(turn);
        }
    }
    picked
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{ReviewVerdict, verdict};
    use crate::kernel::code::coverage::{CoverageGap, PathAccount};
    use crate::kernel::testing::{edit, parsed};
    use crate::model::{Oid, RepoPath};

    fn covered(path: &str) -> PathAccount {
        PathAccount {
            change: edit(path),
            gap: None,
            turns: BTreeSet::new(),
            other_edits: BTreeSet::new(),
        }
    }

    fn with_gap(path: &str, gap: CoverageGap) -> PathAccount {
        PathAccount {
            gap: Some(gap),
            ..covered(path)
        }
    }

    fn uncovered(paths: &[&str]) -> ReviewVerdict {
        let paths = paths.iter().map(|path| path.as_bytes());
        ReviewVerdict::Uncovered(paths.map(RepoPath::from_bytes).collect())
    }

    #[test]
    fn a_range_passes_only_if_every_path_is_accounted_for() {
        let cases = [
            ("no change", vec![], ReviewVerdict::Passed),
            (
                "all covered",
                vec![covered("a"), covered("b")],
                ReviewVerdict::Passed,
            ),
            (
                "one changed outside any turn",
                vec![covered("a"), with_gap("b", CoverageGap::NoTurn)],
                uncovered(&["b"]),
            ),
            (
                "every other kind of gap",
                vec![
                    with_gap("a", CoverageGap::BuiltUpon),
                    with_gap("b", CoverageGap::Unsettled),
                    with_gap("c", CoverageGap::Undone),
                ],
                uncovered(&["a", "b", "c"]),
            ),
        ];
        for (name, accounts, expected) in cases {
            assert_eq!(verdict(None, &accounts), expected, "{name}");
        }
    }

    #[test]
    fn a_range_with_an_unknown_base_never_passes() {
        let start: Oid = parsed(&"a".repeat(40));
        let cases = [
            vec![],
            vec![covered("a")],
            vec![with_gap("a", CoverageGap::NoTurn)],
        ];
        for accounts in cases {
            let expected = ReviewVerdict::UnknownBase(start.clone());
            assert_eq!(verdict(Some(&start), &accounts), expected);
        }
    }
}
