//! Reproducing and fixing an issue, and the owner's approval of each push.

use serde_json::{Value, json};

use super::{
    BRANCH, HOST, HOSTILE, Run, START, check_runs, head, hub, is_finished, offered, open_gates,
    poll, pushed, reply, run, run_with,
};
use crate::capability::github::mock::Trouble;
use crate::support::{each, string};

fn review(id: u64, login: &str, state: &str) -> Value {
    json!({ "id": id, "user": { "login": login }, "state": state, "body": HOSTILE })
}

#[test]
#[ignore = "needs gh"]
fn from_an_issue_to_the_audit() {
    let hub = offered();
    let site = &hub.site;
    let first = head(&hub);
    let packet = site.read("../packet");
    assert!(packet.contains("untrusted"), "{packet}");
    assert!(packet.contains("> Must pass: `true`"), "{packet}");
    assert_eq!(pushed(&hub), "");
    assert_eq!(hub.world().posts.len(), 0);

    // The approval is for that commit, wherever HEAD goes.
    reply(
        site,
        "2 commits ahead of origin/main.\nThe check failed before the fix",
        "approve",
    );
    site.commit("Something else");
    assert_eq!(run(&hub), 0);
    assert_eq!(pushed(&hub), first);
    site.git(&format!("reset -q --hard {first}"));
    let sent = hub.world().posts[0].clone();
    assert_eq!(sent["title"], "Fix issue #7");
    assert_eq!(sent["head"], "acme:fix/issue-7");
    assert_eq!(sent["base"], "main");
    let body = string(&sent["body"]);
    assert!(body.starts_with("Fixes #7\n\n<!-- loopx "), "{body}");
    assert!(body.contains("src/app.css"), "{body}");

    let before = site.tip();
    assert_eq!(run(&hub), 0);
    assert_eq!(poll(site), "");
    assert_eq!(site.tip(), before);
    site.agent("ann", "goal audit").refused("audit_not_due");

    check_runs(&hub, [("lint".into(), json!("failure"))]);
    assert_eq!(run(&hub), 1);
    assert_eq!(run(&hub), 0);
    assert_eq!(pushed(&hub), first);
    assert!(site.read("../packet").contains("> lint"));
    reply(site, "to update pull request #100", "approve");
    assert_eq!(run(&hub), 0);
    assert_eq!(pushed(&hub), head(&hub));

    let taken_back = [
        review(2, "bob", "CHANGES_REQUESTED"),
        review(3, "bob", "APPROVED"),
    ];
    let others = [
        review(1, "ann", "CHANGES_REQUESTED"),
        review(4, "cat", "COMMENTED"),
    ];
    hub.set(
        "/pulls/100/reviews",
        others.into_iter().chain(taken_back).collect(),
    );
    let comment =
        json!({ "pull_request_review_id": 1, "path": "src/app.css", "line": 2, "body": "Darker" });
    hub.set("/pulls/100/comments", json!([comment]));
    assert_eq!(run(&hub), 1);
    assert_eq!(run(&hub), 0);
    assert!(site.read("../packet").contains("> src/app.css:2: Darker"));
    reply(site, "to update pull request #100", "approve");
    hub.set(
        &format!("/commits/{}/check-runs", head(&hub)),
        json!({ "check_runs": [{ "name": "lint", "conclusion": "success" }] }),
    );
    assert!(run_with(&hub, HOST).events.contains("CI passed"));
    assert!(!is_finished(site));

    hub.merge(100);
    assert_eq!(run(&hub), 0);
    assert!(is_finished(site));
    assert_eq!(hub.world().posts.len(), 1);
    assert_eq!(site.git("status --porcelain"), "");
    assert!(!site.git("ls-files").contains("pwned"));
    site.assert_sound();
}

#[test]
#[ignore = "needs gh"]
fn a_check_that_passes_or_cannot_run_reproduces_nothing() {
    for script in [
        "echo dark >> src/app.css",
        "echo no-such-program > tests/check.sh",
        "echo ./README.md > tests/check.sh",
    ] {
        let hub = hub();
        hub.site.owner(START).ok();
        run_with(&hub, script);
        assert!(
            hub.site.read("../packet").contains("Todo: Reproduce"),
            "{script}"
        );
        assert_eq!(each(&open_gates(&hub.site).into(), "kind"), ["stall"]);
    }
}

