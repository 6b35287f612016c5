//! Damages sample inputs at random, for the tests of the targets in `fuzz`.
//!
//! Random bytes rarely get past a parser's first check. A valid sample with a few edits gets much
//! further. The seed is fixed, so a failure repeats.

use proptest::arbitrary::any;
use proptest::collection::vec;
use proptest::prop_oneof;
use proptest::sample::{Index, select};
use proptest::strategy::{Just, Strategy};
use proptest::test_runner::{Config, RngSeed};

const CASES_PER_ROUND: u32 = 300;
const MAX_BYTES: usize = 20_000;

/// What tends to break a parser.
const TRICKY_TOKENS: &[&str] = &[
    "\n",
    "\r\n",
    "\r",
    "\n\n",
    "\t",
    " ",
    "  ",
    "\0",
    "\x1b[2J",
    "\u{feff}",
    "\u{a0}",
    "\u{2028}",
    "\u{3000}",
    "é",
    "İ",
    "深",
    "🙂",
    "\"",
    "'",
    "\\",
    "`",
    "```",
    "---",
    "-",
    "--",
    "- ",
    "#",
    ":",
    ": ",
    ",",
    "=",
    "%",
    "%E8",
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "$(",
    "<<",
    "<!--",
    "-->",
    "&a ",
    "*a",
    "!!",
    "|",
    "?",
    "*",
    "..",
    "/",
    "null",
    "true",
    "[]",
    "{}",
    "0",
    "-1",
    "0.5",
    "1e999",
    "NaN",
    "4294967295",
    "18446744073709551615",
    "99999999999999999999",
    "9999",
];

/// The settings for a `proptest!` block. `LOOPX_FAULT_ROUNDS` multiplies the number of cases.
pub fn config() -> Config {
    let rounds: u32 = match std::env::var("LOOPX_FAULT_ROUNDS") {
        Ok(rounds) => rounds.parse().expect("LOOPX_FAULT_ROUNDS is a number"),
        Err(_) => 1,
    };
    Config {
        cases: CASES_PER_ROUND * rounds,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// One of the samples, after up to four random edits.
pub fn mutant(samples: &'static [&'static str]) -> impl Strategy<Value = String> {
    let edits = vec((any::<Index>(), any_edit(samples)), 0..5);
    (select(samples), edits).prop_map(|(sample, edits)| {
        let mut text = sample.to_owned();
        for (place, edit) in edits {
            text = edit.applied_to(&text, place);
            text.truncate(text.floor_char_boundary(MAX_BYTES));
        }
        text
    })
}

/// A change at one place between a text's tokens.
#[derive(Clone, Debug)]
enum Edit {
    Insert(String),
    ReplaceOne(String),
    Delete { count: usize },
    Repeat { count: usize, times: usize },
    Truncate,
}

fn any_edit(samples: &'static [&'static str]) -> impl Strategy<Value = Edit> {
    let tricky = || select(TRICKY_TOKENS).prop_map(str::to_owned);
    let repeat = |(count, power): (usize, u32)| Edit::Repeat {
        count,
        times: 1 << power,
    };
    prop_oneof![
        3 => tricky().prop_map(Edit::Insert),
        2 => piece_of(samples, 7).prop_map(Edit::Insert),
        2 => tricky().prop_map(Edit::ReplaceOne),
        2 => piece_of(samples, 1).prop_map(Edit::ReplaceOne),
        1 => (1..8usize).prop_map(|count| Edit::Delete { count }),
        1 => (1..8usize, 0..12u32).prop_map(repeat),
        1 => Just(Edit::Truncate),
    ]
}

/// Up to `max_tokens` neighbouring tokens from any of the samples.
fn piece_of(samples: &'static [&'static str], max_tokens: usize) -> impl Strategy<Value = String> {
    (select(samples), any::<Index>(), 1..=max_tokens).prop_map(|(sample, start, count)| {
        let tokens = tokens(sample);
        let start = start.index(tokens.len());
        tokens.into_iter().skip(start).take(count).collect()
    })
}

impl Edit {
    fn applied_to(&self, text: &str, place: Index) -> String {
        let tokens = tokens(text);
        let (before, after) = tokens.split_at(place.index(tokens.len() + 1));
        let first = |count: usize| after[..count.min(after.len())].concat();
        let without_first = |count: usize| after[count.min(after.len())..].concat();
        let new_end = match self {
            Self::Insert(new) => format!("{new}{}", after.concat()),
            Self::ReplaceOne(new) => format!("{new}{}", without_first(1)),
            Self::Delete { count } => without_first(*count),
            Self::Repeat { count, times } => first(*count).repeat(*times) + &without_first(*count),
            Self::Truncate => String::new(),
        };
        before.concat() + &new_end
    }
}

/// Splits a text into runs of letters, digits and `_`, and each other character by itself.
fn tokens(text: &str) -> Vec<&str> {
    let ends_word = |c: char| !c.is_alphanumeric() && c != '_';
    let mut tokens = vec![];
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let word_length = rest.find(ends_word).unwrap_or(rest.len());
        let (token, after) = rest.split_at(word_length.max(first.len_utf8()));
        tokens.push(token);
        rest = after;
    }
    tokens
}
