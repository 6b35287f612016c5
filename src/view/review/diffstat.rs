//! How many files and lines some changes touch.

use serde::Serialize;

use crate::model::Change;
use crate::workspace::{Lines, Workspace};

/// Counting lines reads both versions of a file, so it stops after this many.
const MAX_COUNTED_FILES: usize = 2000;

#[derive(Default, Serialize)]
pub(super) struct Diffstat {
    files: usize,
    #[serde(flatten)]
    lines: Lines,
    /// Files whose lines are not in the sums: binary, large, not in this clone, or past the limit.
    uncounted: usize,
}

impl Diffstat {
    pub fn of<'a>(workspace: Workspace, changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut stat = Self::default();
        for change in changes {
            stat.files += 1;
            if stat.files <= MAX_COUNTED_FILES
                && let Some(lines) = workspace.count_lines(change)
            {
                stat.lines.added += lines.added;
                stat.lines.removed += lines.removed;
            } else {
                stat.uncounted += 1;
            }
        }
        stat
    }
}
