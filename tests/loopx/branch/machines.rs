//! A goal's branch on several machines, with one remote between them.

use super::rig::{
    add, assert_finished, calls, commit_on_branch, follow, night, on_branch, project, run_once,
    run_once_command, start_goal, status_of,
};
use crate::support::{Site, ask, assert_mentions, kill_at, string};

/// Clones of `remote.git` that share the goal, each with its own home and trusted key.
pub fn machines<const N: usize>(flags: &str) -> [Site; N] {
    let first = project();
    first.sh("git clone -q --bare . ../remote.git; git remote add origin \"$ROOT/remote.git\"");
    start_goal(&first, flags);
    first.owner("share").ok();
    std::array::from_fn(|number| {
        if number == 0 {
            return first.clone();
        }
        let site = first.at(&format!("clone-{number}"));
        let site = site.with_home(&format!("home-{number}"));
        site.git("clone -q ../remote.git .");
        let key = string(&site.agent("ann", "connect").ok()["public_key"]);
        first.owner(&format!("trust add '{key}'")).ok();
        site
    })
}

fn pushed(site: &Site) -> String {
    site.git("-C ../remote.git diff --name-only main work")
}

fn sync(site: &Site) {
    site.agent("ann", "sync").ok();
}

#[test]
fn without_the_grant_work_lands_in_one_clone_and_the_others_say_so() {
    let [home, other] = machines("");
    add(&home, "echo a > src/a", "");
    sync(&other);
    assert_mentions(
        &night(&other, 2).ok()["reason"],
        "lands on work in another clone",
    );
    assert_eq!(other.agent("ann", "next").ok()["should_run"], false);
    assert_eq!(calls(&other).len(), 0);
    assert_finished(&night(&home, 2));
    let refs = home.git("-C ../remote.git for-each-ref --format=%(refname)");
    assert_eq!(refs, "refs/heads/main\nrefs/loopx/state");
}

#[test]
fn with_the_grant_a_dependant_on_another_machine_has_its_dependency() {
    let [one, two] = machines("--push-branch origin");
    let first = add(&one, "echo a > src/a", "");
    add(&one, "cp src/a src/b", &format!("--after {first}"));
    run_once(&one).ok();
    sync(&two);
    assert_finished(&night(&two, 1));
    assert_eq!(pushed(&one), "src/a\nsrc/b");
    assert_eq!(on_branch(&two, "src/b"), "a");
    assert_eq!(one.git("-C ../remote.git for-each-ref refs/loopx/work"), "");
    two.owner("review-packet --check").ok();
}

#[test]
fn unfinished_work_travels_with_its_todo() {
    let [one, two] = machines("--push-branch origin");
    add(
        &one,
        "if [ -e src/half ]; then echo whole > src/half; else echo broken > src/half; fi",
        "",
    );
    run_once(&one).refused("validation_failed");
    sync(&two);
    run_once(&two).ok();
    assert_eq!(on_branch(&two, "src/half"), "whole");
}

#[test]
fn work_that_a_dead_machine_finished_is_landed_once_by_another() {
    for point in ["put-away", "landing-intent", "landing-swapped"] {
        let [dead, other] = machines("--push-branch origin");
        let todo = add(&dead, "echo a >> src/list", "");
        kill_at(point, &mut run_once_command(&dead));
        sync(&other);
        let waiting = other.agent("ann", "branch land").ok()["waiting"].take();
        assert_eq!(waiting[0]["reason"], "is being landed by another clone");
        other.wait_minutes(11);
        other.agent("ann", "branch land").ok();
        assert_eq!(status_of(&other, &todo), "done");

        assert_finished(&night(&dead, 1));
        assert_eq!(
            dead.git("-C ../remote.git show work:src/list"),
            "first\na",
            "{point}"
        );
        assert_eq!(calls(&dead).len(), 1);
    }
}

