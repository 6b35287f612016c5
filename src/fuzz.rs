//! Seeded mutation of sample inputs, for the `fuzz` modules beside the parsers.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const CASES_A_ROUND: u32 = 300;
const MAX_BYTES: usize = 20_000;

/// What tends to break a parser.
const SPICES: &[&str] = &[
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

/// `LOOPX_FAULT_ROUNDS` makes the run longer.
pub fn config() -> ProptestConfig {
    let rounds: u32 =
        std::env::var("LOOPX_FAULT_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let usual = ProptestConfig::default();
    ProptestConfig {
        cases: CASES_A_ROUND * rounds,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..usual
    }
}

/// Runs of letters and digits, and each other character by itself.
fn tokens(text: &str) -> Vec<&str> {
    let mut rest = text;
    let next = || {
        let first = rest.chars().next()?.len_utf8();
        let end = rest
            .find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(rest.len())
            .max(first);
        let token;
        (token, rest) = rest.split_at(end);
        Some(token)
    };
    std::iter::from_fn(next).collect()
}

/// One of the samples after a few edits: a stretch is dropped, repeated, cut off, or replaced by a spice or by a
/// stretch of any sample.
pub fn mutant(samples: &'static [&'static str]) -> impl Strategy<Value = String> {
    let edit = (
        0..12u8,
        any::<Index>(),
        1..8usize,
        select(SPICES),
        select(samples),
        any::<Index>(),
    );
    (select(samples), prop::collection::vec(edit, 0..5)).prop_map(|(sample, edits)| {
        edits.into_iter().fold(
            sample.to_owned(),
            |text, (kind, at, length, spice, donor, from)| {
                let (own, donor) = (tokens(&text), tokens(donor));
                let (head, rest) = own.split_at(at.index(own.len() + 1));
                let (stretch, tail) =
                    rest.split_at(rest.len().min(if kind < 4 { 1 } else { length }));
                let (stretch, tail) = (stretch.concat(), tail.concat());
                let graft = || donor.iter().skip(from.index(donor.len()));
                let end = match kind {
                    0 | 1 => format!("{spice}{tail}"),
                    2 | 3 => graft().take(1).copied().collect::<String>() + &tail,
                    4..=6 => format!("{spice}{stretch}{tail}"),
                    7 | 8 => graft().take(length).copied().collect::<String>() + &stretch + &tail,
                    9 => tail,
                    10 => stretch.repeat(1 << from.index(12)) + &tail,
                    _ => String::new(),
                };
                let text = head.concat() + &end;
                text[..text.floor_char_boundary(MAX_BYTES)].to_owned()
            },
        )
    })
}
