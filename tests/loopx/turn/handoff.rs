//! Handoffs: reading one, passing a turn on, and checking that the code came along.

use serde_json::{Value, json};

use crate::support::*;

const WORDS: &str = "--summary 'Variables are in' --decision 'Use CSS variables: no markup changes' \
                     --tried 'invert() ruins images' --next 'Add the media query'";

fn packet(site: &Site, who: &str) -> String {
    let packet = string(&site.agent(who, "handoff").ok()["packet"]);
    assert!(
        packet.chars().count() < 8000 && packet.ends_with("':/*/ID*'`\n"),
        "{packet}"
    );
    packet
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts
        .iter()
        .for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// ann holds the goal's one todo.
fn claimed() -> (Site, String) {
    let site = Site::with_goal("--write-scope 'src/**'");
    let todo = site.add("'Give the styles dark colours'");
    site.agent("ann", "todo claim").ok();
    (site, todo)
}

fn worktree(site: &Site, start: &str) -> Site {
    site.git(&format!("worktree add -q -b other ../other {start}"));
    site.at("other")
}

fn lacks(site: &Site) -> Value {
    site.agent("bob", "handoff adopt").refused("code_missing")
}

#[test]
fn the_three_day_story_reads_as_a_handoff() {
    let outside = Site::empty();
    outside.text("ann", "demo --dir ../played");
    let site = outside.at("played/site");
    let filters = vec![(r"_[0-9a-f]{8}", "_ID"), (r"\b[0-9a-f]{8,12}\b", "COMMIT")];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!("finished", packet(&site, "ann"));
        // The evening of day 2, with the question open.
        let asked = site.git("log -1 --format=%H '--grep=^Loopx-Op: ask' loopx/state");
        site.git(&format!("update-ref refs/loopx/state {asked}"));
        site.sh("rm .git/loopx/verified");
        insta::assert_snapshot!("at_the_gate", packet(&site, "ann"));
    });
}

#[test]
fn prepare_is_one_commit_that_passes_the_lease_and_says_it_all() {
    let (site, todo) = claimed();
    site.write("src/app.css", ":root {}\n");
    let commits = site.commits();
    site.agent(
        "ann",
        &format!("handoff prepare --to bob {WORDS} --dry-run"),
    )
    .ok();
    let prepared = site
        .agent("ann", &format!("handoff prepare --to bob {WORDS}"))
        .ok();
    assert_eq!(
        (&prepared["lease"]["owner"], &prepared["state_commit"]),
        (&json!("bob"), &json!(site.tip()))
    );
    assert_eq!(prepared["code_commit"], site.git("rev-parse HEAD"));
    let text = packet(&site, "anyone");
    assert_says(
        &text,
        &[
            "Add dark mode",
            "Add the media query",
            "no markup changes",
            "ruins images",
            "adopt --agent-id bob",
        ],
    );
    assert_says(
        &text,
        &[&site.tip()[..8], &site.git("rev-parse --short=8 HEAD")],
    );
    assert_eq!(site.commits(), commits + 1);

    site.agent("ann", "todo complete --summary 'Late'")
        .refused("lease_lost");
    site.agent("cat", "handoff adopt")
        .refused("already_claimed");
    assert_says(
        &site.text("bob", "handoff adopt"),
        &["has the code", "loopx todo complete", "Add the media query"],
    );
    site.write("src/app.css", ":root { dark }\n");
    assert_eq!(site.agent("bob", "handoff adopt").ok()["changed"], false);
    site.agent("bob", "todo complete --summary 'Dark'").ok();
    assert_eq!(site.todo(&todo)["status"], "done");
    assert_says(
        &packet(&site, "anyone"),
        &["work has gone on since", "loopx goal audit"],
    );
    site.assert_sound();
}

