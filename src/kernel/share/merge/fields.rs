//! The three-way merge of a YAML map, one field at a time.

use serde_yaml::{Mapping, Value};

use crate::model::Claim;

/// One file on both sides of a merge, and in each of their nearest common ancestors that has it.
pub struct FileVersions<'a> {
    pub bases: &'a [Value],
    pub ours: &'a Value,
    /// The published side.
    pub theirs: &'a Value,
}

/// A merged file, and what the merge had to leave out of it.
#[derive(Debug)]
pub struct MergedFile {
    pub value: Value,
    pub(super) clashes: Vec<Clash>,
    /// An open turn that the merge ends, because the other side's claim or status won.
    pub(super) lost_claim: Option<Claim>,
}

/// A field that both sides changed, with its two values in words.
#[derive(Debug, PartialEq)]
pub(super) struct Clash {
    pub field: String,
    pub kept: String,
    pub lost: String,
}

/// How one field is merged.
pub(super) enum FieldRule {
    /// The side that changed it wins. If both did, theirs wins and ours is a clash.
    ThreeWay,
    /// The same, but no clash is reported.
    ThreeWaySilently,
    /// The caller has worked out the value.
    Take(Value),
}

/// Whose value a three-way merge takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Winner {
    Ours,
    Theirs,
    /// The sides differ, and the ancestors do not say which is newer.
    Undecided,
}

impl FileVersions<'_> {
    /// Merges every field that either side has, in the order of theirs and then ours. As in any
    /// stored file, a null or an empty list is left out.
    pub(super) fn merge_fields(&self, rule_for: impl Fn(&str) -> FieldRule) -> MergedFile {
        let mut fields = Mapping::new();
        let mut clashes = vec![];
        for key in self.keys() {
            let value = match rule_for(key) {
                FieldRule::Take(value) => value,
                FieldRule::ThreeWaySilently => self.winning_value(key),
                FieldRule::ThreeWay => {
                    clashes.extend(self.clash(key));
                    self.winning_value(key)
                }
            };
            let is_empty_list = value.as_sequence().is_some_and(Vec::is_empty);
            if !value.is_null() && !is_empty_list {
                fields.insert(key.into(), value);
            }
        }
        MergedFile {
            value: fields.into(),
            clashes,
            lost_claim: None,
        }
    }

    fn keys(&self) -> Vec<&str> {
        let mut keys = vec![];
        let maps = [self.theirs, self.ours]
            .into_iter()
            .filter_map(Value::as_mapping);
        for key in maps.flat_map(Mapping::keys).filter_map(Value::as_str) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys
    }

    /// Compares one part of the file. A side has not changed it if some ancestor has it so. With
    /// several ancestors, both sides can look unchanged and still differ.
    pub(super) fn winner<T: PartialEq>(&self, part_of: impl Fn(&Value) -> T) -> Winner {
        let ours = part_of(self.ours);
        let theirs = part_of(self.theirs);
        if ours == theirs {
            return Winner::Theirs;
        }
        let is_unchanged = |part: &T| self.bases.iter().any(|base| part_of(base) == *part);
        match (is_unchanged(&ours), is_unchanged(&theirs)) {
            (true, false) => Winner::Theirs,
            (false, true) => Winner::Ours,
            (true, true) | (false, false) => Winner::Undecided,
        }
    }

    fn winner_of_field(&self, key: &str) -> Winner {
        self.winner(|file| file[key].clone())
    }

    fn winning_value(&self, key: &str) -> Value {
        match self.winner_of_field(key) {
            Winner::Ours => self.ours[key].clone(),
            Winner::Theirs | Winner::Undecided => self.theirs[key].clone(),
        }
    }

    fn clash(&self, key: &str) -> Option<Clash> {
        if self.winner_of_field(key) != Winner::Undecided {
            return None;
        }
        Some(Clash {
            field: key.to_owned(),
            kept: in_words(&self.theirs[key]),
            lost: in_words(&self.ours[key]),
        })
    }

    /// Merges a list as a set, so that both sides' additions and removals count. Their items come
    /// first.
    pub(super) fn merge_set(&self, key: &str) -> Vec<Value> {
        let ours = items(&self.ours[key]);
        let theirs = items(&self.theirs[key]);
        let is_old = |item: &Value| {
            let in_base = |base: &Value| items(&base[key]).contains(item);
            !self.bases.is_empty() && self.bases.iter().all(in_base)
        };
        // An old item that only one side has was removed by the other.
        let kept = theirs.iter().filter(|it| ours.contains(it) || !is_old(it));
        let added = ours.iter().filter(|it| !theirs.contains(it) && !is_old(it));
        kept.chain(added).cloned().collect()
    }
}

/// The items of a list. A field that is absent has none.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_sequence().map_or(&[], Vec::as_slice)
}

fn in_words(value: &Value) -> String {
    match value {
        Value::Null => "the default".to_owned(),
        Value::String(text) => text.clone(),
        other => serde_json::to_string(other).unwrap_or_default(),
    }
}
