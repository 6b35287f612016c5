//! `setup HOST`: loopx's skill, instructions, hooks, MCP server and sandbox rules, in the files of
//! one project.
//!
//! The use cases are `install`, `remove` and `check`. They keep three promises:
//!
//! - Every file is read, and its new text worked out, before any is written. So a refusal leaves
//!   nothing half done.
//! - The user's settings, comments and layout stay. Where they have set a key, their value stands.
//! - Removing restores a file byte for byte, unless it was edited since.
//!
//! Each host's `setup` module lists its `parts`. `content` puts one part into a file's text and
//! takes it out again, `edit` writes the files, and `undo` remembers how they were.

pub(super) mod block;
pub mod check;
mod content;
pub mod doctor;
mod document;
mod edit;
pub(super) mod entry;
mod exclude;
pub mod install;
pub(super) mod parts;
pub(super) mod project;
pub mod remove;
pub(super) mod status;
mod undo;

use self::project::ProjectFiles;
use crate::host::InteractiveHost;
use crate::model::RepoPath;
use crate::store::Store;
use crate::sys::files;
use crate::view::review::SetupFile;

/// The hosts that the user seems to have, and that are not set up in this project.
pub fn hosts_to_suggest(store: &Store) -> Vec<InteractiveHost> {
    let Ok(project) = ProjectFiles::of(store) else {
        return vec![];
    };
    InteractiveHost::ALL
        .into_iter()
        .filter(|host| host.seems_in_use(&project) && !host.is_set_up(&project))
        .collect()
}

/// Every file that a setup of any host would write in this project, for a review to know.
pub fn files_of_all_hosts(store: &Store) -> Vec<SetupFile> {
    let Ok(project) = ProjectFiles::of(store) else {
        return vec![];
    };
    let mut found = vec![];
    for part in InteractiveHost::ALL
        .into_iter()
        .flat_map(|host| host.parts(&project))
    {
        if let Ok(path) = project.resolve(part.path) {
            found.push(SetupFile {
                path: RepoPath::from_bytes(files::path_bytes(&path)),
                edit: Box::new(move |text| Some(part.content.add(text, None).ok()??.after)),
            });
        }
    }
    found
}
