//! Loading a goal's todos, one shard at a time.
//!
//! A goal can have many thousands, so they are not cached file by file. The cache keeps each shard
//! as one entry, in the layout of `cache::shard`, and a todo is decoded when it is first used.

use std::collections::HashMap;

use gix::objs::Kind;

use crate::kernel::todo::collection::Todos;
use crate::model::{Link, RecordKind, Todo};
use crate::store::cache::{Bytes, shard};
use crate::store::read::file;
use crate::store::read::tree::TreeItem;
use crate::store::{Result, Store, StoreError};

impl Store {
    pub(super) fn load_todos(&self, goal: &TreeItem) -> Result<Todos> {
        let id_length = goal.id.as_bytes().len();
        let mut entries = vec![];
        for folder in self.children_at(goal, RecordKind::Todos.folder())? {
            let rows = self.cached_shard(&folder)?;
            shard::append_entries(&rows, id_length, &mut entries).ok_or_else(|| {
                let problem = "its cache cannot be read; delete .git/loopx/cache";
                StoreError::damaged(&folder.path, problem)
            })?;
        }
        Ok(Todos::new(entries))
    }

    /// The shard's cache entry, brought up to date. Its key is made from the folder's path and not
    /// from its content, so that after a write the old entry is found and its rows are reused.
    fn cached_shard(&self, folder: &TreeItem) -> Result<Bytes> {
        // Hashed as a tag, the key cannot be the id of a tree or blob in the same cache.
        let key = self.repo.hash(Kind::Tag, folder.path.as_bytes())?;
        let cached = self.cache.borrow_mut().get(&key).unwrap_or_default();
        if cached.starts_with(folder.id.as_bytes()) {
            return Ok(cached);
        }
        let rebuilt = self.rebuild_shard(folder, &cached)?;
        Ok(self.cache.borrow_mut().put(&key, rebuilt))
    }

    /// Parses only those todos for whose blob the outdated entry has no row.
    fn rebuild_shard(&self, folder: &TreeItem, outdated: &[u8]) -> Result<Vec<u8>> {
        let rows_by_blob: HashMap<&[u8], &[u8]> = shard::rows(outdated, folder.id.as_bytes().len())
            .map(|row| (row.blob(), row.bytes()))
            .collect();
        let mut rebuilt = folder.id.as_bytes().to_vec();
        let tree = self.uncached_tree(folder)?;
        for entry in self.repo.entries(&folder.id, &tree)? {
            let row = match rows_by_blob.get(entry.oid.as_bytes()) {
                Some(row) => row.to_vec(),
                None => {
                    let path = format!("{}/{}", folder.path, entry.filename);
                    let todo: Todo = file::load(&self.repo, entry.oid, &path)?;
                    shard::row_of(entry.oid, &todo)
                        .map_err(|error| StoreError::damaged(path, error))?
                }
            };
            let link = Link::new(RecordKind::Todos, shard::id_in(&row, entry.oid));
            file::require_place(link, &folder.path, entry.filename)?;
            rebuilt.extend(row);
        }
        Ok(rebuilt)
    }
}
