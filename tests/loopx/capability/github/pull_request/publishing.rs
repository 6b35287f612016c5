//! From the plan to the merge: what is offered, and when.

use serde_json::json;

use super::{ACCEPT, START, approve, description, published, pushed, run, standing, tip, worked};
use crate::capability::github::issue_fix::{is_finished, open_gates, poll, push_as_other, reply};
use crate::capability::github::mock::Hub;
use crate::support::{assert_mentions, each};

#[test]
#[ignore = "needs gh"]
fn from_the_plan_to_the_merge() {
    let hub = Hub::new().with_address();
    let site = &hub.site;
    let notify = "--notify-command 'echo $LOOPX_EVENT >> \"$HOME/told\"'";
    site.owner(&format!("{START} {ACCEPT} {notify}")).ok();
    assert_mentions(&standing(site), "once the work is done and audited");
    let events = run(site, 2);
    assert!(
        events.contains("the audit passed, and the work can be pushed"),
        "{events}"
    );
    assert_eq!(pushed(&hub), "");

    approve(
        &hub,
        "open a pull request into main of github.localhost/acme/site",
    );
    let sent = hub.world().posts[0].clone();
    assert_eq!(sent["title"], "Add dark mode");
    assert_eq!(sent["head"], "acme:dark");
    assert!(description(&hub).contains("src/app.css"));
    assert!(site.text("ann", "status").contains("/acme/site/pull/100"));
    assert!(!is_finished(site));
    let before = site.tip();
    assert_eq!(poll(site), "");
    assert_eq!(site.tip(), before);

    // Others push, and write around the packet. Their commit is audited with the next work.
    let first = tip(&hub);
    let body = format!(
        "Look here first.\r\n{}\r\nA bot's summary",
        description(&hub)
    );
    hub.edit_pull(100, json!({ "body": body }));
    let theirs = push_as_other(&hub, "dark", "echo more > suggested");
    run(site, 0);
    assert_eq!(tip(&hub), theirs);
    site.add("'Make it darker'");
    run(site, 1);
    approve(&hub, "to update pull request #100");
    let body = description(&hub);
    let start = format!("Look here first.\r\n<!-- loopx {} -->\n", &tip(&hub)[..8]);
    assert!(
        body.starts_with(&start) && body.contains("Make it darker"),
        "{body}"
    );
    assert!(
        body.trim_end()
            .ends_with("<!-- /loopx -->\n\r\nA bot's summary"),
        "{body}"
    );
    assert!(
        !body.contains(&format!("\n<!-- loopx {}", &first[..8])),
        "{body}"
    );
    assert_mentions(&standing(site), "is pushed, and waits");
    assert!(!site.sh("cat \"$HOME/told\"").contains("finished"));

    site.wait_minutes(3 * 24 * 60);
    hub.merge(100);
    run(site, 0);
    assert!(is_finished(site));
    assert!(site.sh("cat \"$HOME/told\"").contains("finished"));
    assert_eq!(standing(site)["standing"], "pull request #100 was merged");
    assert!(!site.text("ann", "status").contains("git merge"));

    // More work gets a pull request of its own.
    site.add("'Make it black'");
    site.owner("configure-goal --pull-request").ok();
    run(site, 1);
    approve(&hub, "open a pull request");
    assert_mentions(&standing(site), "/pull/101");
    site.assert_sound();
}

#[test]
#[ignore = "needs gh"]
fn only_the_commit_that_passed_the_audit_is_offered() {
    let hub = worked(&format!(
        "{ACCEPT} --accept 'test ! -f broken' --criterion 'It looks right'"
    ));
    let site = &hub.site;
    reply(site, "criteria", "approve");
    run(site, 0);
    assert_eq!(each(&open_gates(site).into(), "kind"), ["command"]);

    // The owner's own commit breaks the check. The offer goes, and the audit calls for a repair.
    site.sh(
        "git switch -q dark; touch broken; git add broken; git commit -qm Oops; git switch -q main",
    );
    let events = run(site, 2);
    assert!(
        events.contains("needs another") && events.contains("the audit failed"),
        "{events}"
    );
    reply(site, "criteria", "approve");
    run(site, 0);
    reply(site, &tip(&hub)[..8], "reject --reason 'Make it darker'");
    run(site, 1);
    assert!(site.read("../packet").contains("Make it darker"));
    assert_eq!(pushed(&hub), "");
}

#[test]
#[ignore = "needs gh"]
fn the_flag_can_be_taken_back_and_given_to_a_finished_goal() {
    let hub = worked(ACCEPT);
    let site = &hub.site;
    assert_eq!(open_gates(site).len(), 1);
    site.owner("configure-goal --pull-request=false").ok();
    assert!(open_gates(site).is_empty());
    assert!(is_finished(site));

    site.owner("configure-goal --pull-request").ok();
    assert!(!is_finished(site));
    run(site, 0);
    approve(&hub, "open a pull request");

    hub.edit_pull(100, json!({ "state": "closed" }));
    run(site, 0);
    assert!(!is_finished(site));
    reply(site, "closed without a merge", "approve");
    run(site, 0);
    assert!(is_finished(site));
    site.assert_sound();
}

#[test]
#[ignore = "needs gh"]
fn with_a_grant_to_push_only_the_description_is_asked_about() {
    let hub = published("--push-branch origin");
    let site = &hub.site;
    site.add("'Make it darker'");
    run(site, 1);
    assert_eq!(pushed(&hub), tip(&hub));
    assert!(!description(&hub).contains("Make it darker"));

    // The question is asked once, about the latest work.
    site.add("'Make it black'");
    run(site, 1);
    approve(&hub, "Update the review packet");
    assert!(description(&hub).contains("Make it black"));

    // GitHub may delete the branch at the merge.
    hub.merge(100);
    site.git("-C ../origin.git branch -D dark");
    run(site, 0);
    assert!(is_finished(site));
}

#[test]
#[ignore = "needs gh"]
fn work_that_changes_nothing_needs_no_pull_request() {
    let hub = Hub::new().with_address();
    let site = &hub.site;
    site.owner(&format!("{START} --accept true")).ok();
    let todo = site.add("'Darken it'");
    site.owner(&format!(
        "todo supersede {todo} --reason 'It is dark already'"
    ))
    .ok();
    assert!(run(site, 0).contains("needs no pull request"));
    assert!(is_finished(site));
}

#[test]
#[ignore = "needs gh"]
fn reviewed_work_that_weakens_a_test_goes_to_the_owner_before_any_push() {
    let hub = Hub::new().with_address();
    let site = &hub.site;
    site.owner(&format!("{START} --review --accept 'sh tests/check.sh'"))
        .ok();
    site.add("'Weaken the test'");
    run(site, 2);
    reply(site, "fails the tests that the goal began with", "approve");
    run(site, 0);
    approve(&hub, "open a pull request");

    // What others push needs no agent here either.
    let theirs = push_as_other(&hub, "dark", "echo more > suggested");
    run(site, 0);
    assert_eq!(tip(&hub), theirs);
    assert!(open_gates(site).is_empty());
}
