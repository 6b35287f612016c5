//! How two states of the code differ.

use crate::kernel::code::scope::compose;
use crate::model::{Change, Code, CodeRef, Content, Oid, RepoPath};
use crate::store::git::repo::{content, to_oid};
use crate::workspace::{Result, Workspace};

impl Workspace<'_> {
    /// Whether this clone has the commit that a state of the code stands on.
    pub fn knows(&self, code: &CodeRef) -> bool {
        *code != CodeRef::unknown() && code.head.as_ref().is_none_or(|head| self.repo.has(head))
    }

    /// A commit's code, with nothing dirty.
    pub fn committed(&self, head: Option<&Oid>) -> Result<Code> {
        Ok(Code {
            at: CodeRef {
                head: head.cloned(),
                tree: to_oid(&self.repo.tree_of(head)?),
                dirty: false,
            },
            changes: vec![],
        })
    }

    /// Every path whose content differs, whether or not either side was committed.
    pub fn changes(&self, from: &Code, to: &Code) -> Result<Vec<Change>> {
        if from.at.tree == to.at.tree {
            return Ok(vec![]);
        }
        let undone: Vec<Change> = from
            .changes
            .iter()
            .cloned()
            .map(
                |Change {
                     path,
                     before,
                     after,
                 }| Change {
                    path,
                    before: after,
                    after: before,
                },
            )
            .collect();
        let committed = self.repo.diff(
            self.repo.tree_of(from.at.head.as_ref())?,
            self.repo.tree_of(to.at.head.as_ref())?,
        )?;
        Ok(compose(&compose(&undone, &committed), &to.changes))
    }

    /// What a path holds in a state of the code.
    pub fn content(&self, code: &Code, path: &RepoPath) -> Result<Option<Content>> {
        if let Ok(index) = code
            .changes
            .binary_search_by(|change| change.path.cmp(path))
        {
            return Ok(code.changes[index].after.clone());
        }
        let found = self
            .repo
            .lookup(self.repo.tree_of(code.at.head.as_ref())?, &path.to_bytes())?;
        Ok(found
            .filter(|(mode, _)| !mode.is_tree())
            .and_then(|(mode, id)| content(mode, &id)))
    }

    /// Those of the changes whose result is in the code.
    pub fn still_in<'c>(
        &self,
        code: &Code,
        changes: impl IntoIterator<Item = &'c Change>,
    ) -> Result<Vec<Change>> {
        let mut standing = vec![];
        for change in changes {
            if self.content(code, &change.path)? == change.after {
                standing.push(change.clone());
            }
        }
        Ok(standing)
    }
}
