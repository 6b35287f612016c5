//! Reading the past: `history`, `diff` and `status --at`.

use serde_json::json;

use crate::support::{Site, each, string};

/// A goal with one finished todo, a day later an edit, a gate and its answer. Returns the commit
/// between the days.
fn two_days() -> (Site, String) {
    let site = Site::with_goal("--write-scope src --validation-command 'sh tests/check.sh'");
    site.add("'Add the colours'");
    let second = site.add("'Add the switch'");
    site.agent("a", "todo claim").ok();
    site.write("src/app.css", "dark\n");
    site.agent(
        "a",
        "todo complete --summary Darkened --decision 'Use variables' --tried 'A filter'",
    )
    .ok();
    let evening = site.tip();
    site.wait_minutes(24 * 60);
    site.owner(&format!(
        "todo update {second} --text 'Add the toggle' --priority P0"
    ))
    .ok();
    let gate = string(
        &site
            .agent("b", "gate ask 'Which palette?' --option warm --option cool")
            .ok()["gate_id"],
    );
    site.owner(&format!("gate answer {gate} --option cool"))
        .ok();
    site.owner("configure-goal --quota-turns 7").ok();
    (site, evening)
}

#[test]
fn history_has_filters_and_pages_that_miss_nothing() {
    let (site, _) = two_days();
    let gate = string(&site.owner("gate list --status answered").ok()["gates"][0]["gate_id"]);
    for (filter, ops) in [
        ("--op claim,complete", "complete claim"),
        ("--by b", "ask"),
        ("--grep DARKENED", "complete"),
        (&*format!("--gate-id {gate}"), "answer ask"),
        ("--until 12h --by a", "complete claim"),
        ("--op merge", ""),
    ] {
        let history = site.owner(&format!("history {filter}")).ok();
        assert_eq!(each(&history["events"], "op").join(" "), ops, "{filter}");
    }
    let mut paged = vec![];
    let mut cursor = String::new();
    loop {
        let page = site.owner(&format!("history --limit 3 {cursor}")).ok();
        assert_eq!(page["total"], site.commits() - paged.len());
        paged.extend(each(&page["events"], "commit"));
        let Some(next) = page["next_before"].as_str() else {
            break;
        };
        cursor = format!("--before {next}");
    }
    assert_eq!(paged.join("\n"), site.git("rev-list loopx/state"));
}

#[test]
fn diff_says_in_words_what_changed() {
    let (site, evening) = two_days();
    let filters = vec![(r"_[0-9a-f]{8,16}", ""), (r"\b[0-9a-f]{8}\b", "COMMIT")];
    let both_days = site.text("owner", "diff 1970-01-02") + "\n" + &site.text("owner", "diff 12h");
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!(both_days);
    });

    let diff = site.owner(&format!("diff {evening}")).ok();
    assert_eq!(
        each(&diff["changes"], "kind"),
        ["goal_changed", "gate", "todo_edited"]
    );
    assert_eq!(diff["commits"], 4);
    assert_eq!(diff["turns"], 0);
    assert_eq!(
        site.owner(&format!("diff loopx/state {evening}")).ok(),
        diff,
        "the earlier is the start"
    );
    assert_eq!(
        each(&site.owner("diff").ok()["changes"], "kind"),
        ["goal_changed"]
    );
    site.agent("a", "handoff prepare --summary 'Half done'")
        .ok();
    assert!(
        site.text("owner", "diff")
            .contains("from a to whoever is next: Half done")
    );
    assert!(site.text("owner", "diff ~0").contains("Nothing changed."));
}

#[test]
fn status_at_a_commit_or_a_time_judges_leases_and_budgets_as_they_were() {
    let (site, evening) = two_days();
    site.write("src/app.css", "edited since\n");
    for moment in [&*evening, "~4", "2030-01-07T10:00:00Z"] {
        let status = site.owner(&format!("status --at {moment}")).ok();
        let goal = &status["goals"][0];
        assert_eq!(status["state_commit"], evening, "{moment}");
        assert_eq!(goal["quota"]["spent_turns"], 1);
        assert_eq!(goal["quota"]["allowed_turns"], 100);
        assert_eq!(
            goal["latest_evidence"]["stale"], false,
            "today's code says nothing of then"
        );
    }
    assert_eq!(
        site.owner("status --at ~5").ok()["goals"][0]["claims"][0]["claimed_by"],
        "a"
    );
    assert_eq!(
        site.owner("status --at 1999-01-01 -g g").ok()["goals"],
        json!([])
    );
}

#[test]
fn an_unknown_revision_and_an_empty_store_get_a_next_step() {
    let site = Site::new();
    site.owner("connect").ok();
    assert!(site.text("owner", "diff").contains("Nothing changed."));
    assert!(site.text("owner", "diagnose").contains("loopx start-goal"));
    assert!(
        site.text("owner", "status --public")
            .contains("No goals yet.")
    );
    // HEAD is a commit, but of the code.
    for line in [
        "status --at nonsense",
        "diff HEAD",
        "diff ~9",
        "history --before=--all",
        "diagnose --at ''",
    ] {
        assert_eq!(
            site.owner(line).refused("not_found")["hint"],
            "loopx history",
            "{line}"
        );
    }
}

#[test]
fn history_is_filtered_by_goal_todo_and_time() {
    let site = Site::with_goal("");
    let todo = site.add("First");
    site.add("Second");
    site.wait_minutes(180);
    site.agent("a", "todo claim").ok();
    site.owner("start-goal -g h --goal-text Other").ok();
    for (filter, ops, total) in [
        ("--limit 1", "start-goal", 6),
        ("-g g --limit 2", "claim add", 4),
        (&format!("--todo-id {todo}"), "claim add", 2),
        ("--since 2h", "start-goal claim", 2),
        ("--since 2030-01-07T11:00:00+01:00 -g g", "claim", 1),
        ("--since 2031-01-01", "", 0),
    ] {
        let history = site.owner(&format!("history {filter}")).ok();
        assert_eq!(each(&history["events"], "op").join(" "), ops, "{filter}");
        assert_eq!(history["total"], total, "{filter}");
    }
}
