//! The one place where loopx changes the index and a branch, for `--commit-turns`.

use crate::model::{AgentId, Oid, RepoPath};
use crate::workspace::{Result, STAGE_LISTED, Workspace, nul_separated};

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
        let listing = nul_separated(paths.iter().copied());
        self.repo.git(STAGE_LISTED).output_for(&listing)?;

        let mut arguments = vec![];
        let has_committer = self
            .repo
            .git(["var", "GIT_COMMITTER_IDENT"])
            .output()
            .is_ok();
        if !has_committer {
            arguments.extend(["-c", "user.name=loopx", "-c", "user.email=loopx@localhost"]);
        }
        let author = format!("--author={author} <loopx@localhost>");
        arguments.extend(["--literal-pathspecs", "commit", "--quiet", "--only"]);
        arguments.extend(["--pathspec-from-file=-", "--pathspec-file-nul"]);
        arguments.extend([&author, "-m", message]);
        self.repo.git(arguments).output_for(&listing)?;
        Ok(self.repo.resolve("HEAD"))
    }
}
