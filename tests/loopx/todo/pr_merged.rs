//! Todos that wait for a pull request: `--resume-when pr_merged:#N`. The tests that need the real
//! `gh` run with `cargo test --test loopx pr_merged:: -- --ignored`.

use serde_json::{Value, json};

use crate::capability::github::mock::{Hub, Trouble};
use crate::runner::heartbeat::{beat, calls, host};
use crate::support::{Site, each, string};

/// The probe of each monitor.
fn monitors(site: &Site) -> Vec<String> {
    each(&site.owner("monitor list").ok()["monitors"], "probe")
}

fn poll(site: &Site) -> Value {
    site.owner("monitor poll").ok()
}

/// A goal whose only todo waits for the open pull request 7.
fn waiting() -> (Hub, String) {
    let hub = Hub::new();
    hub.open_pull(7, "ann", "dark");
    hub.site
        .owner("start-goal -g g --goal-text 'Add dark mode' --accept true")
        .ok();
    let todo = hub
        .site
        .add("Announce --read-only --resume-when pr_merged:#7");
    (hub, todo)
}

#[test]
fn all_who_wait_for_a_pull_request_share_one_monitor_which_ends_with_the_last() {
    let site = Site::with_goal("");
    let first = site.add("One --resume-when pr_merged:#7");
    site.write(
        "../plan.yaml",
        "- {text: Two, resume_when: 'pr_merged:7'}\n- {text: Three, resume_when: 'pr_merged:#7'}\n",
    );
    let added = site.agent("ann", "todo add --from ../plan.yaml").ok();
    assert_eq!(added["todo_ids"].as_array().unwrap().len(), 2);
    assert_eq!(monitors(&site), ["pr_merged:#7"]);
    for bad in ["#0", "seven", "acme/site#7", "99999999999"] {
        site.owner(&format!("todo add Bad --resume-when pr_merged:{bad}"))
            .refused("usage");
    }

    // There is no gh here, and that releases nothing.
    let tip = site.tip();
    assert_eq!(poll(&site)["faults"][0]["kind"], "missing");
    assert_eq!(site.tip(), tip);
    site.agent("ann", &format!("todo claim {first}"))
        .refused("not_ready");

    site.agent(
        "ann",
        &format!("todo update {first} --resume-when pr_merged:#8"),
    )
    .ok();
    assert_eq!(monitors(&site).len(), 2);
    site.agent(
        "ann",
        &format!("todo update {first} --resume-when pr_merged:#7"),
    )
    .ok();
    assert_eq!(poll(&site)["ended"].as_array().unwrap().len(), 1);
    site.assert_sound();
}

#[test]
#[ignore = "needs gh"]
fn only_a_merge_releases_it() {
    let (hub, todo) = waiting();
    let site = &hub.site;
    let claim = format!("todo claim {todo}");
    let tip = site.tip();
    poll(site);
    for (status, body) in [(200, "{}"), (200, ""), (404, "{}"), (429, "{}")] {
        hub.trouble("", Trouble::Reply(status, "", body));
        assert_eq!(poll(site)["faults"].as_array().unwrap().len(), 1);
    }
    hub.recover();
    assert_eq!(site.tip(), tip);

    hub.edit_pull(7, json!({ "state": "closed" }));
    poll(site);
    let tip = site.tip();
    poll(site);
    let attention = each(&site.owner("status").ok()["attention"], "text");
    assert_eq!(attention.len(), 1, "{attention:?}");
    assert!(
        attention[0].contains("#7 was closed without a merge"),
        "{attention:?}"
    );
    assert_eq!(site.tip(), tip);
    site.agent("ann", &claim).refused("not_ready");

    hub.edit_pull(7, json!({ "state": "open" }));
    poll(site);
    site.agent("ann", &claim).refused("not_ready");
    hub.merge(7);
    poll(site);
    assert_eq!(site.owner("status").ok()["attention_total"], 0);
    assert!(string(&site.agent("ann", &claim).ok()["packet"]).contains("#7 was merged"));
}

#[test]
#[ignore = "needs gh"]
fn one_that_is_merged_already_releases_at_the_first_poll() {
    let (hub, todo) = waiting();
    hub.merge(7);
    let ran = beat(
        &hub.site,
        &format!(
            "--max-ticks 5 {}",
            host(&hub.site, "shell", "echo Announced")
        ),
    );
    assert_eq!(ran.ok()["state"], "terminal_no_followup");
    assert_eq!(calls(&hub.site), [format!("g {todo}")]);
}