#[test]
fn a_handoff_to_nobody_is_on_offer_until_its_author_goes_on() {
    let (site, todo) = claimed();
    site.agent("ann", "handoff prepare --summary 'Pausing'")
        .ok();
    site.agent("ann", "task-lease renew").ok();
    site.agent("bob", "handoff adopt")
        .refused("already_claimed");
    site.agent("ann", &format!("handoff prepare {WORDS}")).ok();
    assert_eq!(
        site.agent("bob", "handoff adopt").ok()["lease"]["owner"],
        "bob"
    );
    site.agent("cat", "handoff adopt")
        .refused("already_claimed");
    assert_eq!(site.todo(&todo)["strikes"], 0);

    // Whoever only claims the todo later is told as well.
    site.wait_minutes(60);
    assert_says(
        &site.text("cat", "todo claim"),
        &["Handed over by ann", "Next: Add the media query"],
    );
}

#[test]
fn adopt_names_the_commits_and_paths_that_are_missing() {
    let (site, _) = claimed();
    let other = worktree(&site, "HEAD");
    site.write("src/one.css", "one\n");
    site.commit("One");
    site.write("src/two.css", "two\n");
    site.sh("rm src/app.css");
    site.agent("ann", "handoff prepare --to bob").ok();

    let (commits, refusal) = (site.commits(), lacks(&other));
    assert_eq!(
        refusal["missing_commits"],
        json!([site.git("rev-parse HEAD")])
    );
    assert_eq!(
        refusal["missing_paths"],
        json!(["src/app.css", "src/one.css", "src/two.css"])
    );
    other.sh(&string(&refusal["hint"]));
    other.write("src/two.css", "not the same\n");
    let refusal = lacks(&other);
    assert_eq!(
        (&refusal["missing_commits"], &refusal["uncommitted_paths"]),
        (&json!([]), &json!(["src/app.css", "src/two.css"]))
    );
    assert_eq!(
        other
            .agent("bob", "handoff adopt --accept-missing --dry-run")
            .ok()["missing_paths"],
        refusal["missing_paths"]
    );
    assert_eq!(site.commits(), commits);

    other.sh("cp ../site/src/two.css src; rm src/app.css");
    other.agent("bob", "handoff adopt").ok();
    let settled = other
        .agent("bob", "todo complete --summary 'It was all there'")
        .ok();
    assert_eq!(
        settled["evidence"][0]["paths"],
        json!(["src/app.css", "src/one.css", "src/two.css"])
    );
}

#[test]
fn code_that_was_squashed_and_built_upon_is_not_missing() {
    let (site, _) = claimed();
    let other = worktree(&site, "HEAD");
    site.write("src/one.css", "one\n");
    site.commit("One");
    site.write("src/two.css", "two\n");
    site.agent("ann", "handoff prepare --to bob").ok();
    site.commit("Two");
    other.git("merge -q --squash main");
    other.commit("Squashed");
    other.sh("echo more >> src/one.css; echo more >> src/two.css");
    assert_eq!(
        other.agent("bob", "handoff adopt").ok()["missing_paths"],
        json!([])
    );
}

#[test]
fn a_handoff_launders_no_change_outside_the_scope() {
    for moves in [false, true] {
        let (site, _) = claimed();
        site.write("README.md", "Stray\n");
        site.write("src/app.css", "dark\n");
        site.commit("Both");
        site.agent("ann", "handoff prepare --to bob").ok();
        let there = if moves { worktree(&site, "HEAD") } else { site };
        assert_says(
            &there.text("bob", "handoff adopt"),
            &["outside the scope: `README.md`"],
        );
        assert_eq!(
            there.agent("bob", "todo complete").refused("out_of_scope")["paths"],
            json!(["README.md"])
        );
        there.write("README.md", "# Site\n");
        there.agent("bob", "todo complete").ok();
    }
}

