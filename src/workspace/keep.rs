//! Keeping a state of the code, committed or not, so that it can be restored later.
//!
//! It works on an index of its own, so the user's index and branches stay as they are.

use std::path::Path;

use crate::model::{Code, Invalid, Oid, RepoPath};
use crate::store::StoreError;
use crate::sys::git::Git;
use crate::workspace::{Result, STAGE_LISTED, Workspace, nul_separated};

impl Workspace<'_> {
    /// Stores `code` as a commit, which a ref under `refs/loopx/code/` saves from gc. The worktree
    /// must still hold that code.
    pub fn keep(&self, code: &Code) -> Result<Oid> {
        if let Some(kept) = self.repo.resolve(&ref_of(&code.at.tree)) {
            return Ok(kept);
        }
        let scratch = tempfile::tempdir().map_err(StoreError::Io)?;
        let index = scratch.path().join("index");
        let tree = self.write_tree(code, &index)?;

        let mut arguments = vec![
            "commit-tree",
            "--no-gpg-sign",
            "-m",
            "Code kept by loopx",
            &tree,
        ];
        if let Some(head) = &code.at.head {
            arguments.extend(["-p", head]);
        }
        let commit = self.git_on(&index, &arguments).text()?;
        let commit: Oid = commit
            .parse()
            .map_err(|invalid: Invalid| StoreError::Unopenable(invalid.to_string()))?;
        self.git_on(&index, &["update-ref", &ref_of(&tree), &commit])
            .output()?;
        Ok(commit)
    }

    /// Stores the tree of HEAD with the code's changes, and returns its id.
    fn write_tree(&self, code: &Code, index: &Path) -> Result<String> {
        let mut removed = vec![];
        let mut written = vec![];
        for change in &code.changes {
            if self.is_in_a_submodule(&change.path) {
                continue;
            }
            match change.after {
                Some(_) => written.push(&change.path),
                None => removed.push(&change.path),
            }
        }
        let head = code.at.head.as_deref().unwrap_or("--empty");
        self.git_on(index, &["read-tree", head]).output()?;
        let remove = ["update-index", "--force-remove", "-z", "--stdin"];
        self.git_on(index, &remove)
            .output_for(&nul_separated(removed))?;
        self.git_on(index, &STAGE_LISTED)
            .output_for(&nul_separated(written))?;
        Ok(self.git_on(index, &["write-tree"]).text()?)
    }

    fn is_in_a_submodule(&self, path: &RepoPath) -> bool {
        let file = self.file(path);
        self.folders_above(&file)
            .any(|folder| folder.join(".git").exists())
    }

    /// A call of git on another index, under loopx's own name.
    fn git_on(&self, index: &Path, arguments: &[&str]) -> Git {
        let mut all = vec![];
        for setting in [
            "user.name=loopx",
            "user.email=loopx@localhost",
            "core.safecrlf=false",
        ] {
            all.extend(["-c", setting]);
        }
        all.extend(arguments);
        let mut git = self.repo.git(all);
        git.command.env("GIT_INDEX_FILE", index);
        git
    }
}

fn ref_of(tree: &str) -> String {
    format!("refs/loopx/code/{tree}")
}
