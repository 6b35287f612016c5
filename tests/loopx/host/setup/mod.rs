//! `setup HOST`: what it writes, what it keeps, and what `--remove` gives back.

mod files;
mod readiness;

use serde_json::Value;

use crate::support::{Site, each};

const HOSTS: [&str; 3] = ["claude-code", "codex", "cursor"];
const SETTINGS: &str = ".claude/settings.local.json";
const CONFIG: &str = ".codex/config.toml";

/// A JSON or TOML file, parsed.
fn settings(site: &Site, path: &str) -> Value {
    let text = site.read(path);
    if path.ends_with(".toml") {
        toml_edit::de::from_str(&text).unwrap()
    } else {
        serde_json::from_str(&text).unwrap()
    }
}

/// The problems that `setup HOST --check` reports, one to a line.
fn pending(site: &Site, host: &str) -> String {
    let checked = site.agent("ann", &format!("setup {host} --check")).json();
    each(&checked["pending"], "problem").join("\n")
}
