//! Watching the open pull request: its checks, its conflicts, its end, and faults of the API.

use serde_json::json;

use super::{HOST, Run, check_runs, head, is_finished, poll, published, reply, run, run_with};
use crate::capability::github::mock::Trouble;
use crate::support::{Site, assert_mentions};

#[test]
#[ignore = "needs gh"]
fn each_fault_backs_off_and_loses_no_todo() {
    let hub = published();
    let site = &hub.site;
    let before = hub.site.tip();
    // The one failure is on the third page.
    let passing = (0..249).map(|n| (format!("job {n}"), json!("success")));
    let failing = ("job 249".to_owned(), json!("failure"));
    check_runs(&hub, passing.chain([failing]));
    let assert_backs_off = |site: &Site, kind: &str| {
        let polled = site.owner("monitor poll").json();
        assert_mentions(&polled["faults"], &format!("\"{kind}\""));
        // The cadence is 5 minutes.
        let asked = hub.world().requests;
        site.wait_minutes(9);
        site.owner("monitor poll --due").ok();
        assert_eq!(hub.world().requests, asked, "{kind}");
        assert_eq!(site.tip(), before, "{kind}");
    };
    for (kind, requests, trouble) in [
        ("logged_out", "", Trouble::Reply(401, "", "{}")),
        (
            "rate_limited",
            "/reviews",
            Trouble::Reply(403, "Retry-After: 60\r\n", "{}"),
        ),
        ("timed_out", "/pulls", Trouble::Hang),
        ("malformed", "/status", Trouble::Reply(200, "", "")),
        ("malformed", "/check-runs", Trouble::Reply(200, "", "{}")),
        (
            "malformed",
            "/pulls/100",
            Trouble::Reply(200, "", r#"{"number":100,"state":"closed"}"#),
        ),
        (
            "too_large",
            "/reviews",
            Trouble::Reply(200, "Link: <x>; rel=\"next\"\r\n", "[]"),
        ),
        ("not_found", "/pulls/100", Trouble::Reply(404, "", "{}")),
    ] {
        hub.trouble(requests, trouble);
        assert_backs_off(site, kind);
    }
    hub.recover();
    let mut without_gh = site.clone();
    without_gh.vars.retain(|(name, _)| *name != "PATH");
    assert_backs_off(&without_gh, "missing");

    let Run { events, turns } = run_with(&hub, HOST);
    assert_eq!(turns, 1, "{events}");
    assert!(events.contains("1 check failed"), "{events}");
    assert!(!events.contains("CI passed"), "{events}");
}

#[test]
#[ignore = "needs gh"]
fn only_a_check_that_passed_is_green_and_each_failure_is_told_once() {
    let hub = published();
    let site = &hub.site;
    let commit = head(&hub);
    for conclusions in [
        json!([]),
        json!(["skipped"]),
        json!(["success", null]),
        json!(["success", "cancelled"]),
    ] {
        let jobs = conclusions.as_array().unwrap().iter();
        check_runs(
            &hub,
            jobs.map(|conclusion| (conclusion.to_string(), conclusion.clone())),
        );
        assert_eq!(poll(site), "", "{conclusions}");
    }
    let failed = format!("1 check failed on {}", &commit[..8]);
    hub.set(
        &format!("/commits/{commit}/status"),
        json!({ "statuses": [{ "context": "build", "state": "error" }] }),
    );
    assert_eq!(poll(site), failed);
    assert_eq!(poll(site), "");
    check_runs(&hub, [("slow".into(), json!("timed_out"))]);
    assert_eq!(poll(site), failed);
    assert_eq!(poll(site), "");
    hub.edit_pull(100, json!({ "mergeable": false }));
    assert_eq!(poll(site), "pull request #100 has conflicts");
    assert_eq!(poll(site), "");

    // A merge makes both todos moot, and the question of who resolves the conflicts.
    hub.merge(100);
    assert_eq!(run(&hub), 0);
    assert!(is_finished(site));
}

#[test]
#[ignore = "needs gh"]
fn a_closed_pull_request_is_no_success_unless_the_owner_says_so() {
    for (verdict, finished) in [("reject", false), ("approve", true)] {
        let hub = published();
        hub.edit_pull(100, json!({ "state": "closed" }));
        assert_eq!(run(&hub), 0);
        assert!(!is_finished(&hub.site));
        reply(&hub.site, "closed without a merge", verdict);
        assert_eq!(run(&hub), 0);
        assert_eq!(is_finished(&hub.site), finished);
    }
}
