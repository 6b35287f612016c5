//! Making git objects again from the cache, which may hold the only copy of a record.
//!
//! The cache has trees as they are, and records in another encoding. Each is written as the store
//! would write it, and counts only if that gives the lost object's id.

use std::collections::HashMap;

use gix::ObjectId;
use gix::objs::tree::{Entry, EntryKind};
use gix::objs::{Kind, Tree, WriteTo};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_yaml::Value;

use crate::model::{
    Answer, Audit, Code, Conflict, Effect, Evidence, Gate, Goal, Handoff, Link, Note, Observation,
    OwnerNote, Permit, Receipt, RecordKind, Settings, Todo, Trust,
};
use crate::store::cache::{Cache, shard};
use crate::store::read::file::base_name;
use crate::store::{Repo, Store, yaml};

type Decoder = fn(&[u8]) -> Option<Value>;

/// One for each type of file that a read caches.
const DECODERS: [Decoder; 17] = [
    decode::<Answer>,
    decode::<Audit>,
    decode::<Code>,
    decode::<Conflict>,
    decode::<Effect>,
    decode::<Evidence>,
    decode::<Gate>,
    decode::<Goal>,
    decode::<Handoff>,
    decode::<Note>,
    decode::<Observation>,
    decode::<OwnerNote>,
    decode::<Permit>,
    decode::<Receipt>,
    decode::<Settings>,
    decode::<Todo>,
    decode::<Trust>,
];

fn decode<T: Serialize + DeserializeOwned>(encoded: &[u8]) -> Option<Value> {
    let record: T = rmp_serde::from_slice(encoded).ok()?;
    Some(yaml::to_value(&record))
}

/// The objects that the cache can give, by their ids.
pub(super) struct CachedObjects {
    repo: Repo,
    objects: HashMap<ObjectId, Vec<u8>>,
}

impl CachedObjects {
    pub fn of(store: &Store) -> Self {
        let mut cached = Self {
            repo: store.repo.clone(),
            objects: HashMap::new(),
        };
        // Most stores have never changed this file.
        cached.add_file(&yaml::to_value(&Settings::default()));
        for entry in Cache::open(Some(store.local.cache_file())).all() {
            // An entry does not say what it is, so it is tried as each.
            cached.add(Kind::Tree, entry.to_vec());
            cached.add_record(&entry);
            cached.add_shard(&entry);
        }
        cached
    }

    pub fn get(&self, id: &ObjectId) -> Option<Vec<u8>> {
        self.objects.get(id).cloned()
    }

    fn add_shard(&mut self, entry: &[u8]) {
        let mut tree = Tree::empty();
        for row in shard::rows(entry, self.repo.gix.object_hash().len_in_bytes()) {
            let Ok(blob) = ObjectId::try_from(row.blob()) else {
                return;
            };
            self.add_record(row.todo());
            let link = Link::new(RecordKind::Todos, shard::id_in(row.bytes(), &blob));
            tree.entries.push(Entry {
                mode: EntryKind::Blob.into(),
                filename: base_name(&link.to_string()).into(),
                oid: blob,
            });
        }
        tree.entries.sort();
        let mut bytes = vec![];
        if tree.write_to(&mut bytes).is_ok() {
            self.add(Kind::Tree, bytes);
        }
    }

    fn add_record(&mut self, encoded: &[u8]) {
        for decode in DECODERS {
            if let Some(record) = decode(encoded) {
                self.add_file(&record);
            }
        }
    }

    fn add_file(&mut self, record: &Value) {
        self.add(Kind::Blob, yaml::to_text(record).into_bytes());
    }

    fn add(&mut self, kind: Kind, data: Vec<u8>) {
        if let Ok(id) = self.repo.hash(kind, &data) {
            self.objects.insert(id, data);
        }
    }
}
