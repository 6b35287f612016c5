//! Texts as lists of lines, and which lines two of them share. How a line ends makes no difference.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffTag};

use crate::kernel::code::presence::has_a_word;

/// A line, as the number that [`Lines`] gave its text. The numbers are small, and index tables.
pub(super) type Line = usize;

/// Numbers the lines of texts, so that equal lines have equal numbers.
#[derive(Default)]
pub(super) struct Lines {
    numbers: HashMap<Vec<u8>, Line>,
    /// By number: whether the line has a letter or a digit.
    has_words: Vec<bool>,
}

impl Lines {
    pub fn of(&mut self, text: &[u8]) -> Vec<Line> {
        split(text).map(|line| self.number(line)).collect()
    }

    fn number(&mut self, line: &[u8]) -> Line {
        if let Some(number) = self.numbers.get(line) {
            return *number;
        }
        let number = self.has_words.len();
        self.has_words.push(has_a_word(line));
        self.numbers.insert(line.to_vec(), number);
        number
    }

    /// A number that no text has so far, and nor has any higher one.
    pub fn first_unused(&self) -> Line {
        self.has_words.len()
    }

    pub fn has_words(&self, line: Line) -> bool {
        self.has_words[line]
    }
}

/// The lines of a text, without their endings.
pub fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').map(|line| {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        line.strip_suffix(b"\r").unwrap_or(line)
    })
}

/// For each line of `new`, the line of `old` that it is, if any.
pub(super) fn align(old: &[Line], new: &[Line]) -> Vec<Option<usize>> {
    let same_start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let mut matches: Vec<Option<usize>> = (0..same_start).map(Some).collect();
    matches.resize(new.len(), None);

    // Lines that only one side has are set aside, since a diff's time grows with the differences.
    let old_places = shared_places(old, new, same_start);
    let new_places = shared_places(new, old, same_start);
    let old_lines: Vec<Line> = old_places.iter().map(|at| old[*at]).collect();
    let new_lines: Vec<Line> = new_places.iter().map(|at| new[*at]).collect();
    for step in similar::capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines) {
        if step.tag() == DiffTag::Equal {
            for (old, new) in step.old_range().zip(step.new_range()) {
                matches[new_places[new]] = Some(old_places[old]);
            }
        }
    }
    matches
}

/// The places, from `start` on, of the lines that the other text has there too.
fn shared_places(lines: &[Line], other: &[Line], start: usize) -> Vec<usize> {
    let highest = other.iter().copied().max().unwrap_or(0);
    let mut is_in_other = vec![false; highest + 1];
    for line in &other[start..] {
        is_in_other[*line] = true;
    }
    let is_shared = |at: &usize| lines[*at] <= highest && is_in_other[lines[*at]];
    (start..lines.len()).filter(is_shared).collect()
}

/// How many of the longer text's distinct lines the other has too, from 0 to 100. Only lines with
/// letters or digits count, since any two files share the rest.
pub fn similarity(one: &[u8], other: &[u8]) -> usize {
    let mut lines = Lines::default();
    let mut worded = |text: &[u8]| -> HashSet<Line> {
        let all = lines.of(text).into_iter();
        all.filter(|line| lines.has_words(*line)).collect()
    };
    let one = worded(one);
    let other = worded(other);
    100 * one.intersection(&other).count() / one.len().max(other.len()).max(1)
}
