//! From a transition's edits to the files of its commit.

use gix::ObjectId;
use gix::objs::Kind;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_yaml::Value;

use crate::kernel::{Edits, State};
use crate::model::{Addition, Change, Content, Invalid, Record, RepoPath};
use crate::store::git::repo;
use crate::store::git::repo::Object;
use crate::store::{Repo, Result, StoreError, read, yaml};

/// Files to set in a tree, with the blobs that they hold.
pub(super) struct Files<'a> {
    repo: &'a Repo,
    base: ObjectId,
    pub changes: Vec<Change>,
    pub blobs: Vec<Object>,
}

impl<'a> Files<'a> {
    pub fn new(repo: &'a Repo, base: ObjectId) -> Self {
        Self {
            repo,
            base,
            changes: vec![],
            blobs: vec![],
        }
    }

    pub fn of(repo: &'a Repo, base: ObjectId, state: &State, edits: &Edits) -> Result<Self> {
        let mut files = Self::new(repo, base);
        if edits.settings {
            files.replace("loopx.yaml", &state.settings)?;
        }
        if edits.trust {
            files.replace("trust.yaml", &state.trust)?;
        }
        for goal in &state.goals {
            let id = &goal.goal.id;
            if edits.goals.contains(id) {
                files.replace(&format!("goals/{id}/goal.yaml"), &goal.goal)?;
            }
            for todo in edits
                .todos
                .iter()
                .filter(|(of, _)| of == id)
                .filter_map(|(_, todo)| goal.todo(*todo).ok())
            {
                let path = todo.link().path_in(id);
                if edits.new_todos.contains(&todo.id) {
                    files.set(&path, None, &yaml::to_value(todo))?
                } else {
                    files.replace(&path, todo)?
                }
            }
        }
        for (goal, record) in &edits.additions {
            let path = record.link().path_in(goal);
            // Only a code record's id follows from its content, so only that can be there already.
            let is_stored = || {
                Ok::<_, StoreError>(
                    files.changes.iter().any(|change| *change.path == path)
                        || repo.lookup(base, path.as_bytes())?.is_some(),
                )
            };
            if !matches!(record, Addition::Code(_)) || !is_stored()? {
                files.set(&path, None, &yaml::to_value(record))?;
            }
        }
        Ok(files)
    }

    /// Writes a file that may exist, and keeps whatever a newer version put into it.
    pub fn replace<T: Serialize + DeserializeOwned>(
        &mut self,
        path: &str,
        record: &T,
    ) -> Result<()> {
        let mut value = yaml::to_value(record);
        let stored = self.repo.lookup(self.base, path.as_bytes())?;
        if let Some((_, id)) = stored {
            let bytes = self.repo.read(&id, Kind::Blob)?;
            let damaged = |invalid: Invalid| StoreError::Damaged {
                path: path.to_owned(),
                problem: invalid.0,
            };
            let known = yaml::to_value(&yaml::from_bytes::<T>(&bytes).map_err(damaged)?);
            if known == value {
                return Ok(());
            }
            yaml::keep_unknown(
                &yaml::from_bytes(&bytes).map_err(damaged)?,
                &known,
                &mut value,
            );
        }
        self.set(
            path,
            stored.and_then(|(mode, id)| repo::content(mode, &id)),
            &value,
        )
    }

    pub fn set(&mut self, path: &str, before: Option<Content>, value: &Value) -> Result<()> {
        let text = yaml::to_text(value);
        if text.len() > read::MAX_FILE_BYTES {
            return Err(StoreError::TooLarge {
                path: path.to_owned(),
                size: text.len(),
                limit: read::MAX_FILE_BYTES,
            });
        }
        let blob = self.repo.object(Kind::Blob, text.into_bytes())?;
        self.changes.push(Change {
            path: RepoPath::from_bytes(path.as_bytes()),
            before,
            after: Content::new("100644", &blob.id.to_string()),
        });
        self.blobs.push(blob);
        Ok(())
    }

    /// The new tree, and every object that it needs.
    pub fn into_tree(mut self) -> Result<(ObjectId, Vec<Object>)> {
        let (tree, trees) = self.repo.edit_tree(
            self.base,
            self.changes
                .iter()
                .map(|change| (&change.path, change.after.as_ref())),
        )?;
        self.blobs.extend(trees);
        Ok((tree, self.blobs))
    }
}
