//! A goal that owns its pull request's branch: a base that moves on, and other people's pushes.

use serde_json::json;

use super::{
    BRANCH, Run, START, check_runs, hub, is_finished, is_published, open_gates, poll,
    push_as_other, pushed, reply,
};
use crate::capability::github::mock::Hub;
use crate::runner::heartbeat::beat;
use crate::support::{assert_mentions, string};

/// A host that runs no git. It resolves a conflict by keeping both sides.
const HOST: &str = r#"
cat > "$ROOT/packet"
echo turn >> "$ROOT/calls"
case $(grep '^Todo:' "$ROOT/packet") in
*Reproduce*) echo 'grep -q dark src/app.css' > tests/check.sh;;
*Merge*) sed -i '/^<<<<<<< /d; /^=======$/d; /^>>>>>>> /d' src/app.css
    grep -q dark src/app.css || echo dark >> src/app.css;;
*) ls > "$ROOT/seen"; echo dark >> src/app.css;;
esac
echo Did it
"#;

/// An hour later, the heartbeat runs until it is idle.
pub(super) fn run(hub: &Hub) -> Run {
    let site = &hub.site;
    let root = site.root.path().display();
    site.wait_minutes(60);
    site.write("../calls", "");
    site.write("../host.sh", format!("ROOT={root}\n{HOST}"));
    let flags = format!("--until-idle --max-turns 6 --host shell -- sh {root}/host.sh");
    let ran = beat(site, &flags);
    ran.ok();
    Run {
        events: ran.stderr,
        turns: site.read("../calls").lines().count(),
    }
}

#[track_caller]
fn assert_turns(hub: &Hub, expected: usize) {
    let Run { events, turns } = run(hub);
    assert_eq!(turns, expected, "{events}");
}

/// Pull request 100 is open. All along, the owner's checkout holds something else, which is dirty
/// and fails the check.
fn published() -> Hub {
    let hub = hub();
    let site = &hub.site;
    site.git("switch -q -c mine");
    site.write("tests/check.sh", "false\n");
    site.commit("My own work");
    site.write("notes", "mine\n");
    site.owner(&format!("{START} --own-branch")).ok();
    assert_turns(&hub, 2);
    assert_eq!(pushed(&hub), "");
    let words = "2 commits ahead of origin/main.\nThe check failed before the fix";
    approve_push(&hub, words);
    assert_eq!(hub.world().posts.len(), 1);
    hub
}

fn tip(hub: &Hub) -> String {
    hub.site.git(&format!("rev-parse {BRANCH}"))
}

fn styles(hub: &Hub) -> String {
    hub.site.git(&format!("show {BRANCH}:src/app.css"))
}

#[track_caller]
fn approve_push(hub: &Hub, words: &str) {
    reply(&hub.site, words, "approve");
    assert_turns(hub, 0);
    assert_eq!(pushed(hub), tip(hub));
    assert!(open_gates(&hub.site).is_empty());
}

#[track_caller]
fn merge_and_finish(hub: &Hub) {
    let site = &hub.site;
    hub.merge(100);
    assert_turns(hub, 0);
    assert!(is_finished(site));
    assert_eq!(site.git("log -1 --format=%s"), "My own work");
    assert_eq!(site.git("status --porcelain"), "?? notes");
    site.assert_sound();
}

#[test]
#[ignore = "needs gh"]
fn a_base_that_moves_on_cleanly_is_merged_when_the_owner_says_so() {
    let hub = published();
    let body = string(&hub.world().posts[0]["body"]);
    assert!(body.contains("src/app.css"), "{body}");
    let base = push_as_other(&hub, "main", "echo more > more");
    assert_eq!(poll(&hub.site), "");

    hub.site.owner("branch update").ok();
    assert_turns(&hub, 0);
    approve_push(&hub, "to update pull request #100");
    assert!(is_published(&hub, &base));
    merge_and_finish(&hub);
}

#[test]
#[ignore = "needs gh"]
fn a_host_without_git_resolves_a_conflict_with_the_base() {
    let hub = published();
    let site = &hub.site;
    let before = tip(&hub);
    let base = push_as_other(&hub, "main", "echo light >> src/app.css");
    hub.edit_pull(100, json!({ "mergeable": false }));

    // A remote that cannot be reached is a fault, and the merge is not lost.
    site.sh("git remote set-url origin ../missing.git");
    assert_mentions(&site.owner("monitor poll").ok()["faults"], "failed");
    site.sh("git remote set-url origin ../origin.git");

    assert_turns(&hub, 1);
    assert!(site.read("../packet").contains("loopx has made the merge"));
    let parents = site.git(&format!("log -1 --format=%P {BRANCH}"));
    assert_eq!(parents, format!("{before} {base}"));
    assert!(styles(&hub).ends_with("dark\nlight"));
    assert_turns(&hub, 0);

    // GitHub's answer may lag behind the push.
    approve_push(&hub, "to update pull request #100");
    assert_turns(&hub, 0);
    merge_and_finish(&hub);
}

