//! The original's write scopes, which are lists of globs with commas between.

use crate::compat::line::ArgumentLine;

/// Gives each glob of a list an option of its own. A line with no list is left untouched.
pub fn split_lists(line: &mut ArgumentLine) {
    for name in ["--write-scope", "--required-write-scope"] {
        let mut split = line.clone();
        let values = split.take_all(name);
        let is_list = |value: &String| value.contains(',') && globs_in(value) != [value];
        if !values.iter().any(is_list) {
            continue;
        }
        for glob in values.iter().flat_map(|value| globs_in(value)) {
            split.put(name, glob);
        }
        *line = split;
    }
}

/// The globs in a list. A comma inside `{a,b}` or `[,]`, or after a backslash, is part of its glob.
fn globs_in(list: &str) -> Vec<&str> {
    let mut globs = vec![];
    let mut start = 0;
    let mut depth = 0usize;
    let mut chars = list.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => {
                chars.next();
            }
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => {
                globs.push(list[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    globs.push(list[start..].trim());
    globs.retain(|glob| !glob.is_empty());
    globs
}
