//! The evidence that a turn leaves: its grades, what is not enough, and when it goes stale.

use serde_json::json;

use super::checks::{COMPLETE, claimed, graded};
use crate::support::{Site, ask};

#[test]
fn evidence_is_graded_by_who_saw_it() {
    let (site, _) = claimed(
        "--validation-command 'sh tests/check.sh'",
        "ann",
        "--validation-command true",
    );
    site.write("src/app.css", "dark");
    let head = site.git("rev-parse HEAD");
    let line = format!(
        "{COMPLETE} --evidence src/app.css:1 --evidence {head} --evidence 'It looks right'"
    );
    assert_eq!(
        graded(&site.agent("ann", &line).ok()["evidence"]),
        [
            "verified check",
            "observed check",
            "observed diff",
            "observed file",
            "observed commit",
            "asserted text"
        ]
    );
}

#[test]
fn a_path_that_is_not_in_the_worktree_is_refused_as_evidence() {
    let (site, _) = claimed("", "owner", "");
    site.write("src/app.css", "dark");
    let tip = site.tip();
    for path in [
        "report.md",
        "src/dark.css:3",
        "src/missing",
        "../home/.gitconfig",
        ".git/config",
    ] {
        site.agent("ann", &format!("{COMPLETE} --evidence {path}"))
            .refused("evidence_required");
    }
    assert_eq!(site.tip(), tip);
}

#[test]
fn words_alone_settle_only_a_read_only_todo() {
    let line = "todo complete --summary Done --evidence 'All tests pass'";
    let (site, _) = claimed("", "owner", "");
    site.agent("ann", line).refused("evidence_required");
    let (site, id) = claimed("", "owner", "--read-only");
    assert_eq!(
        graded(&site.agent("ann", line).ok()["evidence"]),
        ["asserted text"]
    );
    assert!(
        site.text("ann", &format!("todo show {id}"))
            .contains("asserted All tests pass")
    );
}

#[test]
fn evidence_about_other_code_is_stale_and_names_the_paths() {
    let (site, id) = claimed("", "owner", "");
    site.write("src/app.css", "dark");
    site.agent("ann", COMPLETE).ok();
    site.commit("Work");
    site.sh("touch src/new; rm README.md");
    let evidence = &site.todo(&id)["evidence"][0];
    assert_eq!(evidence["stale"], true);
    assert_eq!(evidence["stale_paths"], json!(["README.md", "src/new"]));
    assert!(
        site.text("ann", &format!("todo show {id}"))
            .contains("changed since: README.md, src/new")
    );
}

#[test]
fn only_a_todos_own_successful_command_is_its_evidence() {
    let site = Site::with_goal("--write-scope src");
    let work = site.add("Work");
    let unrelated = ask(&site, "Other --command true");
    site.owner(&format!("gate approve {unrelated}")).ok();
    site.agent("ann", &format!("gate exec {unrelated}")).ok();

    let failing = ask(&site, &format!("Own --command false --blocks {work}"));
    site.owner(&format!("gate approve {failing}")).ok();
    site.agent("ann", &format!("gate exec {failing}"))
        .refused("effect_failed");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "todo complete --summary Done")
        .refused("evidence_required");

    // The same holds in a hosted turn.
    site.agent("ann", "todo release").ok();
    let result = json!({"result_kind": "validated_completion", "summary": "Done", "evidence": ["README.md"]});
    let run_once = format!("turn run-once --host generic-cli -- echo '{result}'");
    site.agent("ann", &run_once)
        .refused_saying("validation_failed", "no file changed");
}
