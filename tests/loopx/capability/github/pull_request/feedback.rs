//! CI's checks and people's reviews, which become todos.

use serde_json::{Value, json};

use super::{approve, published, run, standing, tip};
use crate::capability::github::issue_fix::{HOSTILE, is_finished, open_gates, poll};
use crate::capability::github::mock::{Hub, Trouble};
use crate::support::{Site, assert_mentions, string};

/// A check run of GitHub Actions, in the workflow run of this number.
fn job(id: u64, name: &str, run: u64, conclusion: &str) -> Value {
    json!({
        "id": id, "name": name, "conclusion": conclusion,
        "app": { "slug": "github-actions" }, "check_suite": { "id": run },
    })
}

fn set_check_runs(hub: &Hub, runs: &[Value]) {
    let path = format!("/commits/{}/check-runs", tip(hub));
    hub.set(&path, json!({ "check_runs": runs }));
}

/// Each run's number, and that of its workflow.
fn set_workflow_runs(hub: &Hub, runs: &[(u64, u64)]) {
    let run = |(id, workflow): &(u64, u64)| json!({ "id": id, "workflow_id": workflow, "event": "pull_request", "check_suite_id": id });
    let runs: Vec<Value> = runs.iter().map(run).collect();
    hub.set("/actions/runs", json!({ "workflow_runs": runs }));
}

/// The text of the todo that is next, which is then dropped.
fn take_todo(site: &Site) -> String {
    let id = string(&site.should_run("ann")["selected_todo"]["todo_id"]);
    let text = string(&site.todo(&id)["text"]);
    site.owner(&format!("todo supersede {id} --reason Seen"))
        .ok();
    text
}

#[test]
#[ignore = "needs gh"]
fn the_agent_sees_the_end_of_the_failing_log() {
    let hub = published("");
    let site = &hub.site;
    let passing = "test passes\n".repeat(200_000);
    let log = format!(
        "\u{feff}{passing}\x1b[31mexpected black\x1b[0m\n{HOSTILE}\ntoken ghp_{}\n\
         ##[error]Process completed with exit code 1.\nPost job cleanup.",
        "a1B2".repeat(9)
    );
    let with_time = |line| format!("2030-01-07T09:00:00.1234567Z {line}\r\n");
    let log: String = log.lines().map(with_time).collect();
    hub.world().logs.insert("1".into(), log);
    let lint = json!({
        "id": 3, "name": "lint", "conclusion": "failure", "output": { "annotations_count": 2 },
    });
    let note = |level, message| json!({ "path": "src/app.css", "start_line": 2, "annotation_level": level, "message": message });
    let notes = [
        note("warning", "A long line"),
        note("failure", "Unknown word"),
    ];
    hub.set("/check-runs/3/annotations", json!(notes));
    // The second job's log has expired.
    set_check_runs(
        &hub,
        &[
            job(1, "test", 1, "failure"),
            job(2, "build", 1, "failure"),
            lint,
        ],
    );

    run(site, 1);
    let packet = site.read("../packet");
    for wanted in [
        "> expected black\n",
        "> Must pass: `true`",
        "> ##[error]Process completed with exit code 1.",
        "> src/app.css:2: Unknown word",
        "> build",
    ] {
        assert!(packet.contains(wanted), "{wanted}\n{packet}");
    }
    for unwanted in ["Post job", "00.1234567Z", "a1B2", "A long line"] {
        assert!(!packet.contains(unwanted), "{unwanted}\n{packet}");
    }
    approve(&hub, "to update pull request #100");

    // A merge drops the todo, and the work that was pushed is audited once more.
    set_check_runs(&hub, &[job(4, "test", 2, "failure")]);
    assert!(poll(site).contains("1 check failed"));
    hub.merge(100);
    run(site, 0);
    assert!(is_finished(site));
}

#[test]
#[ignore = "needs gh"]
fn only_the_latest_run_of_each_workflows_job_counts() {
    let hub = published("");
    let site = &hub.site;
    let runs = [job(1, "test", 11, "failure"), job(2, "test", 12, "success")];
    set_check_runs(&hub, &runs);
    set_workflow_runs(&hub, &[(11, 1), (12, 1)]);
    assert!(poll(site).starts_with("CI passed"));
    set_workflow_runs(&hub, &[(11, 1), (12, 2)]);
    assert!(poll(site).starts_with("1 check failed"));
    take_todo(site);

    // No commit that an agent adds can mend a missing sign-off.
    set_check_runs(&hub, &[job(3, "DCO", 13, "action_required")]);
    assert_eq!(poll(site), "pull request #100 lacks your sign-off");
    assert_mentions(&open_gates(site)[0], "git rebase --signoff");
    set_check_runs(&hub, &[job(3, "DCO", 13, "success")]);
    poll(site);
    assert!(open_gates(site).is_empty());
}

