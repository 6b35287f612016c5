//! One turn from claim to settlement, and what an agent reads along the way.

use crate::support::*;

const CHECKED: &str = "--write-scope 'src/**' --validation-command 'sh tests/check.sh'";

/// All of the repository that is the user's.
fn footprint(site: &Site) -> (Vec<u8>, String) {
    let rest = "git for-each-ref refs/heads refs/tags; cat .git/HEAD .git/config src/* README.md; ls -AR src tests .git/hooks; ls -A";
    (
        std::fs::read(site.dir.join(".git/index")).unwrap(),
        site.sh(&format!("({rest}) 2>&1")),
    )
}

#[test]
fn a_failed_check_keeps_the_claim_and_the_fix_settles_in_one_signed_commit() {
    let site = Site::new();
    let before = footprint(&site);
    site.owner(&format!(
        "start-goal -g g --goal-text 'Add dark mode' {CHECKED}"
    ))
    .ok();
    let id = site.add("'Write the styles'");
    let claim = site.agent("a", "todo claim").ok();
    assert_eq!([&claim["todo_id"], &claim["claimed_by"]], [&*id, "a"]);

    let failed = site
        .agent("a", "todo complete --summary 'It works'")
        .refused("validation_failed");
    assert_eq!(failed["result_kind"], "repair_required");
    assert_eq!(site.todo(&id)["claimed_by"], "a");
    assert_eq!(site.should_run("a")["decision"], "repair");
    assert_eq!(footprint(&site), before);

    site.write("src/app.css", ".dark {}\n");
    let (before, commits) = (footprint(&site), site.commits());
    let done = site
        .agent("a", "todo complete --summary 'Added the class'")
        .ok();
    assert_eq!(
        (&done["turn_id"], &done["commit"]),
        (&claim["turn_id"], &site.tip().into())
    );
    assert_eq!(done["result_kind"], "validated_completion");
    assert_eq!(each(&done["evidence"], "grade"), ["verified", "observed"]);
    assert_eq!(site.commits(), commits + 1);
    let changed = site.git("diff-tree -r --name-only loopx/state~ loopx/state");
    let folders: Vec<&str> = changed
        .lines()
        .map(|path| path.split('/').nth(2).unwrap())
        .collect();
    assert!(
        ["evidence", "receipts", "todos"]
            .iter()
            .all(|folder| folders.contains(folder)),
        "{changed}"
    );
    assert_eq!(
        site.git("log -1 '--format=%an %s' loopx/state"),
        format!("a g: complete {} Write the styles", &id[..13])
    );
    assert_eq!(site.todo(&id)["status"], "done");

    std::fs::write(
        site.home.join("signers"),
        site.text("owner", "trust signers"),
    )
    .unwrap();
    let verified =
        site.sh("git -c gpg.ssh.allowedSignersFile=\"$HOME/signers\" verify-commit $(git rev-list loopx/state) 2>&1");
    assert_eq!(
        verified.matches("Good \"git\" signature for").count(),
        site.commits(),
        "{verified}"
    );
    site.assert_sound();
    assert_eq!(footprint(&site), before);
}

#[test]
fn the_long_form_is_the_same_turn_and_is_charged_once() {
    let site = Site::with_goal(CHECKED);
    let id = site.add("Styles");
    assert_eq!(site.should_run("a")["selected_todo"]["todo_id"], id);
    site.agent("a", &format!("todo claim --todo-id {id}")).ok();
    site.agent("a", "quota spend-slot")
        .refused("no_settled_turn");
    site.write("src/app.css", ".dark {}\n");
    site.agent(
        "a",
        &format!("todo update --todo-id {id} --status done --evidence src/app.css"),
    )
    .ok();

    for (flags, slots, commits) in [
        ("", 1, 0),
        ("--slots 7", 7, 1),
        ("--slots 7", 7, 0),
        ("--slots 3", 7, 0),
    ] {
        let before = site.commits();
        let spent = site.agent("a", &format!("quota spend-slot {flags}")).ok();
        assert_eq!(
            [
                &spent["quota"]["spent_slots"],
                &spent["quota"]["spent_turns"]
            ],
            [slots, 1],
            "{flags}"
        );
        assert_eq!(
            (site.commits() - before, &spent["already_charged"]),
            (commits, &(commits == 0).into())
        );
    }
    site.agent("b", "quota spend-slot --slots 9")
        .refused("no_settled_turn");
}

#[test]
fn evidence_without_done_settles_progress_and_leaves_the_todo_open() {
    let site = Site::with_goal(CHECKED);
    let id = site.add("Styles");
    site.agent("a", "todo claim").ok();
    site.agent("a", "todo update --evidence 'I thought hard'")
        .refused("evidence_required");
    site.write("src/half.css", "a {}\n");
    let printed = site.text("a", "todo update --evidence src/half.css");
    assert!(
        printed.starts_with(&format!(
            "Progress on {}, charged 1 slot\n  observed",
            &id[..13]
        )),
        "{printed}"
    );
    let todo = site.todo(&id);
    assert_eq!(
        (todo["status"].as_str(), todo["claimed_by"].as_str()),
        (Some("open"), None)
    );
}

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
        let (goal, agent) = ("g".repeat(64), "名".repeat(80));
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
            assert!(
                printed.len() < 1500 && printed.contains(state),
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
        assert!(places[0].is_some() && places.is_sorted(), "{packet}");
        assert_small("throttled");
        site.agent(&agent, &format!("gate ask {long} --blocks {id}"))
            .ok();
        assert_small("operator_gate");
    }
}
