//! Whether there is room on the disks that hold a worktree and its repository. `kernel::disk` says
//! what counts as full.

use std::path::Path;

use crate::kernel::disk;
use crate::model::{Change, GoalId, Run};
use crate::store::StoreError;
use crate::store::git::repo::parse_content;
use crate::sys::files;
use crate::sys::git::GitError;
use crate::workspace::{Result, Workspace, WorkspaceError};

impl Workspace<'_> {
    pub fn require_room(&self) -> Result<()> {
        self.refuse_disk(|free| disk::is_full(free, 0))
    }

    /// As `require_room`, and also where the goal's worktrees lie.
    pub fn require_room_in_pool(&self, goal: &GoalId) -> Result<()> {
        self.require_room()?;
        refuse_disk_of(&self.pool_folder(goal)?, |free| disk::is_full(free, 0))
    }

    /// Refuses unless the files that these changes write would fit.
    pub fn require_room_for(&self, changes: &[Change]) -> Result<()> {
        let mut needed = 0;
        for content in changes.iter().filter_map(|change| change.after.as_ref()) {
            let size = parse_content(content).and_then(|(_, id)| self.repo.size_of(&id));
            needed += size.unwrap_or(0);
        }
        self.refuse_disk(|free| disk::is_full(free, needed))
    }

    /// Refuses unless the repository could hold these files of the worktree. A git that fails to
    /// store one leaves what it has written, and so would take the last of the room.
    pub(super) fn require_room_to_store(&self, changes: &[&Change]) -> Result<()> {
        let mut needed = 0;
        for change in changes {
            let file = self.file(&change.path).symlink_metadata();
            needed += file.map_or(0, |it| it.len());
        }
        refuse_disk_of(&self.repo.common_dir, |free| free < needed)
    }

    /// Refuses to take a run for a verdict if it failed for lack of room.
    pub fn require_it_had_room(&self, run: &Run) -> Result<()> {
        self.refuse_disk(|free| disk::ran_out_of_room(run, free))
    }

    /// git does not always say why it could not write.
    pub(super) fn failure_to_write(&self, error: GitError) -> WorkspaceError {
        match self.require_room() {
            Ok(()) => error.into(),
            Err(disk_is_full) => disk_is_full,
        }
    }

    fn refuse_disk(&self, is_too_little: impl Fn(u64) -> bool) -> Result<()> {
        refuse_disk_of(self.top, &is_too_little)?;
        refuse_disk_of(&self.repo.common_dir, &is_too_little)
    }
}

fn refuse_disk_of(folder: &Path, is_too_little: impl Fn(u64) -> bool) -> Result<()> {
    if files::free_bytes(folder).is_some_and(is_too_little) {
        return Err(StoreError::DiskFull(folder.to_owned()).into());
    }
    Ok(())
}
