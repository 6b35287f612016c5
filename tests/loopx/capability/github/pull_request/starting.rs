//! What the owner is told at the start, and who may ask for a pull request.

use serde_json::Value;

use super::{ACCEPT, START, run};
use crate::capability::github::issue_fix::{is_finished, open_gates, reply};
use crate::capability::github::mock::Hub;
use crate::support::{Site, assert_mentions, each};

/// A repository with a remote, and no gh.
fn site() -> Site {
    let site = Site::new();
    site.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git");
    site
}

/// The probes of the open monitors.
fn drivers(site: &Site) -> Vec<String> {
    let mut monitors = site.owner("monitor list").ok()["monitors"].take();
    monitors
        .as_array_mut()
        .unwrap()
        .retain(|it| it["status"] == "open");
    each(&monitors, "text")
}

#[test]
fn it_needs_a_branch_a_remote_and_gh() {
    let site = site();
    site.owner("start-goal --goal-text Darken --pull-request")
        .refused_saying("invalid_input", "give --branch too");
    site.owner(START)
        .refused_saying("provider_unavailable", "gh is not on PATH");
    site.git("remote remove origin");
    site.owner(START)
        .refused_saying("invalid_input", "no remote `origin`");
    assert_eq!(site.git("branch --list dark"), "");
}

#[test]
fn an_agents_goal_gets_its_pull_request_with_the_grant() {
    let site = site();
    site.write(
        "../goal.yaml",
        "objective: Darken\nbranch: dark\npull_request: true\n",
    );
    let started = site
        .agent("ann", "start-goal --from ../goal.yaml --offline")
        .ok();
    assert_mentions(
        &started["warnings"],
        "not known whether a pull request can be opened",
    );
    assert!(drivers(&site).is_empty());
    reply(&site, "Grant the goal", "approve");
    assert_eq!(drivers(&site).len(), 1);
    assert!(site.text("ann", "goal show").contains("a pull request"));
    assert_eq!(site.should_run("ann")["decision"], "plan");
    site.assert_sound();
}

#[test]
fn an_extension_finishes_before_the_pull_request_is_followed() {
    let site = site();
    site.owner("extension new tools/survey").ok();
    let step = r#"#!/bin/sh
echo '{"protocol": 1, "proposals": [{"key": "end", "summary": "Seen all", "finish": true}]}'
"#;
    site.write("tools/survey/step.sh", step);
    site.owner("extension install tools/survey").ok();
    site.owner("capability start survey --branch dark --pull-request --accept true --offline")
        .ok();
    assert!(drivers(&site)[0].contains("survey"));
    assert_eq!(site.owner("monitor poll").ok()["faults"], Value::Null);
    assert!(drivers(&site)[0].contains("pull request"));
    assert_eq!(site.owner("goal audit").ok()["awaits_pull_request"], true);
    assert_mentions(
        &site.owner("monitor poll").ok()["faults"],
        "gh is not on PATH",
    );
    assert!(!is_finished(&site));
    site.owner("configure-goal --pull-request=false").ok();
    assert!(is_finished(&site));
}

#[test]
fn what_lands_is_the_users_and_is_signed_off_only_on_request() {
    let site = site();
    site.sh("for n in 1 2; do git commit -qs --allow-empty -m $n; done");
    let started = site.owner(&format!("{START} {ACCEPT} --offline")).ok();
    assert_mentions(&started["warnings"], "git config format.signOff true");
    let latest =
        || site.git("log -1 '--format=%ae %ce %(trailers:key=Signed-off-by,valueonly)' dark");
    site.add("'Darken it'");
    run(&site, 1);
    assert_eq!(latest(), "test@example.com test@example.com");

    site.git("config format.signOff true");
    let signed_off = "test@example.com test@example.com test <test@example.com>";
    site.add("'Make it darker'");
    run(&site, 1);
    assert_eq!(latest(), signed_off);
    site.write("more", "more\n");
    site.commit("More");
    site.owner("branch update").ok();
    assert_eq!(site.git("rev-parse dark^2"), site.git("rev-parse main"));
    assert_eq!(latest(), signed_off);
}

#[test]
#[ignore = "needs gh"]
fn a_remote_or_a_base_that_cannot_work_is_refused_at_once() {
    let hub = Hub::new();
    let site = &hub.site;
    site.owner(START)
        .refused_saying("invalid_input", "`origin` is not on github.localhost");
    site.git("remote set-url origin https://forge.localhost/acme/site.git");
    site.owner(START)
        .refused_saying("invalid_input", "`origin` is not on github.localhost");
    let mut by_remotes = site.clone();
    by_remotes.vars.retain(|(name, _)| *name != "GH_REPO");
    by_remotes
        .owner(START)
        .refused_saying("provider_unavailable", "none of the git remotes");

    let hub = hub.with_address();
    let site = &hub.site;
    site.git("switch -q -c mine");
    site.commit("Mine");
    site.owner(START)
        .refused_saying("invalid_input", "no `origin/mine`");
    site.git("branch -q --set-upstream-to origin/main");
    assert_mentions(
        &site.owner(START).ok()["warnings"],
        "mine has 1 commit that origin/main lacks",
    );
    site.git("branch elsewhere");
    site.owner("configure-goal --base elsewhere")
        .refused_saying("invalid_input", "no `origin/elsewhere`");
}

#[test]
#[ignore = "needs gh"]
fn a_forks_branch_goes_into_the_repository_of_the_base() {
    let hub = Hub::new().with_address();
    let site = &hub.site;
    site.sh(
        "git push -q origin main:next; git init -q --bare ../fork.git
         git remote add fork git@github.localhost:ann/site.git
         git config \"url.$(cd ../fork.git && pwd).insteadOf\" git@github.localhost:ann/site.git
         git config remote.pushDefault fork",
    );
    site.owner(&format!("{START} {ACCEPT} --base origin/next"))
        .ok();
    site.add("'Darken it'");
    run(site, 1);
    let gate = &open_gates(site)[0];
    assert_mentions(
        gate,
        "to dark on fork, and open a pull request into next of",
    );
    assert_mentions(gate, "repos/acme/site/pulls -f head=ann:dark -f base=next");
}
