//! Finds the tests, assertions and skips in source code, by the words that test frameworks use.

use std::ops::Range;

use crate::kernel::code::assertions::tokens::{Language, Token, tokens};
use crate::kernel::code::assertions::{Item, ItemKind};

/// No assertion is followed further than this, whatever its brackets say.
const MAX_ASSERTION_TOKENS: usize = 5000;
/// How far after a test's name its options and its body are looked for.
const MAX_HEAD_TOKENS: usize = 40;

const ASSERTION_BEGINNINGS: [&str; 7] = [
    "assert",
    "Assert",
    "ASSERT",
    "EXPECT_",
    "XCTAssert",
    "prop_assert",
    "refute",
];
/// What Node's `assert`, AVA and tap call their assertions.
const JS_ASSERTIONS: [&str; 16] = [
    "equal",
    "notEqual",
    "strictEqual",
    "notStrictEqual",
    "deepEqual",
    "deepStrictEqual",
    "throws",
    "throwsAsync",
    "rejects",
    "ok",
    "is",
    "not",
    "true",
    "false",
    "same",
    "snapshot",
];
const JS_TESTS: [&str; 2] = ["it", "test"];
const JS_GROUPS: [&str; 5] = ["describe", "suite", "context", "t", "this"];
const JS_SKIPS: [&str; 7] = [
    "skip", "only", "todo", "skipIf", "failing", "fails", "fixme",
];
const JS_SKIPPED_TESTS: [&str; 5] = ["xit", "xtest", "xdescribe", "xcontext", "fdescribe"];
const PYTHON_SKIPS: [&str; 8] = [
    "skip",
    "skipif",
    "skipIf",
    "skipUnless",
    "xfail",
    "importorskip",
    "expectedFailure",
    "SkipTest",
];

pub fn items(text: &str, language: Language) -> Vec<Item> {
    let source = Source {
        text,
        language,
        tokens: tokens(text, language),
    };
    source.items()
}

struct Source<'t> {
    text: &'t str,
    language: Language,
    tokens: Vec<Token<'t>>,
}

