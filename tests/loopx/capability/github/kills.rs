//! `kill -9` while a capability that reads GitHub is being started.

use serde_json::json;

use super::mock::Hub;
use crate::support::{POINTS, kill_at};

#[test]
#[ignore = "needs gh"]
fn a_killed_start_is_repeated_and_leaves_one_goal() {
    for start in ["issue-fix 8 --check true", "pr-review 7"] {
        for (point, _) in POINTS {
            let hub = Hub::new();
            hub.open_pull(7, "stranger", "dark");
            hub.set(
                "/issues/8",
                json!({ "title": "No dark mode", "body": "", "state": "open" }),
            );
            let site = &hub.site;
            site.owner("connect").ok();
            let line = format!("capability start {start} --idempotency-key k");
            kill_at(point, &mut site.command("owner", &line));
            site.owner(&line).ok();
            assert_eq!(
                site.owner("goal list").ok()["total"],
                1,
                "{start} at {point}"
            );
            site.assert_sound();
        }
    }
}
