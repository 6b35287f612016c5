//! Waiting without a model: monitors, `--resume-when` and `--every`.

use serde_json::{Value, json};

use crate::runner::heartbeat::{beat, calls, host};
use crate::support::*;

/// A goal with a monitor of the file `../ci`, which counts its polls in `../polls`.
fn watching(who: &str, flags: &str) -> (Site, String) {
    let site = Site::with_goal("--accept true");
    site.write("../ci", "pending\n");
    site.write("../probe", "cat ../ci; ! grep -q later ../ci || exit 75\n");
    let added = site.agent(
        who,
        &format!("monitor add CI --probe 'echo >> ../polls; . ../probe' --cadence 5m {flags}"),
    );
    (site, string(&added.ok()["todo_id"]))
}

fn polls(site: &Site) -> usize {
    site.read("../polls").lines().count()
}

fn ready(site: &Site) -> Vec<String> {
    each(&site.owner("todo list --ready").ok()["todos"], "todo_id")
}

fn next_due(site: &Site) -> chrono::DateTime<chrono::Utc> {
    string(&site.owner("monitor list").ok()["monitors"][0]["next_due_at"])
        .parse()
        .unwrap()
}

fn decision(site: &Site) -> Value {
    site.should_run("ann")["decision"].take()
}

#[test]
fn only_a_change_makes_a_commit_and_it_reaches_the_packet_of_what_waited() {
    let (site, monitor) = watching("owner", "");
    let waiter = site.add(&format!(
        "Act --read-only --resume-when monitor_changed:{monitor}"
    ));
    let (tip, host) = (site.tip(), host(&site, "shell", "echo CI is green"));
    assert_eq!(site.owner("monitor poll").ok()["changed"], json!([]));
    let ran = beat(&site, &format!("--max-ticks 20 {host}"));
    assert!(
        site.text("owner", "monitor list")
            .contains("last exit 0, 0 changes; every 5m, next at ")
    );
    assert_eq!(
        (&ran.ok()["state"], site.tip(), calls(&site).len()),
        (&json!("waiting"), tip, 0)
    );
    assert!(ran.stderr.contains("waits for a change in"), "{ran:#?}");
    assert!(polls(&site) > 5);

    site.write("../ci", "all green\n");
    assert_eq!(site.owner("monitor poll").ok()["changed"], json!([monitor]));
    assert_eq!(ready(&site), [waiter]);
    assert_eq!(
        beat(&site, &format!("--until-idle {host}")).ok()["state"],
        "terminal_no_followup"
    );
    assert!(site.read("../packet").contains("  | all green\n"));
    site.assert_sound();
}

#[test]
fn not_yet_is_never_a_change() {
    let (site, _) = watching("owner", "");
    let tip = site.tip();
    site.write("../ci", "later\n");
    assert_eq!(
        (&site.owner("monitor poll").ok()["changed"], site.tip()),
        (&json!([]), tip)
    );
}

#[test]
fn an_expiry_releases_what_waited_and_its_packet_says_so() {
    let (site, monitor) = watching("owner", "--expires-at 12m");
    site.add(&format!(
        "Act --read-only --resume-when monitor_changed:{monitor}"
    ));
    let ran = beat(
        &site,
        &format!("--max-ticks 20 {}", host(&site, "shell", "echo No news")),
    );
    assert_eq!(
        (&ran.ok()["state"], polls(&site)),
        (&json!("terminal_no_followup"), 3)
    );
    assert!(ran.stderr.contains(" ended (it expired): CI\n"), "{ran:#?}");
    assert!(
        site.read("../packet")
            .contains("\"CI\" has ended: it expired")
    );
}

#[test]
fn the_pause_grows_to_four_times_the_cadence_and_a_change_resets_it() {
    let (site, _) = watching("owner", "");
    let start = next_due(&site);
    let pause = || {
        site.owner("monitor poll").ok();
        (next_due(&site) - start).num_minutes() + 5
    };
    assert_eq!(
        [(); 10].map(|()| pause()),
        [5, 5, 10, 10, 10, 20, 20, 20, 20, 20]
    );
    site.write("../ci", "green\n");
    assert_eq!(pause(), 5);
    let before = polls(&site);
    for (minutes, more) in [(4, 0), (1, 1)] {
        site.wait_minutes(minutes);
        site.owner("monitor poll --due").ok();
        assert_eq!(polls(&site), before + more);
    }
}

