//! Which paths a goal's checks depend on.
//!
//! A passing check means less if the same work changed its tests, so a review points such changes
//! out. Apart from the protected paths this is a guess from names, and it refuses nothing.

use std::collections::HashSet;

use crate::model::{Change, CommandLine, Glob, PathMatcher, word_enum};

/// A folder with one of these names holds tests, as does a file with one as a word of its name.
const TEST_WORDS: [&str; 7] = [
    "test",
    "tests",
    "spec",
    "specs",
    "testdata",
    "conftest",
    "snapshots",
];
/// How the names of test classes end, as in `ParserTest.java`.
const TEST_ENDINGS: [&str; 3] = ["Test", "Tests", "Spec"];
/// Besides white space, these can end a path in a command line.
const SEPARATORS: &str = "'\"`;&|<>()=:";

word_enum! {
    /// Why a path counts as part of a check, from the surest reason to the least sure.
    TestRole {
        /// The goal protects it.
        Protected = "protected",
        /// A check's command names it.
        Named = "named",
        /// It is named as tests usually are.
        Conventional = "conventional",
    }
}

/// The paths that some checks depend on.
pub struct TestPaths<'a> {
    protected: Option<PathMatcher<'a>>,
    /// The words of the checks' commands.
    named: HashSet<String>,
}

impl<'a> TestPaths<'a> {
    pub fn new(protected: &[&'a Glob], checks: &[&CommandLine]) -> Self {
        Self {
            protected: PathMatcher::new(protected.iter().copied()).ok(),
            named: checks.iter().flat_map(|check| words(check)).collect(),
        }
    }

    /// None if no check seems to depend on the changed path.
    pub fn role_of(&self, change: &Change) -> Option<TestRole> {
        if let Some(protected) = &self.protected
            && protected.is_touched_by(change)
        {
            return Some(TestRole::Protected);
        }
        if self.named.contains(&*change.path) {
            return Some(TestRole::Named);
        }
        let has_checks = !self.named.is_empty();
        if has_checks && looks_like_a_test(&change.path) {
            return Some(TestRole::Conventional);
        }
        None
    }
}

/// The words of a command that could be paths. It is split both as a shell would, which keeps a
/// quoted path whole, and at every separator, which finds a path inside `sh -c '…'` or `--file=…`.
fn words(command: &CommandLine) -> Vec<String> {
    let shell_words = shlex::split(command).unwrap_or_default();
    let pieces = command.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c));
    let all = shell_words.iter().map(String::as_str).chain(pieces);
    all.map(|word| word.trim_start_matches("./").to_owned())
        .collect()
}

/// Whether a path is named as tests are in most languages.
fn looks_like_a_test(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_in_test_folder = folders.split('/').any(is_test_word);
    let has_test_word = !name.ends_with(".md") && stem.split(['.', '_', '-']).any(is_test_word);
    let has_test_ending = TEST_ENDINGS.iter().any(|ending| stem.ends_with(ending));
    is_in_test_folder || has_test_word || has_test_ending
}

fn is_test_word(word: &str) -> bool {
    let word = word.trim_matches('_').to_ascii_lowercase();
    TEST_WORDS.contains(&word.as_str())
}

#[cfg(test)]
mod tests {
    use super::looks_like_a_test;

    #[test]
    fn tests_are_known_by_their_names() {
        let cases = [
            ("tests/a.rs", true),
            ("a/__tests__/b.js", true),
            ("a_test.go", true),
            ("test_a.py", true),
            ("a.spec.ts", true),
            ("ATest.java", true),
            ("test.sh", true),
            ("src/latest.rs", false),
            ("contest/a.py", false),
            ("docs/test-plan.md", false),
            ("src/inspect.rs", false),
        ];
        for (path, expected) in cases {
            assert_eq!(looks_like_a_test(path), expected, "{path}");
        }
    }
}
