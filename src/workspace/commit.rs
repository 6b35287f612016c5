//! The one place where loopx changes the index and a branch, for `--commit-turns`.

use crate::model::{AgentId, Oid, RepoPath};
use crate::workspace::{Result, Workspace};

impl Workspace<'_> {
    /// Commits these paths and no others, whatever else is staged.
    ///
    /// Hooks do not run: the agent may have written them, and the runner is outside its sandbox.
    pub fn commit(
        &self,
        paths: &[&RepoPath],
        message: &str,
        author: &AgentId,
    ) -> Result<Option<Oid>> {
        let listing = |paths: &[&RepoPath]| {
            paths
                .iter()
                .flat_map(|path| [path.to_bytes(), vec![0]].concat())
                .collect::<Vec<u8>>()
        };
        self.repo
            .git([
                "update-index",
                "--add",
                "--remove",
                "--replace",
                "-z",
                "--stdin",
            ])
            .output_for(&listing(paths))?;
        let known = self
            .repo
            .git(["var", "GIT_COMMITTER_IDENT"])
            .output()
            .is_ok();
        let identity = if known {
            vec![]
        } else {
            vec!["-c", "user.name=loopx", "-c", "user.email=loopx@localhost"]
        };
        let author = format!("--author={author} <loopx@localhost>");
        let commit = [
            "--literal-pathspecs",
            "commit",
            "--quiet",
            "--only",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
            &author,
            "-m",
            message,
        ];
        self.repo
            .git(identity.into_iter().chain(commit))
            .output_for(&listing(paths))?;
        Ok(self.repo.resolve("HEAD"))
    }
}
