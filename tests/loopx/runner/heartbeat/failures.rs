//! Hosts, writes and notices that fail under the heartbeat.

use super::{TELL, WORKS, WRITABLE, beat, calls, gates, host, pauses, told};
use crate::support::{Site, assert_mentions};

const LOGGED_OUT: &str = r#"echo '{"host_error": {"kind": "not_logged_in"}}'; exit 1"#;

#[test]
fn a_host_that_needs_a_person_is_given_up_after_five_tries() {
    for (script, turns) in [(None, 0), (Some(LOGGED_OUT), 5)] {
        let site = Site::with_goal(WRITABLE);
        site.add("Work");
        let host = match script {
            Some(script) => host(&site, "generic-cli", script),
            // Codex is not on the test's PATH.
            None => "--host codex".to_owned(),
        };
        let ran = beat(&site, &format!("--max-ticks 40 {TELL} {host}"));
        assert_eq!(ran.refused("host_failure")["turns"], turns);
        assert_eq!(pauses(&ran), ["1m", "2m", "4m", "8m"]);
        assert_eq!(gates(&site).len(), 0);
        assert_eq!(told(&site), ["host", "stopped"]);
        assert!(site.text("owner", "status").contains("It gave up: "));
        beat(&site, &format!("--until-idle {host}")).refused("host_failure");
    }
}

#[test]
fn a_rate_limit_is_waited_out_and_does_not_count_as_a_failed_login() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept true"));
    site.add("Work");
    let script = r#"case $(wc -l < ../calls | tr -d ' ') in
[1-6]) echo '{"host_error": {"kind": "rate_limited"}}'; exit 1;;
7) echo '{"host_error": {"kind": "not_logged_in"}}'; exit 1;;
*) echo dark > src/app.css; echo '{"result_kind":"validated_completion"}';;
esac"#;
    let ran = beat(
        &site,
        &format!("--max-ticks 60 {}", host(&site, "generic-cli", script)),
    );
    assert_eq!(ran.ok()["state"], "terminal_no_followup");
    assert_eq!(pauses(&ran), ["1m", "2m", "4m", "8m", "16m", "30m", "30m"]);
}

#[test]
fn an_error_that_cannot_be_recorded_stops_it_and_the_next_run_needs_no_host() {
    let site = Site::with_goal(WRITABLE);
    let id = site.add("Work");
    let damage = "git rev-parse refs/loopx/state > ../tip
git update-ref refs/loopx/state $(git commit-tree -p refs/loopx/state -m Unsigned 'refs/loopx/state^{tree}')";
    let host = host(&site, "shell", &format!("{damage}\n{WORKS}"));
    let ran = beat(&site, &format!("--max-ticks 20 {TELL} {host}"));
    assert_eq!(ran.code, Some(1), "{ran:#?}");
    assert_eq!(ran.json()["ok"], false, "{ran:#?}");
    assert_eq!(calls(&site).len(), 1, "{ran:#?}");
    assert_eq!(told(&site), ["stopped"]);
    site.owner("repair").ok();
    beat(&site, &format!("--max-turns 1 {host}")).ok();
    assert_eq!(site.todo(&id)["status"], "done");
    assert_eq!(calls(&site).len(), 1);
}

#[test]
fn a_notice_stays_text_and_one_that_failed_is_sent_again() {
    let site = Site::with_goal(WRITABLE);
    let question = "Use $(touch ../hit) or `touch ../hit`; touch ../hit?";
    site.agent("ann", &format!("gate ask '{question}' --blocks-all"))
        .ok();
    let host = host(&site, "shell", WORKS);
    let ran = beat(
        &site,
        &format!("--max-ticks 5 --notify-command false {host}"),
    );
    assert_eq!(
        ran.stderr.matches("the owner was not told").count(),
        1,
        "{ran:#?}"
    );
    let notify = r#"--notify-command 'cat >> ../told; echo "$LOOPX_MESSAGE" >> ../told'"#;
    beat(&site, &format!("--max-ticks 5 {notify} {host}")).ok();
    assert_eq!(site.read("../told").matches(question).count(), 2);
    assert!(!site.dir.join("../hit").exists());
}

#[test]
fn trouble_that_lasts_is_told_once_and_work_goes_on_when_it_has_passed() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept true"));
    site.add("Work");
    let host = host(&site, "shell", WORKS);
    site.sh("mv .git/index ../index; echo broken > .git/index");
    let ran = beat(&site, &format!("--until-idle {TELL} {host}"));
    assert_eq!(ran.code, Some(1), "{ran:#?}");
    assert_eq!(told(&site), ["stopped"]);
    let diagnosis = site.owner("diagnose").json();
    assert_eq!(diagnosis["moving"], false);
    assert_mentions(&diagnosis, "the heartbeat gave up");

    // The notice stands in for the owner who mends it.
    let mend = "--notify-command 'echo $LOOPX_EVENT >> ../told; cp ../index .git/index'";
    let ran = beat(&site, &format!("--max-ticks 20 {mend} {host}"));
    assert_eq!(ran.ok()["state"], "terminal_no_followup");
    assert_eq!(ran.stderr.matches("will try again").count(), 1);
    assert_eq!(told(&site), ["stopped", "trouble", "finished"]);
    assert!(!site.text("owner", "diagnose").contains("heartbeat"));
}

#[test]
fn a_turn_that_cannot_be_written_for_a_while_is_written_later_without_its_host() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept true"));
    site.add("Work");
    let host = host(
        &site,
        "shell",
        &format!("{WORKS}; mv .git/index ../index; echo broken > .git/index"),
    );
    let mend = "--notify-command 'cp ../index .git/index'";
    let ran = beat(&site, &format!("--max-ticks 20 {mend} {host}"));
    assert_eq!(ran.ok()["state"], "terminal_no_followup");
    assert_eq!(calls(&site).len(), 1);
}

#[test]
fn a_probe_that_has_become_guarded_holds_up_no_turn() {
    let site = Site::with_goal(WRITABLE);
    site.owner("monitor add Watch --probe 'cat README.md' --cadence 5m")
        .ok();
    site.owner("configure-goal --guard-command cat").ok();
    let id = site.add("Work");
    site.wait_minutes(10);
    beat(
        &site,
        &format!("--until-idle {TELL} {}", host(&site, "shell", WORKS)),
    )
    .ok();
    assert_eq!(site.todo(&id)["status"], "done");
    assert_eq!(told(&site), ["trouble"]);

    assert_mentions(&site.owner("status").ok()["attention"], "is guarded");
}
