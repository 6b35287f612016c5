//! Walking the folders of a version, and decoding its files. Both go through the cache.

use std::fmt::Display;

use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::EntryRef;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::cache::Bytes;
use crate::store::read::file;
use crate::store::{Result, Store, StoreError, Version};

/// A file or folder of the state.
#[derive(Clone)]
pub(super) struct TreeItem {
    /// Its path from the top of the state, with no slash at the end.
    pub path: String,
    pub id: ObjectId,
    pub is_folder: bool,
}

impl TreeItem {
    pub fn top(version: &Version) -> Self {
        Self {
            path: String::new(),
            id: version.tree,
            is_folder: true,
        }
    }

    pub fn name(&self) -> &str {
        file::base_name(&self.path)
    }

    fn child(&self, entry: &EntryRef) -> Self {
        let path = if self.path.is_empty() {
            entry.filename.to_string()
        } else {
            format!("{}/{}", self.path, entry.filename)
        };
        Self {
            path,
            id: entry.oid.to_owned(),
            is_folder: entry.mode.is_tree(),
        }
    }
}

impl Store {
    /// The file or folder at a path below `from`, if there is one.
    pub(super) fn find(&self, from: &TreeItem, path: &str) -> Result<Option<TreeItem>> {
        let mut node = from.clone();
        for name in path.split('/') {
            let tree = self.cached_tree(&node)?;
            let entries = self.repo.entries(&node.id, &tree)?;
            let Some(entry) = entries.iter().find(|entry| entry.filename == name) else {
                return Ok(None);
            };
            node = node.child(entry);
        }
        Ok(Some(node))
    }

    pub(super) fn children(&self, folder: &TreeItem) -> Result<Vec<TreeItem>> {
        let tree = self.cached_tree(folder)?;
        let entries = self.repo.entries(&folder.id, &tree)?;
        Ok(entries.iter().map(|entry| folder.child(entry)).collect())
    }

    /// The children of the folder at a path below `from`. A folder that is absent has none.
    pub(super) fn children_at(&self, from: &TreeItem, path: &str) -> Result<Vec<TreeItem>> {
        match self.find(from, path)? {
            Some(folder) => self.children(&folder),
            None => Ok(vec![]),
        }
    }

    /// The folder's git tree object.
    pub(super) fn cached_tree(&self, folder: &TreeItem) -> Result<Bytes> {
        if !folder.is_folder {
            let problem = "it is a file where a folder belongs";
            return Err(StoreError::damaged(&folder.path, problem));
        }
        if let Some(tree) = self.cache.borrow_mut().get(&folder.id) {
            return Ok(tree);
        }
        let tree = self.uncached_tree(folder)?;
        Ok(self.cache.borrow_mut().put(&folder.id, tree))
    }

    pub(super) fn uncached_tree(&self, folder: &TreeItem) -> Result<Vec<u8>> {
        self.repo
            .read_checked(&folder.id, Kind::Tree)
            .map_err(|error| StoreError::damaged(format!("{}/", folder.path), error))
    }

    pub(super) fn load_file<T: Serialize + DeserializeOwned>(&self, file: &TreeItem) -> Result<T> {
        self.load_blob(&file.id, &file.path)
    }

    /// Decodes a blob from the cache, or else parses its YAML and caches it. `path` is for errors.
    pub(super) fn load_blob<T: Serialize + DeserializeOwned>(
        &self,
        blob: &gix::oid,
        path: impl Display,
    ) -> Result<T> {
        if let Some(cached) = self.cache.borrow_mut().get(blob)
            && let Ok(record) = rmp_serde::from_slice(&cached)
        {
            return Ok(record);
        }
        let record = file::load(&self.repo, blob, path)?;
        if let Ok(encoded) = rmp_serde::to_vec_named(&record) {
            self.cache.borrow_mut().put(blob, encoded);
        }
        Ok(record)
    }
}
