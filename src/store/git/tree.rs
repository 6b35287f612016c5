//! Looking into git trees, and building new ones in memory.

use gix::ObjectId;
use gix::bstr::BStr;
use gix::objs::tree::{Editor, EntryKind, EntryMode, EntryRef};
use gix::objs::{CommitRefIter, Data, Find, Kind, Tree, TreeRefIter, WriteTo};

use crate::model::{Content, Oid, RepoPath};
use crate::store::git::repo::{Object, parse_content, to_gix, unreadable};
use crate::store::{Repo, Result};

/// A tree that was built in memory.
#[derive(Clone)]
pub struct NewTree {
    pub id: ObjectId,
    /// The objects that must be stored before the tree can be read.
    pub objects: Vec<Object>,
}

/// Lets gix's editor read trees as the rest of loopx does.
struct Trees<'a>(&'a Repo);

impl Find for Trees<'_> {
    fn try_find<'a>(
        &self,
        id: &gix::oid,
        buffer: &'a mut Vec<u8>,
    ) -> gix::Result<Option<Data<'a>>> {
        let Ok(tree) = self.0.read(id, Kind::Tree) else {
            return Ok(None);
        };
        *buffer = tree;
        Ok(Some(Data {
            kind: Kind::Tree,
            object_hash: id.kind(),
            data: buffer,
        }))
    }
}

impl Repo {
    /// Parses the content of the tree object `id`.
    pub fn entries<'a>(&self, id: &gix::oid, tree: &'a [u8]) -> Result<Vec<EntryRef<'a>>> {
        TreeRefIter::from_bytes(tree, self.gix.object_hash())
            .entries()
            .map_err(|error| unreadable(id, error))
    }

    /// The tree of a commit, or the empty tree if there is no commit.
    pub fn tree_of(&self, commit: Option<&Oid>) -> Result<ObjectId> {
        let Some(id) = commit.map(to_gix) else {
            return Ok(self.empty_tree());
        };
        CommitRefIter::from_bytes(&self.read(&id, Kind::Commit)?, id.kind())
            .tree_id()
            .map_err(|error| unreadable(&id, error))
    }

    /// The mode and object at a path in a tree, if there is anything there.
    pub fn lookup(&self, tree: ObjectId, path: &[u8]) -> Result<Option<(EntryMode, ObjectId)>> {
        let mut mode = EntryMode::from(EntryKind::Tree);
        let mut id = tree;
        for name in path.split(|byte| *byte == b'/') {
            if !mode.is_tree() {
                return Ok(None);
            }
            let data = self.read(&id, Kind::Tree)?;
            let entries = self.entries(&id, &data)?;
            let Some(entry) = entries.iter().find(|entry| entry.filename == name) else {
                return Ok(None);
            };
            mode = entry.mode;
            id = entry.oid.to_owned();
        }
        Ok(Some((mode, id)))
    }

    /// The tree that `base` becomes when these files are set, or removed where they have no
    /// content.
    pub fn edit_tree<'a>(
        &self,
        base: ObjectId,
        files: impl IntoIterator<Item = (&'a RepoPath, Option<&'a Content>)>,
    ) -> Result<NewTree> {
        let data = self.read(&base, Kind::Tree)?;
        let entries = self.entries(&base, &data)?;
        let root = Tree {
            entries: entries.into_iter().map(Into::into).collect(),
        };
        let trees = Trees(self);
        let mut editor = Editor::new(root, &trees, base.kind());

        // Removals go first, since a folder may take the name of a file, or the other way round.
        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_by_key(|(path, content)| (content.is_some(), *path));
        for (path, content) in files {
            let bytes = path.to_bytes();
            let parts = bytes.split(|byte| *byte == b'/').map(BStr::new);
            let edited = match content.and_then(parse_content) {
                Some((kind, id)) => editor.upsert(parts, kind, id),
                None => editor.remove(parts),
            };
            edited.map_err(|error| unreadable(&base, error))?;
        }

        let mut objects = vec![];
        let id = editor.write(|tree| -> Result<ObjectId> {
            let mut data = vec![];
            tree.write_to(&mut data)?;
            let object = self.object(Kind::Tree, data)?;
            let id = object.id;
            objects.push(object);
            Ok(id)
        })?;
        Ok(NewTree { id, objects })
    }
}
