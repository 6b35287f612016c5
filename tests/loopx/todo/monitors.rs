//! Monitors: probes that loopx polls, so that waiting costs no model call.

use serde_json::{Value, json};

use crate::runner::heartbeat::{beat, calls, host};
use crate::support::{Site, each, string};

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

/// The ids of the todos that can be claimed.
pub fn ready(site: &Site) -> Vec<String> {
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
    let tip = site.tip();
    let host = host(&site, "shell", "echo CI is green");
    assert_eq!(site.owner("monitor poll").ok()["changed"], json!([]));
    let ran = beat(&site, &format!("--max-ticks 20 {host}"));
    assert!(
        site.text("owner", "monitor list")
            .contains("last exit 0, 0 changes; every 5m, next at ")
    );
    assert_eq!(ran.ok()["state"], "waiting");
    assert_eq!(site.tip(), tip);
    assert_eq!(calls(&site).len(), 0);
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
    assert_eq!(site.owner("monitor poll").ok()["changed"], json!([]));
    assert_eq!(site.tip(), tip);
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
    assert_eq!(ran.ok()["state"], "terminal_no_followup");
    assert_eq!(polls(&site), 3);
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
    let poll_and_measure_pause = || {
        site.owner("monitor poll").ok();
        (next_due(&site) - start).num_minutes() + 5
    };
    for (poll, minutes) in [5, 5, 10, 10, 10, 20, 20, 20, 20, 20]
        .into_iter()
        .enumerate()
    {
        assert_eq!(poll_and_measure_pause(), minutes, "poll {poll}");
    }
    site.write("../ci", "green\n");
    assert_eq!(poll_and_measure_pause(), 5);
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
    let before = site.commits();
    let host = host(&site, "shell", "true");
    let ran = beat(&site, &format!("--max-ticks 20 {host}"));
    let gates = each(&site.owner("gate list").ok()["gates"], "gate_id");
    assert_eq!(polls(&site), 1, "{ran:#?}");
    assert_eq!(site.commits(), before + 1, "{ran:#?}");
    assert_eq!(gates.len(), 1, "{ran:#?}");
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
    assert_eq!(site.todo(&id)["status"], "done");
    assert_eq!(decision(&site), json!("wait"));
    site.owner(&format!("todo supersede {monitor} --reason Enough"))
        .ok();
    assert_eq!(decision(&site), "audit");
}
