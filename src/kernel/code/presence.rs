//! Whether a change that was made to a file is still there.
//!
//! Later work may rightly rewrite what earlier work wrote, or move it to another file. So a change
//! counts as gone only if the place where it was made is back as it was before.

use std::collections::HashMap;
use std::ops::Range;

use similar::{Algorithm, DiffTag};

use crate::model::{Change, Content, RepoPath};

/// How many other files are searched for lines that have moved.
const MAX_FILES_SEARCHED: usize = 200;

/// Gives the bytes of a file's content. None if they are not at hand, or are not text.
pub type ReadText<'a> = &'a dyn Fn(&RepoPath, &Content) -> Option<Vec<u8>>;

/// What has become of a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// Some or all of it is there.
    Present,
    /// Something else stands in its place.
    Rewritten,
    Gone,
}

/// Compares contents by their lines where it can read them, and else by their ids alone.
#[derive(Clone, Copy)]
pub struct Comparer<'a> {
    pub read: ReadText<'a>,
    /// Whether git is known to have put files back. Lines that were written since then did not
    /// replace earlier work, even where they stand in its place or repeat a little of it. It is
    /// asked only where it decides.
    pub was_reset: &'a dyn Fn() -> bool,
}

/// How often each line stands in a text. Indentation and blank lines do not count.
struct LineCounts<'t>(HashMap<&'t [u8], usize>);

impl<'t> LineCounts<'t> {
    fn of(text: &'t [u8]) -> Self {
        let mut counts = HashMap::new();
        for line in lines(text).into_iter().filter(|line| !line.is_empty()) {
            *counts.entry(line).or_default() += 1;
        }
        Self(counts)
    }

    fn count(&self, line: &[u8]) -> usize {
        self.0.get(line).copied().unwrap_or(0)
    }

    /// The lines that this text has more often than `other`. Bare brackets and the like stand in
    /// any code, so they are left out unless there is nothing else.
    fn beyond(&self, other: &Self) -> Vec<&'t [u8]> {
        let mut more: Vec<&[u8]> = self.0.keys().copied().collect();
        more.retain(|line| self.count(line) > other.count(line));
        if more.iter().any(|line| has_a_word(line)) {
            more.retain(|line| has_a_word(line));
        }
        more
    }
}

pub(super) fn has_a_word(line: &[u8]) -> bool {
    line.iter()
        .any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    let whole_lines = text.split_inclusive(|byte| *byte == b'\n');
    whole_lines.map(<[u8]>::trim_ascii).collect()
}

fn object(content: Option<&Content>) -> Option<&str> {
    content.map(|content| content.mode_and_object().1)
}

fn mode(content: Option<&Content>) -> Option<&str> {
    content.map(|content| content.mode_and_object().0)
}

