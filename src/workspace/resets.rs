//! Whether git has put files back since a claim.
//!
//! The code alone cannot say. A line that stands where earlier work stood may have replaced it, or
//! may have been written after `git checkout` had thrown that work away.

use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use crate::model::{Claim, Code, LocationHash, Oid, RepoPath};
use crate::store::git::repo::parse_content;
use crate::store::{Local, LocalRecord};
use crate::workspace::Workspace;

/// The code at a worktree's latest claim. The time of this record's file is that of the claim, by
/// the clock and in the detail of the times in git's index.
#[derive(Serialize, Deserialize)]
struct ClaimMark {
    tree: Oid,
}

impl Workspace<'_> {
    /// Only edits to tracked files need it. If it cannot be saved, one sign of a reset goes unseen.
    pub fn mark_claim(&self, worktree: &LocationHash, code: &Code) {
        if code.changes.iter().any(|change| change.before.is_some()) {
            let tree = code.at.tree.clone();
            let _ =
                Local::new(self.repo).save(LocalRecord::ClaimMark(worktree), &ClaimMark { tree });
        }
    }

    /// `start` is the code at the claim.
    pub fn was_reset_since(&self, claim: &Claim, start: &Code, now: &Code) -> bool {
        self.has_reset_in_reflog(claim)
            || self.has_left_history(start, now)
            || self.has_checked_out_an_edit(claim, start) == Some(true)
    }

    fn has_left_history(&self, start: &Code, now: &Code) -> bool {
        match (&start.at.head, &now.at.head) {
            (Some(then), Some(head)) if then != head => !self.repo.is_ancestor(then, head),
            _ => false,
        }
    }

    /// The index notes a file's time only when the file is as the index has it. So a newer time on
    /// HEAD's version of a file that was edited means that the edit was gone for a moment.
    fn has_checked_out_an_edit(&self, claim: &Claim, start: &Code) -> Option<bool> {
        let local = Local::new(self.repo);
        let record = LocalRecord::ClaimMark(&claim.place.worktree);
        if local.load::<ClaimMark>(record)?.tree != start.at.tree {
            return None;
        }
        let claimed = local.saved_at(record)?.duration_since(UNIX_EPOCH).ok()?;
        let index = self.read_index().ok()??;
        let was_checked_out = |path: &RepoPath, committed| {
            let entry = index.entry_by_path(path.to_bytes().as_slice().into());
            entry.is_some_and(|entry| {
                let time = entry.stat.mtime;
                entry.id == committed
                    && std::time::Duration::new(time.secs.into(), time.nsecs) > claimed
            })
        };
        Some(start.changes.iter().any(|edit| {
            let committed = edit.before.as_ref().and_then(parse_content);
            committed.is_some_and(|(_, id)| was_checked_out(&edit.path, id))
        }))
    }
}
