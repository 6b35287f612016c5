//! A turn's work is real, is kept, and is still there at the end.

mod completion;
mod endings;
mod losses;
mod snapshots;
mod undo;

use serde_json::Value;

use crate::support::{Ran, Site, string};

const TERMS: &str = "--write-scope '**' --validation-command true --accept true";

/// The ids of a todo that is done, and of the turn that did it.
struct Done {
    todo: String,
    turn: String,
}

/// The owner adds a todo, and ann claims it and runs the script. Returns the todo's id.
fn begin(site: &Site, text: &str, script: &str) -> String {
    let id = site.add(&format!("'{text}'"));
    site.agent("ann", &format!("next {id}")).ok();
    site.sh(script);
    id
}

fn complete(site: &Site, flags: &str) -> Ran {
    site.agent("ann", &format!("todo complete --summary Done {flags}"))
}

/// A whole turn that must be accepted.
#[track_caller]
fn turn(site: &Site, text: &str, script: &str) -> Done {
    let todo = begin(site, text, script);
    let turn = string(&complete(site, "").ok()["turn_id"]);
    Done { todo, turn }
}

fn review(site: &Site) -> Value {
    site.owner("review-packet").ok()
}

/// The tree that committing the whole worktree would give. The index stays as it is.
fn tree(site: &Site) -> String {
    site.sh(
        r#"export GIT_INDEX_FILE="$HOME/index"; rm -f "$HOME/index"; git add -A; git write-tree"#,
    )
}
