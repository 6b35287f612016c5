//! One entry that loopx adds to a host's JSON or TOML config: finding it, and taking it out.
//!
//! A path here is a list of keys from the top of the file. Inside a list, a key is an index.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::host::setup::document::ConfigDocument;
use crate::model::Invalid;

/// A value at a path. The undo record stores it, so its serde form is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigEntry {
    path: Vec<String>,
    value: Value,
    kind: EntryKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum EntryKind {
    Key,
    Member,
    Header,
}

impl ConfigEntry {
    /// A key with this value. If the user has set the key, their value stands.
    pub fn key(path: &[&str], value: impl Into<Value>) -> Self {
        Self::new(EntryKind::Key, path, value.into())
    }

    /// A member of the list at this path.
    pub fn member(path: &[&str], value: impl Into<Value>) -> Self {
        Self::new(EntryKind::Member, path, value.into())
    }

    /// A key that the file's format needs, so it stays as long as the file has any other.
    pub fn header(path: &[&str], value: impl Into<Value>) -> Self {
        Self::new(EntryKind::Header, path, value.into())
    }

    fn new(kind: EntryKind, path: &[&str], value: Value) -> Self {
        Self {
            path: path.iter().map(ToString::to_string).collect(),
            value,
            kind,
        }
    }

    pub(super) fn is_in(&self, config: &Value) -> bool {
        self.find(config).is_some()
    }

    /// Adds the entry to a document that does not have it.
    pub(super) fn add_to(&self, document: &mut ConfigDocument) -> Result<(), Invalid> {
        match self.kind {
            EntryKind::Member => document.push(&self.path, &self.value),
            EntryKind::Key | EntryKind::Header => document.insert(&self.path, &self.value),
        }
    }

    /// Takes the entry out, with the lists and tables that it leaves empty and that setup made.
    ///
    /// `before` is the config as it was before setup, and None if setup did not run in this clone.
    /// An entry that the user has edited is removed only if setup ran in this clone, and only if
    /// its name or its command still shows that it is loopx's.
    pub(super) fn remove_from(&self, document: &mut ConfigDocument, before: Option<&Value>) {
        let config = document.value();
        let Some(path) = self.find(&config) else {
            return;
        };
        let is_unedited = value_at(&config, &path) == Some(&self.value);
        let is_recognisable =
            self.kind == EntryKind::Member || self.path.last().is_some_and(|key| key == "loopx");
        let is_ours = is_unedited || (is_recognisable && before.is_some());
        if !is_ours {
            return;
        }
        let has_other_keys = config.as_object().is_some_and(|keys| keys.len() > 1);
        if self.kind == EntryKind::Header && has_other_keys {
            return;
        }

        document.remove(&path);
        for length in (1..path.len()).rev() {
            let parent = &path[..length];
            let is_empty = value_at(&document.value(), parent).is_some_and(is_empty_container);
            let was_there = before.is_some_and(|before| value_at(before, parent).is_some());
            if is_empty && !was_there {
                document.remove(parent);
            }
        }
    }

    /// The path at which the config has this entry.
    fn find(&self, config: &Value) -> Option<Vec<String>> {
        let found = value_at(config, &self.path)?;
        let mut path = self.path.clone();
        if self.kind == EntryKind::Member {
            path.extend(self.find_in_list(found.as_array()?)?);
        }
        Some(path)
    }

    /// The rest of the path to this member. A hook is known by its command, whatever else the user
    /// has changed in it or added to its group.
    fn find_in_list(&self, list: &[Value]) -> Option<Vec<String>> {
        for (index, item) in list.iter().enumerate() {
            let group = item["hooks"].as_array().map_or(&[][..], Vec::as_slice);
            let position = group.iter().position(|hook| self.has_same_command(hook));
            if let Some(position) = position
                && group.len() > 1
            {
                // The group has hooks of the user's, so only this one in it is loopx's.
                let hooks = "hooks".to_owned();
                return Some(vec![index.to_string(), hooks, position.to_string()]);
            }
            if position.is_some() || self.has_same_command(item) || *item == self.value {
                return Some(vec![index.to_string()]);
            }
        }
        None
    }

    /// False unless this entry is a hook, or a group with one hook.
    fn has_same_command(&self, hook: &Value) -> bool {
        let in_group = self.value.pointer("/hooks/0/command");
        let command = self.value.get("command").or(in_group);
        command.is_some() && hook.get("command") == command
    }
}

fn value_at<'a>(config: &'a Value, path: &[String]) -> Option<&'a Value> {
    let mut value = config;
    for key in path {
        value = match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?)?,
            other => other.get(key)?,
        };
    }
    Some(value)
}

fn is_empty_container(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}
