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

#[test]
fn an_empty_object_in_the_last_commit_is_reported_and_repair_keeps_the_rest() {
    // Each object of the commit is emptied in turn. If it is the commit itself, nothing says which
    // commit came before, so `repair` leaves that to a person.
    for number in 0.. {
        let site = Site::with_goal("");
        site.add("Kept");
        let objects = new_objects(&site, || {
            site.add("Torn");
        });
        let Some(object) = objects.get(number) else {
            assert!(number > 2);
            return;
        };
        assert_eq!(texts(&site), ["Kept", "Torn"]);
        let is_commit = object.ends_with(&site.tip()[2..]);
        empty(object);
        let listed = site.owner("todo list");
        assert!(
            listed.json()["total"] == 2 || listed.json()["error_code"] == "state_damaged",
            "{listed:#?}"
        );
        assert_eq!(
            site.owner("verify").refused("state_damaged")["hint"],
            "loopx repair"
        );
        if is_commit {
            site.owner("repair").refused("state_damaged");
            continue;
        }
        site.owner("repair").ok();
        site.add("Later");
        assert_eq!(texts(&site), ["Kept", "Later"]);
        site.owner("verify").ok();
    }
}
