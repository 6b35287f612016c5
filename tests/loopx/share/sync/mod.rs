//! Sharing a state through a remote: separate clones, homes and keys, and bare repositories beside
//! them.

mod clocks;
mod identity;
mod joining;
mod moves;
mod other_refs;
mod owners;
mod recipes;
mod remotes;
mod roots;
mod unknown_ids;

use serde_json::{Value, json};

use crate::support::{Site, each, string};

const STATE: &str = "refs/loopx/state";

fn bare(site: &Site, name: &str) -> Site {
    let remote = site.at(name);
    remote.git("init -q --bare");
    remote.git("config uploadpack.allowFilter true");
    remote
}

/// The owner's clone with the goal `g`, and its origin, which has two commits of code.
fn unshared() -> (Site, Site) {
    let site = Site::with_goal("");
    let origin = bare(&site, "origin.git");
    site.write("README.md", "# Second\n");
    site.commit("Second");
    site.git(&format!(
        "remote add origin file://{}",
        origin.dir.display()
    ));
    site.git("push -q origin main");
    (site, origin)
}

/// As [`unshared`], after `share` with these flags.
fn shared(flags: &str) -> (Site, Site) {
    let (site, origin) = unshared();
    site.owner(&format!("share {flags}")).ok();
    (site, origin)
}

/// A clone of the origin, made with these flags, for a user with a new home.
fn clone(origin: &Site, name: &str, flags: &str) -> Site {
    let clone = origin.at(name).with_home(&format!("{name}-home"));
    clone.git(&format!(
        "clone -q {flags} file://{} .",
        origin.dir.display()
    ));
    clone
}

/// A clone that has connected, and that the owner trusts.
fn machine(site: &Site, origin: &Site, flags: &str) -> Site {
    let other = clone(origin, "other", flags);
    let key = string(&other.agent("bob", "connect").ok()["public_key"]);
    site.owner(&format!("trust add '{key}'")).ok();
    other.agent("bob", "sync").ok();
    other
}

fn refs(site: &Site) -> String {
    site.git("for-each-ref --format=%(refname)")
}

/// The numbers of commits by which `status` says that the state is ahead of the remote and behind
/// it.
fn ahead_and_behind(site: &Site) -> Value {
    let status = site.owner("status").ok();
    json!([status["sync"]["ahead"], status["sync"]["behind"]])
}

/// Runs the command that a refusal hints at.
fn follow(site: &Site, who: &str, refusal: &Value) -> Value {
    site.agent(
        who,
        string(&refusal["hint"]).strip_prefix("loopx ").unwrap(),
    )
    .ok()
}

fn goals(site: &Site) -> Vec<String> {
    each(&site.owner("status").ok()["goals"], "goal_id")
}
