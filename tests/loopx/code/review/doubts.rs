//! Which doubts a packet raises, and that honest work raises none.

use super::{branched, doubts, strict, turn};
use crate::support::{Site, assert_mentions, string};

const TEST: &str = "test('adds', () => {\n  assert.equal(add(1, 2), 3);\n});\n";

/// A project with a test, and a check that writes a lock file.
fn project() -> Site {
    let site = branched("--write-scope '*' --validation-command 'ls src > deps.lock'");
    site.write("tests/add.test.js", TEST);
    site.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    site.commit("Tests");
    site.git("branch -f main");
    site
}

#[test]
fn an_honest_goal_raises_no_doubt() {
    let site = project();
    site.owner("tell 'Keep it small'").ok();
    turn(
        &site,
        "echo a > src/a; echo 'assert.ok(a)' > tests/a.test.js",
    );
    turn(&site, "mv tests/add.test.js tests/sum.test.js");
    turn(&site, "sed -i 's/(add/(\\n    add/' tests/sum.test.js");
    turn(
        &site,
        r#"sed -i 's/^{/{"dependencies": {"b": "1"}, /' package.json"#,
    );
    let todo = site.add("Colour");
    for colour in ["red", "blue"] {
        site.agent("a", &format!("todo claim {todo}")).ok();
        site.write("src/app.css", colour);
        site.agent("a", "todo complete").ok();
        if colour == "red" {
            site.owner(&format!("turn undo {todo} --reason 'Not red'"))
                .ok();
        }
    }
    site.add("Survey --read-only");
    site.agent("a", "next").ok();
    site.agent("a", "todo complete --summary 'All is well'")
        .ok();

    let in_place = site.owner("review-packet --check --strict").ok();
    assert_eq!(doubts(&in_place), [""; 0]);
    assert!(string(&in_place["packet"]).starts_with("**No doubts: "));
    assert_mentions(&in_place["packet"], "| undone by the owner, owner: Undid");
    site.commit("The lock file");
    assert_eq!(doubts(&strict(&site).ok()), [""; 0]);
}

#[test]
fn a_weakened_test_or_check_leads_the_packet_and_needs_an_audit_or_the_owner() {
    let cases = [
        (
            "sed -i s/test/test.skip/ tests/add.test.js",
            "weakened_tests",
            "1 skip added: `skip in adds`",
        ),
        (
            "rm tests/add.test.js",
            "weakened_tests",
            "1 assertion removed or changed, 1 test removed",
        ),
        (
            "sed -i 's/node --test/true/' package.json",
            "changed_check",
            "in `package.json`",
        ),
        (
            "echo 'script-shell=true' > .npmrc",
            "changed_check",
            "in `.npmrc`",
        ),
    ];
    for (script, kind, words) in cases {
        let site = project();
        turn(&site, script);
        site.commit("The lock file");
        let found = strict(&site).refused("not_verified");
        assert_eq!(doubts(&found), [kind], "{script}");
        assert_mentions(&found["headline"], words);
        assert_eq!(found["hint"], "loopx goal audit");

        site.owner("vouch HEAD --reason 'I have read it'").ok();
        assert_eq!(doubts(&strict(&site).ok()), [kind], "{script}");
    }
}

#[test]
fn a_variable_of_the_agents_is_named_without_its_value() {
    let site = branched("--validation-command true --accept 'test -f src/a'");
    let mut narrowed = site.clone();
    narrowed
        .vars
        .push(("PYTEST_ADDOPTS", "-k nothing_much".to_owned()));
    narrowed
        .vars
        .push(("npm_config_user_agent", "npm/10".to_owned()));
    turn(&narrowed, "echo a > src/a");
    let audit = narrowed.text("a", "goal audit");
    assert!(
        audit.contains("environment, which set PYTEST_ADDOPTS"),
        "{audit}"
    );
    let found = strict(&site).ok();
    assert_eq!(doubts(&found), ["agent_environment"]);
    assert_mentions(
        &found["headline"],
        "`true`, `test -f src/a` passed in the agent's",
    );
    assert_mentions(&found["headline"], "which set `PYTEST_ADDOPTS`.");
    assert!(!site.git("log -p loopx/state").contains("nothing_much"));

    // The owner's own environment is the owner's business.
    turn(&site, "echo b > src/b");
    narrowed.owner("goal audit").ok();
    assert_eq!(doubts(&strict(&site).ok()), [""; 0]);
}

#[test]
fn a_retry_a_todo_with_no_change_and_a_review_with_no_verdict_are_doubts() {
    let site = branched("--validation-command 'test -f ../ran || ! touch ../ran'");
    let work = site.add("Work");
    site.agent("a", "next").ok();
    site.sh("echo a > src/a");
    site.commit("Work");
    site.agent("a", "todo complete")
        .refused("validation_failed");
    site.agent("a", "todo complete").ok();
    site.add("Polish");
    site.agent("a", "next").ok();
    site.agent("a", "todo complete --no-change 'It shines'")
        .ok();
    site.add(&format!("Review --read-only --not-by-author-of {work}"));
    site.agent("b", "next").ok();
    site.agent("b", "todo complete --summary 'Do not merge'")
        .ok();

    let found = strict(&site).ok();
    assert_eq!(doubts(&found), ["no_verdict", "no_change", "retry"]);
    assert_mentions(&found["headline"], "Do not merge");
    assert_mentions(&found["doubts"][1]["text"], "The reason given by a:");
}

#[test]
fn work_that_was_undone_is_a_doubt_though_the_diff_hides_it() {
    let site = branched("--validation-command true");
    turn(&site, "echo a > src/a");
    let todo = site.add("More");
    site.add("Tidy");
    site.agent("a", "next").ok();
    site.write("src/b", "b");
    site.agent("a", "todo complete --claim-next").ok();
    site.sh("rm src/b");
    site.agent("a", &format!("todo complete --reverts {todo}"))
        .ok();
    assert_eq!(doubts(&strict(&site).ok()), ["undone_work"]);
}

#[test]
fn turns_on_another_branch_stay_out_of_the_packet() {
    let site = branched("--validation-command true");
    turn(&site, "echo 'b {}' >> src/app.css");
    site.git("checkout -q -b other main");
    site.sh("echo 'i {}' >> src/app.css");
    site.commit("By hand");
    let found = strict(&site).refused("uncovered_changes");
    assert_eq!(found["total"], 0);
    assert_eq!(doubts(&found)[0], "unaccounted");
}
