//! A state whose first commit, its root, is not that of the shared state.

use serde_json::json;

use super::{ahead_and_behind, clone, follow, goals, machine, shared};
use crate::support::string;

#[test]
fn a_store_with_another_root_adopts_the_shared_one_and_imports_its_goals() {
    let (site, origin) = shared("");
    let other = clone(&origin, "other", "").with_home("home");
    other
        .owner("--offline start-goal -g h --goal-text More")
        .ok();
    other.add("Kept");
    let refusal = other.owner("share").refused("different_root");
    assert_eq!(origin.tip(), site.tip());
    other
        .agent("bob", &string(&refusal["hint"])["loopx ".len()..])
        .refused("owner_required");
    let backup = string(&follow(&other, "owner", &refusal)["backup_ref"]);
    assert_eq!(goals(&other), ["g"]);
    let imported = other.owner(&format!("import store {backup}")).ok();
    assert_eq!(imported["goal_ids"], json!(["h"]));
    assert_eq!(imported["todos"], 1);
    site.owner("sync").ok();
    assert_eq!(goals(&site), ["g", "h"]);
    assert_eq!(
        site.owner("import store ../other").ok()["skipped"],
        json!(["g", "h"])
    );
    site.assert_sound();
}

#[test]
fn a_new_root_replaces_the_remote_and_is_adopted_on_request() {
    let (site, origin) = shared("");
    let other = machine(&site, &origin, "");
    let id = string(&other.agent("bob", "todo add Theirs").ok()["todo_id"]);
    site.owner("repair --new-root").ok();
    assert_eq!(origin.tip(), site.tip());
    assert_eq!(site.commits(), 1);
    assert_eq!(ahead_and_behind(&site), json!([0, 0]));
    let before = other.tip();
    let refusal = other.agent("bob", "sync").refused("different_root");
    assert_eq!(other.tip(), before);
    follow(&other, "bob", &refusal);
    assert_eq!(other.todo(&id)["text"], "Theirs");
    assert_eq!(other.agent("bob", "todo add Next").ok()["synced"], true);
    other.assert_sound();
}

#[test]
fn the_way_out_of_another_root_names_an_unusual_ref() {
    let (_, origin) = shared("--ref refs/loopx/team");
    let other = clone(&origin, "other", "");
    other.owner("connect").ok();
    let refusal = other
        .owner("share --ref refs/loopx/team")
        .refused("different_root");
    assert_eq!(follow(&other, "owner", &refusal)["adopted"], true);
}
