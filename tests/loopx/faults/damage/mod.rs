//! One thing is removed, emptied or corrupted, and then the hints are followed blindly.
//!
//! `harm` does the damage and `follow` follows the hints. Each seed gives each thing another harm.

mod follow;
mod harm;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use self::follow::{Ending, follow_hints};
use self::harm::{Age, Harm, ObjectKind, Thing};
use super::{draw, rounds};
use crate::support::{Site, ask};

/// More commands than it takes to make a store, so that a copy makes ids of its own.
const COMMANDS_BEFORE_COPY: usize = 100;

static UNSHARED: LazyLock<Site> = LazyLock::new(|| lived_in(false));
static SHARED: LazyLock<Site> = LazyLock::new(|| lived_in(true));

/// A store with each common kind of record. Its last commit edits a todo.
fn lived_in(is_shared: bool) -> Site {
    let site = Site::with_goal("--write-scope src --validation-command true");
    if is_shared {
        site.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git");
        site.git("push -q origin main");
        site.owner("share").ok();
    }
    site.add("First");
    let second = site.add("Second");
    site.agent("ann", "todo claim").ok();
    site.write("src/app.css", "dark\n");
    site.agent("ann", "todo complete --summary Done").ok();
    let gate = ask(&site, "Which?");
    site.owner(&format!("gate answer {gate} --text Grey")).ok();
    site.add("Third");
    site.owner(&format!("todo update {second} --priority P0 --note Soon"))
        .ok();
    site
}

/// A copy of the scratch root, which is far quicker than living through it again.
fn copy_of(original: &Site) -> Site {
    let site = Site::empty();
    site.sh(&format!("cp -a '{}'/. ..", original.root.path().display()));
    for _ in 0..COMMANDS_BEFORE_COPY {
        site.loopx("");
    }
    site
}

/// The blob at each path of the state.
fn files_of(site: &Site) -> BTreeMap<String, String> {
    let listing = site.git("ls-tree -r --format='%(path) %(objectname)' refs/loopx/state");
    let rows = listing.lines().map(|row| row.split_once(' ').unwrap());
    rows.map(|(path, blob)| (path.to_owned(), blob.to_owned()))
        .collect()
}

fn check(is_shared: bool, thing: Thing, harm: Harm, has_cache: bool) {
    println!("shared {is_shared}: {thing:?} {harm:?}, cache {has_cache}");
    let site = copy_of(if is_shared { &SHARED } else { &UNSHARED });
    let tip = site.tip();
    let before = files_of(&site);
    if has_cache {
        site.owner("status").ok();
    } else {
        site.sh("rm -r .git/loopx/cache");
    }
    let was_the_only_copy = thing.harm(&site, harm) && !is_shared;

    let mut given_up = vec![];
    match follow_hints(&site, is_shared) {
        Ending::Working => {}
        Ending::AfterAcceptingLoss(paths) => given_up = paths,
        Ending::NothingLeft => {
            assert!(!is_shared && matches!(thing, Thing::Pack));
            return;
        }
    }
    assert!(
        was_the_only_copy || given_up.is_empty(),
        "lost {given_up:?}"
    );
    let after = files_of(&site);
    for (path, blob) in &before {
        let is_announced = given_up.iter().any(|lost| path.starts_with(lost));
        // A new root names the old one in its settings.
        let is_kept = after.get(path) == Some(blob) || path == "loopx.yaml";
        assert!(is_kept || is_announced, "{path} was lost in silence");
    }
    if is_shared {
        site.at("origin.git")
            .git(&format!("merge-base --is-ancestor {tip} refs/loopx/state"));
    }

    site.add("'One more' --priority P0");
    site.owner("goal resume").ok();
    site.agent("bob", "todo claim").ok();
    site.agent("bob", "todo complete --no-change Fine").ok();
    for reader in ["status", "history", "review-packet", "handoff"] {
        site.owner(reader).ok();
    }
    site.git("gc -q");
    site.assert_sound();
}

fn check_all(is_shared: bool, things: &[Thing]) {
    for seed in 0..rounds() {
        for (number, thing) in things.iter().enumerate() {
            let harms = thing.harms();
            let harm = harms[(number + seed + usize::from(is_shared)) % harms.len()];
            let has_cache = draw((seed, number, is_shared), 2) == 0;
            check(is_shared, *thing, harm, has_cache);
        }
    }
}

fn objects() -> Vec<Thing> {
    let mut things = vec![];
    for kind in [
        ObjectKind::Commit,
        ObjectKind::TopTree,
        ObjectKind::InnerTree,
        ObjectKind::Blob,
    ] {
        for age in [Age::Root, Age::Goal, Age::Middle, Age::Newest] {
            things.push(Thing::Object(kind, age));
        }
    }
    things.extend([Thing::Pack, Thing::Pack, Thing::PackIndex]);
    things
}

const REFS_AND_FILES: [Thing; 9] = [
    Thing::Ref("state"),
    Thing::Ref("remotes/origin/state"),
    Thing::Ref("snapshots/g-code"),
    Thing::Lock("remotes/origin/state"),
    Thing::Lock("snapshots/g-code"),
    Thing::LocalFile("loopx/verified"),
    Thing::LocalFile("loopx/remote.json"),
    Thing::LocalFile("loopx-id"),
    Thing::AllThatIsNewest,
];

#[test]
fn damaged_objects_of_a_shared_store_come_back_from_the_remote() {
    check_all(true, &objects());
}

#[test]
fn damaged_objects_of_an_unshared_store_cost_only_what_was_announced() {
    check_all(false, &objects());
}

#[test]
fn damaged_refs_and_local_files_cost_a_shared_store_nothing() {
    check_all(true, &REFS_AND_FILES);
}

#[test]
fn damaged_refs_and_local_files_of_an_unshared_store_cost_only_what_was_announced() {
    check_all(false, &REFS_AND_FILES);
}
