//! `connect` and `start-goal` notice another tool's state, and offer to import it.

use serde_json::json;

use super::{assert_skipped, lines};
use crate::support::{Site, each};

#[test]
fn old_state_is_offered_until_it_is_imported() {
    let site = Site::new();
    site.write(
        ".codex/goals/Old/ACTIVE_GOAL_STATE.md",
        "\u{feff}## Codex Todo\r\n* [X] One\r\n- [ ] Two\r\n  lines\r\n",
    );
    site.write(
        ".beads/issues.jsonl",
        lines(&[json!({ "id": "bd-1", "title": "Three" })]),
    );
    let both = json!(["loopx import loopx .", "loopx import beads ."]);
    assert_eq!(
        site.owner("start-goal --goal-text New").ok()["import_commands"],
        both
    );
    assert!(
        site.text("ann", "connect")
            .contains("\n  loopx import beads .")
    );
    assert_skipped(
        &site.owner("import loopx .codex/goals").ok(),
        "Old",
        "--runtime-root",
    );
    assert_eq!(
        each(
            &site.owner("todo list -g old --ready").ok()["todos"],
            "text"
        ),
        ["Two lines"]
    );
    site.owner("import beads . -g new").ok();
    assert_eq!(site.owner("connect").ok()["import_commands"], json!([]));
    assert_eq!(site.owner("import beads .").ok()["changed"], false);
}
