//! Which turn wrote each line of a file.
//!
//! This rests on contents alone: the state has the blob before and after each edit of a turn's.
//! So it needs no commit, and a squash or a rebase changes nothing. The edits are gone through from
//! the newest, and a line is the first's that added it. Where a person or another branch came
//! between two edits, the lines are found again by their text and their order.
//!
//! `edits` picks a file's edits from the turns, and `lines` compares texts.

mod edits;
mod lines;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use self::edits::{Edit, changes_by_turn, edits_of};
use self::lines::{Line, Lines, align};
pub use self::lines::{similarity, split};
use crate::model::Content;

/// The versions of a file that this clone has.
pub trait Versions {
    fn has(&self, content: &Content) -> bool;
    /// None unless it is text of a modest size.
    fn text(&self, content: &Content) -> Option<Vec<u8>>;
}

/// Where a line comes from. A turn is given by its place among the turns.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    NoTurn,
    Turn(usize),
    /// This clone lacks the versions that would tell which of these turns it was.
    NotKept {
        /// Oldest first.
        turns: Vec<usize>,
        /// Nobody else changed the file between them, so it was one of them.
        only_turns: bool,
    },
}

/// The edits between two versions that this clone has. With all snapshots at hand, that is one.
struct Span<'a> {
    /// None if there was no file, or no earlier version is known.
    before: Option<&'a Content>,
    /// None for the present text.
    after: Option<&'a Content>,
    origin: Origin,
}

/// The origin of each of the `wanted` lines of `text`, which count from 0. `edits` are oldest first.
pub fn origins(
    text: &[u8],
    wanted: Range<usize>,
    edits: &[Edit],
    versions: &dyn Versions,
) -> Vec<Origin> {
    let mut search = Search::new(text);
    let mut version = None;
    for span in spans(edits, versions).iter().rev() {
        if search.origins[wanted.clone()].iter().all(Option::is_some) {
            break;
        }
        if version.is_none() || version != span.after {
            let after = match span.after {
                Some(content) => versions.text(content),
                None => Some(text.to_vec()),
            };
            let Some(after) = after else {
                continue;
            };
            search.jump_to(&after);
        }
        let before = span.before.and_then(|content| versions.text(content));
        search.step_back(&before.unwrap_or_default(), &span.origin);
        version = span.before;
    }
    let origins = search.origins.drain(wanted);
    origins.map(|it| it.unwrap_or(Origin::NoTurn)).collect()
}

/// Oldest first.
fn spans<'a>(edits: &'a [Edit], versions: &dyn Versions) -> Vec<Span<'a>> {
    let has_before = |edit: &Edit| edit.before.iter().all(|content| versions.has(content));
    let is_unknown_between =
        |one: &Edit, next: &Edit| !versions.has(&one.after) && !has_before(next);
    let mut runs = edits.chunk_by(is_unknown_between).peekable();
    let mut spans: Vec<Span> = vec![];
    while let Some(run) = runs.next() {
        let first = &run[0];
        let last = &run[run.len() - 1];
        // In place of a version that is not kept, the nearest that is stands in.
        let mut before = first.before.as_ref();
        if !has_before(first) {
            before = spans.last().and_then(|span| span.after);
        }
        let after = match runs.peek() {
            _ if versions.has(&last.after) => Some(&last.after),
            // The file was deleted since, so none of these lines is left.
            Some(next) if next[0].before.is_none() => continue,
            Some(next) => next[0].before.as_ref(),
            None => None,
        };
        let follows = |pair: &[Edit]| pair[1].before.as_ref() == Some(&pair[0].after);
        let only_turns =
            has_before(first) && versions.has(&last.after) && run.windows(2).all(follows);
        let mut turns: Vec<usize> = run.iter().flat_map(|edit| &edit.turns).copied().collect();
        turns.sort_unstable();
        turns.dedup();
        let origin = match turns[..] {
            [turn] if only_turns => Origin::Turn(turn),
            _ => Origin::NotKept { turns, only_turns },
        };
        spans.push(Span {
            before,
            after,
            origin,
        });
    }
    spans
}

/// The walk back through a file's versions.
struct Search {
    lines: Lines,
    present: Vec<Line>,
    /// For each present line, its origin once that is found.
    origins: Vec<Option<Origin>>,
    /// The version at which the walk stands.
    version: Vec<Line>,
    /// For each line of that version, the present line that it is, if that has no origin yet.
    became: Vec<Option<usize>>,
}

impl Search {
    fn new(text: &[u8]) -> Self {
        let mut lines = Lines::default();
        let present = lines.of(text);
        Self {
            lines,
            origins: vec![None; present.len()],
            present,
            version: vec![],
            became: vec![],
        }
    }

    /// Goes to a version that no known edit leads from.
    fn jump_to(&mut self, text: &[u8]) {
        self.version = self.lines.of(text);
        self.became = vec![None; self.version.len()];
    }

    /// Gives `origin` to the lines that this version adds to `before`, and goes on to that.
    fn step_back(&mut self, before: &[u8], origin: &Origin) {
        let found_again = self.find_lost_lines();
        let before = self.lines.of(before);
        let mut became = vec![None; before.len()];
        let mut added = vec![];
        for (at, old) in align(&before, &self.version).into_iter().enumerate() {
            match old {
                Some(old) => became[old] = self.became[at],
                None => added.push(at),
            }
        }

        // A blank line or a brace is found anywhere. If an edit's words are all gone, such a line
        // is somebody else's.
        let has_words = |at: &&usize| self.lines.has_words(self.version[**at]);
        let mut worded = added.iter().filter(has_words).peekable();
        let is_gone = worded.peek().is_some() && worded.all(|at| self.became[*at].is_none());
        for at in added {
            if let Some(line) = self.became[at]
                && !(is_gone && found_again[at])
            {
                self.origins[line] = Some(origin.clone());
            }
        }
        self.version = before;
        self.became = became;
    }

    /// Looks in this version for the present lines that have no origin and no place in it. Returns
    /// for each of its lines whether it was found in this way.
    fn find_lost_lines(&mut self) -> Vec<bool> {
        let mut found = vec![false; self.version.len()];
        let mut is_placed = vec![false; self.present.len()];
        for line in self.became.iter().flatten() {
            is_placed[*line] = true;
        }
        let open: Vec<usize> = (0..self.present.len())
            .filter(|line| self.origins[*line].is_none())
            .collect();
        if open.iter().all(|line| is_placed[*line]) {
            return found;
        }

        // A line that has its place matches only itself, and so keeps the others in their order.
        let only_itself = |line: usize| self.lines.first_unused() + line;
        let mut sought = vec![];
        for line in &open {
            sought.push(if is_placed[*line] {
                only_itself(*line)
            } else {
                self.present[*line]
            });
        }
        let places = self.version.iter().zip(&self.became);
        let offered: Vec<Line> = places
            .map(|(text, became)| became.map_or(*text, only_itself))
            .collect();
        for (at, matched) in align(&sought, &offered).into_iter().enumerate() {
            if let Some(matched) = matched
                && self.became[at].is_none()
            {
                self.became[at] = Some(open[matched]);
                found[at] = true;
            }
        }
        found
    }
}
