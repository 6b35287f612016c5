//! The order of recovery, and what it may never do. `faults::damage` tries every kind of damage.

use serde_json::json;

use crate::share::merges::machine;
use crate::support::{Site, string, texts};

fn share(site: &Site) -> Site {
    site.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git");
    site.git("push -q origin main");
    site.owner("share").ok();
    site.at("origin.git")
}

fn with_todos(site: &Site, count: usize) -> Vec<String> {
    (1..=count)
        .map(|it| site.add(&format!("Todo{it}")))
        .collect()
}

/// Removes an object, and the cache that might still have it.
fn lose(site: &Site, revision: &str) {
    let id = site.git(&format!("rev-parse {revision}"));
    site.sh(&format!(
        "rm -rf .git/loopx/cache .git/objects/{}/{}",
        &id[..2],
        &id[2..]
    ));
}

/// Does to the state what `git filter-repo` does.
fn filter_repo(site: &Site) {
    site.sh("git fast-export refs/loopx/state > ../history
        git for-each-ref --format='delete %(refname)' refs/loopx | git update-ref --stdin
        git fast-import --quiet < ../history; git gc -q --prune=now");
}

#[test]
fn an_agent_gets_a_lost_object_again_and_the_remote_stays_as_it_is() {
    let site = Site::with_goal("");
    let origin = share(&site);
    with_todos(&site, 6);
    let tip = site.tip();
    lose(&site, "refs/loopx/state~4^{tree}");
    site.agent("ann", "verify").refused("state_damaged");
    assert_eq!(
        site.agent("ann", "repair --dry-run").ok()["restored_objects"],
        1
    );
    site.agent("ann", "verify").refused("state_damaged");

    site.sh("mv ../origin.git ../away");
    site.owner("repair")
        .refused_saying("remote_unavailable", "--offline");
    site.sh("mv ../away ../origin.git");
    assert_eq!(site.agent("ann", "repair").ok()["restored_objects"], 1);
    assert_eq!([site.tip(), origin.tip()], [tip.clone(), tip]);
    site.assert_sound();
}

#[test]
fn damage_that_stops_a_push_is_not_blamed_on_the_remote() {
    let site = Site::with_goal("");
    let origin = share(&site);
    site.add("One --offline");
    site.add("Two --offline");
    lose(&site, "refs/loopx/state~^{tree}");
    assert_eq!(
        site.agent("ann", "sync").refused("state_damaged")["hint"],
        "loopx repair"
    );
    site.agent("ann", "repair").refused("owner_required");
    assert_eq!(site.owner("repair").ok()["signed_anew"], true);
    site.agent("ann", "sync").ok();
    assert_eq!(origin.tip(), site.tip());
    assert_eq!(texts(&site), ["One", "Two"]);
    site.assert_sound();
}

#[test]
fn a_lost_file_is_named_beforehand_and_another_clone_can_give_it() {
    let site = Site::with_goal("");
    let todos = with_todos(&site, 3);
    site.sh("cp -a . ../copy");
    let path = site.state_path(&todos[1]);
    let tip = site.tip();
    lose(&site, &format!("refs/loopx/state:{path}"));
    site.owner("repair").refused_saying("would_lose", &path);
    assert!(site.text("ann", "repair --dry-run").contains("Todo2"));
    assert_eq!(site.tip(), tip);

    site.agent("ann", "repair --from ../copy").ok();
    assert_eq!(texts(&site).len(), 3);

    lose(&site, &format!("refs/loopx/state:{path}"));
    site.agent("ann", "repair --accept-loss")
        .refused("owner_required");
    let backup = string(&site.owner("repair --accept-loss").ok()["backup_ref"]);
    assert_eq!(texts(&site), ["Todo1", "Todo3"]);
    assert!(site.git(&format!("log {backup}")).contains("Todo2"));
    site.assert_sound();
}

#[test]
fn the_cache_gives_back_a_todo_and_its_folder() {
    let site = Site::with_goal("");
    let path = site.state_path(&site.add("Work"));
    site.owner("status").ok();
    let (folder, _) = path.rsplit_once('/').unwrap();
    let ids = site.git(&format!(
        "rev-parse refs/loopx/state:{path} refs/loopx/state:{folder}"
    ));
    for id in ids.lines() {
        site.sh(&format!("rm -f .git/objects/{}/{}", &id[..2], &id[2..]));
    }
    assert_eq!(site.agent("ann", "repair").ok()["restored_objects"], 2);
    site.assert_sound();
}

#[test]
fn a_new_root_keeps_the_whole_tip_when_an_old_tree_is_lost() {
    let site = Site::with_goal("");
    with_todos(&site, 7);
    lose(&site, "refs/loopx/state~5^{tree}");
    site.owner("repair --new-root --redact swordfish").ok();
    assert_eq!(texts(&site).len(), 7);
    site.git("gc -q --prune=now");
    site.assert_sound();
}

#[test]
fn a_history_that_lost_its_signatures_is_signed_as_a_new_root() {
    let site = Site::with_goal("");
    with_todos(&site, 2);
    filter_repo(&site);
    site.owner("todo list").refused("state_damaged");
    assert_eq!(
        site.owner("repair").refused("state_damaged")["hint"],
        "loopx repair --new-root"
    );
    site.owner("repair --new-root").ok();
    assert_eq!(texts(&site), ["Todo1", "Todo2"]);
    site.assert_sound();
}

#[test]
fn a_shared_history_that_lost_its_signatures_comes_back_with_what_was_never_pushed() {
    let site = Site::with_goal("");
    let origin = share(&site);
    site.add("Pushed");
    site.add("Unpushed --offline");
    filter_repo(&site);
    assert_eq!(site.owner("repair").ok()["signed_anew"], true);
    site.owner("sync").ok();
    assert_eq!(texts(&site), ["Pushed", "Unpushed"]);
    assert_eq!(origin.tip(), site.tip());
}

#[test]
fn the_loss_of_an_unpushed_commit_can_be_previewed() {
    let site = Site::with_goal("");
    share(&site);
    site.add("Lost --offline");
    lose(&site, "refs/loopx/state");
    site.write(".git/loopx/verified", "");
    site.owner("repair").refused("would_lose");
    assert!(
        site.text("owner", "repair --dry-run")
            .contains("the newest commit")
    );
    site.owner("repair --accept-loss").ok();
    site.owner("sync").ok();
}

#[test]
fn a_repair_never_undoes_an_upgrade() {
    for also_deletes in [false, true] {
        let site = Site::with_goal("");
        let path = site.state_path(&site.add("Work"));
        let mut files = vec![("loopx.yaml", Some("format: 99\n"))];
        if also_deletes {
            files.push((&path, None));
        }
        site.forge(Some(&site.key("owner")), &files);
        let tip = site.forge(
            Some(&site.key("agent")),
            &[("trust.yaml", Some("new: rules"))],
        );
        site.agent("ann", "repair").refused("newer_format");
        site.owner("repair --accept-loss").refused("newer_format");
        site.owner("repair --new-root").refused("newer_format");
        assert_eq!(site.tip(), tip);
    }
}

#[test]
fn only_invalid_commits_are_taken_off_the_remote() {
    let site = Site::with_goal("");
    let origin = share(&site);
    let other = machine(&site, "bob");
    site.add("Mine --offline");
    other.add_as("bob", "Theirs");
    let valid = other.tip();
    let forged = other.forge(None, &[("notes.txt", Some("hello"))]);
    other.git("push -q origin refs/loopx/state");

    assert_eq!(
        site.owner("doctor").refused("unhealthy")["hint"],
        "loopx repair"
    );
    site.agent("ann", "sync").refused("state_damaged");
    site.agent("ann", "repair").refused("owner_required");
    assert_eq!(origin.tip(), forged);
    let repaired = site.owner("repair").ok();
    assert_eq!(repaired["invalid_on_remote"], 1);
    assert_eq!(
        site.git(&format!("rev-parse {}", string(&repaired["backup_ref"]))),
        forged
    );
    origin.git(&format!(
        "merge-base --is-ancestor {valid} refs/loopx/state"
    ));
    other.agent("bob", "repair").ok();
    other.agent("bob", "sync").ok();
    assert_eq!(texts(&other), ["Mine", "Theirs"]);
}

#[test]
fn a_new_root_needs_the_remote_and_leaves_no_machines_work_behind() {
    let site = Site::with_goal("");
    let origin = share(&site);
    let other = machine(&site, "bob").with_home("home");
    let pushed = other.add("Pushed");
    other.add("Unpushed --offline");
    other
        .owner(&format!("todo update {pushed} --priority P0 --offline"))
        .ok();
    let old = origin.tip();

    site.sh("mv ../origin.git ../away");
    site.owner("repair --new-root")
        .refused("remote_unavailable");
    site.sh("mv ../away ../origin.git");
    let retired = string(&site.owner("repair --new-root").ok()["retired_ref"]);
    assert_eq!(origin.git(&format!("rev-parse {retired}")), old);
    assert_eq!(texts(&site), ["Pushed"]);

    let hint = string(&other.owner("sync").refused("different_root")["hint"]);
    let backup = string(&other.owner(&hint["loopx ".len()..]).ok()["backup_ref"]);
    assert_eq!(
        other.owner(&format!("import store {backup}")).ok()["left_behind"],
        2
    );
    site.owner("sync").ok();
    assert_eq!(texts(&site), ["Pushed", "Unpushed"]);
    assert_eq!(site.todo(&pushed)["priority"], "P0");

    site.owner("repair --new-root --redact Pushed").ok();
    assert!(!origin.git("for-each-ref").contains("retired"));
}

#[test]
fn valid_commits_that_the_ref_was_forced_to_are_merged() {
    let site = Site::with_goal("");
    share(&site);
    machine(&site, "bob").add_as("bob", "Theirs");
    site.add("Mine --offline");
    site.git("fetch -q origin +refs/loopx/state:refs/loopx/state");
    site.agent("ann", "repair").ok();
    assert_eq!(texts(&site), ["Mine", "Theirs"]);
}

#[test]
fn a_torn_or_locked_tracking_ref_is_seen_by_doctor_and_cleared_by_a_fetch() {
    for damage in [
        ": > $REF",
        "git update-ref -d ${REF#.git/}; mkdir -p ${REF%/*}; : > $REF.lock",
    ] {
        let site = Site::with_goal("");
        share(&site);
        site.owner("sync").ok();
        site.sh(&format!(
            "REF=.git/refs/loopx/remotes/origin/state; {damage}"
        ));
        assert_eq!(
            site.owner("doctor").refused("unhealthy")["hint"],
            "loopx repair"
        );
        let diagnosis = site.owner("diagnose").ok();
        assert_eq!(
            json!([diagnosis["moving"], diagnosis["findings"][0]["command"]]),
            json!([false, "loopx repair"])
        );
        site.agent("ann", "sync").ok();
        site.owner("doctor").ok();
    }
}

#[test]
fn doctor_and_diagnose_see_a_remote_a_key_and_a_worktree_that_stop_the_work() {
    let site = Site::with_goal("");
    share(&site);
    site.add("Work");
    for (damage, cure) in [
        (
            "mkdir -p .git/objects/00; : > .git/objects/00/0a",
            "loopx repair",
        ),
        ("echo torn > .git/index", "rm .git/index; git reset -q"),
        (
            "cd $HOME/.config/loopx; mv agent.key old; echo torn > agent.key",
            "cd $HOME/.config/loopx; mv old agent.key",
        ),
    ] {
        site.sh(damage);
        site.owner("doctor").refused("unhealthy");
        assert_eq!(site.owner("diagnose").ok()["moving"], false, "{damage}");
        site.sh(cure);
    }
    site.sh("mv ../origin.git ../away");
    site.owner("doctor")
        .refused_saying("unhealthy", "cannot be reached");
    site.owner("doctor --offline").ok();
}
