//! Git objects whose files are empty, as a power cut can leave them.

use std::fs;
use std::path::{Path, PathBuf};

use super::files;
use super::tour::succeeds;
use crate::support::{Site, kill_at, texts};

/// The files of the objects that `write` adds.
fn new_objects(site: &Site, write: impl FnOnce()) -> Vec<PathBuf> {
    let folder = site.dir.join(".git/objects");
    let before = files(&folder);
    write();
    files(&folder)
        .into_iter()
        .filter(|file| !before.contains(file))
        .collect()
}

/// Truncates an object's file, which is read-only and so must be replaced.
fn empty(object: &Path) {
    fs::remove_file(object).unwrap();
    fs::write(object, "").unwrap();
}

#[test]
fn empty_objects_of_a_write_that_never_landed_are_written_anew() {
    let site = Site::with_goal("");
    let mut add = site.command("ann", "--json todo add Style");
    let objects = new_objects(&site, || kill_at("before-swap", &mut add));
    assert!(objects.len() > 2);
    for object in &objects {
        empty(object);
    }
    succeeds(add.env_remove("LOOPX_TEST_KILL_AT"));
    assert_eq!(texts(&site), ["Style"]);
    site.assert_sound();
}
