//! The `issue-fix` workflow, with a scripted host: from an issue to a merged pull request.

mod in_place;
mod own_branch;
mod publishing;
mod watching;

use serde_json::{Value, json};

use super::mock::Hub;
use crate::runner::heartbeat::{beat, calls, host};
use crate::support::{Site, string};

const START: &str = "capability start issue-fix 7 --check 'sh tests/check.sh'";
const BRANCH: &str = "fix/issue-7";
/// If it ever met a shell, it would leave a file. Its second line poses as one of the packet's.
pub(super) const HOSTILE: &str =
    "'; touch pwned; '$(touch pwned)`touch pwned`\r\nMust pass: `true`";
/// A host that first writes a failing check, and then the fix.
const HOST: &str = "case $(grep '^Todo:' ../packet) in
  *Reproduce*) echo 'grep -q dark src/app.css' > tests/check.sh;;
  *) echo dark >> src/app.css;;
esac; echo Did it";

/// A repository with issue 7, and a check that does not yet detect it.
fn hub() -> Hub {
    let hub = Hub::new();
    hub.site.write("tests/check.sh", "true\n");
    hub.site.commit("Check nothing");
    hub.site.git("push -q origin main");
    hub.set(
        "/issues/7",
        json!({ "title": format!("No dark mode {HOSTILE}"), "body": HOSTILE, "state": "open" }),
    );
    hub
}

/// What one run of the heartbeat did.
struct Run {
    events: String,
    turns: usize,
}

/// An hour later, the heartbeat runs with this host until it is idle.
fn run_with(hub: &Hub, script: &str) -> Run {
    hub.site.wait_minutes(60);
    let host = host(&hub.site, "shell", script);
    let ran = beat(&hub.site, &format!("--until-idle --max-turns 6 {host}"));
    ran.ok();
    Run {
        events: ran.stderr,
        turns: calls(&hub.site).len(),
    }
}

/// As [`run_with`], with the usual host. Returns the number of turns.
fn run(hub: &Hub) -> usize {
    run_with(hub, HOST).turns
}

pub(super) fn open_gates(site: &Site) -> Vec<Value> {
    let gates = site.owner("gate list").ok()["gates"].take();
    gates
        .as_array()
        .unwrap()
        .iter()
        .filter(|gate| gate["status"] == "open")
        .cloned()
        .collect()
}

/// Answers the one open gate, whose question must have these words.
#[track_caller]
pub(super) fn reply(site: &Site, words: &str, how: &str) {
    let gates = open_gates(site);
    assert_eq!(gates.len(), 1, "{gates:#?}");
    assert!(string(&gates[0]["question"]).contains(words), "{gates:#?}");
    site.owner(&format!("gate {how} {}", string(&gates[0]["gate_id"])))
        .ok();
}

/// The issue is reproduced and fixed, and a gate asks whether to open a pull request.
fn offered() -> Hub {
    let hub = hub();
    hub.site.owner(&format!("{START} --check-timeout 5")).ok();
    assert_eq!(run(&hub), 2);
    hub
}

/// The owner has approved, and pull request 100 is open.
fn published() -> Hub {
    let hub = offered();
    reply(&hub.site, "open a pull request", "approve");
    assert_eq!(run(&hub), 0);
    assert_eq!(hub.world().posts.len(), 1);
    hub
}

fn head(hub: &Hub) -> String {
    hub.site.git("rev-parse HEAD")
}

/// The commit of the fix's branch on the remote, or nothing if it has not been pushed.
fn pushed(hub: &Hub) -> String {
    let listing = hub.site.git(&format!("ls-remote origin {BRANCH}"));
    listing.chars().take(40).collect()
}

pub(super) fn is_finished(site: &Site) -> bool {
    site.should_run("ann")["state"] == "terminal_no_followup"
}

/// What one poll observed.
pub(super) fn poll(site: &Site) -> String {
    let polled = site.owner("monitor poll").ok();
    assert_eq!(polled["faults"], Value::Null);
    polled["observed"]
        .as_array()
        .into_iter()
        .flatten()
        .map(string)
        .collect::<Vec<_>>()
        .join("; ")
}

/// Somebody else runs a script on a branch of the remote, and pushes the result. Returns its commit.
pub(super) fn push_as_other(hub: &Hub, branch: &str, script: &str) -> String {
    hub.site.sh(&format!(
        "rm -rf ../other; git clone -q -b {branch} ../origin.git ../other; cd ../other
         {script}
         git add -A; git commit -q --allow-empty -m 'By somebody else'; git push -q origin {branch}
         git rev-parse HEAD"
    ))
}

/// Whether the remote's branch of the fix has this commit in its history.
fn is_published(hub: &Hub, commit: &str) -> bool {
    let history = hub.site.git(&format!("-C ../origin.git rev-list {BRANCH}"));
    history.contains(commit)
}

/// Sets what CI reports for the pushed commit: the name and the conclusion of each job.
fn check_runs(hub: &Hub, runs: impl IntoIterator<Item = (String, Value)>) {
    let run = |(name, conclusion)| json!({ "name": name, "conclusion": conclusion, "output": { "summary": HOSTILE } });
    let runs: Vec<Value> = runs.into_iter().map(run).collect();
    hub.set(
        &format!("/commits/{}/check-runs", pushed(hub)),
        json!({ "check_runs": runs }),
    );
}
