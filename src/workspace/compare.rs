//! How two states of the code differ. Only content counts, not what was committed.

use crate::kernel::code::scope::compose;
use crate::kernel::code::work::change_at;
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
        // Back from `from` to its HEAD, over to the HEAD of `to`, and on to `to` itself.
        let undone: Vec<Change> = from.changes.iter().map(Change::reversed).collect();
        let from_tree = self.repo.tree_of(from.at.head.as_ref())?;
        let to_tree = self.repo.tree_of(to.at.head.as_ref())?;
        let committed = self.repo.diff(from_tree, to_tree)?;
        Ok(compose(&compose(&undone, &committed), &to.changes))
    }

    /// What a path holds in a state of the code.
    pub fn content(&self, code: &Code, path: &RepoPath) -> Result<Option<Content>> {
        if let Some(change) = change_at(&code.changes, path) {
            return Ok(change.after.clone());
        }
        let tree = self.repo.tree_of(code.at.head.as_ref())?;
        match self.repo.lookup(tree, &path.to_bytes())? {
            Some((mode, id)) if !mode.is_tree() => Ok(content(mode, &id)),
            _ => Ok(None),
        }
    }

    /// Those of the changes whose result is in the code.
    pub fn still_in<'c>(
        &self,
        code: &Code,
        changes: impl IntoIterator<Item = &'c Change>,
    ) -> Result<Vec<Change>> {
        let mut present = vec![];
        for change in changes {
            if self.content(code, &change.path)? == change.after {
                present.push(change.clone());
            }
        }
        Ok(present)
    }
}