impl Comparer<'_> {
    /// What has become of a change, in a file that holds `now`.
    pub fn fate(&self, change: &Change, now: Option<&Content>) -> Fate {
        let before = change.before.as_ref();
        let after = change.after.as_ref();
        let changed_only_the_mode = object(before) == object(after);
        let is_there = if changed_only_the_mode {
            mode(now) == mode(after)
        } else {
            object(now) == object(after)
        };
        if is_there {
            return Fate::Present;
        }
        if changed_only_the_mode || now.is_none() || object(now) == object(before) {
            return Fate::Gone;
        }
        self.fate_of_lines(change, now).unwrap_or(Fate::Rewritten)
    }

    pub fn is_gone(&self, change: &Change, now: Option<&Content>) -> bool {
        self.fate(change, now) == Fate::Gone
    }

    fn fate_of_lines(&self, change: &Change, now: Option<&Content>) -> Option<Fate> {
        let before = self.text(&change.path, change.before.as_ref())?;
        let after = self.text(&change.path, change.after.as_ref())?;
        let now = self.text(&change.path, now)?;
        let [in_before, in_after, in_now] = [&before, &after, &now].map(|it| LineCounts::of(it));

        if change.after.is_none() {
            let new_lines = in_now.beyond(&in_before).len();
            let is_back = new_lines * 2 <= in_now.0.len();
            return Some(if is_back { Fate::Gone } else { Fate::Rewritten });
        }
        let added = in_after.beyond(&in_before);
        let is_kept = |line: &&&[u8]| in_now.count(line) > in_before.count(line);
        let kept = added.iter().filter(is_kept).count();
        if kept > 0 && (kept * 2 >= added.len() || !(self.was_reset)()) {
            return Some(Fate::Present);
        }
        let removed = in_before.beyond(&in_after);
        let stays_removed = |line: &&[u8]| in_now.count(line) < in_before.count(line);
        let has_its_removals = removed.iter().any(stays_removed);
        if added.is_empty() && has_its_removals {
            return Some(Fate::Present);
        }
        if added.is_empty() && removed.is_empty() {
            // It only moved lines or changed their spacing, which counting cannot follow.
            return Some(Fate::Rewritten);
        }
        let stands_in_its_place =
            has_its_removals || (removed.is_empty() && edits_the_same_place(&before, &after, &now));
        if stands_in_its_place && !(self.was_reset)() {
            return Some(Fate::Rewritten);
        }
        Some(Fate::Gone)
    }

    /// Whether `later`, one set of changes, put what this change had added into other files.
    pub(super) fn has_moved<'c>(
        &self,
        change: &Change,
        later: impl Iterator<Item = &'c Change> + Clone,
    ) -> bool {
        let elsewhere = later.filter(|other| other.path != change.path && other.after.is_some());
        let written = object(change.after.as_ref());
        if elsewhere
            .clone()
            .any(|other| object(other.after.as_ref()) == written)
        {
            return true;
        }
        let added = self.added_lines(change);
        let mut not_found = added.clone();
        for other in elsewhere.take(MAX_FILES_SEARCHED) {
            let found = self.added_lines(other);
            not_found.retain(|line| found.binary_search(line).is_err());
        }
        !added.is_empty() && not_found.len() * 2 <= added.len()
    }

    /// Sorted. Empty if either side cannot be read.
    fn added_lines(&self, change: &Change) -> Vec<Vec<u8>> {
        let before = self.text(&change.path, change.before.as_ref());
        let after = self.text(&change.path, change.after.as_ref());
        let (Some(before), Some(after)) = (before, after) else {
            return vec![];
        };
        let mut added = LineCounts::of(&after).beyond(&LineCounts::of(&before));
        added.sort_unstable();
        added.into_iter().map(<[u8]>::to_vec).collect()
    }

    /// A file that is absent has no lines.
    fn text(&self, path: &RepoPath, content: Option<&Content>) -> Option<Vec<u8>> {
        match content {
            Some(content) => (self.read)(path, content),
            None => Some(vec![]),
        }
    }
}

/// Whether two edits of one text overlap or touch.
fn edits_the_same_place(base: &[u8], one: &[u8], other: &[u8]) -> bool {
    let others = edited_ranges(base, other);
    edited_ranges(base, one).iter().any(|ours| {
        let touches = |theirs: &Range<usize>| ours.start <= theirs.end && theirs.start <= ours.end;
        others.iter().any(touches)
    })
}

/// The runs of `base`'s lines that `edited` replaces. An insertion is an empty run.
fn edited_ranges(base: &[u8], edited: &[u8]) -> Vec<Range<usize>> {
    similar::capture_diff_slices(Algorithm::Myers, &lines(base), &lines(edited))
        .into_iter()
        .filter(|step| step.tag() != DiffTag::Equal)
        .map(|step| step.old_range())
        .collect()
}

#[cfg(test)]
pub(crate) mod tests {
    use super::{Comparer, Fate};
    use crate::model::{Change, Content, RepoPath};

    /// A file whose id is its text, with `/` between the lines. An empty text is no file.
    pub fn file(text: &str) -> Option<Content> {
        if text.is_empty() {
            return None;
        }
        Content::new("100644", text)
    }

