//! Whether turns account for a changed path. Only contents are compared, so a rebase or a squash changes nothing.
//!
//! Each recorded edit leads from one content to another. A path is accounted for when such edits lead from what the
//! base has to what the head has.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Change, CommandLine, Content, TurnId, word_enum};

/// How many of a path's earlier versions a rebase is tried against.
const MAX_REBASE_TRIES: usize = 20;

/// One recorded change of a path.
#[derive(Clone, Copy, Debug)]
pub struct Edit<'a> {
    pub change: &'a Change,
    /// None for contents that the owner accepted.
    pub turn: Option<TurnId>,
    pub settled: bool,
    /// The commit that its turn ended on is in the range.
    pub landed: bool,
}

word_enum! {
    /// Why a path is not accounted for.
    Gap {
        NoTurn = "no_turn",
        /// A turn left this content, but started from one that nothing explains.
        BuiltUpon = "built_upon",
        /// The turn that left it was given up.
        Unsettled = "unsettled",
        /// It was put back to what it held before a turn.
        Undone = "undone",
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Account {
    pub gap: Option<Gap>,
    /// The turns that had a hand in it.
    pub turns: BTreeSet<TurnId>,
}

/// Whether a turn of the range changed this content, and no turn has brought it back since.
pub fn is_undone(content: &Option<Content>, edits: &[Edit]) -> bool {
    let mut since_left = edits
        .iter()
        .rev()
        .take_while(|edit| edit.change.after != *content);
    since_left.any(|edit| edit.landed && edit.settled && edit.change.before == *content)
}

/// `edits` are the path's, oldest first, and `earlier` is what it held in the base's history, newest first.
/// `transplant(content, from, onto)` is what the change from `from` to `content` makes of `onto`.
pub fn account(
    change: &Change,
    edits: &[Edit],
    earlier: &[Option<Content>],
    transplant: impl Fn(&Content, &Content, &Content) -> Option<Content>,
) -> Account {
    let mut leading_to: BTreeMap<&Option<Content>, Vec<&Edit>> = BTreeMap::new();
    edits
        .iter()
        .for_each(|edit| leading_to.entry(&edit.change.after).or_default().push(edit));
    // Going back to an old version must not pass for the work that first made it.
    let earlier = if earlier.contains(&change.after) {
        &[]
    } else {
        earlier
    };

    let (mut turns, mut is_joined, mut left_by) = (BTreeSet::new(), false, vec![]);
    let (mut pending, mut seen) = (vec![(&change.before, &change.after, true)], BTreeSet::new());
    while let Some((base, content, is_last)) = pending.pop() {
        if content == base || earlier.contains(content) {
            is_joined = true;
        } else if !seen.insert((base, content)) {
            continue;
        } else if let Some(steps) = leading_to.get(content) {
            left_by.extend(steps.iter().filter(|_| is_last).map(|edit| edit.settled));
            turns.extend(steps.iter().filter_map(|edit| edit.turn));
            pending.extend(steps.iter().map(|edit| (base, &edit.change.before, false)));
        } else if let (Some(from), Some(content)) = (base, content) {
            // Perhaps a rebase made it: then the same change, made to an earlier version, gives what a turn left.
            let mut versions: Vec<&Option<Content>> =
                earlier.iter().filter(|version| *version != base).collect();
            versions.sort_by_cached_key(|version| {
                !edits.iter().any(|edit| edit.change.before == **version)
            });
            pending.extend(
                versions
                    .into_iter()
                    .take(MAX_REBASE_TRIES)
                    .filter_map(|version| {
                        let original = transplant(content, from, version.as_ref()?)?;
                        Some((
                            version,
                            *leading_to.get_key_value(&Some(original))?.0,
                            is_last,
                        ))
                    }),
            );
        }
    }

    let gap = match () {
        () if is_undone(&change.after, edits) => Some(Gap::Undone),
        () if left_by.is_empty() => Some(Gap::NoTurn),
        () if !left_by.contains(&true) => Some(Gap::Unsettled),
        () => (!is_joined).then_some(Gap::BuiltUpon),
    };
    if gap == Some(Gap::NoTurn) {
        // Turns may have worked on it before somebody else did.
        let mut reached = BTreeSet::from([&change.before]);
        for edit in edits {
            if reached.contains(&edit.change.before) {
                reached.insert(&edit.change.after);
                turns.extend(edit.turn);
            }
        }
    }
    Account { gap, turns }
}

word_enum! {
    /// Why a path counts as part of a check.
    TestRole { Protected = "protected", Named = "named", Conventional = "conventional" }
}

/// The words of a command that could be paths.
pub fn named_paths(command: &CommandLine) -> impl Iterator<Item = String> {
    let pieces = command
        .split(|c: char| c.is_whitespace() || "'\"`;&|<>()=:".contains(c))
        .map(str::to_owned);
    let words = shlex::split(command)
        .unwrap_or_default()
        .into_iter()
        .chain(pieces);
    words.map(|word| word.trim_start_matches("./").to_owned())
}

/// Whether a path is named as tests are in most languages.
pub fn looks_like_a_test(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_test = |word: &str| {
        [
            "test",
            "tests",
            "spec",
            "specs",
            "testdata",
            "conftest",
            "snapshots",
        ]
        .contains(&&*word.trim_matches('_').to_ascii_lowercase())
    };
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    folders.split('/').any(is_test)
        || (!name.ends_with(".md") && stem.split(['.', '_', '-']).any(is_test))
        || ["Test", "Tests", "Spec"]
            .iter()
            .any(|ending| stem.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::RepoPath;

    /// `ab` changes the content `a` to `b`, and `-` is no file.
    fn change(text: &str) -> Change {
        let side =
            |at: usize| Content::new("100644", &text[at..=at]).filter(|_| &text[at..=at] != "-");
        Change {
            path: RepoPath::from_bytes(b"f"),
            before: side(0),
            after: side(1),
        }
    }

    #[test]
    fn edits_must_lead_from_the_base_to_the_head() {
        // After an edit, `?` marks it unsettled and `!` landed.
        for (range, edits, earlier, expected) in [
            ("ac", "ab bc", "", None),
            ("a-", "ab b-", "", None),
            ("-b", "-a ab ba ab", "", None),
            ("ac", "ab? bc", "", None),
            ("xb", "ab", "a", None),
            ("ac", "ab", "", Some(Gap::NoTurn)),
            ("ac", "bc", "", Some(Gap::BuiltUpon)),
            ("ab", "ab?", "", Some(Gap::Unsettled)),
            ("ab", "ab! bc!", "", Some(Gap::Undone)),
            ("ab", "ab! bc", "", None),
            ("cb", "ab bc", "cba", Some(Gap::BuiltUpon)),
        ] {
            let changes: Vec<(Change, &str)> = edits
                .split(' ')
                .map(|edit| (change(edit), &edit[2..]))
                .collect();
            let recorded: Vec<Edit> = changes
                .iter()
                .map(|(change, mark)| Edit {
                    change,
                    turn: None,
                    settled: *mark != "?",
                    landed: *mark == "!",
                })
                .collect();
            let earlier: Vec<_> = earlier
                .chars()
                .map(|name| Content::new("100644", &name.to_string()))
                .collect();
            assert_eq!(
                account(&change(range), &recorded, &earlier, |_, _, _| None).gap,
                expected,
                "{range}: {edits}"
            );
        }
    }

    #[test]
    fn tests_are_known_by_their_names() {
        for path in [
            "tests/a.rs",
            "a/__tests__/b.js",
            "a_test.go",
            "test_a.py",
            "a.spec.ts",
            "ATest.java",
            "test.sh",
        ] {
            assert!(looks_like_a_test(path), "{path}");
        }
        for path in [
            "src/latest.rs",
            "contest/a.py",
            "docs/test-plan.md",
            "src/inspect.rs",
        ] {
            assert!(!looks_like_a_test(path), "{path}");
        }
    }
}