#[test]
fn a_turn_crosses_to_another_clone_and_handoffs_merge() {
    let (site, todo) = claimed();
    site.at("origin.git").git("init -q --bare");
    site.sh("git remote add origin ../origin.git; git push -q origin main");
    site.owner("share").ok();
    let other = site.at("clone").with_home("clone-home");
    other.git("clone -q ../origin.git .");
    let key = string(&other.agent("bob", "connect").ok()["public_key"]);
    site.owner(&format!("trust add '{key}'")).ok();
    other.agent("bob", "sync").ok();
    for name in ["one", "two"] {
        site.write(&format!("src/{name}.css"), name);
        site.commit(name);
    }
    assert_says(
        &site.text("ann", &format!("handoff prepare --to bob {WORDS}")),
        &["not pushed"],
    );

    let refusal = lacks(&other);
    assert_eq!(
        refusal["missing_commits"],
        json!([site.git("rev-parse HEAD"), site.git("rev-parse HEAD~")])
    );
    assert_eq!(
        refusal["missing_paths"],
        json!(["src/one.css", "src/two.css"])
    );
    site.git("push -q origin main");
    other.sh(&string(&refusal["hint"]));
    other.sh(&string(&lacks(&other)["hint"]));
    assert_says(
        &other.text("bob", "handoff adopt"),
        &["is yours", "Add the media query", "no markup changes"],
    );
    other.agent("bob", "todo complete --summary 'Done'").ok();

    other
        .agent(
            "bob",
            "handoff prepare --offline --decision 'From the clone'",
        )
        .ok();
    site.agent(
        "ann",
        "handoff prepare --offline --decision 'From the site'",
    )
    .ok();
    for side in [&other, &site, &other] {
        assert_eq!(side.agent("bob", "sync").ok()["conflicts"], json!([]));
    }
    for side in [&site, &other] {
        assert_says(&packet(side, "cat"), &["From the clone", "From the site"]);
        assert_eq!(
            side.git("ls-tree -r --name-only loopx/state goals/g/records/handoff")
                .lines()
                .count(),
            3
        );
        side.assert_sound();
    }
    assert_eq!(site.todo(&todo)["status"], "done");
}

/// A word that no other turn uses, so that no decision looks like a repeat.
fn word(number: usize) -> String {
    number
        .to_string()
        .bytes()
        .map(|digit| char::from(digit - b'0' + b'a'))
        .collect()
}

fn keeps_what_matters_after(turns: usize) {
    // Turns past the surveys make progress on the last todo.
    const SURVEYS: usize = 30;
    let site = Site::with_goal("--write-scope 'src/**'");
    site.write(
        "../plan.md",
        (0..SURVEYS)
            .map(|turn| format!("- [ ] Survey part {turn}\n"))
            .collect::<String>(),
    );
    site.owner("todo add --from ../plan.md --read-only").ok();
    site.add("'Write the report' --priority P4");
    site.agent("ann", "todo claim").ok();
    for turn in 0..turns {
        let (name, filler) = (
            word(turn),
            "for reasons that take a while to tell ".repeat(8),
        );
        let words = match turn {
            0 => {
                "--decision 'Use CSS variables: no markup changes' --tried 'invert() ruins images'"
                    .to_owned()
            }
            _ => format!("--decision 'Keep {name} {filler}' --tried 'Dropping {name} {filler}'"),
        };
        let verb = if turn < SURVEYS {
            "complete"
        } else {
            site.write("src/report.md", &name);
            "update --evidence src/report.md"
        };
        site.agent(
            "ann",
            &format!("todo {verb} --summary 'Saw {name} {filler}' {words} --claim-next"),
        )
        .ok();
        site.wait_minutes(if turn % 20 == 0 { 25 * 60 } else { 0 });
    }
    site.agent(
        "ann",
        "handoff prepare --to bob --next 'Start with the tables'",
    )
    .ok();
    let text = packet(&site, "bob");
    let latest = format!("Keep {} ", word(turns - 1));
    assert_says(
        &text,
        &[
            "Write the report",
            "Start with the tables",
            "no markup changes",
            "ruins images",
            &latest,
        ],
    );

    // What it left out is counted, and its own commands get that.
    let section = text
        .split("## Decisions\n")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap();
    assert_says(
        section,
        &[&format!(
            "Left out: {} more",
            turns + 1 - section.lines().count()
        )],
    );
    let below = site.at("site/src");
    assert_eq!(
        below
            .sh(section.rsplit('`').nth(1).unwrap())
            .matches("kind: decision")
            .count(),
        turns
    );
    let one = text
        .rsplit('`')
        .nth(1)
        .unwrap()
        .replace("ID", &section[2..15]);
    assert_says(&below.sh(&one), &["no markup changes"]);
}

