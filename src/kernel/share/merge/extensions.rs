//! Merging the extensions in `loopx.yaml`, one by one.

use serde_yaml::{Mapping, Value};

use crate::kernel::share::merge::fields::{FieldRule, FileVersions, MergedFile, items};

const ENABLED: &str = "enabled";

/// Each side's installs and removals count. An extension that either side has disabled is disabled,
/// whatever else happened to it.
pub(super) fn merge(settings: &FileVersions) -> MergedFile {
    let bases: Vec<Value> = settings.bases.iter().map(by_name).collect();
    let versions = FileVersions {
        bases: &bases,
        ours: &by_name(settings.ours),
        theirs: &by_name(settings.theirs),
    };
    let mut merged = versions.merge_fields(|_| FieldRule::ThreeWay);
    let mut list = vec![];
    for (name, extension) in merged.value.as_mapping().into_iter().flatten() {
        let mut extension = extension.clone();
        let was_disabled = bases.iter().any(|base| base[name][ENABLED] == false);
        let mut sides = [versions.ours, versions.theirs].into_iter();
        if !was_disabled && sides.any(|side| side[name][ENABLED] == false) {
            extension[ENABLED] = false.into();
        }
        list.push(extension);
    }
    for clash in &mut merged.clashes {
        clash.field = format!("extensions.{}", clash.field);
    }
    merged.value = list.into();
    merged
}

fn by_name(settings: &Value) -> Value {
    let mut extensions = Mapping::new();
    for extension in items(&settings["extensions"]) {
        extensions.insert(extension["name"].clone(), extension.clone());
    }
    extensions.into()
}
