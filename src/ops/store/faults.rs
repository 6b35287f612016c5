//! What stops the loop in this clone although the state can be read. `doctor` and `diagnose` both
//! report these.

use crate::kernel::Refusal;
use crate::ops::Error;
use crate::store::Store;
use crate::store::keys::Keys;
use crate::workspace::Workspace;

/// A ref that is torn or locked, or a pack or an object that git cannot use.
pub fn in_git_folder(store: &Store) -> Option<Error> {
    store.damaged_file().map(Error::from)
}

/// Whatever keeps loopx from looking at the code, or from settling a turn on it. A bare repository
/// has no worktree to be at fault.
pub fn in_worktree(store: &Store) -> Option<Error> {
    match Workspace::of(&store.repo).ok()?.look(&[]) {
        Ok(look) => {
            let unfinished = look.unfinished_git?;
            Some(Refusal::GitUnfinished { unfinished }.into())
        }
        Err(error) => Some(error.into()),
    }
}

/// An agent key that is there and cannot be used.
pub fn in_keys(store: &Store) -> Option<Error> {
    let key = Keys(&store.repo.env).existing_agent()?;
    key.err().map(Error::from)
}
