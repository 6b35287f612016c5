//! The review packet: what it says, what it doubts, and what `--check` lets through.

mod branch;
mod coverage;
mod doubts;
mod strict;
mod text;
mod vouch;

use serde_json::Value;

use crate::support::{Ran, Site, each, string};

/// A goal in a repository that is on the branch `work`. `src/list` has twelve lines, so that edits
/// to it can merge without a conflict.
fn branched(flags: &str) -> Site {
    let site = Site::with_goal(&format!("--write-scope src --write-scope tests {flags}"));
    site.sh("seq 12 > src/list");
    site.commit("List");
    site.git("checkout -q -b work");
    site
}

/// One turn, which commits what the script does.
fn turn(site: &Site, script: &str) {
    let todo = site.add(&shlex::try_quote(&format!("Run {script}")).unwrap());
    site.agent("a", &format!("todo claim {todo}")).ok();
    site.sh(script);
    site.commit("Work");
    site.agent("a", "todo complete --summary Done").ok();
}

/// Commits what the script does, with no turn open. Returns the commit.
fn commit_outside_a_turn(site: &Site, script: &str) -> String {
    site.sh(script);
    site.commit("Slip");
    site.git("rev-parse HEAD")
}

/// Checks that turns account for all that the branch changed since `main`.
fn check(site: &Site) -> Ran {
    site.agent("reviewer", "review-packet --base main --check")
}

/// As [`check`], with `--strict`.
fn strict(site: &Site) -> Ran {
    site.agent("reviewer", "review-packet --base main --check --strict")
}

/// The kinds of a packet's doubts. The first of them must be its headline.
#[track_caller]
fn doubts(packet: &Value) -> Vec<String> {
    if let Some(worst) = each(&packet["doubts"], "text").first() {
        assert!(string(&packet["headline"]).ends_with(worst), "{packet}");
    }
    each(&packet["doubts"], "kind")
}

/// Runs the command that a failure suggests, as the owner.
fn follow(site: &Site, hint: &Value) {
    site.sh(&format!("export LOOPX_AS_OWNER=1; {}", string(hint)));
}

/// Commits what the script does on `main`, and comes back.
fn on_main(site: &Site, script: &str) {
    site.git("checkout -q main");
    commit_outside_a_turn(site, script);
    site.git("checkout -q work");
}

/// A stranger's clone of `work`, which has only the objects that the branches reach.
fn published(site: &Site) -> Site {
    site.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin main work");
    site.owner("share").ok();
    site.git("clone -q --no-local -b work ../remote.git ../clone");
    site.at("clone").with_home("stranger")
}
