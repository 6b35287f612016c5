//! Reads what git prints under `--raw -z`.
//!
//! An entry is a header and then a path. The header has the modes of all sides, their objects, and
//! a status. The sides are the parents and then the result, so a merge has more than two.

use crate::model::{Change, Content, RepoPath};

/// Every change in the output. Whatever else it holds is skipped.
pub(super) fn parse(output: &[u8]) -> Vec<Change> {
    let mut changes = vec![];
    let mut parts = output.split(|byte| *byte == 0);
    while let Some(part) = parts.next() {
        if is_header(part)
            && let Some(path) = parts.next()
        {
            changes.extend(parse_entry(part, path));
        }
    }
    changes
}

pub(super) fn is_header(part: &[u8]) -> bool {
    part.starts_with(b":")
}

/// The change from the first parent to the result.
pub(super) fn parse_entry(header: &[u8], path: &[u8]) -> Option<Change> {
    let header = String::from_utf8_lossy(header);
    let fields: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
    let sides = fields.len() / 2;
    if sides < 2 {
        return None;
    }
    let side = |index: usize| Content::new(fields[index], fields[sides + index]);
    Some(Change {
        path: RepoPath::from_bytes(path),
        before: side(0),
        after: side(sides - 1),
    })
}