#[test]
#[ignore = "needs gh"]
fn a_push_by_somebody_else_comes_in_before_the_work_on_its_ci() {
    let hub = published();
    let theirs = push_as_other(&hub, BRANCH, "echo more > suggested");
    assert_turns(&hub, 0);
    assert_eq!(tip(&hub), theirs);
    assert!(open_gates(&hub.site).is_empty());

    let script = "echo more > updated; git add -A; git commit -qm More";
    let theirs = push_as_other(&hub, BRANCH, script);
    check_runs(&hub, [("lint".into(), json!("failure"))]);
    assert_turns(&hub, 1);
    assert!(hub.site.read("../seen").contains("updated"));
    approve_push(&hub, "to update pull request #100");
    assert!(is_published(&hub, &theirs));
    merge_and_finish(&hub);
}

#[test]
#[ignore = "needs gh"]
fn update_branch_on_github_is_taken_in_with_no_agent() {
    let hub = published();
    push_as_other(&hub, "main", "echo more > more");
    let theirs = push_as_other(&hub, BRANCH, "git merge -q --no-commit origin/main");
    assert!(poll(&hub.site).contains("there is nothing new to push"));
    assert_eq!(tip(&hub), theirs);
    merge_and_finish(&hub);
}

#[test]
#[ignore = "needs gh"]
fn a_push_that_overtakes_an_offer_is_merged_and_never_overwritten() {
    for (script, turns, is_approved) in [
        ("echo more > more", 0, false),
        ("echo light >> src/app.css", 1, false),
        ("echo light >> src/app.css", 1, true),
    ] {
        let hub = published();
        hub.site.add("'Make it darker'");
        assert_turns(&hub, 1);
        let ours = tip(&hub);
        if is_approved {
            reply(&hub.site, &ours[..8], "approve");
        }
        let theirs = push_as_other(&hub, BRANCH, script);
        assert_turns(&hub, turns);
        assert_eq!(pushed(&hub), theirs);

        approve_push(&hub, &tip(&hub)[..8]);
        assert!(is_published(&hub, &ours) && is_published(&hub, &theirs));
        assert_eq!(styles(&hub).contains("light"), turns == 1);
        merge_and_finish(&hub);
    }
}

#[test]
#[ignore = "needs gh"]
fn a_push_that_breaks_the_check_goes_to_an_agent() {
    let hub = published();
    let theirs = push_as_other(&hub, BRANCH, "sed -i /dark/d src/app.css");
    assert_turns(&hub, 1);
    approve_push(&hub, "to update pull request #100");
    assert!(is_published(&hub, &theirs));
    assert!(styles(&hub).contains("dark"));
    merge_and_finish(&hub);
}

#[test]
#[ignore = "needs gh"]
fn no_push_is_offered_while_a_merge_stays_dropped() {
    let hub = published();
    let site = &hub.site;
    let theirs = push_as_other(&hub, BRANCH, "sed -i /dark/d src/app.css");
    assert!(poll(site).contains("somebody pushed"));
    let merge = string(&site.should_run("ann")["selected_todo"]["todo_id"]);
    site.owner(&format!("todo supersede {merge} --reason No"))
        .ok();
    let faults = site.owner("monitor poll").ok()["faults"].take();
    assert_mentions(&faults, "`loopx branch update origin/fix/issue-7`");
    assert!(open_gates(site).is_empty());

    // The owner's check runs on this merge too, so an agent must mend it.
    site.owner("branch update origin/fix/issue-7").ok();
    assert_ne!(tip(&hub), theirs);
    assert_turns(&hub, 1);
    approve_push(&hub, "to update pull request #100");
    assert!(is_published(&hub, &theirs));
}

#[test]
#[ignore = "needs gh"]
fn the_flags_name_the_branch_that_the_goal_owns() {
    let hub = hub();
    let site = &hub.site;
    site.git("push -q origin main:next");
    let flags = "--branch dark --base next --worktree-setup 'touch ready'";
    site.owner(&format!("{START} {flags}")).ok();
    assert_eq!(
        site.git("rev-parse dark"),
        site.git("rev-parse origin/next")
    );
    assert_turns(&hub, 2);
    reply(
        site,
        "to dark on origin, and open a pull request into next",
        "approve",
    );
    assert_turns(&hub, 0);
    assert_eq!(hub.world().posts[0]["head"], "acme:dark");
    assert!(site.read("../seen").contains("ready"));
    assert!(!site.git("ls-tree dark").contains("ready"));
}
