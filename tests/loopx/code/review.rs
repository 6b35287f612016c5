//! The review packet: what it says, what it doubts, and what `--check` lets through.

use serde_json::{Value, json};

use crate::support::*;

/// On the branch `work`. `src/list` has twelve lines, so that edits can lie apart.
fn branched(flags: &str) -> Site {
    let site = Site::with_goal(&format!("--write-scope src --write-scope tests {flags}"));
    site.sh("seq 12 > src/list");
    site.commit("List");
    site.git("checkout -q -b work");
    site
}

/// One turn, which commits what the script does.
fn turn(site: &Site, script: &str) {
    let todo = site.add(&shlex::try_quote(&format!("Run {script}")).unwrap());
    site.agent("a", &format!("todo claim {todo}")).ok();
    site.sh(script);
    site.commit("Work");
    site.agent("a", "todo complete --summary Done").ok();
}

fn slip(site: &Site, script: &str) -> String {
    site.sh(script);
    site.commit("Slip");
    site.git("rev-parse HEAD")
}

fn check(site: &Site) -> Ran {
    site.agent("reviewer", "review-packet --base main --check")
}

fn on_main(site: &Site, script: &str) {
    site.git("checkout -q main");
    slip(site, script);
    site.git("checkout -q work");
}

/// A stranger's clone of `work`, which has only the objects that the branches reach.
fn published(site: &Site) -> Site {
    site.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin main work");
    site.owner("share").ok();
    site.git("clone -q --no-local -b work ../remote.git ../clone");
    site.at("clone").with_home("stranger")
}

