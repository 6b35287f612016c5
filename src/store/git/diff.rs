//! Comparing two trees.
//!
//! Verifying a commit rests on this diff, so it must not miss a change, even in a tree that was
//! crafted by hand. It therefore refuses a tree whose changed entries are malformed.

use std::cmp::Ordering;
use std::ops::Range;

use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::{EntryKind, EntryRef};

use crate::model::{Change, RepoPath};
use crate::store::git::repo::{content, unreadable};
use crate::store::{Repo, Result};

/// Deeper than any real tree, and shallow enough for the stack.
pub const MAX_TREE_DEPTH: usize = 256;

impl Repo {
    /// The files that differ between two trees. Equal subtrees are not opened.
    pub fn diff(&self, old: ObjectId, new: ObjectId) -> Result<Vec<Change>> {
        let mut walk = DiffWalk {
            repo: self,
            path: vec![],
            changes: vec![],
        };
        walk.compare_trees(old, new, 0)?;
        Ok(walk.changes)
    }
}

struct DiffWalk<'a> {
    repo: &'a Repo,
    /// The path of what is being compared.
    path: Vec<u8>,
    changes: Vec<Change>,
}

impl DiffWalk<'_> {
    fn compare_trees(&mut self, old: ObjectId, new: ObjectId, depth: usize) -> Result<()> {
        if old == new {
            return Ok(());
        }
        if depth > MAX_TREE_DEPTH {
            return Err(unreadable(&new, "its folders nest too deeply"));
        }
        let old_data = self.repo.read(&old, Kind::Tree)?;
        let new_data = self.repo.read(&new, Kind::Tree)?;
        let olds = self.repo.entries(&old, &old_data)?;
        let news = self.repo.entries(&new, &new_data)?;

        let same_start = count_equal(olds.iter(), news.iter());
        let same_end = count_equal(
            olds[same_start..].iter().rev(),
            news[same_start..].iter().rev(),
        );
        let changed = same_start..news.len() - same_end;
        if !is_well_formed(&news, changed.clone()) {
            return Err(unreadable(&new, "its entries are malformed"));
        }
        let changed_olds = &olds[same_start..olds.len() - same_end];
        self.compare_lists(changed_olds, &news[changed], depth)
    }

    /// Steps through two sorted lists of entries side by side, pairing those of the same name.
    fn compare_lists(&mut self, olds: &[EntryRef], news: &[EntryRef], depth: usize) -> Result<()> {
        let mut olds = olds.iter().peekable();
        let mut news = news.iter().peekable();
        loop {
            let order = match (olds.peek(), news.peek()) {
                (Some(old), Some(new)) => old.cmp(new),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (None, None) => return Ok(()),
            };
            match order {
                Ordering::Less => self.compare_entries(olds.next(), None, depth)?,
                Ordering::Greater => self.compare_entries(None, news.next(), depth)?,
                Ordering::Equal => self.compare_entries(olds.next(), news.next(), depth)?,
            }
        }
    }

    /// Compares what two trees have under one name. In git's order a file never pairs with a
    /// folder.
    fn compare_entries(
        &mut self,
        before: Option<&EntryRef>,
        after: Option<&EntryRef>,
        depth: usize,
    ) -> Result<()> {
        let Some(entry) = before.or(after) else {
            return Ok(());
        };
        if before == after {
            return Ok(());
        }
        let folder_length = self.path.len();
        self.path.extend_from_slice(entry.filename);
        if entry.mode.is_tree() {
            self.path.push(b'/');
            let empty = self.repo.empty_tree();
            let old = before.map_or(empty, |entry| entry.oid.to_owned());
            let new = after.map_or(empty, |entry| entry.oid.to_owned());
            self.compare_trees(old, new, depth + 1)?;
        } else {
            self.changes.push(Change {
                path: RepoPath::from_bytes(&self.path),
                before: before.and_then(|entry| content(entry.mode, entry.oid)),
                after: after.and_then(|entry| content(entry.mode, entry.oid)),
            });
        }
        self.path.truncate(folder_length);
        Ok(())
    }
}

/// How many items two sequences have in common at their start.
fn count_equal<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

/// Whether the changed entries of a tree are in order and have names of their own. The other
/// entries were checked in the parent. A second entry of one name, or one out of order, would let a
/// reader find a file that the diff did not report.
fn is_well_formed(entries: &[EntryRef], changed: Range<usize>) -> bool {
    // git sorts a folder as if its name ended in `/`, so a file of that name need not be next to
    // it.
    let shares_its_name = |entry: &EntryRef| {
        let other_kind = if entry.mode.is_tree() {
            EntryKind::Blob
        } else {
            EntryKind::Tree
        };
        let namesake = EntryRef {
            mode: other_kind.into(),
            ..*entry
        };
        entries.binary_search(&namesake).is_ok()
    };
    let with_neighbours = changed.start.saturating_sub(1)..entries.len().min(changed.end + 1);
    entries[with_neighbours].is_sorted_by(|a, b| a < b)
        && !entries[changed]
            .iter()
            .any(|entry| entry.filename.contains(&b'/') || shares_its_name(entry))
}

#[cfg(test)]
mod tests {
    use gix::ObjectId;
    use gix::objs::tree::{EntryKind, EntryRef};

    use super::is_well_formed;

    #[test]
    fn a_changed_entry_cannot_hide_another() {
        let id = ObjectId::empty_tree(gix::hash::Kind::Sha1);
        let entry = |name: &'static str| {
            let kind = if name.ends_with('/') {
                EntryKind::Tree
            } else {
                EntryKind::Blob
            };
            EntryRef {
                mode: kind.into(),
                filename: name.trim_end_matches('/').into(),
                oid: &id,
            }
        };
        for (names, changed, expected) in [
            (["a", "b/", "c"], 1..2, true),
            (["a", "a.b", "a/"], 2..3, false),
            (["a", "a.b", "a/"], 0..1, false),
            (["a", "a", "c"], 1..2, false),
            (["b", "c", "a"], 2..3, false),
            (["a", "b/c", "d"], 1..2, false),
        ] {
            assert_eq!(
                is_well_formed(&names.map(entry), changed),
                expected,
                "{names:?}"
            );
        }
    }
}
