//! Whether turns account for a changed path.
//!
//! Each recorded edit leads from one content of the path to another. The path is accounted for when
//! such edits lead from what the base has to what the head has, and the last one was settled. Only
//! contents are compared, never commits, so a rebase or a squash does not change the answer.
//!
//! `recorded` gathers the edits from the state, and `review` judges a whole range by its paths.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Change, Content, TurnId, word_enum};

/// How many of a path's earlier versions a rebase is tried against.
const MAX_REBASE_TRIES: usize = 20;

/// What a path holds at some point. None if there is no such file.
pub type PathContent = Option<Content>;

/// `transplant(content, from, onto)` makes the change that led from `from` to `content` again, to
/// `onto`, as a rebase does. It gives None if that cannot be done.
pub type Transplant<'a> = &'a dyn Fn(&Content, &Content, &Content) -> Option<Content>;

/// One recorded change of a path.
#[derive(Clone, Copy, Debug)]
pub struct PathEdit<'a> {
    pub change: &'a Change,
    /// None for a change that the owner accepted, or that `loopx setup` made.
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
}

/// Whether a turn of the range changed this content, and no turn has brought it back since.
pub fn is_undone(content: &PathContent, edits: &[PathEdit]) -> bool {
    let newest_first = edits.iter().rev();
    let mut since_last_left = newest_first.take_while(|edit| edit.change.after != *content);
    since_last_left.any(|edit| edit.landed && edit.settled && edit.change.before == *content)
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
    earlier: &'a [PathContent],
    transplant: Transplant<'a>,
}

/// A content that is yet to be explained.
#[derive(Clone, Copy)]
struct Unexplained<'a> {
    content: &'a PathContent,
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
}

impl<'a> PathHistory<'a> {
    fn new(
        edits: &'a [PathEdit<'a>],
        earlier: &'a [PathContent],
        transplant: Transplant<'a>,
    ) -> Self {
        let mut by_result: BTreeMap<_, Vec<PathEdit>> = BTreeMap::new();
        for edit in edits {
            by_result.entry(&edit.change.after).or_default().push(*edit);
        }
        Self {
            edits,
            by_result,
            earlier,
            transplant,
        }
    }

    fn trace_back(&self, change: &'a Change) -> Trace<'a> {
        let mut trace = Trace::default();
        let mut seen = BTreeSet::new();
        let mut pending = vec![Unexplained {
            content: &change.after,
            base: &change.before,
            is_head: true,
        }];
        while let Some(next) = pending.pop() {
            if next.content == next.base || self.earlier.contains(next.content) {
                trace.reaches_base = true;
                continue;
            }
            let is_new = seen.insert((next.base, next.content));
            if !is_new {
                continue;
            }
            let Some(edits) = self.by_result.get(next.content) else {
                pending.extend(self.before_a_rebase(next));
                continue;
            };
            for edit in edits {
                if next.is_head {
                    trace.last_edits.push(*edit);
                }
                trace.turns.extend(edit.turn);
                pending.push(Unexplained {
                    content: &edit.change.before,
                    base: next.base,
                    is_head: false,
                });
            }
        }
        trace
    }

    /// The contents that a turn left, and that a rebase may have turned into this one. If it did,
    /// then the same change, made to an earlier version, gives what the turn left.
    fn before_a_rebase(&self, rebased: Unexplained<'a>) -> Vec<Unexplained<'a>> {
        let (Some(base), Some(content)) = (rebased.base, rebased.content) else {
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
                    content: left_by_a_turn,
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
    use crate::model::{Change, Content, RepoPath};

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

    /// After an edit, `?` marks it as unsettled and `!` as landed.
    fn gap(range: &str, edits: &str, earlier: &str, transplant: Transplant) -> Option<CoverageGap> {
        let changes: Vec<Change> = edits.split(' ').map(change).collect();
        let mut recorded = vec![];
        for (text, change) in edits.split(' ').zip(&changes) {
            recorded.push(PathEdit {
                change,
                turn: None,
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
            ("ab", "ab! bc", "", None),
            ("cb", "ab bc", "c b a", Some(CoverageGap::BuiltUpon)),
        ];
        for (range, edits, earlier, expected) in cases {
            let found = gap(range, edits, earlier, &|_, _, _| None);
            assert_eq!(found, expected, "{range}: {edits}");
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
