//! The git repository: finding it, and reading and comparing its objects.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::ObjectId;
use gix::objs::tree::{EntryKind, EntryMode, EntryRef};
use gix::objs::{Find, Kind, TreeRefIter, WriteTo};

use crate::model::{Change, Content, Oid, RepoPath};
use crate::store::{Result, StoreError};
use crate::sys::Env;
use crate::sys::git::Git;

/// Deeper than any real tree, and shallow enough for the stack.
const MAX_TREE_DEPTH: usize = 256;

#[derive(Clone)]
pub struct Repo {
    pub(crate) gix: gix::Repository,
    pub env: Arc<Env>,
    /// The top of the worktree. A bare repository has none.
    pub top: Option<PathBuf>,
    /// This worktree's git folder.
    pub git_dir: PathBuf,
    /// The git folder that all worktrees share.
    pub common_dir: PathBuf,
}

/// A new object, not yet stored.
pub struct Object {
    pub id: ObjectId,
    pub kind: Kind,
    pub data: Vec<u8>,
}

pub fn to_oid(id: &gix::oid) -> Oid {
    Oid::from_bytes(id.as_bytes())
}

pub fn to_gix(id: &Oid) -> ObjectId {
    ObjectId::from_hex(id.as_bytes()).expect("an Oid is 40 or 64 hex digits")
}

pub fn unreadable(id: &gix::oid, problem: impl ToString) -> StoreError {
    StoreError::Object {
        id: to_oid(id),
        problem: problem.to_string(),
    }
}

impl Repo {
    /// Finds the repository from a folder alone: `GIT_DIR` and its kin, as a hook inherits them, are not consulted.
    pub fn discover(env: Arc<Env>, folder: &Path) -> Result<Self> {
        let missing = || StoreError::NotARepository(folder.to_owned());
        let ceilings = env
            .vars
            .get(OsStr::new("GIT_CEILING_DIRECTORIES"))
            .into_iter()
            .flat_map(std::env::split_paths);
        let search = gix::discover::upwards::Options {
            ceiling_dirs: ceilings.collect(),
            match_ceiling_dir_or_error: false,
            ..Default::default()
        };
        let (found, _) =
            gix::discover::upwards_opts(&folder.canonicalize().map_err(|_| missing())?, search)
                .map_err(|_| missing())?;
        let options =
            gix::open::Options::isolated().config_overrides(["core.useReplaceRefs=false"]);
        // A git folder that lies elsewhere need not know its worktree, so the worktree is what is opened.
        let (git_dir, top) = found.into_repository_and_work_tree_directories();
        let mut gix = options
            .open(top.unwrap_or(git_dir))
            .map_err(|error| StoreError::Unopenable(error.to_string()))?;
        gix.objects.ignore_replacements = true;
        Ok(Self {
            top: gix.workdir().map(fs_err::canonicalize).transpose()?,
            git_dir: fs_err::canonicalize(gix.git_dir())?,
            common_dir: fs_err::canonicalize(gix.common_dir())?,
            gix,
            env,
        })
    }

