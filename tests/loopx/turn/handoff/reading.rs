//! What `handoff` prints: short, safe as Markdown, and with what matters most, however long the
//! goal has run.

use super::{assert_says, packet};
use crate::support::{Site, checklist, string, three_days};

#[test]
fn three_days_read_as_a_handoff() {
    let site = three_days();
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

/// The last text in backticks.
fn last_command(text: &str) -> &str {
    text.rsplit('`').nth(1).unwrap()
}

/// A word that no other turn uses, so that no decision looks like a repeat.
fn word(number: usize) -> String {
    number
        .to_string()
        .bytes()
        .map(|digit| char::from(digit - b'0' + b'a'))
        .collect()
}

/// Plays turns that each record a long decision and a failed approach. Only those of the first turn
/// matter.
fn play_turns(site: &Site, turns: usize) {
    // Turns past the surveys make progress on the last todo.
    const SURVEYS: usize = 30;
    site.write("../plan.md", checklist("Survey part", 0..SURVEYS));
    site.owner("todo add --from ../plan.md --read-only").ok();
    site.add("'Write the report' --priority P4");
    site.agent("ann", "todo claim").ok();
    for turn in 0..turns {
        let name = word(turn);
        let filler = "for reasons that take a while to tell ".repeat(8);
        let words = if turn == 0 {
            "--decision 'Use CSS variables: no markup changes' --tried 'invert() ruins images'"
                .to_owned()
        } else {
            format!("--decision 'Keep {name} {filler}' --tried 'Dropping {name} {filler}'")
        };
        let verb = if turn < SURVEYS {
            "complete"
        } else {
            site.write("src/report.md", &name);
            "update --evidence src/report.md"
        };
        let line = format!("todo {verb} --summary 'Saw {name} {filler}' {words} --claim-next");
        site.agent("ann", &line).ok();
        // A new day brings a new budget.
        if turn % 20 == 0 {
            site.wait_minutes(25 * 60);
        }
    }
}

fn keeps_what_matters_after(turns: usize) {
    let site = Site::with_goal("--write-scope 'src/**'");
    play_turns(&site, turns);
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

    // The packet counts what it left out, and the commands that it gives fetch the rest.
    let (_, from_decisions) = text.split_once("## Decisions\n").unwrap();
    let section = from_decisions.split("\n\n").next().unwrap();
    let left_out = turns + 1 - section.lines().count();
    assert_says(section, &[&format!("Left out: {left_out} more")]);
    let subfolder = site.at("site/src");
    let all_decisions = subfolder.sh(last_command(section));
    assert_eq!(all_decisions.matches("kind: decision").count(), turns);
    let first_id = &section[2..15];
    let first_decision = subfolder.sh(&last_command(&text).replace("ID", first_id));
    assert_says(&first_decision, &["no markup changes"]);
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
    assert!(!text.contains(['\x1b', '\u{202e}']), "{text}");
    assert!(!text.contains(" <script"), "{text}");
    assert!(!text.contains("\n# Owned"), "{text}");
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
        &["`loopx next`: the goal needs a plan"],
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
