//! Whose fault a failure is: the todo's or the host's.

use super::{TELL, WORKS, WRITABLE, beat, calls, gates, host, pauses, told};
use crate::runner::hosted_turn::{quota, strikes};
use crate::support::{Site, assert_mentions, each};

fn with_todos(count: usize) -> (Site, Vec<String>) {
    let site = Site::with_goal(&format!("{WRITABLE} --accept true"));
    let ids = (0..count)
        .map(|number| site.add(&format!("'Step {number}' --max-turns 2")))
        .collect();
    (site, ids)
}

#[test]
fn an_outage_costs_no_turn_no_strike_and_no_gate_and_is_told_once_across_a_restart() {
    let (site, ids) = with_todos(4);
    let host = host(
        &site,
        "shell",
        &format!("test -e ../healed || exit 1; {WORKS}"),
    );
    let ran = beat(&site, &format!("--max-turns 6 {TELL} {host}"));
    assert_eq!(pauses(&ran), ["5s", "1m", "2m", "4m", "8m", "16m"]);
    beat(&site, &format!("--max-turns 1 {TELL} {host}")).ok();
    assert_eq!(calls(&site).len(), 7);
    assert_eq!(told(&site), ["host"]);
    assert_eq!(quota(&site)["spent_turns"], 0);
    for id in &ids {
        assert_eq!(strikes(&site, id), 0);
    }
    assert!(
        site.text("owner", "status")
            .contains("The host shell is failing, since")
    );
    assert_mentions(&site.owner("diagnose").json(), "shell is failing");

    site.write("../healed", "");
    assert_eq!(
        beat(&site, &format!("{TELL} {host}")).ok()["state"],
        "terminal_no_followup"
    );
    assert_eq!(quota(&site)["spent_turns"], 4);
    assert_eq!(gates(&site).len(), 0);
    assert_eq!(told(&site), ["host", "finished"]);
    assert!(site.owner("status").ok()["hosts"].is_null());
    site.assert_sound();
}

#[test]
fn what_an_agent_prints_never_makes_a_failure_the_hosts() {
    for words in [
        "test_rate_limit.py",
        "test_unauthorized_user.py",
        "call of overloaded f(int)",
        "HTTP 429",
    ] {
        let site = Site::with_goal(WRITABLE);
        let bad = site.add("Bad");
        let good = site.add("Good");
        let script =
            format!("test $LOOPX_TODO_ID != {bad} || {{ echo '{words}' >&2; exit 1; }}; {WORKS}");
        beat(
            &site,
            &format!("--until-idle {TELL} {}", host(&site, "shell", &script)),
        )
        .ok();
        assert_eq!(
            calls(&site),
            [&bad, &good, &bad, &bad].map(|id| format!("g {id}")),
            "{words}"
        );
        assert_eq!(told(&site), ["stall"], "{words}");
    }
}

#[test]
fn an_outage_that_would_be_a_todos_last_strike_raises_no_gate() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept true"));
    site.add("Hard");
    site.add("Easy");
    let script = format!(
        "case $(wc -l < ../calls | tr -d ' ') in [12]) ;; [34]) exit 1;; *) {WORKS};; esac"
    );
    let ran = beat(
        &site,
        &format!("--max-ticks 30 {}", host(&site, "shell", &script)),
    );
    assert_eq!(ran.ok()["state"], "terminal_no_followup");
    assert_eq!(
        each(&site.owner("gate list").ok()["gates"], "kind"),
        [""; 0]
    );
}

#[test]
fn a_fallback_takes_over_at_a_limit_and_gives_way_at_the_reset() {
    let (site, _) = with_todos(3);
    let limit = r#"{"host_error": {"kind": "rate_limited", "message": "No more", "resets_at": "2030-01-07T12:00:00Z"}}"#;
    let script = format!(
        "echo first >> ../who; test -e ../reset || {{ echo '{limit}'; exit 1; }}; {WORKS}\n\
         echo '{{\"result_kind\": \"validated_completion\"}}'"
    );
    let first = host(&site, "generic-cli", &script);
    site.write("../spare.sh", format!("echo spare >> ../who; {WORKS}"));
    let flags =
        format!("{TELL} --fallback-host codex --fallback-host 'shell:sh ../spare.sh' {first}");
    let ran = beat(&site, &format!("--max-turns 2 {flags}"));
    assert!(ran.stderr.contains("Step 0 (with shell)"), "{ran:#?}");
    assert_eq!(
        site.owner("status").ok()["hosts"][1]["retry_at"],
        "2030-01-07T12:00:00Z"
    );
    beat(&site, &format!("--max-turns 1 {flags}")).ok();
    site.wait_minutes(180);
    site.write("../reset", "");
    beat(&site, &flags).ok();
    assert_eq!(site.read("../who"), "first\nspare\nspare\nfirst\n");
    assert_eq!(told(&site), ["host", "host", "finished"]);
    assert_eq!(quota(&site)["spent_turns"], 3);
}

#[test]
fn a_fallback_that_could_not_start_is_a_usage_error() {
    let (site, _) = with_todos(1);
    for (fallback, words) in [
        ("shell", "needs its command"),
        ("nope", "claude-code"),
        ("\"acp:a 'b\"", "quotes"),
    ] {
        beat(&site, &format!("--host codex --fallback-host {fallback}"))
            .refused_saying("usage", words);
    }
}

#[test]
fn an_outage_is_waited_out_when_only_one_todo_is_ready() {
    let (site, ids) = with_todos(1);
    site.add(&format!("Then --after {}", ids[0]));
    let script = format!("test $(wc -l < ../calls) -gt 5 || exit 1; {WORKS}");
    let ran = beat(
        &site,
        &format!("--max-ticks 40 {TELL} {}", host(&site, "shell", &script)),
    );
    assert_eq!(ran.ok()["state"], "terminal_no_followup");
    assert_eq!(told(&site), ["host", "finished"]);
    assert_eq!(quota(&site)["spent_turns"], 2);
}

#[test]
fn the_only_todo_stalls_in_the_end_if_its_host_never_works() {
    let site = Site::with_goal(WRITABLE);
    site.add("Bad");
    beat(
        &site,
        &format!("--max-ticks 80 {TELL} {}", host(&site, "shell", "exit 1")),
    )
    .ok();
    assert_eq!(calls(&site).len(), 12);
    assert_eq!(told(&site), ["host", "stall"]);
}

#[test]
fn a_spent_budget_is_told_once_a_day() {
    let (site, _) = with_todos(3);
    site.owner("configure-goal --quota-turns 1 --quota-window-hours 1")
        .ok();
    beat(&site, &format!("{TELL} {}", host(&site, "shell", WORKS))).ok();
    assert_eq!(told(&site), ["budget", "finished"]);
}
