//! The original LoopX's command lines, replayed as its scripts would type them.

mod command_line;
mod goals;
mod turns;

use serde_json::Value;

use crate::support::{Ran, Site, string};

const ANN: &str = "--goal-id g --agent-id ann";

/// Runs a line with no terminal and no variable, so that only the line says who the caller is.
fn run(site: &Site, line: &str) -> Ran {
    Ran::of(&mut site.loopx(&format!("--format json {line}")))
}

/// Runs a line as the owner. It must succeed.
fn owner(site: &Site, line: &str) -> Value {
    run(site, &format!("--as-owner {line}")).ok()
}

/// The owner adds a todo. Returns its id.
fn add(site: &Site, line: &str) -> String {
    string(&owner(site, &format!("todo add --goal-id g {line}"))["todo_id"])
}

fn site_with_todo() -> (Site, String) {
    let site = Site::with_goal("--write-scope src");
    let todo = add(
        &site,
        "--role agent --text '[P0] Dark colours' --task-class advancement_task",
    );
    (site, todo)
}
