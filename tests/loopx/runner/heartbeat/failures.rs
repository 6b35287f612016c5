//! Hosts, writes and notices that fail under the heartbeat.

use super::{WORKS, WRITABLE, beat, calls, gates, host};
use crate::support::{Ran, Site};

/// How long the heartbeat said that it would wait, each time that the host failed.
fn pauses(ran: &Ran) -> Vec<&str> {
    ran.stderr
        .lines()
        .filter_map(|line| Some(line.split_once("trying the host again in ")?.1))
        .collect()
}

#[test]
fn a_host_that_needs_a_person_is_given_up_after_five_tries() {
    for (script, turns) in [(None, 0), (Some("echo Not logged in >&2; exit 1"), 5)] {
        let site = Site::with_goal(WRITABLE);
        site.add("Work");
        let host = match script {
            Some(script) => host(&site, "generic-cli", script),
            // Codex is not on the test's PATH.
            None => "--host codex".to_owned(),
        };
        let ran = beat(&site, &format!("--max-ticks 40 {host}"));
        assert_eq!(ran.refused("host_failure")["turns"], turns);
        assert_eq!(pauses(&ran), ["1m", "2m", "4m", "8m"]);
        assert_eq!(gates(&site).len(), 0);
        beat(&site, &format!("--until-idle {host}")).refused("host_failure");
    }
}

#[test]
fn a_rate_limit_is_waited_out_and_does_not_count_as_a_failed_login() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept true"));
    site.add("Work");
    let script = r#"case $(wc -l < ../calls | tr -d ' ') in
[1-6]) echo Rate limit reached >&2; exit 1;;
7) echo Not logged in >&2; exit 1;;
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
    let ran = beat(&site, &format!("--max-ticks 20 {host}"));
    assert_eq!(ran.code, Some(1), "{ran:#?}");
    assert_eq!(ran.json()["ok"], false, "{ran:#?}");
    assert_eq!(calls(&site).len(), 1, "{ran:#?}");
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
