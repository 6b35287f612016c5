//! Reading the past: `history`, `diff` and `status --at`; and `status` for several repositories and for the public.

use serde_json::json;

use crate::support::*;

/// A goal with one finished todo, a day later an edit, a gate and its answer. Returns the commit between the days.
fn two_days() -> (Site, String) {
    let site = Site::with_goal("--write-scope src --validation-command 'sh tests/check.sh'");
    let [_, second] = ["'Add the colours'", "'Add the switch'"].map(|text| site.add(text));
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
        assert_eq!(
            each(
                &site.owner(&format!("history {filter}")).ok()["events"],
                "op"
            )
            .join(" "),
            ops,
            "{filter}"
        );
    }
    let (mut paged, mut cursor) = (vec![], String::new());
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
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(both_days) });

    let diff = site.owner(&format!("diff {evening}")).ok();
    assert_eq!(
        each(&diff["changes"], "kind"),
        ["goal_changed", "gate", "todo_edited"]
    );
    assert_eq!((&diff["commits"], &diff["turns"]), (&json!(4), &json!(0)));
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
        assert_eq!(
            (
                &goal["quota"]["spent_turns"],
                &goal["quota"]["allowed_turns"]
            ),
            (&json!(1), &json!(100))
        );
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
fn an_unknown_revision_and_an_empty_store_get_a_way_on() {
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
fn status_of_all_gathers_every_connected_repository() {
    let site = Site::with_goal("");
    site.agent("a", "gate ask 'First?'").ok();
    for name in ["it's two", "gone", "broken"] {
        let other = site.at(name);
        other.git("init -q");
        other.owner("start-goal -g h --goal-text Other").ok();
        other.agent("a", "gate ask 'Second?'").ok();
    }
    std::fs::remove_dir_all(site.at("gone").dir).unwrap();
    site.at("broken").forge(None, &[("x", Some("y"))]);
    let outside = site.at("outside");
    let all = outside.owner("status --all").ok();
    assert_eq!(each(&all["attention"], "text"), ["Second?", "First?"]);
    assert!(
        outside
            .sh(&string(&all["attention"][0]["command"]))
            .contains("Second?")
    );
    assert!(
        outside
            .sh(&string(&all["repositories"][0]["command"]))
            .contains("loopx repair")
    );
    assert!(
        outside
            .text("owner", "status --all")
            .contains("site/g: First?")
    );
    assert!(
        outside
            .with_home("new")
            .text("owner", "status --all")
            .contains("loopx connect")
    );
}

#[test]
fn the_public_status_has_no_logs_commands_or_names() {
    let site = Site::with_goal("--write-scope src --validation-command 'echo private-log; false'");
    let [first, second] = ["First", "Second"].map(|text| site.add(text));
    site.agent("laptop-agent", &format!("todo claim {first}"))
        .ok();
    site.write("src/app.css", "dark\n");
    site.agent("laptop-agent", "todo complete")
        .refused("validation_failed");
    site.owner(&format!(
        "todo update {second} --status blocked --reason 'db7 is down'"
    ))
    .ok();
    site.agent(
        "laptop-agent",
        "gate ask 'Run `deploy-now` on 10.1.2.3 from /home/me/x?' --command 'echo ship-it'",
    )
    .ok();
    site.wait_minutes(600);
    for shown in [
        site.text("owner", "status --public"),
        site.text("owner", "status --public --json"),
    ] {
        for private in [
            "private-log",
            "laptop",
            "db7",
            "deploy-now",
            "10.1.2.3",
            "/home/me",
            "ship-it",
            "loopx ",
        ] {
            assert!(!shown.contains(private), "{private}: {shown}");
        }
        assert!(
            shown.contains("Run [command] on [address] from [path]") && shown.contains("Second"),
            "{shown}"
        );
    }
}

#[test]
fn no_escape_sequence_reaches_the_terminal() {
    let site = Site::with_goal("");
    let id = site.add("'plain'");
    site.owner(&format!(
        "todo update {id} --text 'a\x1b[2Jb\u{202e}' --status blocked --reason '\x1b]0;x\x07'"
    ))
    .ok();
    site.agent("a", "gate ask 'q\x1b[31m\r\u{9b}?'").ok();
    for line in [
        "history",
        "diff ~2",
        "diagnose",
        "status --all",
        "status --public",
        "status --at ~0",
        "diff ~2 --json",
    ] {
        let shown = site.text("owner", line);
        assert!(
            !shown.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}']),
            "{line}: {shown:?}"
        );
    }
}
