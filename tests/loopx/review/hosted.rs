//! Reviews by hosts, unattended.

use crate::branch::rig;
use crate::support::{Ran, Site, assert_mentions, shown, string};

/// It asks for changes until the diff has the word `careful`, and leaves a file behind.
const REVIEWER: &str = r#"
packet=$(cat)
echo "$LOOPX_AGENT_ID $LOOPX_READ_ONLY" >> "$ROOT/reviews"
[ -z "$LOOPX_WORKER" ] || echo scribble > src/scribble
case $packet in
*"+careful"*) echo 'It is careful'; echo 'VERDICT: approve' ;;
*) echo 'Be careful'; echo 'VERDICT: request_changes' ;;
esac
"#;

/// It reviews as `REVIEWER` does, and is careful once it has been asked to be.
const AUTHOR: &str = r#"
packet=$(cat)
case $packet in
*"Review of todo"*) printf '%s' "$packet" | sh "$ROOT/reviewer" ;;
*"asked for changes: Be careful"*) echo careful >> "src/$LOOPX_TODO_ID" ;;
*) echo hasty >> "src/$LOOPX_TODO_ID" ;;
esac
"#;

fn project(flags: &str, todos: usize) -> Site {
    let site = rig::project();
    site.write("../agent", AUTHOR);
    site.write("../reviewer", REVIEWER);
    site.owner(&format!(
        "start-goal -g g --goal-text Work --review {flags}"
    ))
    .ok();
    for number in 0..todos {
        site.add(&format!("'Step {number}'"));
    }
    site
}

const IN_PLACE: &str = "--write-scope src --accept true";

fn heartbeat(site: &Site, flags: &str) -> Ran {
    Ran::of(&mut rig::heartbeat_command(
        site,
        &format!("--until-idle {flags}"),
    ))
}

fn review_host(site: &Site, kind: &str, script: &str) -> String {
    site.write("../other", script);
    format!(
        "--review-host '{kind}:sh {}/other'",
        site.root.path().display()
    )
}

#[test]
fn one_host_gets_its_work_reviewed_by_an_agent_of_another_name() {
    let site = project(IN_PLACE, 1);
    rig::assert_finished(&heartbeat(&site, ""));
    assert_eq!(site.sh("cat src/todo_*"), "hasty\ncareful");
    assert_eq!(site.read("../reviews"), "shell-review 1\nshell-review 1\n");
    site.assert_sound();
}

#[test]
fn a_single_run_never_reviews_its_own_work() {
    let site = project(IN_PLACE, 1);
    assert_eq!(rig::run_once(&site).ok()["waits_for_review"], true);
    assert_eq!(rig::run_once(&site).ok()["host_invoked"], false);
    let by_bob = site
        .agent("bob", &format!("turn run-once {}", rig::host(&site)))
        .ok();
    assert_eq!(by_bob["verdict"], "request_changes");
}

#[test]
fn on_a_branch_only_what_another_host_approved_lands() {
    let site = project(rig::GOAL, 3);
    let script = format!("echo other >> \"$ROOT/others\"\n{REVIEWER}");
    let flags = format!("--workers 3 {}", review_host(&site, "shell", &script));
    rig::assert_finished(&heartbeat(&site, &flags));
    assert_eq!(site.read("../others").lines().count(), 6);
    assert_eq!(rig::landed(&site), 3);
    assert_eq!(
        site.git("diff --shortstat main work").trim(),
        "3 files changed, 6 insertions(+)"
    );
    site.owner("review-packet --check --strict").ok();
    site.assert_sound();
}

#[test]
fn a_generic_host_is_told_that_it_reviews_and_answers_with_a_verdict() {
    let site = project(IN_PLACE, 1);
    let script =
        r#"grep -q '"decision":"review"' && echo '{"verdict":"approve","summary":"Fine"}'"#;
    rig::assert_finished(&heartbeat(
        &site,
        &review_host(&site, "generic-cli", script),
    ));
    assert_eq!(site.sh("cat src/todo_*"), "hasty");
}

#[test]
fn a_hosts_own_verdict_command_counts_when_it_has_exited() {
    let site = project(IN_PLACE, 1);
    let script = "loopx review approve --reason Fine > \"$ROOT/said\"";
    rig::assert_finished(&heartbeat(&site, &review_host(&site, "shell", script)));
    assert!(site.read("../said").starts_with("Noted"));
}

#[test]
fn words_without_a_verdict_and_endless_requests_both_end_at_the_owner() {
    for (script, why) in [
        ("echo 'Do not merge'", "no verdict"),
        ("echo Never; echo 'VERDICT: request-changes'", "3 times"),
    ] {
        let site = project(rig::GOAL, 1);
        heartbeat(&site, &review_host(&site, "shell", script)).ok();
        assert_eq!(rig::landed(&site), 0);
        let gate = string(&site.should_run("ann")["gate_id"]);
        assert_mentions(&shown(&site, &gate)["question"], why);
        assert_mentions(&shown(&site, &gate)["diff"], "+hasty");
        site.owner(&format!("gate approve {gate}")).ok();
        rig::assert_finished(&heartbeat(&site, ""));
        assert_eq!(rig::landed(&site), 1);
        site.assert_sound();
    }
}

#[test]
fn a_missing_review_host_holds_up_only_the_reviews_and_is_named() {
    let site = project(IN_PLACE, 2);
    let stopped = heartbeat(&site, "--review-host shell:no-such-program");
    stopped.refused_saying("host_failure", "no-such-program");
    let status = site.owner("status").ok();
    assert_eq!(status["goals"][0]["to_review"].as_array().unwrap().len(), 2);
}

#[test]
fn an_approval_that_counts_on_the_reviewers_own_fix_goes_back_to_the_author() {
    let site = project(rig::GOAL, 1);
    let script = r#"
        test -e "$ROOT/once" || echo mended >> "src/$LOOPX_TODO_ID"
        touch "$ROOT/once"; echo 'Be careful'; echo 'VERDICT: approve'
    "#;
    let ran = heartbeat(&site, &review_host(&site, "shell", script));
    rig::assert_finished(&ran);
    assert!(ran.stderr.contains("approved only after editing src/todo_"));
    let added = site.git("diff main work");
    assert!(added.trim().ends_with("+hasty\n+hasty"), "{added}");
}
