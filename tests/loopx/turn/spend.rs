//! `spend`: the charges of turns, added up.

use serde_json::{Value, json};

use crate::support::Site;

fn turn(site: &Site, who: &str, goal: &str, minutes: i64, settle: &str) {
    site.agent(who, &format!("-g {goal} todo claim")).ok();
    site.wait_minutes(minutes);
    site.sh("echo more >> src/app.css");
    let line = format!("-g {goal} todo {settle}");
    site.agent(who, &line).ok();
}

/// Each row's key, turns, slots, tokens and cost.
fn rows(site: &Site, flags: &str) -> Value {
    let report = site.agent("lead", &format!("spend {flags}")).ok();
    let rows = report["rows"].as_array().unwrap().iter();
    rows.map(|it| {
        json!([
            it["key"],
            it["turns"],
            it["slots"],
            it["tokens"],
            it["cost"]
        ])
    })
    .collect()
}

#[test]
fn spend_adds_up_each_turn_once_and_agrees_with_the_quota() {
    let site = Site::with_goal("--write-scope src");
    assert!(
        site.text("lead", "spend")
            .contains("No turn has been charged")
    );
    let first = site.add("First");
    let second = site.add("Second");
    site.add("Third");
    turn(
        &site,
        "ann",
        "g",
        2,
        "update --evidence Half --tokens 100 --cost 0.1",
    );
    site.wait_minutes(48 * 60);
    turn(&site, "bob", "g", 0, "complete --tokens 50 --cost 0.2");
    site.agent("bob", "quota spend-slot --slots 9").ok();
    turn(&site, "ann", "g", 0, "complete");
    site.agent("cy", "todo claim").ok();
    site.owner("start-goal -g h --goal-text Other --write-scope src")
        .ok();
    site.add("Else -g h");
    turn(&site, "ann", "h", 0, "complete --tokens 7");

    let by_agent = json!([
        ["bob", 1, 9, 50, 0.2],
        ["ann", 3, 5, 107, 0.1],
        ["cy", 1, 1, 0, 0.0]
    ]);
    assert_eq!(rows(&site, "--by agent"), by_agent);
    let by_goal = json!([["g", 4, 14, 150, 0.3], ["h", 1, 1, 7, 0.0]]);
    assert_eq!(rows(&site, "--by goal"), by_goal);
    assert_eq!(rows(&site, "--limit 1"), json!([[first, 2, 12, 150, 0.3]]));
    let days = rows(&site, "--by day");
    assert_eq!((&days[0][1], &days[1][1]), (&json!(4), &json!(1)));

    let quota = site.owner("-g g quota status").ok()["quota"].take();
    let report = site.owner("-g g spend --since 24h --limit 1").ok();
    for figure in ["turns", "slots", "tokens", "cost"] {
        assert_eq!(report["totals"][figure], quota[format!("spent_{figure}")]);
    }
    assert_eq!(report["totals"]["turns_with_no_tokens"], 2);
    assert_eq!(report["truncated"], true);

    let text = site.text("lead", "-g g spend");
    let row = text.lines().find(|line| line.starts_with(&second[..13]));
    assert!(row.unwrap().contains("unknown"), "{text}");
    assert!(text.contains("≥150"), "{text}");
    let of_h = site.text("lead", "-g h spend");
    assert!(of_h.contains("7   unknown"), "{of_h}");
    site.owner("spend --since soon").refused("invalid_input");
    site.owner("-g none spend").refused("not_found");
}
