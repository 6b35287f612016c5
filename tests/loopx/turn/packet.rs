//! The packet: the text that an agent gets with its claim.

use super::settlement::CHECKED;
use crate::support::{Site, string};

#[test]
fn the_packet_tells_a_newcomer_all_that_is_known() {
    let site = Site::with_goal(&format!(
        "{CHECKED} --protect 'tests/**' --non-goal 'No new dependencies'"
    ));
    let survey = site.add("'Survey the styles' --read-only");
    let tokens = site.add("'Define the colours'");
    let id = site.add(&format!(
        "'Apply the colours' --after {survey},{tokens} --validation-command 'test -s README.md'"
    ));
    site.write("src/app.css", "/* dark */\n");
    site.agent("a", "todo claim").ok();
    site.agent(
        "a",
        "todo complete --summary 'One sheet, no variables' --decision 'Use CSS variables'",
    )
    .ok();
    site.agent("a", "todo claim").ok();
    site.write("src/colours.css", ":root {}\n");
    site.agent("a", "todo complete --summary 'Six colours'")
        .ok();
    site.sh("rm src/colours.css; git checkout -q src");
    let gate = string(
        &site
            .agent("a", &format!("gate ask 'Follow the system?' --blocks {id}"))
            .ok()["gate_id"],
    );
    site.owner(&format!("gate answer {gate} --text 'Yes, with a switch'"))
        .ok();
    site.agent("a", "todo claim").ok();
    site.agent("a", "todo update --note 'The header has inline colours'")
        .ok();
    site.agent("a", "todo complete --summary Applied")
        .refused("validation_failed");
    site.agent(
        "a",
        "todo release --reason 'Out of ideas' --tried 'A filter inverts the images too'",
    )
    .ok();

    let packet = site.text("b", "todo claim");
    insta::with_settings!({ filters => vec![(r"_[0-9a-f]{8}\b", "_ID"), (r"\bat [0-9a-f]{8}\b", "at COMMIT")] }, {
        insta::assert_snapshot!(packet);
    });
}

#[test]
fn what_an_agent_reads_each_turn_stays_small_whatever_the_state_holds() {
    for unit in ["深色模式", "\"\\\n😀"] {
        let site = Site::new();
        let goal = "g".repeat(64);
        let agent = "名".repeat(80);
        let long = format!("'{}'", unit.repeat(3000));
        let many = |flag: &str| {
            (0..30)
                .map(|n| format!(" {flag} '{n}{}'", unit.repeat(200)))
                .collect::<String>()
        };
        let scopes: String = (0..200)
            .map(|n| format!(" --write-scope '目录{n}/**' --protect '保护{n}/**'"))
            .collect();
        let limits =
            "--quota-tokens 18446744073709551615 --quota-cost 999999999.123456 --quota-turns 2";
        site.owner(&format!(
            "start-goal -g {goal} --goal-text {long}{scopes}{} {limits}",
            many("--non-goal")
        ))
        .ok();
        let id = site.add(&long);
        site.owner("start-goal -g other --goal-text Other").ok();
        let assert_small = |state: &str| {
            let printed = site.text(&agent, &format!("quota should-run -g {goal}"));
            assert!(printed.len() < 1500, "{} bytes: {printed}", printed.len());
            assert!(
                printed.contains(state),
                "{} bytes: {printed}",
                printed.len()
            );
        };
        assert_small("eligible");
        site.agent(
            &agent,
            &format!(
                "todo update {id}{}{}{}",
                many("--note"),
                many("--tried"),
                many("--decision")
            ),
        )
        .ok();
        site.agent(&agent, &format!("todo claim {id}")).ok();
        site.agent(&agent, &format!("todo release --reason {long}"))
            .ok();

        let packet = string(&site.agent(&agent, &format!("todo claim {id}")).ok()["packet"]);
        assert!(packet.chars().count() < 8000, "{packet}");
        let parts = [
            "Todo:",
            "Objective",
            "Write only:",
            "Never change:",
            "Finish:",
            "## What failed",
            "## Earlier",
        ];
        let places = parts.map(|part| packet.find(part));
        assert!(places[0].is_some(), "{packet}");
        assert!(places.is_sorted(), "{packet}");
        assert_small("throttled");
        site.agent(&agent, &format!("gate ask {long} --blocks {id}"))
            .ok();
        assert_small("operator_gate");
    }
}
