//! From changed records to the tree of a new commit.
//!
//! Every commit's tree is built by a [`TreeEdit`]. It reads each new file back as the reader would,
//! so a file that cannot be loaded fails here, before anything is signed or stored.

use gix::ObjectId;
use gix::objs::Kind;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_yaml::Value;

use crate::kernel::{Edits, GoalState, State};
use crate::model::{Addition, Change, Content, GoalId, Record, RepoPath};
use crate::store::git::repo::{Object, content, parse_content};
use crate::store::git::tree::NewTree;
use crate::store::read::file::{self, GOAL_FILE, MAX_FILE_BYTES};
use crate::store::read::read_back;
use crate::store::{Repo, Result, SETTINGS_FILE, StoreError, TRUST_FILE, yaml};

/// git's mode for a file that is neither executable nor a link. The state has no others.
pub(super) const PLAIN_FILE_MODE: &str = "100644";

/// Files to change in a tree, with their new blobs. It stores nothing.
pub(super) struct TreeEdit<'a> {
    repo: &'a Repo,
    base: ObjectId,
    changes: Vec<Change>,
    blobs: Vec<Object>,
}

impl<'a> TreeEdit<'a> {
    pub fn new(repo: &'a Repo, base: ObjectId) -> Self {
        Self {
            repo,
            base,
            changes: vec![],
            blobs: vec![],
        }
    }

    /// The files that a transition changes. `state` is the state after it.
    pub fn of(repo: &'a Repo, base: ObjectId, state: &State, edits: &Edits) -> Result<Self> {
        let mut tree = Self::new(repo, base);
        if edits.settings {
            tree.update(SETTINGS_FILE, &state.settings)?;
        }
        if edits.trust {
            tree.update(TRUST_FILE, &state.trust)?;
        }
        for goal in &state.goals {
            tree.update_goal(goal, edits)?;
        }
        for (goal, record) in &edits.additions {
            tree.add_record(goal, record)?;
        }
        Ok(tree)
    }

    fn update_goal(&mut self, goal: &GoalState, edits: &Edits) -> Result<()> {
        let id = &goal.goal.id;
        if edits.goals.contains(id) {
            self.update(&format!("goals/{id}/{GOAL_FILE}"), &goal.goal)?;
        }
        let edited = edits.todos.iter().filter(|(goal_id, _)| goal_id == id);
        for todo in edited.filter_map(|(_, todo_id)| goal.todo(*todo_id).ok()) {
            let path = todo.link().path_in(id);
            if edits.new_todos.contains(&todo.id) {
                self.set(&path, None, &yaml::to_value(todo))?;
            } else {
                self.update(&path, todo)?;
            }
        }
        Ok(())
    }

    fn add_record(&mut self, goal: &GoalId, record: &Addition) -> Result<()> {
        let path = record.link().path_in(goal);
        // A code record's id follows from its content, so the same one can be there already.
        if matches!(record, Addition::Code(_)) && self.has_file(&path)? {
            return Ok(());
        }
        self.set(&path, None, &yaml::to_value(record))
    }

    fn has_file(&self, path: &str) -> Result<bool> {
        if self.changes.iter().any(|change| *change.path == *path) {
            return Ok(true);
        }
        Ok(self.repo.lookup(self.base, path.as_bytes())?.is_some())
    }

    /// Writes a record over its stored file, if there is one, and keeps the fields that a newer
    /// release put there. A record that has not changed is not written.
    pub fn update<T: Serialize + DeserializeOwned>(&mut self, path: &str, new: &T) -> Result<()> {
        let mut value = yaml::to_value(new);
        let Some((mode, blob)) = self.repo.lookup(self.base, path.as_bytes())? else {
            return self.set(path, None, &value);
        };
        let bytes = self.repo.read(&blob, Kind::Blob)?;
        let known = yaml::to_value(&file::parse::<T>(&bytes, path)?);
        if known == value {
            return Ok(());
        }
        yaml::keep_unknown(&file::parse(&bytes, path)?, &known, &mut value);
        self.set(path, content(mode, &blob), &value)
    }

    /// Writes a file. `before` is what the base tree has at that path.
    pub fn set(&mut self, path: &str, before: Option<Content>, value: &Value) -> Result<()> {
        let bytes = encode(path, value)?;
        read_back::check(path, &bytes)?;
        self.push_blob(path, before, bytes)
    }

    /// Writes over a file that could not be read before either. Refusing it would protect nothing.
    pub fn set_damaged(&mut self, path: &str, value: &Value) -> Result<()> {
        self.push_blob(path, None, encode(path, value)?)
    }

    fn push_blob(&mut self, path: &str, before: Option<Content>, bytes: Vec<u8>) -> Result<()> {
        let blob = self.repo.object(Kind::Blob, bytes)?;
        self.changes.push(Change {
            path: RepoPath::from_bytes(path.as_bytes()),
            before,
            after: Content::new(PLAIN_FILE_MODE, &blob.id.to_string()),
        });
        self.blobs.push(blob);
        Ok(())
    }

    /// Adds a file from another store, whose blob is in this repository.
    pub fn import(&mut self, change: Change) -> Result<()> {
        if let Some((_, blob)) = change.after.as_ref().and_then(parse_content) {
            let bytes = file::read_bytes(self.repo, &blob, &change.path)?;
            read_back::check(&change.path, &bytes)?;
        }
        self.changes.push(change);
        Ok(())
    }

    /// Repeats a change that the other parent of a merge has made. It is not read back: it is
    /// signed and in the state already, and refusing it could only stop every later sync.
    pub fn take_from_parent(&mut self, change: &Change) {
        self.changes.push(change.clone());
    }

    /// Undoes whatever was set at this path.
    pub fn revert(&mut self, path: &str) {
        self.changes.retain(|change| *change.path != *path);
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The new files' contents.
    pub fn blobs(&self) -> &[Object] {
        &self.blobs
    }

    /// The new tree, with every new object that it needs.
    pub fn finish(self) -> Result<NewTree> {
        let files = self.changes.iter();
        let files = files.map(|change| (&change.path, change.after.as_ref()));
        let NewTree { id, objects: trees } = self.repo.edit_tree(self.base, files)?;
        let mut objects = self.blobs;
        objects.extend(trees);
        Ok(NewTree { id, objects })
    }
}

fn encode(path: &str, value: &Value) -> Result<Vec<u8>> {
    let text = yaml::to_text(value);
    if text.len() > MAX_FILE_BYTES {
        return Err(StoreError::TooLarge {
            path: path.to_owned(),
            size: text.len(),
            limit: MAX_FILE_BYTES,
        });
    }
    Ok(text.into_bytes())
}
