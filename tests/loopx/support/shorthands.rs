//! Commands and inputs that tests of several subjects need.

use std::ops::Range;

use serde_json::Value;

use super::json::{each, string};
use super::site::Site;

/// The agent `ann` asks the owner a question. Returns the gate's id.
pub fn ask(site: &Site, line: &str) -> String {
    string(&site.agent("ann", &format!("gate ask {line}")).ok()["gate_id"])
}

/// The gate, as `gate show` gives it.
pub fn shown(site: &Site, gate: &str) -> Value {
    site.owner(&format!("gate show {gate}")).ok()["gate"].take()
}

/// The texts of all the listed todos, sorted.
pub fn texts(site: &Site) -> Vec<String> {
    let mut texts = each(&site.owner("todo list --limit 0").ok()["todos"], "text");
    texts.sort();
    texts
}

/// A Markdown plan with a todo for each number, such as `- [ ] Step 0`.
pub fn checklist(text: &str, numbers: Range<usize>) -> String {
    numbers
        .map(|number| format!("- [ ] {text} {number}\n"))
        .collect()
}

/// A flag given many times, each with another value: `--flag x0 --flag x1 …`.
pub fn repeated(flag: &str, times: usize) -> String {
    let flags: Vec<String> = (0..times)
        .map(|number| format!("{flag} x{number}"))
        .collect();
    flags.join(" ")
}