#[test]
fn a_rejected_push_says_why_and_loses_nothing() {
    let [site] = machines("--push-branch origin");
    let hook = "#!/bin/sh\ngrep -q refs/heads/work && { echo needs a review; exit 1; }; exit 0\n";
    site.write("../remote.git/hooks/pre-receive", hook);
    site.sh("chmod +x ../remote.git/hooks/pre-receive");
    add(&site, "echo a > src/a", "");
    assert_mentions(
        &night(&site, 1).refused("remote_refused")["error"],
        "needs a review",
    );
    let attention = site.owner("status").ok()["attention"].take();
    assert_mentions(&attention, "was refused");

    site.sh("rm ../remote.git/hooks/pre-receive");
    follow(&site, &attention[0]["command"]);
    assert_eq!(pushed(&site), "src/a");
    assert_eq!(calls(&site).len(), 1);
}

#[test]
fn peoples_commits_are_built_on_whether_pushed_or_not() {
    let [one, two] = machines("--push-branch origin");
    add(&one, "test -f src/theirs; echo a > src/a", "");
    add(&one, "test -f src/mine; echo b > src/b", "");
    commit_on_branch(&two, "echo x > src/theirs");
    two.git("push -q origin work");
    run_once(&one).ok();
    commit_on_branch(&one, "echo x > src/mine");
    run_once(&one).ok();
    assert_eq!(pushed(&one), "src/a\nsrc/b\nsrc/mine\nsrc/theirs");
}

#[test]
fn a_remote_branch_that_was_deleted_or_rewound_is_never_forced() {
    let [site] = machines("--push-branch origin");
    add(&site, "echo a > src/a", "");
    add(&site, "echo b > src/b", "");
    run_once(&site).ok();
    site.git("-C ../remote.git branch -qD work");
    follow(&site, &night(&site, 1).refused("code_missing")["hint"]);
    assert_eq!(pushed(&site), "src/a");

    site.git("-C ../remote.git branch -f work main");
    let stopped = night(&site, 1).refused("code_missing");
    assert_eq!(pushed(&site), "");
    follow(&site, &stopped["hint"]);
    assert_finished(&night(&site, 1));
    assert_eq!(
        site.git("-C ../remote.git rev-list --count main..work"),
        "2"
    );
}

#[test]
fn work_by_hand_is_joined_to_what_another_machine_has_landed() {
    let [one, two] = machines("--push-branch origin");
    one.add("'By hand'");
    one.git("switch -q work");
    one.agent("ann", "next").ok();
    one.write("src/list", "first\nann\n");
    add(&one, "echo b > src/b", "");
    sync(&two);
    run_once(&two).ok();
    one.agent("ann", "todo complete --summary Done").ok();
    assert_eq!(pushed(&one), "src/b\nsrc/list");
    assert_eq!(one.git("status --porcelain"), "");
    assert_eq!(
        one.git("rev-parse HEAD"),
        one.git("-C ../remote.git rev-parse work")
    );
}

#[test]
fn an_approved_command_is_left_to_the_machine_that_asked() {
    let [one, two] = machines("");
    let gate = ask(&one, "Ship? --command 'touch ran'");
    one.owner(&format!("gate approve {gate}")).ok();
    sync(&two);
    night(&two, 1).ok();
    let ran = two.agent("bob", &format!("gate exec {gate}"));
    ran.refused_saying("not_ready", "another clone");
    assert!(!two.dir.join("ran").exists());
    two.agent("bob", &format!("gate exec {gate} --here")).ok();
    assert!(two.dir.join("ran").exists());
}

#[test]
fn a_grant_after_work_has_landed_pushes_it_and_a_sync_brings_the_tip() {
    let [one, two] = machines("");
    // From a pooled worktree, this path would lead nowhere.
    one.git("remote set-url origin ../remote.git");
    add(&one, "echo a > src/a", "");
    run_once(&one).ok();
    one.owner("configure-goal --push-branch origin").ok();
    assert_eq!(pushed(&one), "src/a");

    sync(&two);
    let tip = &two.owner("status").ok()["goals"][0]["branch"]["tip"];
    assert_eq!(*tip, one.git("rev-parse work"));
}