#[test]
fn the_three_day_story_in_each_format() {
    let outside = Site::empty();
    Ran::of(&mut outside.loopx("demo --dir ../played")).succeeded();
    let site = outside.at("played/site");
    let mut json = site.agent("reviewer", "review-packet --check").ok();
    let markdown = site.text("reviewer", "review-packet");
    assert_eq!(json["packet"].take(), markdown);
    for turn in json["turns"].as_array().unwrap() {
        let trailers = site.git(&format!("show -s {}", string(&turn["state_commit"])));
        assert!(trailers.contains(&string(&turn["todo_id"])), "{trailers}");
    }
    assert_eq!(
        json["turns"][6]["commits"],
        json!([site.git("rev-parse HEAD")])
    );
    let filters = vec![
        (r"SHA256:[\w+/]+", "KEY"),
        (r"[0-9a-f]{8,}", "ID"),
        (r#""duration_ms": \d+,\s*"#, ""),
    ];
    insta::with_settings!({ filters => filters, omit_expression => true }, {
        insta::assert_snapshot!("markdown", markdown);
        insta::assert_snapshot!("html", site.text("reviewer", "review-packet --format html"));
        insta::assert_snapshot!("json", serde_json::to_string_pretty(&json).unwrap());
    });
}

#[test]
fn a_commit_slipped_in_fails_the_check_squashed_or_not() {
    for (before, script, after, path, reason) in [
        (
            "echo a > src/a",
            "echo x > src/x",
            "echo b > src/b",
            "src/x",
            "no_turn",
        ),
        (
            "echo a > src/a",
            "echo x >> src/a",
            "echo b > src/b",
            "src/a",
            "no_turn",
        ),
        (
            "echo a > src/a",
            "chmod +x src/a",
            "echo b > src/b",
            "src/a",
            "no_turn",
        ),
        (
            "echo a > src/a",
            "rm README.md",
            "echo b > src/b",
            "README.md",
            "no_turn",
        ),
        (
            "sed -i s/^1$/a/ src/list",
            "sed -i s/^6$/x/ src/list",
            "echo b >> src/list",
            "src/list",
            "built_upon",
        ),
    ] {
        let site = branched("");
        turn(&site, before);
        check(&site).ok();
        let slipped = slip(&site, script);
        turn(&site, after);
        let found = check(&site).refused("uncovered_changes");
        assert_eq!(
            found["uncovered"],
            json!([{ "path": path, "reason": reason, "commits": [slipped] }]),
            "{script}"
        );
        site.sh(&string(&found["hint"]));
        assert_eq!(
            site.agent("reviewer", "review-packet --base main").ok()["passed"],
            false
        );

        site.sh("git reset -q --soft main; git commit -q -m Squashed");
        let ran = Ran::of(&mut site.loopx("review-packet --base main --check"));
        assert!(
            ran.code == Some(1) && ran.stdout.contains(&format!("  - `{path}`: ")),
            "{ran:#?}"
        );
        assert!(
            ran.stderr.contains(&format!("accounts for {path}\n")),
            "{ran:#?}"
        );
    }
}

#[test]
fn work_that_was_undone_or_never_settled_is_not_accounted_for() {
    let site = branched("");
    turn(&site, "echo weak > src/a");
    turn(&site, "echo strong > src/a");
    let earlier = site
        .agent("reviewer", "review-packet --base main --head HEAD~ --check")
        .ok();
    assert_eq!(earlier["missing_paths"], json!(["src/a"]));
    slip(&site, "echo weak > src/a");
    let todo = site.add("Try");
    site.agent("a", "todo claim").ok();
    slip(&site, "echo b > src/b");
    site.agent("a", "todo release").ok();
    assert_eq!(
        each(
            &check(&site).refused("uncovered_changes")["uncovered"],
            "reason"
        ),
        ["undone", "unsettled"]
    );

    site.agent("a", &format!("todo claim {todo}")).ok();
    site.write("src/c", "c");
    site.agent("a", "todo complete --summary Done").ok();
    assert_eq!(
        check(&site).refused("uncovered_changes")["uncovered_paths"],
        json!(["src/a"])
    );
}

#[test]
fn a_revert_outside_any_turn_fails_though_the_diff_hides_it() {
    let site = branched("");
    turn(&site, "echo a > src/a; echo strict > tests/a.sh");
    let slipped = slip(&site, "rm tests/a.sh");
    let found = check(&site).refused("uncovered_changes");
    assert_eq!(
        found["uncovered"],
        json!([{ "path": "tests/a.sh", "reason": "undone", "commits": [slipped] }])
    );
    site.git("reset -q --hard HEAD~");
    turn(&site, "rm tests/a.sh");
    check(&site).ok();
}

#[test]
fn an_honest_branch_passes_rebased_and_squashed_in_a_strangers_clone() {
    let site = branched("--validation-command 'touch $HOME/ran'");
    turn(&site, "sed -i s/^1$/one/ src/list; echo a > src/a");
    turn(&site, "sed -i s/^2$/two/ src/list; rm src/app.css");
    assert_eq!(check(&site).ok()["stale_evidence"], json!([]));
    on_main(
        &site,
        "sed -i s/^12$/twelve/ src/list; echo more >> README.md",
    );
    check(&site).ok();
    site.git("rebase -q main");
    let rebased = check(&site).ok();
    assert_eq!(
        rebased["stale_evidence"][0]["stale_paths"],
        json!(["README.md", "src/list"])
    );
    assert_eq!(
        rebased["turns"][0]["commits"],
        json!([site.git("rev-parse HEAD~")])
    );
    site.sh("git reset -q --soft main; git commit -q -m Squashed");

    let (clone, root) = (
        published(&site),
        site.git("rev-list --max-parents=0 loopx/state"),
    );
    let hint = string(
        &clone
            .agent("reviewer", "review-packet")
            .refused("not_connected")["hint"],
    );
    clone.sh(&hint);
    for remote in [
        "origin".to_owned(),
        format!("file://{}/remote.git", site.root.path().display()),
    ] {
        let line = format!("review-packet --base main --remote {remote} --root {root} --check");
        let found = clone.agent("reviewer", &line).ok();
        assert_eq!(
            (&found["total"], &found["signatures"]["root_pinned"]),
            (&json!(2), &json!(true))
        );
    }
    assert_eq!(
        clone.sh("ls -A $HOME"),
        ".gitconfig",
        "no key was made, and no check was run"
    );
    assert_eq!(
        clone.git("for-each-ref refs/loopx/state"),
        "",
        "the state was not adopted"
    );

    slip(&clone, "sed -i s/^6$/x/ src/list");
    let found = clone.agent(
        "reviewer",
        "review-packet --base main --remote origin --check",
    );
    assert_eq!(
        found.refused("uncovered_changes")["uncovered_paths"],
        json!(["src/list"])
    );
}

#[test]
fn turns_go_on_between_rebases_and_merges() {
    let site = branched("");
    turn(&site, "sed -i s/^1$/one/ src/list");
    on_main(&site, "sed -i s/^12$/twelve/ src/list");
    site.git("rebase -q main");
    turn(&site, "sed -i s/^2$/two/ src/list");
    on_main(&site, "sed -i s/^9$/nine/ src/list");
    site.git("merge -q --no-edit main");
    assert_eq!(check(&site).ok()["total"], 2);
}

#[test]
fn a_range_shows_only_its_own_turns() {
    let site = branched("");
    turn(&site, "echo a > src/a");
    site.git("branch -f main");
    let empty = site.text("reviewer", "review-packet --base main --check");
    assert!(empty.contains("No turn worked on this code"), "{empty}");
    turn(&site, "echo b >> src/a");
    assert_eq!(
        each(&check(&site).ok()["turns"], "text"),
        ["Run echo b >> src/a"]
    );
    assert_eq!(site.owner("review-packet").ok()["total"], 2);
}

#[test]
fn a_forged_or_foreign_state_is_refused() {
    let site = branched("");
    turn(&site, "echo a > src/a");
    let clone = published(&site);
    clone
        .agent(
            "reviewer",
            "review-packet --remote origin --root 0123456789",
        )
        .refused("different_root");
    site.owner("review-packet --root 0123456789")
        .refused("different_root");
    let forged = site.forge(
        Some(&site.key("agent")),
        &[("goals/g/goal.yaml", Some("id: g\n"))],
    );
    site.git("push -q origin refs/loopx/state");
    for (site, line) in [
        (&site, "review-packet"),
        (&clone, "review-packet --remote origin"),
    ] {
        assert_eq!(
            site.agent("reviewer", line).refused("state_damaged")["bad_commit"],
            forged
        );
    }
}

#[test]
fn it_leads_with_what_to_doubt() {
    let site = branched("--allow-relay --validation-command 'sh tests/check.sh'");
    turn(
        &site,
        "echo true > tests/check.sh; echo new > src/a_test.go",
    );
    let gate = string(&site.agent("a", "gate ask 'Is grey fine?'").ok()["gate_id"]);
    site.agent("a", &format!("gate answer {gate} --text Yes --relayed"))
        .ok();
    site.add("Finish");
    site.agent("a", "todo claim").ok();
    site.write("src/b", "b\n");
    site.agent("a", "todo update --evidence src/b --tokens 1200 --cost 0.5")
        .ok();

    let found = site.owner("review-packet --check").ok();
    assert_eq!(
        each(&found["test_edits"], "path"),
        ["tests/check.sh", "src/a_test.go"]
    );
    assert_eq!(found["relayed_gates"], json!([gate]));
    let packet = string(&found["packet"]);
    let doubts = packet.split("### Goal").next().unwrap();
    for words in [
        "`sh tests/check.sh` passed on",
        "changed since: `src/b`",
        "`tests/check.sh` was edited, and is named in a check's command",
        "Is grey fine?: answered, says a",
        "Not committed: `src/b`",
        "1 commit up to",
    ] {
        assert!(doubts.contains(words), "{words}: {packet}");
    }
    assert!(
        packet.contains("**Answered** as relayed by a") && packet.contains("1200 tokens, cost 0.5"),
        "{packet}"
    );
    assert_eq!(check(&site).ok()["missing_paths"], json!(["src/b"]));
}

#[test]
fn users_text_stays_text() {
    let text = "<img src=x> | [a](//b.test) @team `c`\n# fixes #1 \u{1b}[31m";
    let quoted = format!("'{text}'");
    let site = branched(&format!(
        "--non-goal {quoted} --criterion {quoted} --accept 'echo \"<img>\"'"
    ));
    site.owner(&format!("configure-goal --goal-text {quoted}"))
        .ok();
    site.add(&format!("{quoted} --read-only"));
    site.agent("a", "todo claim").ok();
    site.agent(
        "a",
        &format!("todo complete --summary {quoted} --decision {quoted}"),
    )
    .ok();
    let gate = string(&site.agent("a", &format!("gate ask {quoted}")).ok()["gate_id"]);
    site.owner(&format!("gate answer {gate} --text {quoted}"))
        .ok();
    site.write("src/<img>`\n@x", "");

    let html = site.text("reviewer", "review-packet --format html");
    assert!(
        !html.contains("<img") && !html.contains('\u{1b}') && html.contains("&lt;img src=x&gt;"),
        "{html}"
    );
    let markdown = site.text("reviewer", "review-packet");
    assert!(markdown.contains("`` src/<img>` @x ``"), "{markdown}");
    for raw in ["<img src", "[a]", "@team", "#1", "\n# ", "`c`", "\u{1b}"] {
        assert!(!markdown.contains(raw), "{raw}: {markdown}");
    }
    let rows: Vec<&str> = markdown
        .lines()
        .filter(|line| line.starts_with('|'))
        .collect();
    assert_eq!(
        rows.iter()
            .map(|row| row.replace("\\|", "").matches('|').count())
            .collect::<Vec<_>>(),
        [6; 3]
    );
}

#[test]
fn a_large_packet_fits_and_says_what_it_left_out() {
    let site = branched("");
    turn(&site, "echo a > src/a");
    site.add("Decide");
    site.agent("a", "todo claim").ok();
    site.write("src/b", "b");
    let decisions: String = (0..90)
        .map(|number| format!(" --decision '{number} {}'", "&<".repeat(200)))
        .collect();
    site.agent("a", &format!("todo complete{decisions}")).ok();
    slip(&site, "for n in $(seq 300); do echo $n > src/$n; done");

    let found = site.owner("review-packet --base main --limit 1").ok();
    let (packet, length) = (string(&found["packet"]), |list: &Value| {
        list.as_array().unwrap().len()
    });
    assert!(
        packet.len() <= 65_536 && packet.contains("### Spend and signatures"),
        "{}",
        packet.len()
    );
    for words in [
        "280 more left out",
        "70 more left out",
        "1 earlier turn left out",
    ] {
        assert!(packet.contains(words), "{words}: {packet}");
    }
    assert_eq!(
        (length(&found["uncovered_paths"]), length(&found["turns"])),
        (300, 1)
    );
}

#[test]
fn what_cannot_be_reviewed_gets_a_next_step() {
    let empty = Site::new();
    empty.owner("connect").ok();
    assert!(
        string(
            &empty
                .owner("review-packet --base main")
                .refused("not_found")["hint"]
        )
        .contains("start-goal")
    );

    let site = branched("");
    assert!(
        site.text("owner", "review-packet --check")
            .contains("No turn worked on this code")
    );
    site.sh(
        "git init -q --bare ../bare.git; git branch alone $(git commit-tree -m Alone HEAD^{tree})",
    );
    for (line, code, words) in [
        (
            "review-packet --base nope",
            "not_found",
            "--base: `nope` names no commit",
        ),
        (
            "review-packet --head nope",
            "not_found",
            "--head: `nope` names no commit",
        ),
        (
            "review-packet --base alone",
            "not_found",
            "no commit in common",
        ),
        (
            "review-packet --remote ../bare.git",
            "not_connected",
            "loopx share",
        ),
        ("status --format html", "usage", "only for review-packet"),
    ] {
        let refusal = site.owner(line).refused(code);
        assert!(string(&refusal["error"]).contains(words), "{refusal}");
        site.sh(&string(&refusal["hint"]));
    }
    turn(&site, "echo a > src/a");
    let unrelated = site
        .owner("review-packet --head alone --check")
        .refused("uncovered_changes");
    assert!(string(&unrelated["packet"]).contains("The changes are unchecked"));
}