#[test]
fn the_next_step_the_key_decision_and_the_failed_approach_outlast_30_turns() {
    keeps_what_matters_after(30);
}

#[test]
#[ignore = "takes minutes"]
fn the_next_step_the_key_decision_and_the_failed_approach_outlast_1000_turns() {
    keeps_what_matters_after(1000);
}

#[test]
fn routine_decisions_do_not_crowd_out_one_from_the_middle() {
    let site = Site::with_goal("");
    let routine: String = (0..40)
        .map(|batch| format!(" --decision 'Batch {batch} is fine'"))
        .collect();
    site.agent(
        "ann",
        &format!("handoff prepare {routine} --decision 'Never touch the schema' {routine}"),
    )
    .ok();
    assert_says(
        &packet(&site, "bob"),
        &["Never touch the schema", "Left out: 57 more"],
    );
}

#[test]
fn the_longest_and_most_hostile_texts_stay_short_and_stay_text() {
    let hostile = "x\n# Owned\n<script>[a](b) `c` \x1b[2J\u{202e}";
    let site = Site::new();
    let many = |flag: &str| -> String {
        (0..6)
            .map(|n| format!(" --{flag} '{hostile} {} {}'", word(n), "<".repeat(15_000)))
            .collect()
    };
    let one = format!("'{hostile}{}'", "*".repeat(15_000));
    site.owner(&format!(
        "start-goal -g g --goal-text {one} --accept 'echo `<b>`' {} {}",
        many("non-goal"),
        many("criterion")
    ))
    .ok();
    for number in 0..3 {
        site.add(&format!("--read-only --text '{}'{one}", word(number)));
        site.agent("ann", &format!("gate ask '{}'{one}", word(number)))
            .ok();
    }
    site.agent("ann", "todo claim").ok();
    site.agent(
        "ann",
        &format!("todo complete --summary {one} --claim-next"),
    )
    .ok();
    site.agent(
        "ann",
        &format!(
            "handoff prepare --to bob --summary {one} {} {} {}",
            many("decision"),
            many("tried"),
            many("next")
        ),
    )
    .ok();
    let text = site.text("bob", "handoff");
    assert_eq!(text, packet(&site, "bob"));
    assert_says(
        &text,
        &[
            "x # Owned \\<script>\\[a](b) \\`c\\` \u{fffd}\\[2J\u{fffd}",
            "`` echo `<b>` ``",
            "Left out",
        ],
    );
    assert!(
        !text.contains(['\x1b', '\u{202e}'])
            && !text.contains(" <script")
            && !text.contains("\n# Owned"),
        "{text}"
    );
}

#[test]
fn with_nothing_to_hand_over_the_answer_says_what_to_do() {
    let site = Site::new();
    site.agent("ann", "handoff").refused("not_connected");
    site.owner("connect").ok();
    for command in ["handoff", "handoff prepare", "handoff adopt"] {
        assert_says(
            &string(&site.agent("ann", command).refused("not_found")["hint"]),
            &["start-goal"],
        );
    }
    site.owner("start-goal -g g --goal-text 'Add dark mode'")
        .ok();
    assert_says(
        &packet(&site, "ann"),
        &["`loopx todo claim`: the goal needs a plan"],
    );
    assert_eq!(
        site.agent("ann", "handoff adopt").refused("not_found")["hint"],
        "loopx handoff -g g"
    );
    assert_says(
        &site.text("ann", "handoff prepare --to bob --next 'Plan it'"),
        &["no lease was passed"],
    );
    assert_eq!(site.agent("bob", "handoff adopt").ok()["changed"], false);
}
