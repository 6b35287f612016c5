//! The edits that `loopx setup` makes to a project. They are loopx's own, and so are no doubt.
//!
//! Nothing records them. An edit is known by doing it again, so that any other text in such a file
//! is still unaccounted for.

use crate::kernel::code::work::change_at;
use crate::model::{Change, RepoPath};
use crate::workspace::Workspace;

/// Gives the text that setup makes of a file's text, or of no file.
pub type SetupEdit = Box<dyn Fn(Option<&str>) -> Option<String>>;

/// A file that some host's setup writes.
pub struct SetupFile {
    pub path: RepoPath,
    pub edit: SetupEdit,
}

/// What setup would make of each of its files that the range has changed.
pub(super) fn edits(workspace: Workspace, files: &[SetupFile], range: &[Change]) -> Vec<Change> {
    let edit_of = |file: &SetupFile| {
        let change = change_at(range, &file.path)?;
        let mut before = None;
        if let Some(content) = &change.before {
            before = Some(String::from_utf8(workspace.text_at(&change.path, content)?).ok()?);
        }
        let after = (file.edit)(before.as_deref())?;
        Some(Change {
            after: Some(workspace.content_of(after.as_bytes())?),
            ..change.clone()
        })
    };
    files.iter().filter_map(edit_of).collect()
}
