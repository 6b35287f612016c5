//! `share` publishes the state, and `connect` takes it up on another machine.

use serde_json::json;

use super::{STATE, bare, clone, goals, machine, refs, shared, unshared};
use crate::support::{Ran, Site, string};

#[test]
fn nothing_leaves_until_the_owner_shares() {
    let (site, origin) = unshared();
    site.add("One");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "share").refused("owner_required");
    site.owner("sync").refused("remote_unavailable");
    let before = site.tip();
    let preview = site.owner("share --dry-run").ok();
    assert_eq!(
        preview["publishes"],
        json!({ "commits": site.commits(), "goals": ["g"], "todos": 1 })
    );
    assert_eq!(site.tip(), before);
    assert_eq!(refs(&origin), "refs/heads/main");

    let shared = site.owner("share").ok();
    assert_eq!(shared["pushed"], site.commits());
    assert_eq!(shared["publishes"]["commits"], site.commits());
    assert_eq!(origin.tip(), site.tip());
    assert_eq!(site.owner("share").ok()["pushed"], 0);
}

#[test]
fn a_clone_adopts_the_state_at_whichever_ref_it_is_shared() {
    for (flags, refname, connect) in [
        ("", STATE, "loopx connect"),
        ("--branch", "refs/heads/loopx/state", "loopx connect"),
        (
            "--ref refs/team/one",
            "refs/team/one",
            "loopx connect --ref refs/team/one",
        ),
    ] {
        let (site, origin) = unshared();
        let said = site.text("owner", &format!("share {flags}"));
        assert!(
            said.contains(&format!("On another machine: {connect}\n")),
            "{said}"
        );
        assert_eq!(origin.git(&format!("rev-parse {refname}")), site.tip());

        let other = clone(&origin, "other", "");
        let said = other.text("bob", connect.strip_prefix("loopx ").unwrap());
        assert_eq!(other.tip(), site.tip());
        other
            .agent("bob", "todo add Early")
            .refused("untrusted_key");
        let trust = said.lines().last().unwrap().trim();
        site.text("owner", trust.strip_prefix("loopx ").unwrap());
        assert_eq!(other.agent("bob", "todo add Late").ok()["synced"], true);
        assert_eq!(site.owner("sync").ok()["fetched"], 1);
        assert_eq!(site.tip(), other.tip());
        other.assert_sound();
    }
}

#[test]
fn connect_takes_only_the_ref_and_the_root_that_it_is_told() {
    let (site, origin) = shared("");
    let other = clone(&origin, "other", "");
    other
        .agent("bob", "connect --ref refs/team/typo")
        .refused("remote_unavailable");
    other
        .agent("bob", "connect --root 0123456789")
        .refused("different_root");
    assert_eq!(
        other.agent("bob", "connect --dry-run").ok()["root"],
        site.owner("verify").ok()["root"]
    );
    other.agent("bob", "status").refused("not_connected");
    let root = string(&site.owner("verify").ok()["root"]);
    assert_eq!(
        other.agent("bob", &format!("connect --root {root}")).ok()["adopted"],
        true
    );
}

#[test]
fn a_remote_of_its_own_gets_the_state_and_no_code() {
    let (site, origin) = unshared();
    let private = bare(&site, "private.git");
    site.git("tag -a v1 -m One");
    site.git("config push.followTags true");
    let said = site.text("owner", "share ../private.git");
    site.add("One");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "todo complete --no-change Fine").ok();
    assert_eq!(refs(&origin), "refs/heads/main");
    assert_eq!(refs(&private), STATE);
    assert_eq!(private.tip(), site.tip());
    let there = private.git("cat-file --batch-all-objects --batch-check");
    for object in site
        .git("rev-list --objects --no-object-names main v1")
        .lines()
    {
        assert!(!there.contains(object), "{object}");
    }

    let other = clone(&origin, "other", "");
    let connect = said
        .lines()
        .find_map(|line| line.strip_prefix("On another machine: loopx "))
        .unwrap();
    other.agent("bob", connect).ok();
    assert_eq!(other.tip(), site.tip());
}

#[test]
fn sharing_is_turned_off_for_every_machine() {
    let (site, origin) = shared("");
    let other = machine(&site, &origin, "");
    other.agent("bob", "share --off").refused("owner_required");
    site.owner("share --off").ok();
    let last = origin.tip();
    site.add("Here");
    other.agent("bob", "todo add There").ok();
    assert_eq!(other.agent("bob", "sync").ok()["shared"], false);
    assert_eq!(origin.tip(), last);
}

#[test]
fn moving_the_state_says_how_the_other_machines_follow() {
    let (site, origin) = shared("");
    let other = machine(&site, &origin, "");
    let said = site.text("owner", "share --branch");
    assert!(
        said.contains("still use origin at refs/loopx/state"),
        "{said}"
    );
    let id = string(&other.agent("bob", "todo add Meanwhile").ok()["todo_id"]);
    let connect = said
        .lines()
        .find_map(|line| line.strip_prefix("On another machine: loopx "))
        .unwrap();
    other.agent("bob", connect).ok();
    assert_eq!(
        other.agent("bob", "sync").ok()["ref"],
        "refs/heads/loopx/state"
    );
    site.owner("sync").ok();
    assert_eq!(site.todo(&id)["text"], "Meanwhile");
}

#[test]
fn a_ci_job_needs_only_one_secret() {
    let (site, origin) = shared("");
    let secret = site.text("owner", "trust new-key --name ci");
    let id = site.add("One");
    let job = clone(&origin, "job", "--depth 1");
    let run = |line: &str| {
        Ran::of(
            job.command("ci", line)
                .env("LOOPX_SIGNING_KEY", secret.trim_end()),
        )
        .ok()
    };
    assert_eq!(run("--json connect")["trusted"], true);
    run("--json todo claim");
    site.owner("sync").ok();
    assert_eq!(site.todo(&id)["claimed_by"], "ci");
    assert!(!job.key("agent").exists());
}

#[test]
fn start_goal_joins_a_shared_state() {
    let (site, origin) = shared("");
    let other = clone(&origin, "other", "").with_home("home");
    assert_eq!(
        other.owner("start-goal -g h --goal-text More").ok()["adopted"],
        true
    );
    site.owner("sync").ok();
    assert_eq!(goals(&site), ["g", "h"]);
}

#[test]
fn start_goal_says_when_it_could_not_look_for_a_shared_state() {
    let start = |flags: &str| {
        let site = Site::new();
        site.git("remote add origin ../gone.git");
        Ran::of(&mut site.command(
            "owner",
            &format!("{flags} start-goal -g g --goal-text More"),
        ))
    };
    assert!(string(&start("--json").ok()["warning"]).contains("origin cannot be reached"));
    let ran = start("");
    assert!(ran.stderr.contains("origin cannot be reached"), "{ran:?}");
    assert!(ran.succeeded().starts_with("Started g"));
}
