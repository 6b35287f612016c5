//! Whether this worktree has the code that another one handed over.

use std::collections::BTreeSet;

use crate::kernel::code::scope::compose;
use crate::model::{Change, Code, CodeRef, Handoff, MissingCode, Oid, RepoPath};
use crate::workspace::{Result, Workspace};

impl Workspace<'_> {
    fn commits(&self, range: &[&str]) -> Result<Vec<Oid>> {
        let listing = self
            .repo
            .git(["rev-list"].iter().chain(range).chain(&["--"]))
            .text()?;
        Ok(listing
            .lines()
            .filter_map(|line| line.parse().ok())
            .collect())
    }

    /// The latest commits of the code that no remote is known to have. None where there is no remote to push to.
    pub fn unpushed(&self, code: &CodeRef) -> Result<Vec<Oid>> {
        match &code.head {
            Some(head) if !self.repo.git(["remote"]).text()?.is_empty() => {
                self.commits(&["--max-count=100", head, "--not", "--remotes"])
            }
            _ => Ok(vec![]),
        }
    }

    /// What `here` lacks of a handoff's code, `theirs`. `work` is what the handoff's turn had changed.
    ///
    /// Content decides, so code that was since committed, rebased, squashed or built upon is not missing.
    pub fn lacking(
        &self,
        here: &Code,
        handoff: &Handoff,
        theirs: &Code,
        work: &[Change],
    ) -> Result<MissingCode> {
        if here.at.tree == theirs.at.tree {
            return Ok(MissingCode::default());
        }
        let (ours, needs_fetch) = (here.at.head.as_ref(), !self.knows(&theirs.at));
        let (mut commits, base, committed) = match (&theirs.at.head, ours) {
            (None, _) => (vec![], None, vec![]),
            (Some(head), _) if needs_fetch => {
                let older = handoff
                    .unpushed
                    .iter()
                    .filter(|commit| *commit != head && !self.repo.has(commit));
                (
                    [head].into_iter().chain(older).cloned().collect(),
                    ours.cloned(),
                    work.to_vec(),
                )
            }
            (Some(head), _) => {
                let base = ours.and_then(|ours| {
                    self.repo
                        .git(["merge-base", ours, head])
                        .text()
                        .ok()?
                        .parse()
                        .ok()
                });
                let range = ours.map_or(head.to_string(), |ours| format!("{ours}...{head}"));
                let commits = self.commits(&["--right-only", "--cherry-pick", &range])?;
                let from = if commits.is_empty() {
                    Some(head)
                } else {
                    base.as_ref()
                };
                let committed =
                    self.changes(&self.committed(from)?, &self.committed(Some(head))?)?;
                (commits, base, committed)
            }
        };
        // `work` may hold the uncommitted changes already, and composing those twice changes nothing.
        let mut absent = vec![];
        for change in compose(&committed, &theirs.changes) {
            if self.content(here, &change.path)? != change.after {
                absent.push(change);
            }
        }
        if let Some(ours) = ours.filter(|_| !absent.is_empty()) {
            let range = base.map_or(ours.to_string(), |base| format!("{base}..{ours}"));
            let passed =
                self.changes_in(self.commits(&[&range])?.iter().map(|commit| &**commit))?;
            let passed: BTreeSet<_> = passed
                .iter()
                .map(|change| (&change.path, &change.after))
                .collect();
            absent.retain(|change| !passed.contains(&(&change.path, &change.after)));
        }
        let is_dirty = |path: &RepoPath| {
            theirs
                .changes
                .binary_search_by(|dirty| dirty.path.cmp(path))
                .is_ok()
        };
        let missing_paths: Vec<RepoPath> = absent.into_iter().map(|change| change.path).collect();
        if !needs_fetch
            && !committed
                .iter()
                .any(|change| missing_paths.binary_search(&change.path).is_ok())
        {
            commits.clear();
        }
        let uncommitted_paths = missing_paths
            .iter()
            .filter(|path| is_dirty(path))
            .cloned()
            .collect();
        Ok(MissingCode {
            missing_commits: commits,
            missing_paths,
            uncommitted_paths,
            needs_fetch,
        })
    }
}
