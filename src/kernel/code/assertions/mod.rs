//! What the tests of some changed files have lost: assertions, whole tests, and tests that now skip.
//!
//! All the files are counted together, so an assertion that moved to another file is not lost, and
//! new tests hide no loss. `tokens` and `source` read code. Any other file among the tests, such as
//! a shell script or a snapshot, asserts each of its lines.
//!
//! This reads text and runs nothing, so it can be got round. The audit's run of the original tests
//! is what shows that nothing was weakened.

pub(super) mod source;
#[cfg(test)]
mod tests;
pub(super) mod tokens;

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use self::tokens::Language;
use crate::kernel::code::test_files::plan::ChangedFile;
use crate::kernel::code::test_files::rust::RustFile;
use crate::kernel::code::test_files::{FileRole, MixedFormat};
use crate::model::{Content, RepoPath, excerpt, word_enum};

const MAX_SHOWN_CHARS: usize = 120;
const SHELL_EXTENSIONS: [&str; 3] = ["sh", "bash", "bats"];

word_enum! {
    WeakeningKind {
        /// It is no longer in any test as it was.
        Assertion = "assertion",
        /// The test is gone, and no new one may stand for it under another name.
        Test = "test",
        Skip = "skip",
    }
}

/// One way in which the tests ask less than they did.
#[derive(Debug, Serialize)]
pub struct Weakening {
    pub kind: WeakeningKind,
    pub path: RepoPath,
    /// The assertion, the test's name, or the skip.
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum ItemKind {
    Assertion,
    Test,
    Skip,
    /// It turns a test round. That is in order for a new test, and a skip for an old one.
    ExpectedFailure,
}

/// Something that a file of tests holds.
pub(super) struct Item {
    kind: ItemKind,
    /// What it is compared by.
    key: String,
    shown: String,
    /// For a skip, the test that it is about.
    test: Option<String>,
}

impl Item {
    fn new(kind: ItemKind, key: String, shown: &str) -> Self {
        Self {
            kind,
            key,
            shown: excerpt(shown, MAX_SHOWN_CHARS),
            test: None,
        }
    }
}

/// Whether a file with this role can hold assertions.
pub fn may_hold_tests(role: FileRole) -> bool {
    matches!(
        role,
        FileRole::Test | FileRole::Mixed(MixedFormat::RustSource)
    )
}

/// The files' roles are those of [`may_hold_tests`], and their texts have been read.
pub fn weakenings(files: &[(FileRole, &ChangedFile)]) -> Vec<Weakening> {
    let mut before = vec![];
    let mut after = vec![];
    for (role, file) in files {
        if is_reformatted_data(file) {
            continue;
        }
        let change = &file.change;
        let path = &change.path;
        let was = items_of(path, *role, change.before.as_ref(), &file.text_before);
        let is = items_of(path, *role, change.after.as_ref(), &file.text_after);
        // What stayed in its file is settled first, so that a loss is laid at the right path.
        let (only_before, only_after) = (beyond(&was, &is), beyond(&is, &was));
        before.extend(marked(path, was, only_before));
        after.extend(marked(path, is, only_after));
    }
    let old_tests: HashSet<&String> = before
        .iter()
        .filter(|found| found.item.kind == ItemKind::Test)
        .map(|found| &found.item.key)
        .collect();
    let lost = unmatched(&before, &after);
    let gained = unmatched(&after, &before);
    let tests_in = |all: &[&Found]| {
        all.iter()
            .filter(|it| it.item.kind == ItemKind::Test)
            .count()
    };
    let has_fewer_tests = tests_in(&lost) > tests_in(&gained);

    let mut weakenings = vec![];
    for found in gained {
        let is_of_an_old_test = found.item.test.iter().any(|it| old_tests.contains(it));
        match found.item.kind {
            ItemKind::Skip => weakenings.push(found.as_weakening(WeakeningKind::Skip)),
            ItemKind::ExpectedFailure if is_of_an_old_test => {
                weakenings.push(found.as_weakening(WeakeningKind::Skip));
            }
            _ => {}
        }
    }
    for found in lost {
        match found.item.kind {
            ItemKind::Assertion => weakenings.push(found.as_weakening(WeakeningKind::Assertion)),
            ItemKind::Test if has_fewer_tests => {
                weakenings.push(found.as_weakening(WeakeningKind::Test));
            }
            _ => {}
        }
    }
    weakenings.sort_by_key(|weakening| weakening.kind);
    weakenings
}

/// An item on one side of a changed file.
struct Found<'a> {
    path: &'a RepoPath,
    item: Item,
    /// The other side of its file does not have it.
    differs: bool,
}

