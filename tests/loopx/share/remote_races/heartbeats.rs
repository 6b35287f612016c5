//! Heartbeats on machines that share a state.

use serde_json::Value;

use super::{ASK, Running, WORKS, approved, come_back, fleet, go_away, published};
use crate::support::{Ran, Site, string, until};

/// Starts a heartbeat on the real clock, with its events in `NAME.log` beside the clones.
fn heartbeat(site: &Site, name: &str, flags: &str) -> Running {
    let log = std::fs::File::create(site.root.path().join(format!("{name}.log"))).unwrap();
    let mut command = site.command(name, &format!("--json heartbeat {flags} {WORKS}"));
    command
        .env_remove("LOOPX_TEST_NOW")
        .env("LOOPX_FETCH_INTERVAL", "1")
        .stderr(log);
    Running(command.spawn().unwrap())
}

/// Runs a command that must succeed. The test's clock is in the future, so a heartbeat on the real
/// clock needs a state that was written on the real clock too.
fn on_the_real_clock(site: &Site, who: &str, line: &str) -> Value {
    Ran::of(
        site.command(who, &format!("--json {line}"))
            .env_remove("LOOPX_TEST_NOW"),
    )
    .ok()
}

#[test]
fn an_approval_releases_heartbeats_elsewhere_and_its_command_runs_once() {
    // First only the other machine has a heartbeat, and then both do.
    for beating in [1..2, 0..2] {
        let machines = fleet::<2>("");
        let first = &machines[0];
        let id = string(&on_the_real_clock(first, "owner", "todo add Work")["todo_id"]);
        let gate =
            string(&on_the_real_clock(first, "ann", &format!("{ASK} --blocks-all"))["gate_id"]);
        let mut running = vec![];
        for n in beating {
            on_the_real_clock(&machines[n], "ann", "sync");
            running.push(heartbeat(
                &machines[n],
                &format!("beat-{n}"),
                "--max-turns 1",
            ));
            until(|| {
                first
                    .read(&format!("../beat-{n}.log"))
                    .contains("loopx gate")
            });
        }
        assert_eq!(first.read("../runs"), "");

        on_the_real_clock(first, "owner", &format!("gate approve {gate}"));
        until(|| {
            on_the_real_clock(first, "owner", "sync");
            first.todo(&id)["status"] == "done" && !first.read("../runs").is_empty()
        });
        drop(running);
        assert_eq!(first.read("../runs"), "ran\n");
    }
}

#[test]
fn a_heartbeat_sleeps_between_tries_at_a_remote_that_is_away_and_says_so_once() {
    let [site] = fleet("");
    site.add("Work");
    approved(&site);
    go_away(&site);
    let ran = site.owner(&format!("heartbeat --max-ticks 6 {WORKS}"));
    assert_eq!(ran.ok()["ticks"], 6);
    assert_eq!(ran.ok()["turns"], 0);
    assert!(string(&ran.ok()["reason"]).contains("origin"), "{ran:#?}");
    assert_eq!(ran.stderr.matches("origin").count(), 1, "{ran:#?}");
    let tick = site.owner("status").ok()["heartbeat"].take();
    let [at, next_at] = ["at", "next_at"]
        .map(|key| chrono::DateTime::parse_from_rfc3339(&string(&tick[key])).unwrap());
    assert_eq!((next_at - at).num_seconds(), 60);
}

#[test]
fn a_heartbeat_pushes_what_stayed_local_when_the_remote_is_back() {
    let [site] = fleet("");
    on_the_real_clock(&site, "ann", "gate ask 'Which blue?' --blocks-all");
    go_away(&site);
    let local = on_the_real_clock(&site, "owner", "todo add Work");
    let mut running = heartbeat(&site, "beat", "");
    until(|| site.read("../beat.log").contains("origin"));
    come_back(&site);
    until(|| published(&site) == local["commit"]);
    assert_eq!(running.0.try_wait().unwrap(), None);
}