impl<'t> Source<'t> {
    /// Empty past the end.
    fn word(&self, at: usize) -> &'t str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    /// The token that stands `distance` before this one.
    fn before(&self, at: usize, distance: usize) -> &'t str {
        at.checked_sub(distance).map_or("", |at| self.word(at))
    }

    fn reads(&self, at: usize, words: &[&str]) -> bool {
        let mut words = words.iter().enumerate();
        words.all(|(offset, word)| self.word(at + offset) == *word)
    }

    fn items(&self) -> Vec<Item> {
        let mut tests: Vec<(usize, String)> = vec![];
        for at in 0..self.tokens.len() {
            tests.extend(self.test_name(at).map(|name| (at, name)));
        }
        let mut items = vec![];
        for (at, name) in &tests {
            items.push(Item::new(ItemKind::Test, name.clone(), name));
            if let Some(how) = self.skip_in_head(*at) {
                let shown = format!("{how} in {name}");
                items.push(Item::new(ItemKind::Skip, shown.clone(), &shown));
            }
        }
        let mut end_of_assertion = 0;
        for at in 0..self.tokens.len() {
            if let Some(kind) = self.skip(at) {
                items.push(self.skip_item(kind, at, &tests));
            } else if at >= end_of_assertion && self.starts_an_assertion(at) {
                let range = self.assertion_from(at);
                end_of_assertion = range.end;
                let shown = self.source_of(&range);
                items.push(Item::new(ItemKind::Assertion, self.spelling(range), shown));
            }
        }
        items
    }

    /// The name of the test that is declared here.
    fn test_name(&self, at: usize) -> Option<String> {
        let word = self.word(at);
        let next = self.word(at + 1);
        match self.language {
            Language::Python if word == "def" && next.starts_with("test") => Some(next.to_owned()),
            Language::Go if word == "func" && next.starts_with("Test") => Some(next.to_owned()),
            Language::Rust if word == "fn" && self.has_test_attribute(at) => Some(next.to_owned()),
            Language::JavaScript if self.before(at, 1) != "." => {
                if !JS_TESTS.contains(&word) && !matches!(word, "xit" | "xtest") {
                    return None;
                }
                let open = if next == "." { at + 3 } else { at + 1 };
                let name = self.tokens.get(open + 1)?;
                (self.word(open) == "(" && name.is_string).then(|| name.unquoted())
            }
            _ => None,
        }
    }

    fn has_test_attribute(&self, function: usize) -> bool {
        let backwards = (0..function).rev();
        let mut attributes = backwards.take_while(|at| !matches!(self.word(*at), "{" | "}" | ";"));
        attributes.any(|at| self.word(at) == "test" && matches!(self.before(at, 1), "[" | ":"))
    }

    /// How the test that is declared here is skipped by its options, or by its first statement.
    fn skip_in_head(&self, test: usize) -> Option<&'t str> {
        let mut head = test..test + MAX_HEAD_TOKENS;
        let opens_the_body = |at: &usize| match self.language {
            Language::Python => self.word(*at) == ":" && self.begins_a_line(at + 1),
            Language::JavaScript => {
                self.word(*at) == "{" && matches!(self.before(*at, 1), ")" | ">")
            }
            _ => self.word(*at) == "{",
        };
        let body = head.find(opens_the_body)?;
        if self.language == Language::JavaScript {
            let is_option = |at: &usize| {
                JS_SKIPS.contains(&self.word(*at))
                    && self.word(at + 1) == ":"
                    && self.word(at + 2) != "false"
            };
            if let Some(option) = (test..body).find(is_option) {
                return Some(self.word(option));
            }
        }
        let is_bare = self.word(body + 2) == ";" || self.begins_a_line(body + 2);
        (self.word(body + 1) == "return" && is_bare).then_some("return")
    }

    fn begins_a_line(&self, at: usize) -> bool {
        self.tokens.get(at).is_none_or(|token| token.begins_a_line)
    }

    /// Whether this word keeps tests from running, or from failing.
    fn skip(&self, at: usize) -> Option<ItemKind> {
        let word = self.word(at);
        let previous = self.before(at, 1);
        let owner = if previous == "." {
            self.before(at, 2)
        } else {
            ""
        };
        let is_called = self.word(at + 1) == "(";
        let is_skip = match self.language {
            Language::JavaScript => {
                let is_of_tests = JS_TESTS.contains(&owner) || JS_GROUPS.contains(&owner);
                (is_of_tests && JS_SKIPS.contains(&word) && matches!(self.word(at + 1), "(" | "."))
                    || (is_called && previous != "." && JS_SKIPPED_TESTS.contains(&word))
                    || (owner == "process" && self.reads(at, &["exit", "(", "0"]))
            }
            Language::Python => {
                let is_of_tests =
                    previous == "@" || matches!(owner, "mark" | "pytest" | "unittest");
                (is_of_tests && PYTHON_SKIPS.contains(&word))
                    || word == "skipTest"
                    || self.reads(at, &["__test__", "=", "False"])
                    || (owner == "os" && self.reads(at, &["_exit", "(", "0"]))
            }
            Language::Rust if word == "should_panic" && previous == "[" => {
                return Some(ItemKind::ExpectedFailure);
            }
            Language::Rust => {
                let ends_cfg_attr = previous == "," && self.reads(at, &["ignore", ")", "]"]);
                (word == "ignore" && previous == "[" && self.before(at, 2) == "#")
                    || ends_cfg_attr
                    || self.reads(at, &["cfg", "(", "any", "(", ")"])
                    || self.reads(at, &["cfg", "(", "false"])
            }
            Language::Go => {
                (previous == "." && is_called && matches!(word, "Skip" | "Skipf" | "SkipNow"))
                    || (owner == "os" && self.reads(at, &["Exit", "(", "0"]))
            }
            Language::Ruby => self.begins_a_line(at) && matches!(word, "skip" | "xit" | "pending"),
            Language::LikeC => {
                (previous == "@" && matches!(word, "Disabled" | "Ignore"))
                    || matches!(word, "GTEST_SKIP" | "markTestSkipped")
            }
        };
        is_skip.then_some(ItemKind::Skip)
    }

    /// A skip is told from another by its test, so that moving one to a failing test is seen.
    fn skip_item(&self, kind: ItemKind, at: usize, tests: &[(usize, String)]) -> Item {
        let line_start = (0..=at).rfind(|it| self.begins_a_line(*it)).unwrap_or(0);
        let is_attribute = self.language == Language::Rust || self.word(line_start) == "@";
        let tests_so_far = tests.partition_point(|(declared, _)| *declared <= at);
        let test = if is_attribute {
            tests.get(tests_so_far)
        } else {
            tests[..tests_so_far].last()
        };
        let mut test = test.map(|(_, name)| name.clone());
        if let Some(name) = self.tokens.get(at + 2)
            && name.is_string
            && self.language == Language::JavaScript
        {
            test = Some(name.unquoted());
        }
        let mut shown = self.word(at).to_owned();
        if let Some(test) = &test {
            shown += &format!(" in {test}");
        }
        Item {
            test,
            ..Item::new(kind, shown.clone(), &shown)
        }
    }

    fn starts_an_assertion(&self, at: usize) -> bool {
        let word = self.word(at);
        let next = self.word(at + 1);
        let previous = self.before(at, 1);
        if matches!(previous, "def" | "fn" | "func" | "function" | "import") {
            return false;
        }
        let is_used = matches!(next, "(" | "." | "!");
        if ASSERTION_BEGINNINGS.iter().any(|it| word.starts_with(it)) {
            let is_statement = self.language == Language::Ruby
                || (self.language == Language::Python && word == "assert");
            return is_used || is_statement;
        }
        let is_expectation = (word == "expect" && next == "(" && previous != ".")
            || (word == "should" && previous == ".");
        match self.language {
            Language::JavaScript => {
                let is_of_a_test = previous != "." || self.before(at, 2) == "t";
                is_expectation || (next == "(" && is_of_a_test && JS_ASSERTIONS.contains(&word))
            }
            Language::Python => matches!(word, "raises" | "warns") && next == "(",
            Language::Go => {
                let fails = ["Error", "Fatal", "Fail"]
                    .iter()
                    .any(|it| word.starts_with(it));
                (word == "require" && next == ".")
                    || (fails && previous == "." && self.before(at, 2) == "t")
            }
            Language::Rust => false,
            Language::Ruby | Language::LikeC => is_expectation,
        }
    }

    fn assertion_from(&self, at: usize) -> Range<usize> {
        if self.language == Language::Go && self.before(at, 2) == "t" {
            // What it asserts is the condition under which it is called. The rest is a message.
            let mut earlier = at.saturating_sub(MAX_HEAD_TOKENS * 2)..at;
            return earlier.rfind(|it| self.word(*it) == "if").unwrap_or(at)..at + 1;
        }
        let last = self.tokens.len().min(at + MAX_ASSERTION_TOKENS);
        let mut depth = 0;
        for next in at + 1..last {
            if depth == 0 && !self.goes_on_at(next) {
                return at..next;
            }
            match self.word(next) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
        }
        at..last
    }

    /// Whether an assertion with no open bracket takes in this token too.
    fn goes_on_at(&self, at: usize) -> bool {
        let word = self.word(at);
        if !self.language.goes_by_lines() {
            let is_joined = matches!(word, "(" | "[" | "!") && !self.begins_a_line(at);
            return is_joined || word == "." || self.before(at, 1) == ".";
        }
        // What follows Python's comma is only a message.
        let ends_it = matches!(word, ")" | "]" | "}" | ";")
            || (self.language == Language::Python && matches!(word, "," | ":"));
        !ends_it && !self.begins_a_line(at)
    }

    /// The tokens as one string, without what a formatter may add or drop.
    fn spelling(&self, range: Range<usize>) -> String {
        let mut spelling = String::new();
        for at in range {
            let token = &self.tokens[at];
            if token.is_string {
                // A formatter may take the quotes off a key.
                if self.word(at + 1) != ":" {
                    spelling.push('"');
                }
                spelling += &token.unquoted();
            } else if matches!(token.text, "(" | ")" | "{" | "}" | "," | ";") {
                continue;
            } else {
                spelling += token.text;
            }
            spelling.push(' ');
        }
        spelling
    }

    fn source_of(&self, range: &Range<usize>) -> &'t str {
        let last = &self.tokens[range.end - 1];
        &self.text[self.tokens[range.start].start..last.start + last.text.len()]
    }
}
