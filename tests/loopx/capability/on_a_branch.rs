//! In a goal with a branch, monitors and capabilities see that branch, whatever is checked out.

use serde_json::{Value, json};

use crate::support::{Site, assert_mentions, string};

/// Commits a file's new content to the branch `work`, and goes back to `main`.
fn commit_on_branch(site: &Site, content: &str) {
    site.sh(&format!(
        "git switch -q work; echo {content} > version; git add version; git commit -qm {content}
         git switch -q main"
    ));
}

#[test]
fn a_probe_runs_on_the_tip() {
    let site = Site::with_goal("--branch work");
    commit_on_branch(&site, "one");
    let added = site.owner("monitor add Version --probe 'cat version'").ok();
    site.write("version", "mine\n");
    let polled = site.owner("monitor poll").ok();
    assert!(
        polled["changed"].as_array().is_none_or(Vec::is_empty),
        "{polled}"
    );
    assert_eq!(polled["faults"], Value::Null);

    site.sh("rm version");
    commit_on_branch(&site, "two");
    assert_eq!(
        site.owner("monitor poll").ok()["changed"],
        json!([added["todo_id"]])
    );
    assert_mentions(&site.owner("monitor list").ok()["monitors"], "two");

    site.owner("configure-goal --worktree-setup false").ok();
    let polled = site.owner("monitor poll").ok();
    assert_mentions(&polled["faults"], "the worktree set-up failed");
}

#[test]
fn an_extension_and_its_approved_command_run_on_the_tip() {
    let site = Site::new();
    site.owner("extension new tools/survey").ok();
    let step = r#"#!/bin/sh
printf '{"protocol": 1, "proposals": [{"key": "k", "summary": "saw %s",
  "gate": {"question": "Ship?", "command": "cp version $HOME/shipped"}}]}' "$(cat version)"
"#;
    site.write("tools/survey/step.sh", step);
    site.owner("extension install tools/survey").ok();
    site.owner("capability start survey --branch work").ok();
    commit_on_branch(&site, "one");

    assert_eq!(
        site.owner("monitor poll").ok()["observed"],
        json!(["saw one"])
    );
    let gate = string(&site.owner("gate list").ok()["gates"][0]["gate_id"]);
    site.owner(&format!("gate approve {gate}")).ok();
    site.owner(&format!("gate exec {gate}")).ok();
    assert_eq!(site.sh("cat $HOME/shipped"), "one");
}

#[test]
fn a_benchmark_takes_no_branch() {
    let site = Site::new();
    let start = "capability start benchmark 'echo 1' --better lower --write-scope src";
    assert_mentions(
        &site.owner(&format!("{start} --branch work")).json(),
        "cannot have a branch",
    );
    site.owner(start).ok();
    site.owner("configure-goal --branch work").ok();
    assert_mentions(
        &site.owner("monitor poll").ok()["faults"],
        "cannot have a branch",
    );
}
