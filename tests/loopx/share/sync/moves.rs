//! The owner shares the state somewhere else, and the other clones are told.

use serde_json::Value;

use super::{STATE, bare, clone, follow, machine, shared};
use crate::support::{assert_mentions, texts};

#[test]
fn a_clone_at_the_old_place_is_told_and_follows_with_all_its_work() {
    for (flags, back) in [
        ("--branch", "--ref refs/loopx/state"),
        ("--ref refs/team/one", "--ref refs/loopx/state"),
        ("../private.git", "origin"),
    ] {
        let (site, origin) = shared("");
        bare(&site, "private.git");
        let other = machine(&site, &origin, "");
        other.agent("bob", "todo add Before").ok();
        assert_eq!(
            site.owner(&format!("share {flags}")).ok()["not_told"],
            Value::Null
        );
        assert_eq!(texts(&site), ["Before"]);

        let signpost = origin.tip();
        let refusal = other.agent("bob", "todo claim").refused("remote_moved");
        let local = other.agent("bob", "todo add Meanwhile").ok();
        assert_mentions(&local["sync_error"], "loopx connect --remote");
        assert_mentions(&other.owner("status").ok()["sync"]["problem"], "has moved");
        assert_mentions(&other.owner("diagnose").ok(), "has moved");
        other.agent("bob", "sync").refused("remote_moved");
        assert_eq!(origin.tip(), signpost);

        follow(&other, "bob", &refusal);
        assert_eq!(other.agent("bob", "todo claim").ok()["synced"], true);
        site.owner("sync").ok();
        assert_eq!(texts(&site), ["Before", "Meanwhile"]);
        assert_eq!(origin.tip(), signpost);

        site.owner(&format!("share {back}")).ok();
        let refusal = other.agent("bob", "sync").refused("remote_moved");
        follow(&other, "bob", &refusal);
        assert_eq!(other.agent("bob", "sync").ok()["ref"], STATE);
        assert_eq!(other.tip(), origin.tip());
        other.assert_sound();
    }
}

#[test]
fn a_new_clone_is_sent_on_and_adopts_nothing_at_the_old_place() {
    let (site, origin) = shared("");
    site.owner("share --ref refs/team/one").ok();
    let other = clone(&origin, "other", "");
    other
        .owner("start-goal --goal-text More")
        .refused("remote_moved");
    let refusal = other.agent("bob", "connect").refused("remote_moved");
    follow(&other, "bob", &refusal);
    assert_eq!(other.tip(), site.tip());
}

#[test]
fn a_bare_share_in_a_clone_that_has_not_followed_does_not_undo_the_move() {
    let (site, origin) = shared("");
    let laptop = clone(&origin, "laptop", "").with_home("home");
    laptop.owner("connect").ok();
    site.owner("share --branch").ok();
    laptop.owner("share").refused("remote_moved");
}

#[test]
fn a_move_from_a_place_that_is_gone_works_and_says_that_nobody_was_told() {
    let (site, _origin) = shared("");
    let private = bare(&site, "private.git");
    site.sh("mv ../origin.git ../away.git");
    let said = site.text("owner", "share ../private.git");
    assert!(said.contains("They could not be told"), "{said}");
    site.add("One");
    assert_eq!(private.tip(), site.tip());
}
