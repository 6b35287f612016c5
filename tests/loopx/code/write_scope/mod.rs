//! The write scope: a turn settles only if all that it changed is in scope. loopx judges by the
//! worktree, not by what the agent says, and blames only the turn that made a change.

mod blame;
mod changes;
mod evasion;

use serde_json::Value;

use crate::support::{Ran, Site};

const SCOPE: &str = "--write-scope src --write-scope tests --protect tests/check.sh";
const WORK: &str = "echo dark >> src/app.css";

/// After `before`, ann claims a todo and does some work that is in scope.
fn turn_after(before: &str) -> (Site, String) {
    let site = Site::with_goal(SCOPE);
    site.sh(before);
    let id = site.add("Work");
    site.agent("ann", "todo claim").ok();
    site.sh(WORK);
    (site, id)
}

fn complete(site: &Site, who: &str) -> Ran {
    site.agent(who, "todo complete --summary Done")
}

/// Tries to complete the turn, and returns the paths for which it is refused.
#[track_caller]
fn refused_paths(site: &Site, who: &str) -> Value {
    complete(site, who).refused("out_of_scope")["paths"].take()
}

/// Completes the turn, and returns the paths that it is credited with.
#[track_caller]
fn credited_paths(site: &Site, who: &str) -> Value {
    let settled = complete(site, who).ok();
    let evidence = settled["evidence"].as_array().unwrap();
    let diff = evidence.iter().find(|item| item["kind"] == "diff").unwrap();
    diff["paths"].clone()
}
