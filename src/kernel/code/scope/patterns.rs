//! A few patterns that cover some paths, for asking the owner about all of them at once.

use std::collections::BTreeSet;

use crate::model::{Glob, RepoPath};

/// More than this would be too long to read, so folders then stand for their files.
const FEW_PATTERNS: usize = 5;
/// If the top folder alone has more entries than this, the question is about everything.
const MAX_PATTERNS: usize = 20;
const MAX_DEPTH: usize = 8;

/// The narrowest patterns of which there are few enough.
pub(super) fn covering<'a>(paths: impl Iterator<Item = &'a RepoPath> + Clone) -> Vec<Glob> {
    let to_depth = |depth: usize| -> BTreeSet<String> {
        paths.clone().map(|path| pattern_of(path, depth)).collect()
    };
    let mut patterns = to_depth(usize::MAX);
    for depth in (1..=MAX_DEPTH).rev() {
        if patterns.len() > FEW_PATTERNS {
            patterns = to_depth(depth);
        }
    }
    let globs: Result<Vec<Glob>, _> = patterns.iter().map(|it| it.parse()).collect();
    match globs {
        Ok(globs) if globs.len() <= MAX_PATTERNS => globs,
        _ => "**".parse().into_iter().collect(),
    }
}

/// A pattern for the path, or for its folder at this depth.
fn pattern_of(path: &RepoPath, depth: usize) -> String {
    let mut names: Vec<String> = path.split('/').map(pattern_of_name).collect();
    if names.len() > depth {
        names.truncate(depth);
        names.push("**".to_owned());
    }
    names.join("/")
}

/// `*` stands for each character that a pattern, a flag or a terminal would take for something else.
fn pattern_of_name(name: &str) -> String {
    let mut pattern = String::new();
    for (at, c) in name.char_indices() {
        let is_inside = at > 0 && at + c.len_utf8() < name.len();
        let is_plain = c.is_alphanumeric() || "._@+=#%&()'$".contains(c);
        if is_plain || (c == '-' && at > 0) || (c == ' ' && is_inside) {
            pattern.push(c);
        } else if "[]".contains(c) {
            pattern += &format!("[{c}]");
        } else if !pattern.ends_with('*') {
            pattern.push('*');
        }
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::covering;
    use crate::model::{PathMatcher, RepoPath};

    #[test]
    fn any_paths_are_covered_by_a_few_patterns() {
        let cases: [(&[u8], &str); 4] = [
            (b"a|docs/b c.md|app/[id]/x", "a app/[[]id[]]/x docs/b c.md"),
            (b"-x|!a,b|~|new\nline|caf\xe9", "* *a*b *x caf* new*line"),
            (b"d/e/1|d/e/2|d/e/3|d/f/4|d/f/5|top", "d/e/** d/f/** top"),
            (b"1|2|3|4|5|6", "1 2 3 4 5 6"),
        ];
        for (paths, expected) in cases {
            let paths = paths.split(|byte| *byte == b'|').map(RepoPath::from_bytes);
            let paths: Vec<RepoPath> = paths.collect();
            let globs = covering(paths.iter());
            let shown: Vec<&str> = globs.iter().map(|glob| &**glob).collect();
            assert_eq!(shown.join(" "), expected);
            let matcher = PathMatcher::new(&globs).unwrap();
            assert!(paths.iter().all(|path| matcher.matches(path)), "{expected}");
        }
    }
}