    pub fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        Git::new(&self.env, self.top.as_ref().unwrap_or(&self.git_dir), args)
    }

    /// A setting of this repository's own, not the user's.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.gix.config_snapshot().boolean(key)
    }

    pub fn uses_reftable(&self) -> bool {
        self.gix
            .config_snapshot()
            .string("extensions.refStorage")
            .is_some_and(|storage| storage.eq_ignore_ascii_case(b"reftable"))
    }

    /// The commit that a user's revision names.
    pub fn resolve(&self, revision: &str) -> Option<Oid> {
        self.git([
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
        .text()
        .ok()?
        .parse()
        .ok()
    }

    pub fn hash(&self, kind: Kind, data: &[u8]) -> Result<ObjectId> {
        gix::objs::compute_hash(self.gix.object_hash(), kind, data)
            .map_err(|error| StoreError::Io(std::io::Error::other(error.to_string())))
    }

    pub fn object(&self, kind: Kind, data: Vec<u8>) -> Result<Object> {
        Ok(Object {
            id: self.hash(kind, &data)?,
            kind,
            data,
        })
    }

    pub fn empty_tree(&self) -> ObjectId {
        ObjectId::empty_tree(self.gix.object_hash())
    }

    pub fn has(&self, id: &Oid) -> bool {
        let id = to_gix(id);
        id.kind() == self.gix.object_hash() && self.gix.has_object(id)
    }

    pub fn read(&self, id: &gix::oid, kind: Kind) -> Result<Vec<u8>> {
        let mut buffer = vec![];
        if id.kind() != self.gix.object_hash() {
            return Err(unreadable(id, "it is of another hash function"));
        } else if kind == Kind::Tree && id == self.empty_tree() {
            return Ok(buffer);
        }
        let mut result = self
            .gix
            .objects
            .try_find(id, &mut buffer)
            .map(|found| found.map(|data| (data.kind, data.data.len())));
        if result.is_err() {
            // A repack may have taken the file away just as it was being opened.
            result = self
                .gix
                .objects
                .try_find(id, &mut buffer)
                .map(|found| found.map(|data| (data.kind, data.data.len())));
        }
        match result.map_err(|error| unreadable(id, error))? {
            Some((found, length)) if found == kind => buffer.truncate(length),
            Some((found, _)) => {
                return Err(unreadable(id, format!("it is a {found}, not a {kind}")));
            }
            None => return Err(unreadable(id, "it is missing")),
        }
        Ok(buffer)
    }

    /// As `read`, and the content must hash to its name: a signature covers names only.
    pub fn read_checked(&self, id: &gix::oid, kind: Kind) -> Result<Vec<u8>> {
        let data = self.read(id, kind)?;
        if self.hash(kind, &data)? == id {
            Ok(data)
        } else {
            Err(unreadable(id, "its content does not match its id"))
        }
    }

    pub fn entries<'a>(&self, id: &gix::oid, tree: &'a [u8]) -> Result<Vec<EntryRef<'a>>> {
        TreeRefIter::from_bytes(tree, self.gix.object_hash())
            .entries()
            .map_err(|error| unreadable(id, error))
    }

    /// The tree of a commit, or the empty tree.
    pub fn tree_of(&self, commit: Option<&Oid>) -> Result<ObjectId> {
        let Some(id) = commit.map(to_gix) else {
            return Ok(self.empty_tree());
        };
        gix::objs::CommitRefIter::from_bytes(&self.read(&id, Kind::Commit)?, id.kind())
            .tree_id()
            .map_err(|error| unreadable(&id, error))
    }

    pub fn lookup(&self, tree: ObjectId, path: &[u8]) -> Result<Option<(EntryMode, ObjectId)>> {
        let mut found = (EntryMode::from(EntryKind::Tree), tree);
        for name in path.split(|byte| *byte == b'/') {
            if !found.0.is_tree() {
                return Ok(None);
            }
            let data = self.read(&found.1, Kind::Tree)?;
            let Some(entry) = self
                .entries(&found.1, &data)?
                .into_iter()
                .find(|entry| entry.filename == name)
            else {
                return Ok(None);
            };
            found = (entry.mode, entry.oid.to_owned());
        }
        Ok(Some(found))
    }

    /// The files that differ between two trees. Equal subtrees are not opened.
    pub fn diff(&self, old: ObjectId, new: ObjectId) -> Result<Vec<Change>> {
        let mut changes = vec![];
        self.diff_below(&mut vec![], 0, (old, new), &mut changes)?;
        Ok(changes)
    }

    fn diff_below(
        &self,
        path: &mut Vec<u8>,
        depth: usize,
        (old, new): (ObjectId, ObjectId),
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        if old == new {
            return Ok(());
        } else if depth > MAX_TREE_DEPTH {
            return Err(unreadable(&new, "its folders nest too deeply"));
        }
        let (old_data, new_data) = (self.read(&old, Kind::Tree)?, self.read(&new, Kind::Tree)?);
        let (olds, news) = (
            self.entries(&old, &old_data)?,
            self.entries(&new, &new_data)?,
        );
        let same_start = olds
            .iter()
            .zip(&news)
            .take_while(|(old, new)| old == new)
            .count();
        let ends = olds[same_start..]
            .iter()
            .rev()
            .zip(news[same_start..].iter().rev());
        let same_end = ends.take_while(|(old, new)| old == new).count();
        let changed = same_start..news.len() - same_end;
        if !is_well_formed(&news, changed.clone()) {
            return Err(unreadable(&new, "its entries are malformed"));
        }
        let mut olds = olds[same_start..olds.len() - same_end]
            .iter()
            .copied()
            .peekable();
        let mut news = news[changed].iter().copied().peekable();
        loop {
            let (before, after) = match (olds.peek(), news.peek()) {
                (Some(old), Some(new)) if old == new => {
                    (_, _) = (olds.next(), news.next());
                    continue;
                }
                (Some(old), Some(new)) if old.cmp(new).is_eq() => (olds.next(), news.next()),
                (Some(old), new) if new.is_none_or(|new| old < new) => (olds.next(), None),
                _ => (None, news.next()),
            };
            let Some(entry) = before.or(after) else {
                return Ok(());
            };
            let length = path.len();
            path.extend_from_slice(entry.filename);
            if entry.mode.is_tree() {
                path.push(b'/');
                let subtree = |side: Option<EntryRef>| {
                    side.map_or(self.empty_tree(), |entry| entry.oid.to_owned())
                };
                self.diff_below(path, depth + 1, (subtree(before), subtree(after)), changes)?;
            } else {
                let side =
                    |side: Option<EntryRef>| side.and_then(|entry| content(entry.mode, entry.oid));
                changes.push(Change {
                    path: RepoPath::from_bytes(path),
                    before: side(before),
                    after: side(after),
                });
            }
            path.truncate(length);
        }
    }

    /// The tree that `base` becomes with these files set or removed, and the trees that it took. Nothing is stored.
    pub fn edit_tree<'a>(
        &self,
        base: ObjectId,
        files: impl IntoIterator<Item = (&'a RepoPath, Option<&'a Content>)>,
    ) -> Result<(ObjectId, Vec<Object>)> {
        let data = self.read(&base, Kind::Tree)?;
        let root = gix::objs::Tree {
            entries: self
                .entries(&base, &data)?
                .into_iter()
                .map(Into::into)
                .collect(),
        };
        let mut editor = gix::objs::tree::Editor::new(root, &self.gix.objects, base.kind());
        // Removals go first, since a file may give way to a folder of its name, or the other way round.
        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_by_key(|(path, content)| (content.is_some(), *path));
        for (path, content) in files {
            let bytes = path.to_bytes();
            let parts = bytes.split(|byte| *byte == b'/').map(gix::bstr::BStr::new);
            let edited = match content.and_then(parse_content) {
                Some((kind, id)) => editor.upsert(parts, kind, id),
                None => editor.remove(parts),
            };
            edited.map_err(|error| unreadable(&base, error))?;
        }
        let mut trees = vec![];
        let id = editor.write(|tree| -> Result<ObjectId> {
            let mut data = vec![];
            tree.write_to(&mut data)?;
            let object = self.object(Kind::Tree, data)?;
            let id = object.id;
            trees.push(object);
            Ok(id)
        })?;
        Ok((id, trees))
    }
}

/// Whether a tree is sound where it differs from one that was. A second entry of one name, or one out of order,
/// would hide a change from whoever finds the first.
fn is_well_formed(entries: &[EntryRef], changed: std::ops::Range<usize>) -> bool {
    let has_twin = |entry: &EntryRef| {
        let other = if entry.mode.is_tree() {
            EntryKind::Blob
        } else {
            EntryKind::Tree
        };
        entries
            .binary_search(&EntryRef {
                mode: other.into(),
                ..*entry
            })
            .is_ok()
    };
    entries[changed.start.saturating_sub(1)..entries.len().min(changed.end + 1)]
        .is_sorted_by(|a, b| a < b)
        && !entries[changed]
            .iter()
            .any(|entry| entry.filename.contains(&b'/') || has_twin(entry))
}

pub fn content(mode: EntryMode, id: &gix::oid) -> Option<Content> {
    Content::new(&mode.kind().as_octal_str().to_string(), &id.to_string())
}

pub fn parse_content(content: &Content) -> Option<(EntryKind, ObjectId)> {
    let (mode, object) = content.mode_and_object();
    Some((
        EntryMode::from_bytes(mode.as_bytes())?.kind(),
        ObjectId::from_hex(object.as_bytes()).ok()?,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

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
