//! The code under review: its commits, its changed paths, and how far turns account for those.
//!
//! This asks git for what `kernel::code::coverage` needs to know.

use std::collections::HashSet;

use crate::kernel::code::coverage::{self, PathAccount, PathContent};
use crate::kernel::code::presence::Comparer;
use crate::kernel::code::recorded::{EditsByPath, RecordedTurn};
use crate::model::{Change, Code, Oid, RepoPath};
use crate::view::review::{Result, ReviewScope};
use crate::workspace::{CodeCommit, Workspace};

/// What the head adds to the base.
#[derive(Default)]
pub(super) struct CodeRange {
    /// None if the range starts before the repository's first commit, or the base is unknown.
    pub base: Option<Oid>,
    /// The commit that the goal began on, if this clone cannot compare the head with it. The range
    /// is then empty.
    pub unknown_base: Option<Oid>,
    pub changes: Vec<Change>,
    pub commits: Vec<CodeCommit>,
}

impl CodeRange {
    /// The range from the reviewer's base, or else from where the first of these turns began.
    pub fn find(
        workspace: Workspace,
        scope: &ReviewScope,
        turns: &[&RecordedTurn],
    ) -> Result<Self> {
        let head = scope.head.at.head.as_ref();
        let mut base = scope.base.clone();
        if base.is_none()
            && let Some(start) = starting_commit(turns, head)
        {
            base = head.and_then(|head| workspace.merge_base(start, head));
            if base.is_none() {
                return Ok(Self {
                    unknown_base: Some(start.clone()),
                    ..Self::default()
                });
            }
        }
        let changes = workspace.changes(&workspace.committed(base.as_ref())?, &scope.head)?;
        let commits = match head {
            Some(head) => workspace.commits_in(base.as_ref(), head)?,
            None => vec![],
        };
        Ok(Self {
            base,
            unknown_base: None,
            changes,
            commits,
        })
    }

    pub fn commit_ids(&self) -> HashSet<&Oid> {
        self.commits.iter().map(|commit| &commit.id).collect()
    }

    /// Accounts for each path that changed, and then for each that was reverted.
    pub fn account_for_paths(
        &self,
        workspace: Workspace,
        head: &Code,
        edits: &EditsByPath,
    ) -> Result<Vec<PathAccount>> {
        let account = |change: &Change, earlier: &[PathContent]| {
            let edits = edits.get(&change.path).map_or(&[][..], Vec::as_slice);
            coverage::account(change, edits, earlier, &|content, from, onto| {
                workspace.transplant(content, from, onto)
            })
        };
        let reverted = self.reverted(workspace, head, edits)?;
        let changes = self.changes.iter().chain(&reverted);
        let mut accounts: Vec<PathAccount> = changes.map(|change| account(change, &[])).collect();
        let Some(base) = &self.base else {
            return Ok(accounts);
        };

        // Reading the base's history is slow, so it is done only for the paths that have edits
        // which do not explain them alone.
        let unexplained: Vec<&RepoPath> = accounts
            .iter()
            .filter(|found| found.gap.is_some())
            .map(|found| &found.change.path)
            .filter(|path| edits.contains_key(path))
            .collect();
        let versions = workspace.versions(base, &unexplained)?;
        for found in &mut accounts {
            if let Some(earlier) = versions.get(&found.change.path) {
                *found = account(&found.change, earlier);
            }
        }
        let lines = Comparer {
            read: &|path, content| workspace.text_at(path, content),
            was_reset: &|| false,
        };
        for found in &mut accounts {
            if let Some(edits) = edits.get(&found.change.path) {
                found.drop_turns_with_no_trace(edits, lines);
            }
        }
        Ok(accounts)
    }

    /// Paths whose work was taken back in full outside any turn. The base and the head agree on
    /// them, so a diff of the range would not show it.
    fn reverted(
        &self,
        workspace: Workspace,
        head: &Code,
        edits: &EditsByPath,
    ) -> Result<Vec<Change>> {
        let changed: HashSet<&RepoPath> = self.changes.iter().map(|change| &change.path).collect();
        let mut reverted = vec![];
        for (&path, edits) in edits {
            if changed.contains(path) {
                continue;
            }
            let Some(last_landed) = edits.iter().rfind(|edit| edit.landed) else {
                continue;
            };
            let at_head = workspace.content(head, path)?;
            if coverage::is_undone(&at_head, edits) {
                reverted.push(Change {
                    path: path.clone(),
                    before: last_landed.change.after.clone(),
                    after: at_head,
                });
            }
        }
        Ok(reverted)
    }
}

/// The commit on which the first turn began, or the head if there is no turn or it saw no code.
/// None if the repository had no commit at that time.
fn starting_commit<'a>(turns: &[&'a RecordedTurn], head: Option<&'a Oid>) -> Option<&'a Oid> {
    let first = turns.iter().min_by_key(|turn| turn.opened.at);
    match first.and_then(|turn| turn.opened.code.as_ref()) {
        Some(code) => code.head.as_ref(),
        None => head,
    }
}
