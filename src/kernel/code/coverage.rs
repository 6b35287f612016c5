//! Whether turns account for a changed path.
//!
//! Each recorded edit leads from one content of the path to another. The path is accounted for when
//! such edits lead from what the base has to what the head has, and the last one was settled. Only
//! contents are compared, never commits, so a rebase or a squash does not change the answer. A clean
//! merge is followed by taking one side's edits out again, which must leave the other side.
//!
//! `recorded` gathers the edits from the state, and `review` judges a whole range by its paths.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use crate::kernel::code::presence::{Comparer, Fate};
use crate::model::{Change, Content, TurnId, word_enum};

/// How many of a path's earlier versions a rebase is tried against.
const MAX_REBASE_TRIES: usize = 20;
/// How many of a path's latest edits may end one side of a merge, and how many merges are tried in all.
const MAX_MERGED_EDITS: usize = 20;
const MAX_MERGE_TRIES: usize = 400;

/// What a path holds at some point. None if there is no such file.
pub type PathContent = Option<Content>;

/// `transplant(content, from, onto)` makes the change that led from `from` to `content` again, to
/// `onto`, as a rebase does. It gives None if that cannot be done.
pub type Transplant<'a> = &'a dyn Fn(&Content, &Content, &Content) -> Option<Content>;

/// One recorded change of a path.
#[derive(Clone, Copy, Debug)]
pub struct PathEdit<'a> {
    pub change: &'a Change,
    /// None for a change that the owner accepted or vouched for, or that `loopx setup` made.
    pub turn: Option<TurnId>,
    /// Its turn was settled, or a later turn on the same todo was.
    pub settled: bool,
    /// Its turn ended on a commit of the range, with nothing uncommitted.
    pub landed: bool,
}

word_enum! {
    /// Why a path is not accounted for.
    CoverageGap {
        /// No turn left the content that the head has.
        NoTurn = "no_turn",
        /// A turn left this content, but started from one that nothing explains.
        BuiltUpon = "built_upon",
        /// The turn that left it was never settled.
        Unsettled = "unsettled",
        /// It was put back to what it held before a turn.
        Undone = "undone",
    }
}

/// How far turns account for one changed path.
#[derive(Debug)]
pub struct PathAccount {
    /// From the base to the head.
    pub change: Change,
    /// None if it is accounted for.
    pub gap: Option<CoverageGap>,
    /// The turns whose edits are part of the change.
    pub turns: BTreeSet<TurnId>,
    /// The edits that are part of it, and that were no turn's.
    pub other_edits: BTreeSet<Change>,
}

impl PathAccount {
    /// Where no turn left the head's content, the turns are only those that built on the base's. One
    /// that worked on another branch is told apart by the head having none of its lines.
    pub fn drop_turns_with_no_trace(&mut self, edits: &[PathEdit], lines: Comparer) {
        if self.gap != Some(CoverageGap::NoTurn) {
            return;
        }
        let head = self.change.after.as_ref();
        let mut traced = BTreeSet::new();
        for edit in edits {
            if let Some(turn) = edit.turn.filter(|turn| self.turns.contains(turn))
                && (edit.landed || lines.fate(edit.change, head) == Fate::Present)
            {
                traced.insert(turn);
            }
        }
        self.turns = traced;
    }
}

/// Whether a turn of the range changed this content, and neither a turn nor the owner has brought
/// it back since.
pub fn is_undone(content: &PathContent, edits: &[PathEdit]) -> bool {
    let newest_first = edits.iter().rev();
    let since_last_left: Vec<&PathEdit> = newest_first
        .take_while(|edit| edit.change.after != *content)
        .collect();
    let changed_it =
        |edit: &&PathEdit| edit.landed && edit.settled && edit.change.before == *content;
    // The owner's edits have no place in the order, so they are known by what they start from.
    let is_owners_revert = |edit: &PathEdit| {
        let mut later_contents = since_last_left.iter().map(|it| &it.change.after);
        edit.turn.is_none()
            && edit.change.after == *content
            && later_contents.any(|later| *later == edit.change.before)
    };
    since_last_left.iter().any(changed_it) && !edits.iter().any(is_owners_revert)
}