#[test]
fn the_runner_asks_once_before_it_runs_an_agents_probe() {
    let (site, _) = watching("ann", "");
    let (before, host) = (site.commits(), host(&site, "shell", "true"));
    let ran = beat(&site, &format!("--max-ticks 20 {host}"));
    let gates = each(&site.owner("gate list").ok()["gates"], "gate_id");
    assert_eq!(
        (polls(&site), site.commits(), gates.len()),
        (1, before + 1, 1),
        "{ran:#?}"
    );
    site.owner(&format!("gate approve {}", gates[0])).ok();
    beat(&site, &format!("--max-ticks 1 {host}")).ok();
    assert_eq!(polls(&site), 2);
}

#[test]
fn a_monitor_holds_off_the_audit_until_it_is_superseded() {
    let (site, monitor) = watching("owner", "");
    let id = site.add("Look --read-only");
    site.agent("ann", &format!("todo claim {monitor}"))
        .refused("not_ready");
    beat(
        &site,
        &format!("--until-idle {}", host(&site, "shell", "echo Looked")),
    )
    .ok();
    assert_eq!(
        (&site.todo(&id)["status"], decision(&site)),
        (&json!("done"), json!("wait"))
    );
    site.owner(&format!("todo supersede {monitor} --reason Enough"))
        .ok();
    assert_eq!(decision(&site), "audit");
}

#[test]
fn a_todo_resumes_after_another_or_at_a_time() {
    let site = Site::with_goal("");
    let first = site.add("First --read-only");
    let second = site.add(&format!(
        "Second --read-only --resume-when todo_done:{first}"
    ));
    let later = site.add("Later --read-only --resume-when resume_at:2030-01-07T10:00:00Z");
    assert_eq!(ready(&site), [first.as_str()]);
    beat(
        &site,
        &format!("--until-idle {}", host(&site, "shell", "echo Looked")),
    )
    .ok();
    assert_eq!(calls(&site), [format!("g {first}"), format!("g {second}")]);
    assert!(
        string(&site.should_run("ann")["scheduler_hint"]["wake_at"])
            .starts_with("2030-01-07T10:00:00")
    );
    site.wait_minutes(60);
    assert_eq!(ready(&site), [later]);
    site.owner("todo add Bad --resume-when soon")
        .refused("usage");
}

#[test]
fn a_recurring_todo_comes_due_again_and_skips_what_it_missed() {
    let site = Site::with_goal("--write-scope 'src/**' --validation-command true");
    site.add("Tidy --every 1h");
    let script = r#"case $(wc -l < ../calls | tr -d ' ') in
2) echo '{"result_kind":"repair_required","summary":"The mirror was down"}';;
*) echo '{"result_kind":"validated_completion","summary":"Nothing to tidy"}';;
esac"#;
    let flags = format!("--until-idle {}", host(&site, "generic-cli", script));
    for (minutes, turns, next) in [(0, 1, "T10:00"), (30, 0, "T10:00"), (300, 2, "T15:00")] {
        site.wait_minutes(minutes);
        let ran = beat(&site, &flags).ok();
        assert_eq!(
            (&ran["turns"], &ran["state"]),
            (&json!(turns), &json!("waiting"))
        );
        assert!(string(&site.should_run("ann")["scheduler_hint"]["wake_at"]).contains(next));
    }
    let packet = string(&serde_json::from_str::<Value>(&site.read("../packet")).unwrap()["packet"]);
    for (label, summary) in [
        ("- Last success: ", "Nothing to tidy"),
        ("- Last failure: ", "The mirror was down"),
    ] {
        assert!(
            packet
                .lines()
                .any(|line| line.starts_with(label) && line.ends_with(summary)),
            "{packet}"
        );
    }
}

#[test]
fn a_recurring_todo_is_not_settled_by_words_alone() {
    let site = Site::with_goal("--write-scope 'src/**'");
    site.add("Tidy --every 1h");
    let ran = beat(
        &site,
        &format!("--until-idle {}", host(&site, "shell", "echo Tidied")),
    )
    .ok();
    assert_eq!(
        (&ran["turns"], &ran["state"]),
        (&json!(3), &json!("operator_gate"))
    );
}