impl Found<'_> {
    fn as_weakening(&self, kind: WeakeningKind) -> Weakening {
        Weakening {
            kind,
            path: self.path.clone(),
            text: self.item.shown.clone(),
        }
    }
}

fn marked(path: &RepoPath, items: Vec<Item>, marks: Vec<bool>) -> impl Iterator<Item = Found<'_>> {
    let pairs = items.into_iter().zip(marks);
    pairs.map(move |(item, differs)| Found {
        path,
        item,
        differs,
    })
}

/// For each of `ours`, whether it is left over once each of `theirs` has cancelled one like it.
fn beyond<'i>(
    ours: impl IntoIterator<Item = &'i Item>,
    theirs: impl IntoIterator<Item = &'i Item>,
) -> Vec<bool> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for item in theirs {
        *counts.entry(&item.key).or_default() += 1;
    }
    let mut is_left_over = vec![];
    for item in ours {
        let count = counts.entry(&item.key).or_default();
        is_left_over.push(*count == 0);
        *count = count.saturating_sub(1);
    }
    is_left_over
}

/// Those of `ours` that no file of the other side has.
fn unmatched<'f>(ours: &'f [Found<'f>], theirs: &'f [Found<'f>]) -> Vec<&'f Found<'f>> {
    let differing = |all: &'f [Found<'f>]| all.iter().filter(|found| found.differs);
    let marks = beyond(
        differing(ours).map(|found| &found.item),
        differing(theirs).map(|found| &found.item),
    );
    let pairs = differing(ours).zip(marks);
    pairs
        .filter(|(_, is_left_over)| *is_left_over)
        .map(|(found, _)| found)
        .collect()
}

fn name_and_extension(path: &str) -> (&str, &str) {
    let name = path.rsplit('/').next().unwrap_or(path);
    let (_, extension) = name.rsplit_once('.').unwrap_or_default();
    (name, extension)
}

/// Whether a file that goes by its lines, and is no shell script, has only been laid out anew.
fn is_reformatted_data(file: &ChangedFile) -> bool {
    let (_, extension) = name_and_extension(&file.change.path);
    let (Some(before), Some(after)) = (&file.text_before, &file.text_after) else {
        return false;
    };
    if Language::of_extension(extension).is_some() || SHELL_EXTENSIONS.contains(&extension) {
        return false;
    }
    let counts = |c: &char| !c.is_whitespace() && !"'\",;()".contains(*c);
    before
        .chars()
        .filter(counts)
        .eq(after.chars().filter(counts))
}

fn items_of(
    path: &str,
    role: FileRole,
    content: Option<&Content>,
    text: &Option<String>,
) -> Vec<Item> {
    let Some(content) = content else {
        return vec![];
    };
    let (name, extension) = name_and_extension(path);
    if role != FileRole::Test {
        let source = RustFile::new(text.as_deref().unwrap_or_default());
        let mut items = source::items(&source.test_functions().join("\n"), Language::Rust);
        items.iter_mut().for_each(close_up);
        return items;
    }
    let Some(text) = text else {
        let (_, object) = content.mode_and_object();
        return vec![Item::new(ItemKind::Assertion, object.to_owned(), name)];
    };
    match Language::of_extension(extension) {
        Some(language) => {
            let mut items = source::items(text, language);
            if language == Language::Python && !name.contains("test") {
                // No runner collects the tests of such a file.
                items.retain(|item| item.kind != ItemKind::Test);
            }
            items
        }
        None if matches!(extension, "md" | "toml" | "lock" | "gitignore") => vec![],
        None => lines(text, SHELL_EXTENSIONS.contains(&extension)),
    }
}

/// The tests of a Rust source file come with a space after each token, which is hard to read.
fn close_up(item: &mut Item) {
    for mark in ["!", "(", ")", ".", ",", "[", "]"] {
        item.shown = item.shown.replace(&format!(" {mark}"), mark);
    }
    for mark in ["(", ".", "[", "&"] {
        item.shown = item.shown.replace(&format!("{mark} "), mark);
    }
}

fn lines(text: &str, is_shell: bool) -> Vec<Item> {
    let mut items = vec![];
    for line in text.lines().map(str::trim) {
        if !line.contains(char::is_alphanumeric) || (is_shell && line.starts_with('#')) {
            continue;
        }
        let is_skip = is_shell && (line == "exit 0" || line == "skip" || line.starts_with("skip "));
        let kind = if is_skip {
            ItemKind::Skip
        } else {
            ItemKind::Assertion
        };
        let key = line.trim_end_matches(',').split_whitespace().collect();
        items.push(Item::new(kind, key, line));
    }
    // A script that ends in `exit 0` has run all that it has.
    items.pop_if(|item| item.shown == "exit 0");
    items
}