#[test]
#[ignore = "needs gh"]
fn a_token_that_may_not_read_check_runs_still_follows_jobs_and_reviews() {
    let hub = published("");
    let site = &hub.site;
    let refusal = r#"{"message":"Resource not accessible by personal access token"}"#;
    hub.trouble("/check-runs", Trouble::Reply(403, "", refusal));
    set_workflow_runs(&hub, &[(11, 1), (12, 1)]);
    let set_job = |run: u64, conclusion| {
        let job = json!({ "id": run, "name": "test", "conclusion": conclusion });
        hub.set(
            &format!("/actions/runs/{run}/jobs"),
            json!({ "jobs": [job] }),
        );
    };
    set_job(11, "failure");
    set_job(12, "success");
    let seen = poll(site);
    assert!(
        seen.contains("may not read") && !seen.contains("CI passed"),
        "{seen}"
    );
    assert!(!seen.contains("failed"), "{seen}");
    assert_mentions(&standing(site), "may not read");

    set_job(12, "failure");
    hub.world()
        .logs
        .insert("12".into(), "expected black".into());
    assert!(poll(site).starts_with("1 check failed"));
    assert!(take_todo(site).contains("> expected black"));

    hub.world().paths.remove("/actions/runs");
    let review = json!({ "id": 1, "user": { "login": "ann" }, "state": "CHANGES_REQUESTED" });
    hub.set("/pulls/100/reviews", json!([review]));
    assert_eq!(poll(site), "ann requested changes");
}

#[test]
#[ignore = "needs gh"]
fn comments_on_lines_make_one_todo_for_each_person() {
    let hub = published("");
    let site = &hub.site;
    let mut reviews = vec![];
    let mut comments = vec![];
    // Adds a review, with a comment that is on a line, or in reply to another.
    let mut send = |login: &str, state: &str, body: &str, comment: Option<(&str, Option<u64>)>| {
        let id = reviews.len() + 1;
        let user = json!({ "login": login });
        reviews.push(json!({ "id": id, "user": user, "state": state, "body": body }));
        if let Some((body, first)) = comment {
            comments.push(json!({
                "id": id, "pull_request_review_id": id, "user": user, "in_reply_to_id": first,
                "path": "src/app.css", "line": 2, "body": body,
            }));
        }
        hub.set("/pulls/100/reviews", json!(reviews));
        hub.set("/pulls/100/comments", json!(comments));
    };

    send("ann", "COMMENTED", "", Some(("Darker", None)));
    send("ann", "COMMENTED", "", Some(("No grey", None)));
    send("ann", "CHANGES_REQUESTED", "See my comments above", None);
    assert_eq!(poll(site), "ann requested changes");
    let text = take_todo(site);
    assert!(
        text.contains(":2: Darker") && text.contains(":2: No grey"),
        "{text}"
    );

    send(
        "helper[bot]",
        "COMMENTED",
        "An overview",
        Some(("A typo", None)),
    );
    assert_eq!(poll(site), "helper[bot] commented on the code");
    assert!(take_todo(site).contains("A typo"));

    // Praise, a draft, a remark with an approval, and answers ask for nothing.
    send("bob", "COMMENTED", "Nice", None);
    send("owner", "PENDING", "", Some(("Hmm", None)));
    send("cat", "APPROVED", "", Some(("A nit", None)));
    send("owner", "COMMENTED", "", Some(("Done", Some(1))));
    send("helper[bot]", "COMMENTED", "", Some(("Thanks", Some(4))));
    assert_eq!(poll(site), "");

    send("ann", "COMMENTED", "", Some(("Still too light", Some(1))));
    assert_eq!(poll(site), "ann commented on the code");
    let text = take_todo(site);
    assert!(
        text.contains("(In reply to: Darker)") && !text.contains("No grey"),
        "{text}"
    );
}