/// Whether one commit's change is made of recorded edits, as they were or rebased.
pub fn is_made_of(change: &Change, edits: &[PathEdit], transplant: Transplant) -> bool {
    if edits
        .iter()
        .any(|edit| edit.settled && edit.change == change)
    {
        return true;
    }
    let trace = PathHistory::new(edits, &[], &|_, _, _| None).trace_back(change);
    if trace.reaches_base && trace.last_edits.iter().any(|edit| edit.settled) {
        return true;
    }
    let is_rebased = |edit: &PathEdit| {
        let (Some(from), Some(content)) = (&edit.change.before, &edit.change.after) else {
            return false;
        };
        let (Some(onto), Some(result)) = (&change.before, &change.after) else {
            return false;
        };
        edit.settled && transplant(content, from, onto).as_ref() == Some(result)
    };
    edits.iter().rev().take(MAX_REBASE_TRIES).any(is_rebased)
}

/// Accounts for one change.
///
/// `edits` are the path's, oldest first. `earlier` is what the path held in the base's history,
/// newest first: a turn may have started from one of those, before its branch was rebased.
pub fn account(
    change: &Change,
    edits: &[PathEdit],
    mut earlier: &[PathContent],
    transplant: Transplant,
) -> PathAccount {
    // If the change puts back a version from the base's history, the turn that first made that
    // version would seem to account for it. So that history is not used.
    if earlier.contains(&change.after) {
        earlier = &[];
    }
    let trace = PathHistory::new(edits, earlier, transplant).trace_back(change);
    let gap = if is_undone(&change.after, edits) {
        Some(CoverageGap::Undone)
    } else if trace.last_edits.is_empty() {
        Some(CoverageGap::NoTurn)
    } else if !trace.last_edits.iter().any(|edit| edit.settled) {
        Some(CoverageGap::Unsettled)
    } else if !trace.reaches_base {
        Some(CoverageGap::BuiltUpon)
    } else {
        None
    };
    let mut turns = trace.turns;
    if gap == Some(CoverageGap::NoTurn) {
        // Turns may have worked on it before somebody else did.
        turns.extend(turns_that_built_on(&change.before, edits));
    }
    PathAccount {
        change: change.clone(),
        gap,
        turns,
        other_edits: trace.other_edits,
    }
}

/// The turns whose edits lead on from a content, directly or through each other.
fn turns_that_built_on(start: &PathContent, edits: &[PathEdit]) -> Vec<TurnId> {
    let mut reached = BTreeSet::from([start]);
    let mut turns = vec![];
    for edit in edits {
        if reached.contains(&edit.change.before) {
            reached.insert(&edit.change.after);
            turns.extend(edit.turn);
        }
    }
    turns
}

/// All that is known of one path, for following its edits backwards.
struct PathHistory<'a> {
    edits: &'a [PathEdit<'a>],
    /// The same edits, by the content that they left.
    by_result: BTreeMap<&'a PathContent, Vec<PathEdit<'a>>>,
    /// The contents from which edits lead to different results.
    forks: BTreeSet<&'a PathContent>,
    earlier: &'a [PathContent],
    transplant: Transplant<'a>,
    merge_tries_left: Cell<usize>,
}

/// A content that is yet to be explained.
struct Unexplained<'a> {
    content: PathContent,
    /// The turns whose edits were taken out to get it, as one side of a merge.
    merged: Vec<TurnId>,
    /// Where the edits must start: the base's content, or an earlier one if there was a rebase.
    base: &'a PathContent,
    /// Whether it stands for the head's content, and not for a step on the way to that.
    is_head: bool,
}

/// What following the edits back from the head's content found.
#[derive(Default)]
struct Trace<'a> {
    /// The edits that left the head's content.
    last_edits: Vec<PathEdit<'a>>,
    /// Whether some chain of edits starts at the base's content, or at an earlier one.
    reaches_base: bool,
    /// The turns of all the edits that were followed.
    turns: BTreeSet<TurnId>,
    other_edits: BTreeSet<Change>,
}

