//! Handoffs: reading one, passing a turn on, and checking that the code came along.

mod code;
mod passing;
mod reading;

use crate::support::{Site, string};

const WORDS: &str = "--summary 'Variables are in' --decision 'Use CSS variables: no markup changes' \
                     --tried 'invert() ruins images' --next 'Add the media query'";

/// What `handoff` prints. Every packet must be short, and must end with how to read a record in
/// full.
fn packet(site: &Site, who: &str) -> String {
    let packet = string(&site.agent(who, "handoff").ok()["packet"]);
    assert!(packet.chars().count() < 8000, "{packet}");
    assert!(packet.ends_with("':/*/ID*'`\n"), "{packet}");
    packet
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// ann holds the goal's one todo.
fn claimed() -> (Site, String) {
    let site = Site::with_goal("--write-scope 'src/**'");
    let todo = site.add("'Give the styles dark colours'");
    site.agent("ann", "todo claim").ok();
    (site, todo)
}
