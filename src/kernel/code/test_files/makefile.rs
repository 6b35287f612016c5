//! Puts a Makefile back, and keeps only what builds the new source files.
//!
//! Any line of a Makefile can change what its test target does, so the whole file belongs to the
//! check. But it also lists what to compile, and the final code may not build without a new entry.

use std::collections::HashSet;

use crate::kernel::code::test_files::names;

/// The Makefile to check with, or None if today's will do. `new_sources` has the names of the
/// source files that were added, without their folders and extensions.
pub fn restored(start: &str, now: &str, new_sources: &HashSet<&str>) -> Option<String> {
    let first = logical_lines(start);
    let today = logical_lines(now);
    let is_new_source = |word: &str| new_sources.contains(names::parts(word).stem);
    let is_for_the_build = |word: &str| is_new_source(word) || is_linker_flag(word);

    let mut merged: Vec<&str> = vec![];
    for line in &first {
        let grown = today
            .iter()
            .find(|it| !first.contains(it) && extends(it, line, is_for_the_build));
        match grown {
            Some(grown) if !today.contains(line) => merged.push(grown),
            _ => merged.push(line),
        }
    }
    let mut is_in_new_rule = false;
    for line in &today {
        if !line.starts_with('\t') {
            let target = line.split_once(':').map(|(target, _)| target.trim());
            let is_known =
                |target: &str| first.iter().any(|it| it.starts_with(&format!("{target}:")));
            is_in_new_rule = target.is_some_and(|it| is_new_source(it) && !is_known(it));
        }
        if is_in_new_rule {
            merged.push(line);
        }
    }
    if merged == today {
        return None;
    }
    Some(merged.join("\n") + "\n")
}

fn is_linker_flag(word: &str) -> bool {
    word == "-pthread" || (word.starts_with("-l") && word.len() > 2)
}

/// The lines that make reads: continued ones are joined, and blank ones and comments are left out.
fn logical_lines(text: &str) -> Vec<String> {
    let joined = text.replace("\r\n", "\n").replace("\\\n", " ");
    let lines = joined.lines().map(str::trim_end);
    let read = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    read.map(str::to_owned).collect()
}

/// Whether a line has all of an earlier line's words in order, and only allowed ones beside them.
fn extends(line: &str, earlier: &str, is_allowed: impl Fn(&str) -> bool) -> bool {
    let mut wanted = earlier.split_whitespace().peekable();
    for word in line.split_whitespace() {
        if wanted.next_if_eq(&word).is_none() && !is_allowed(word) {
            return false;
        }
    }
    wanted.peek().is_none() && line.starts_with('\t') == earlier.starts_with('\t')
}
