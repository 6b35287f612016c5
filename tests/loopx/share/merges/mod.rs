//! Two machines that wrote while apart, and the merge of their states.

mod authority;
mod clocks;
mod settings;
mod todos;

use serde_json::{Value, json};

use crate::support::{Site, string};

/// The owner's machine, with the goal `g` shared at a bare `origin`.
pub fn shared(goal_flags: &str) -> Site {
    let site = Site::with_goal(&format!(
        "--write-scope '**' --validation-command true {goal_flags}"
    ));
    site.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main");
    site.owner("share").ok();
    site
}

/// A clone with a home and a trusted key of its own.
pub fn machine(first: &Site, name: &str) -> Site {
    let site = first.at(name).with_home(&format!("{name}-home"));
    site.git("clone -q ../origin.git .");
    let key = string(&site.agent(name, "connect").ok()["public_key"]);
    first
        .owner(&format!("trust add '{key}' --name {name}"))
        .ok();
    site
}

/// Two machines that both know two todos.
struct Pair {
    /// The owner's machine, where `ann` works.
    a: Site,
    /// `bob`'s machine.
    b: Site,
    one: String,
    two: String,
}

fn pair() -> Pair {
    let a = shared("");
    let b = machine(&a, "bob");
    let one = a.add("One");
    let two = a.add("Two");
    b.agent("bob", "sync").ok();
    Pair { a, b, one, two }
}

/// Runs a command that must succeed, and keeps its write on this machine.
fn offline(site: &Site, who: &str, line: &str) -> Value {
    site.agent(who, &format!("--offline {line}")).ok()
}

/// `first` publishes, and an agent on `second` merges. Returns what the merge said.
#[track_caller]
fn merge(first: &Site, second: &Site) -> Value {
    first.agent("ann", "sync").ok();
    let merged = second.agent("bob", "sync").ok();
    assert_eq!(merged["merged"], true);
    first.agent("ann", "sync").ok();
    assert_eq!(first.tip(), second.tip());
    first.assert_sound();
    merged
}

/// Each open conflict, as its field, the value that was kept and the value that was lost.
fn conflicts(site: &Site) -> Value {
    let listed = site.owner("conflict list").ok();
    listed["conflicts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|c| json!([c["field"], c["kept"], c["lost"]]))
        .collect()
}

fn quota(site: &Site) -> Value {
    site.owner("quota status").ok()["quota"].take()
}
