//! `import beads`.

use serde_json::{Value, json};

use super::{assert_skipped, lines, ready};
use crate::support::Site;

#[test]
fn beads_keeps_its_order_of_work() {
    let issue = |id: &str, status: &str, priority: u8, links: &[(&str, &str)]| {
        let links: Vec<Value> = links
            .iter()
            .map(|(kind, id)| json!({ "type": kind, "depends_on_id": id }))
            .collect();
        json!({
            "id": id,
            "title": id,
            "status": status,
            "priority": priority,
            "dependencies": links,
            "close_reason": "Fixed",
        })
    };
    let site = Site::new();
    let mut issues = vec![
        issue("epic", "open", 0, &[("blocks", "design")]),
        issue("child", "open", 0, &[("parent-child", "epic")]),
        issue(
            "design",
            "in_progress",
            3,
            &[("blocks", "survey"), ("related", "child")],
        ),
        issue("survey", "closed", 2, &[]),
        issue("gone", "tombstone", 2, &[]),
        issue("orphan", "open", 1, &[("blocks", "gone")]),
    ];
    site.write("issues.jsonl", lines(&issues));
    let imported = site.owner("import beads issues.jsonl").ok();
    assert_eq!(imported["todos"], 5);
    assert_skipped(&imported, "gone", "deleted");
    assert_skipped(&imported, "orphan", "dependency on gone");
    assert_eq!(ready(&site), ["orphan", "design"]);
    let bounded = site.owner("import beads issues.jsonl --limit 1").ok();
    assert_eq!(bounded["changed"], false);
    assert_eq!(bounded["truncated"], true);

    issues[5] = issue("orphan", "open", 1, &[("blocks", "first")]);
    issues[5]["comments"] = json!([{ "author": "ann", "text": "Mind the gap" }]);
    issues.push(issue("first", "open", 4, &[]));
    site.write("issues.jsonl", lines(&issues));
    assert_eq!(site.owner("import beads issues.jsonl").ok()["todos"], 1);
    assert_eq!(ready(&site), ["design", "first"]);
    assert!(site.git("log -p refs/loopx/state").contains("Mind the gap"));

    let tip = site.tip();
    issues.extend([
        issue("hen", "open", 1, &[("blocks", "egg")]),
        issue("egg", "open", 1, &[("blocks", "hen")]),
    ]);
    site.write("issues.jsonl", lines(&issues));
    site.owner("import beads issues.jsonl")
        .refused("dependency_cycle");
    assert_eq!(site.tip(), tip);
    site.assert_sound();
}
