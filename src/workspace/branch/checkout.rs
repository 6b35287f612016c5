//! A worktree in which a person has a goal's branch checked out.
//!
//! The branch must not move from under it. It is brought along by one fast-forward, which git either
//! makes whole or refuses.

use std::path::PathBuf;

use crate::model::{Change, GitName, Oid, Text, listed};
use crate::sys::git::GitError;
use crate::sys::{files, process};
use crate::workspace::{Result, Workspace};

/// The files in which a rebase names the branch that it will move when it ends.
const REBASE_HEADS: [&str; 2] = ["rebase-merge/head-name", "rebase-apply/head-name"];

impl Workspace<'_> {
    /// The folder in which a branch is checked out, or is being rebased.
    pub fn checkout_of(&self, branch: &GitName) -> Result<Option<PathBuf>> {
        let refname = branch.branch_ref();
        let linked = std::fs::read_dir(self.repo.common_dir.join("worktrees"));
        let linked = linked.into_iter().flatten().flatten().map(|it| it.path());
        let mut is_named = self.repo.uses_reftable();
        for git_dir in linked.chain([self.repo.common_dir.clone()]) {
            for file in REBASE_HEADS.iter().chain(&["HEAD"]) {
                let text = std::fs::read_to_string(git_dir.join(file)).unwrap_or_default();
                is_named |= text.trim().trim_start_matches("ref: ") == refname;
            }
        }
        // Usually no file names it, and then no git has to be asked.
        if !is_named {
            return Ok(None);
        }
        for folder in self.worktree_folders()? {
            let Ok(repo) = self.repo.other_worktree(&folder) else {
                continue;
            };
            let is_rebased = REBASE_HEADS.iter().any(|file| {
                let text = std::fs::read_to_string(repo.git_dir.join(file));
                text.is_ok_and(|text| text.trim() == refname)
            });
            let current = Workspace::of(&repo).ok().and_then(|it| it.current_branch());
            if is_rebased || current == Some(Text::clipped(branch)) {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    /// The top folders of all of the repository's worktrees. One may have been removed by hand.
    pub fn worktree_folders(&self) -> Result<Vec<PathBuf>> {
        let listing = self.repo.git(["worktree", "list", "--porcelain", "-z"]);
        let listing = listing.output()?;
        let lines = listing.split(|byte| *byte == 0);
        let folders = lines.filter_map(|line| line.strip_prefix(b"worktree "));
        Ok(folders.map(files::path_from_bytes).collect())
    }

    /// Why this worktree is not clean, if it is not. Untracked files do not count.
    pub fn why_not_clean(&self) -> Result<Option<Text>> {
        if let Some(command) = self.stopped_command() {
            return Ok(Some(Text::clipped(&format!("a {command} is under way"))));
        }
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=no",
            "--no-renames",
        ];
        let mut status = status.to_vec();
        // Bringing a worktree along leaves its submodules where they were.
        status.push("--ignore-submodules=all");
        let listing = self.repo.git(status).output()?;
        let entries = listing.split(|byte| *byte == 0);
        let paths: Vec<_> = entries
            .filter_map(|entry| entry.get(3..))
            .map(String::from_utf8_lossy)
            .collect();
        if paths.is_empty() {
            return Ok(None);
        }
        let paths = listed(paths, 3);
        let why = format!(
            "there are uncommitted changes ({paths}). Commit them, or switch to another branch"
        );
        Ok(Some(Text::clipped(&why)))
    }

    /// Moves the branch that is checked out here forward, with the files. Gives git's words if it
    /// refuses.
    pub fn fast_forward(&self, commit: &Oid) -> Result<std::result::Result<(), Text>> {
        let mut git = self.repo.git([
            "-c",
            "maintenance.auto=false",
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
            commit,
        ]);
        // A kill of loopx must not leave the files moved and the branch not.
        process::own_group(&mut git.command);
        match git.output() {
            Ok(_) => Ok(Ok(())),
            Err(GitError::Failed { stderr, .. }) => Ok(Err(stderr)),
            Err(error) => Err(error.into()),
        }
    }

    /// Takes out of this worktree those changes of a commit that it holds uncommitted.
    pub fn take_out(&self, commit: &Oid) -> Result<()> {
        let uncommitted = self.observe()?.changes;
        let mut changes = self.changes_in([commit])?;
        changes.retain(|change| uncommitted.contains(change));
        let reversed: Vec<Change> = changes.iter().map(Change::reversed).collect();
        if reversed.is_empty() {
            return Ok(());
        }
        self.scratch()?.write_files(&reversed)?;
        let paths = crate::workspace::nul_separated(changes.iter().map(|change| &change.path));
        Ok(self.reset_index("HEAD", &paths)?)
    }
}
