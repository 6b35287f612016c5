//! Keeping a state of the code, committed or not, so that it can be had back. The index and the branches stay as they are.

use crate::model::{Code, Invalid, Oid, RepoPath};
use crate::store::StoreError;
use crate::sys::files;
use crate::workspace::{Result, Workspace};

impl Workspace<'_> {
    /// `code` as a commit, which a ref under `refs/loopx/code/` saves from gc. The worktree must still hold that code.
    pub fn keep(&self, code: &Code) -> Result<Oid> {
        let name = |tree: &str| format!("refs/loopx/code/{}", tree.trim());
        if let Some(kept) = self.repo.resolve(&name(&code.at.tree)) {
            return Ok(kept);
        }
        let scratch = tempfile::tempdir().map_err(StoreError::Io)?;
        let git = |arguments: &[&str]| {
            let settings = [
                "user.name=loopx",
                "user.email=loopx@localhost",
                "core.safecrlf=false",
            ];
            let mut git = self.repo.git(
                settings
                    .iter()
                    .flat_map(|setting| [&"-c", setting])
                    .chain(arguments),
            );
            git.command
                .env("GIT_INDEX_FILE", scratch.path().join("index"));
            git
        };
        let is_nested = |path: &RepoPath| {
            let file = self.top.join(files::path_from_bytes(&path.to_bytes()));
            file.ancestors()
                .skip(1)
                .take_while(|folder| *folder != self.top)
                .any(|folder| folder.join(".git").exists())
        };
        let listing = |is_there: bool| -> Vec<u8> {
            let changes = code
                .changes
                .iter()
                .filter(|change| change.after.is_some() == is_there);
            let paths = changes
                .map(|change| &change.path)
                .filter(|path| !is_nested(path));
            paths
                .flat_map(|path| [path.to_bytes(), vec![0]].concat())
                .collect()
        };
        git(&["read-tree", code.at.head.as_deref().unwrap_or("--empty")]).output()?;
        git(&["update-index", "--force-remove", "-z", "--stdin"]).output_for(&listing(false))?;
        git(&[
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
        ])
        .output_for(&listing(true))?;
        let tree = git(&["write-tree"]).text()?;
        let mut commit = vec![
            "commit-tree",
            "--no-gpg-sign",
            "-m",
            "Code kept by loopx",
            tree.trim(),
        ];
        commit.extend(code.at.head.iter().flat_map(|head| ["-p", &**head]));
        let commit = git(&commit).text()?;
        let commit: Oid = commit
            .trim()
            .parse()
            .map_err(|invalid: Invalid| StoreError::Unopenable(invalid.0))?;
        git(&["update-ref", &name(&tree), &commit]).output()?;
        Ok(commit)
    }
}
