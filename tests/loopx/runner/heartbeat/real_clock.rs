//! A heartbeat that runs beside the test, and really sleeps.

use std::process::{Child, Command};

use serde_json::Value;

use super::{WORKS, WRITABLE, beat, calls, gates, host};
use crate::support::{Ran, Site, string, until};

/// Prepares a command of the owner's that does not use the test's clock.
fn on_the_real_clock(site: &Site, line: &str) -> Command {
    let mut command = site.command("owner", line);
    command.env_remove("LOOPX_TEST_NOW");
    command
}

/// A heartbeat on the real clock, which a failing test does not leave behind.
struct Running(Option<Child>);

impl Running {
    fn start(site: &Site, flags: &str) -> Self {
        Self(Some(
            on_the_real_clock(site, &format!("--json heartbeat {flags}"))
                .spawn()
                .unwrap(),
        ))
    }

    /// Waits for the heartbeat to end by itself.
    fn end(mut self) -> Ran {
        until(|| self.0.as_mut().unwrap().try_wait().unwrap().is_some());
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }

    fn terminate(self, site: &Site) -> Ran {
        site.sh(&format!("kill -TERM {}", self.0.as_ref().unwrap().id()));
        self.end()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// Waits until the heartbeat has had this many turns, and has gone to sleep.
fn until_asleep(site: &Site, turns: u64) {
    until(|| {
        let tick = &Ran::of(&mut on_the_real_clock(site, "--json status")).ok()["heartbeat"];
        tick["running"] == true && tick["turns"] == turns && tick["next_at"] != tick["at"]
    });
}

#[test]
fn a_goal_goes_from_no_todos_to_its_audit_with_one_approval() {
    let site = Site::new();
    let start = format!(
        "start-goal -g g --goal-text 'Add dark mode' {WRITABLE} --accept 'sh tests/check.sh'"
    );
    Ran::of(&mut on_the_real_clock(&site, &start)).succeeded();
    let host = host(
        &site,
        "generic-cli",
        r#"case $(wc -l < ../calls | tr -d ' ') in
1) echo '{"result_kind":"validated_completion","summary":"Planned","new_todos":[{"key":"a","text":"Add colours"},{"text":"Ship it","after":["a"]}]}';;
2) echo dark >> src/app.css; echo '{"result_kind":"validated_completion","summary":"Added the colours"}';;
3) echo '{"result_kind":"user_action_required","summary":"Ready","gate":{"question":"May I ship?","command":"echo ran >> ../runs"}}';;
*) echo '{"result_kind":"validated_completion","summary":"Shipped"}';;
esac"#,
    );
    let running = Running::start(
        &site,
        &format!("--notify-command 'echo $LOOPX_EVENT >> ../told' {host}"),
    );
    until_asleep(&site, 3);
    assert!(!site.dir.join("../runs").exists());
    Ran::of(&mut on_the_real_clock(
        &site,
        &format!("gate approve {}", gates(&site)[0]),
    ))
    .succeeded();

    let ran = running.end();
    assert_eq!(ran.ok()["state"], "terminal_no_followup");
    assert_eq!(ran.ok()["turns"], 4);
    assert_eq!(site.read("../runs"), "ran\n");
    assert_eq!(site.read("../told"), "gate\nfinished\n");
    site.assert_sound();
}

#[test]
fn a_sleeping_heartbeat_shows_in_status_keeps_a_second_out_and_ends_on_sigterm() {
    let site = Site::with_goal(WRITABLE);
    site.owner("goal pause").ok();
    let host = host(&site, "shell", WORKS);
    let running = Running::start(&site, &host);
    until_asleep(&site, 0);
    assert!(
        site.text("owner", "status")
            .contains("Heartbeat   running with shell; last tick ")
    );
    beat(&site, &format!("--until-idle {host}")).refused("busy");
    assert_eq!(running.terminate(&site).ok()["state"], "paused");
    assert!(
        site.text("owner", "status")
            .contains("Heartbeat   stopped with shell; last tick ")
    );
    beat(&site, &format!("--until-idle {host}")).ok();
}

#[test]
fn the_first_turn_shows_in_status_and_sigterm_closes_it_with_no_strike() {
    let site = Site::new();
    Ran::of(&mut on_the_real_clock(
        &site,
        &format!("start-goal -g g --goal-text Work {WRITABLE}"),
    ))
    .succeeded();
    let id =
        string(&Ran::of(&mut on_the_real_clock(&site, "--json todo add Work")).ok()["todo_id"]);
    let running = Running::start(&site, &host(&site, "shell", "sleep 60"));
    until(|| calls(&site).len() == 1);
    let status = Ran::of(&mut on_the_real_clock(&site, "--json status")).ok();
    assert_eq!(running.terminate(&site).ok()["turns"], 1);
    assert_eq!(status["heartbeat"]["running"], true);
    let todo = site.todo(&id);
    assert_eq!(todo["claimed_by"], Value::Null);
    assert_eq!(todo["strikes"].as_u64().unwrap_or(0), 0);
    assert_eq!(todo["turns"].as_array().unwrap().len(), 1);
}