#[test]
#[ignore = "needs gh"]
fn the_gate_says_when_the_fix_rewrote_the_test() {
    let hub = hub();
    hub.site.owner(START).ok();
    run_with(
        &hub,
        &HOST.replace("echo dark >> src/app.css", "echo : > tests/check.sh"),
    );
    reply(
        &hub.site,
        "Changed since the reproduction wrote it: tests/check.sh",
        "reject",
    );
}

#[test]
#[ignore = "needs gh"]
fn a_rejected_or_failed_push_goes_back_to_the_owner() {
    let hub = offered();
    let site = &hub.site;
    reply(site, "Push", "reject --reason 'Make it darker'");
    assert_eq!(run(&hub), 1);
    assert_eq!(run(&hub), 0);
    assert!(site.read("../packet").contains("Make it darker"));
    reply(site, "3 commits", "reject");
    assert_eq!(run(&hub), 0);
    reply(site, "the push was rejected", "approve");
    assert_eq!(run(&hub), 0);
    assert_eq!(pushed(&hub), "");

    reply(site, "3 commits", "approve");
    hub.trouble(
        "POST",
        Trouble::Reply(422, "", r#"{"message":"Validation Failed"}"#),
    );
    assert_eq!(run(&hub), 0);
    assert_eq!(run(&hub), 0);
    assert_eq!(hub.world().posts.len(), 0);
    hub.recover();
    reply(site, "Validation Failed", "reject");
    assert!(run_with(&hub, HOST).events.contains("stays unpublished"));
    assert!(open_gates(site).is_empty());

    site.add("'Try once more'");
    assert_eq!(run(&hub), 1);
    reply(site, "4 commits", "approve");
    assert_eq!(run(&hub), 0);
    assert_eq!(hub.world().posts.len(), 1);
    assert_eq!(pushed(&hub), head(&hub));
}

#[test]
#[ignore = "needs gh"]
fn only_committed_work_that_passes_is_offered() {
    let hub = hub();
    let site = &hub.site;
    // An earlier pull request from a branch of that name is not this goal's.
    hub.open_pull(5, "bob", BRANCH);
    hub.merge(5);
    site.owner(&format!("{START} --commit-turns=false")).ok();
    let Run { events, turns } = run_with(&hub, HOST);
    assert!(events.contains("not committed"), "{events}");
    assert!(open_gates(site).is_empty(), "{events}");
    assert_eq!(turns, 3, "{events}");
    assert_eq!(run(&hub), 0, "{events}");

    site.git("stash -q");
    assert!(run_with(&hub, HOST).events.contains("not in this worktree"));
    site.git("stash pop -q");
    site.git("checkout src/app.css");
    site.commit("Only the test");
    assert!(poll(site).contains("failed with exit 1"));
    assert!(open_gates(site).is_empty());
}

#[test]
#[ignore = "needs gh"]
fn a_start_that_cannot_work_says_why() {
    let hub = hub();
    let site = &hub.site;
    hub.set("/issues/8", json!({ "title": "Old", "state": "closed" }));
    hub.set(
        "/issues/9",
        json!({ "title": "Code", "state": "open", "pull_request": {} }),
    );
    for (line, words) in [
        ("8", "is closed"),
        ("9", "is a pull request"),
        ("10", "GitHub has no"),
        ("7 --remote fork", "no remote `fork`"),
        ("7 --branch main", "other than `main`"),
        ("7 --base next", "no `origin/next`"),
        ("7 --branch 'a;b'", "git name"),
    ] {
        let refusal = site
            .owner(&format!("capability start issue-fix --check true {line}"))
            .json();
        assert!(string(&refusal["error"]).contains(words), "{refusal}");
    }
    site.git("remote add fork git@github.localhost:ann/site.git");
    site.git("remote add upstream https://github.localhost/Acme/site");
    site.git("update-ref refs/remotes/upstream/main HEAD");
    let start = "capability start issue-fix https://github.localhost/acme/site/issues/7 --check true --remote fork";
    site.owner(start).ok();
    let settings =
        site.owner("capability show issue-fix").ok()["goals"][0]["charter"]["settings"].take();
    assert_eq!(settings["repo"], "github.localhost/acme/site");
    assert_eq!(settings["head"], "ann:fix/issue-7");
    assert_eq!(settings["tracking"], "upstream/main");
}