    pub fn change(path: &str, before: &str, after: &str) -> Change {
        Change {
            path: RepoPath::from_bytes(path.as_bytes()),
            before: file(before),
            after: file(after),
        }
    }

    pub const COMPARER: Comparer = Comparer {
        read: &|_, content| {
            let (_, text) = content.mode_and_object();
            (!text.starts_with("binary")).then(|| (text.replace('/', "\n") + "\n").into_bytes())
        },
        was_reset: &|| false,
    };

    #[test]
    fn a_change_is_gone_only_if_its_place_is_as_it_was() {
        for (before, after, now, fate) in [
            ("a/b/c", "a/x/b/c", "a/x/b/c", Fate::Present),
            ("a/b/c", "a/x/b/c", "a/  x/b/c/d", Fate::Present),
            ("a/b/c", "a/x/y/b/c", "a/y/b/c", Fate::Present),
            ("a/b/c", "a/c", "a/c/d", Fate::Present),
            ("a/b/c", "a/x/b/c", "a/y/b/c", Fate::Rewritten),
            ("a/b/c", "a/x/c", "a/y/c", Fate::Rewritten),
            ("", "x", "y", Fate::Rewritten),
            ("binary1", "binary2", "binary3", Fate::Rewritten),
            ("a/b/c", "a/x/b/c", "a/b/c", Fate::Gone),
            ("a/b/c", "a/x/b/c", "a/b/c/d", Fate::Gone),
            ("a/b/c", "a/x/}/b/c", "a/b/c/d/}", Fate::Gone),
            ("a/b/c", "a/x/c", "a/b/y/c", Fate::Gone),
            ("a/b/c", "a/c", "a/b/c/d", Fate::Gone),
            ("", "x", "", Fate::Gone),
            ("a", "", "a", Fate::Gone),
            ("a/b/c", "", "a/b", Fate::Gone),
            ("a/b/c", "", "x/y", Fate::Rewritten),
            ("binary1", "binary2", "binary1", Fate::Gone),
        ] {
            let found = COMPARER.fate(&change("f", before, after), file(now).as_ref());
            assert_eq!(found, fate, "{before} -> {after}, now {now}");
        }
    }

    #[test]
    fn what_is_written_after_a_reset_replaces_nothing() {
        let after_reset = Comparer {
            was_reset: &|| true,
            ..COMPARER
        };
        let appended = change("f", "a", "a/one");
        assert!(!COMPARER.is_gone(&appended, file("a/two").as_ref()));
        assert!(after_reset.is_gone(&appended, file("a/two").as_ref()));
        assert!(!after_reset.is_gone(&appended, file("a/one/two").as_ref()));

        // Both import the same thing, and that is all that they share.
        let feature = change("f", "use/a", "use x/a/one/two");
        assert!(!COMPARER.is_gone(&feature, file("use x/a/three").as_ref()));
        assert!(after_reset.is_gone(&feature, file("use x/a/three").as_ref()));
    }

    #[test]
    fn a_change_of_mode_outlasts_an_edit() {
        let mut made_executable = change("f", "a", "a");
        made_executable.after = Content::new("100755", "a");
        let edited = Content::new("100755", "b");
        assert!(!COMPARER.is_gone(&made_executable, edited.as_ref()));
        assert!(COMPARER.is_gone(&made_executable, file("b").as_ref()));
    }

    #[test]
    fn lines_have_moved_if_half_of_them_were_added_elsewhere() {
        let work = change("f", "a", "a/w/x/y/z");
        for (elsewhere, has_moved) in [
            (change("g", "", "a/w/x/y/z"), true),
            (change("g", "b", "b/w/x"), true),
            (change("g", "b", "b/w"), false),
            (change("g", "w/x/y/z", "w/x/y/z/b"), false),
        ] {
            let later = [change("f", "a/w/x/y/z", ""), elsewhere];
            assert_eq!(
                COMPARER.has_moved(&work, later.iter()),
                has_moved,
                "{later:?}"
            );
        }
    }
}