impl<'a> PathHistory<'a> {
    fn new(
        edits: &'a [PathEdit<'a>],
        earlier: &'a [PathContent],
        transplant: Transplant<'a>,
    ) -> Self {
        let mut by_result: BTreeMap<_, Vec<PathEdit>> = BTreeMap::new();
        let mut result_from = BTreeMap::new();
        let mut forks = BTreeSet::new();
        for edit in edits {
            let Change { before, after, .. } = edit.change;
            by_result.entry(after).or_default().push(*edit);
            if result_from
                .insert(before, after)
                .is_some_and(|other| other != after)
            {
                forks.insert(before);
            }
        }
        Self {
            edits,
            by_result,
            forks,
            earlier,
            transplant,
            merge_tries_left: Cell::new(MAX_MERGE_TRIES),
        }
    }

    fn trace_back(&self, change: &'a Change) -> Trace<'a> {
        let mut trace = Trace::default();
        let mut seen = BTreeSet::new();
        let mut pending = vec![Unexplained {
            content: change.after.clone(),
            merged: vec![],
            base: &change.before,
            is_head: true,
        }];
        while let Some(next) = pending.pop() {
            if self.is_a_start(&next.content, next.base) {
                trace.reaches_base = true;
                trace.turns.extend(next.merged);
                continue;
            }
            let is_new = seen.insert((next.base, next.content.clone()));
            if !is_new {
                continue;
            }
            let Some(edits) = self.by_result.get(&next.content) else {
                let originals = self.before_a_rebase(&next);
                if originals.is_empty() {
                    pending.extend(self.before_a_merge(&next));
                }
                pending.extend(originals);
                continue;
            };
            trace.turns.extend(next.merged);
            for edit in edits {
                if next.is_head {
                    trace.last_edits.push(*edit);
                }
                match edit.turn {
                    Some(turn) => trace.turns.insert(turn),
                    None => trace.other_edits.insert(edit.change.clone()),
                };
                pending.push(Unexplained {
                    content: edit.change.before.clone(),
                    merged: vec![],
                    base: next.base,
                    is_head: false,
                });
            }
        }
        trace
    }

    fn is_a_start(&self, content: &PathContent, base: &PathContent) -> bool {
        content == base || self.earlier.contains(content)
    }

    /// What the other side may have been, if this content is a clean merge with some settled edits.
    fn before_a_merge(&self, merge: &Unexplained<'a>) -> Vec<Unexplained<'a>> {
        let mut sides = vec![];
        let Some(content) = &merge.content else {
            return sides;
        };
        let settled = self.edits.iter().enumerate().filter(|(_, it)| it.settled);
        for (position, last) in settled.rev().take(MAX_MERGED_EDITS) {
            let Some(tip) = &last.change.after else {
                continue;
            };
            let line = self.line_to(position);
            let mut merged = merge.merged.clone();
            for (steps, edit) in line.iter().enumerate() {
                merged.extend(edit.turn);
                let may_be_the_fork = steps == 0
                    || steps == line.len() - 1
                    || self.forks.contains(&edit.change.before);
                let Some(fork) = edit.change.before.as_ref().filter(|_| may_be_the_fork) else {
                    continue;
                };
                let Some(tries_left) = self.merge_tries_left.get().checked_sub(1) else {
                    return sides;
                };
                self.merge_tries_left.set(tries_left);
                let other = (self.transplant)(content, tip, fork);
                // With an earlier content of the same line left over, some edits were taken back.
                let is_no_side = other.is_none()
                    || line.iter().any(|it| it.change.before == other)
                    || (merge.is_head && self.is_a_start(&other, merge.base));
                if !is_no_side {
                    sides.push(Unexplained {
                        content: other,
                        merged: merged.clone(),
                        base: merge.base,
                        is_head: merge.is_head,
                    });
                }
            }
        }
        sides
    }

    /// The edit at this position, and then those that led to it, newest first.
    fn line_to(&self, position: usize) -> Vec<&'a PathEdit<'a>> {
        let mut line = vec![&self.edits[position]];
        let mut start = &self.edits[position].change.before;
        for edit in self.edits[..position].iter().rev() {
            if edit.change.after == *start {
                start = &edit.change.before;
                line.push(edit);
            }
        }
        line
    }

    /// The contents that a turn left, and that a rebase may have turned into this one. If it did,
    /// then the same change, made to an earlier version, gives what the turn left.
    fn before_a_rebase(&self, rebased: &Unexplained<'a>) -> Vec<Unexplained<'a>> {
        let (Some(base), Some(content)) = (rebased.base, &rebased.content) else {
            return vec![];
        };
        let mut versions: Vec<&PathContent> = self.earlier.iter().collect();
        versions.retain(|version| *version != rebased.base);
        // The versions that some edit started from are the likeliest, so they are tried first.
        versions.sort_by_cached_key(|version| !self.has_edit_from(version));
        versions.truncate(MAX_REBASE_TRIES);

        let mut originals = vec![];
        for version in versions {
            if let Some(old_base) = version
                && let Some(original) = (self.transplant)(content, base, old_base)
                && let Some((left_by_a_turn, _)) = self.by_result.get_key_value(&Some(original))
            {
                originals.push(Unexplained {
                    content: (*left_by_a_turn).clone(),
                    merged: rebased.merged.clone(),
                    base: version,
                    is_head: rebased.is_head,
                });
            }
        }
        originals
    }

    fn has_edit_from(&self, content: &PathContent) -> bool {
        self.edits.iter().any(|edit| edit.change.before == *content)
    }
}

#[cfg(test)]
mod tests {
    use super::{CoverageGap, PathContent, PathEdit, Transplant, account};
    use crate::model::{Change, Content, Id, RepoPath, TurnId};

    /// A letter stands for a content, and `-` for no file.
    fn content(letter: &str) -> PathContent {
        match letter {
            "-" => None,
            _ => Content::new("100644", letter),
        }
    }

    /// `ab` changes the content `a` to `b`.
    fn change(letters: &str) -> Change {
        Change {
            path: RepoPath::from_bytes(b"f"),
            before: content(&letters[..1]),
            after: content(&letters[1..2]),
        }
    }

    /// After an edit, `?` marks it as unsettled, `!` as landed and `*` as the owner's.
    fn gap(range: &str, edits: &str, earlier: &str, transplant: Transplant) -> Option<CoverageGap> {
        let changes: Vec<Change> = edits.split(' ').map(change).collect();
        let mut recorded = vec![];
        for (text, change) in edits.split(' ').zip(&changes) {
            recorded.push(PathEdit {
                change,
                turn: (!text.ends_with('*')).then(|| TurnId::from_bits(1)),
                settled: !text.ends_with('?'),
                landed: text.ends_with('!'),
            });
        }
        let earlier: Vec<PathContent> = earlier.split_whitespace().map(content).collect();
        account(&change(range), &recorded, &earlier, transplant).gap
    }

    #[test]
    fn edits_must_lead_from_the_base_to_the_head() {
        let cases = [
            ("ac", "ab bc", "", None),
            ("a-", "ab b-", "", None),
            ("-b", "-a ab ba ab", "", None),
            ("ac", "ab? bc", "", None),
            ("xb", "ab", "a", None),
            ("ac", "ab", "", Some(CoverageGap::NoTurn)),
            ("ac", "bc", "", Some(CoverageGap::BuiltUpon)),
            ("ab", "ab?", "", Some(CoverageGap::Unsettled)),
            ("ab", "ab! bc!", "", Some(CoverageGap::Undone)),
            ("ab", "cb* ab! bc!", "", None),
            ("ab", "ab* bc!", "", Some(CoverageGap::Undone)),
            ("ab", "ab! bc", "", None),
            ("cb", "ab bc", "c b a", Some(CoverageGap::BuiltUpon)),
        ];
        for (range, edits, earlier, expected) in cases {
            let found = gap(range, edits, earlier, &|_, _, _| None);
            assert_eq!(found, expected, "{range}: {edits}");
        }
    }

    #[test]
    fn a_merge_counts_if_taking_one_side_out_leaves_the_other() {
        // Taking the edit from `a` to `b` out of `m` leaves `c`.
        let without_b = |merge: &Content, tip: &Content, fork: &Content| {
            let given = [merge, tip, fork].map(|it| it.mode_and_object().1);
            content(if given == ["m", "b", "a"] { "c" } else { "-" })
        };
        let cases = [
            ("am", "ab ac", None),
            ("ad", "ab ac md", None),
            ("am", "ax xb ac", None),
            ("am", "ab? ac", Some(CoverageGap::NoTurn)),
            ("am", "ab ac?", Some(CoverageGap::Unsettled)),
            ("am", "ab", Some(CoverageGap::NoTurn)),
            // Here `m` is `b` with the edit from `c` to `a` taken back.
            ("xm", "xc ca ab", Some(CoverageGap::NoTurn)),
        ];
        for (range, edits, expected) in cases {
            assert_eq!(gap(range, edits, "", &without_b), expected, "{edits}");
        }
    }

    #[test]
    fn a_rebased_edit_counts_if_it_is_the_same_change() {
        // A turn changed `a` to `b`. The base moved on to `c`, and the head has `d`.
        let same_change = gap("cd", "ab", "c a", &|_, _, _| content("b"));
        assert_eq!(same_change, None);
        let other_change = gap("cd", "ab", "c a", &|_, _, _| content("e"));
        assert_eq!(other_change, Some(CoverageGap::NoTurn));
    }
}
