//! The heartbeat with scripted hosts. Under the test clock its sleep takes no time, so `--max-ticks` bounds a run.

use std::process::{Child, Command};

use serde_json::json;

use crate::support::*;

const WRITABLE: &str = "--write-scope 'src/**'";
const WORKS: &str = "echo $LOOPX_TODO_ID > src/$LOOPX_TODO_ID; echo Wrote it";

/// A host that notes each call in `../calls`, and its input in `../packet`. Returns the flags that name it.
pub fn host(site: &Site, kind: &str, script: &str) -> String {
    site.write("../calls", "");
    site.write(
        "../host.sh",
        format!("echo $LOOPX_GOAL_ID $LOOPX_TODO_ID >> ../calls\ncat > ../packet\n{script}\n"),
    );
    format!("--host {kind} -- sh ../host.sh")
}

pub fn calls(site: &Site) -> Vec<String> {
    site.read("../calls").lines().map(str::to_owned).collect()
}

/// Its events are on stderr.
pub fn beat(site: &Site, flags: &str) -> Ran {
    site.owner(&format!("heartbeat {flags}"))
}

fn pauses(ran: &Ran) -> Vec<&str> {
    ran.stderr
        .lines()
        .filter_map(|line| Some(line.split_once("trying the host again in ")?.1))
        .collect()
}

fn gates(site: &Site) -> Vec<String> {
    each(&site.owner("gate list").ok()["gates"], "gate_id")
}

fn real(site: &Site, line: &str) -> Command {
    let mut command = site.command("owner", line);
    command.env_remove("LOOPX_TEST_NOW");
    command
}

/// A heartbeat on the real clock, which a failing test does not leave behind.
struct Running(Option<Child>);

impl Running {
    fn start(site: &Site, flags: &str) -> Self {
        Self(Some(
            real(site, &format!("--json heartbeat {flags}"))
                .spawn()
                .unwrap(),
        ))
    }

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
            let _ = (child.kill(), child.wait());
        }
    }
}

/// Waits until the heartbeat has had this many turns, and has gone to sleep.
fn until_asleep(site: &Site, turns: u64) {
    until(|| {
        let tick = &Ran::of(&mut real(site, "--json status")).ok()["heartbeat"];
        tick["running"] == true && tick["turns"] == turns && tick["next_at"] != tick["at"]
    });
}

#[test]
fn a_goal_goes_from_no_todos_to_its_audit_with_one_approval() {
    let site = Site::new();
    let start = format!(
        "start-goal -g g --goal-text 'Add dark mode' {WRITABLE} --accept 'sh tests/check.sh'"
    );
    Ran::of(&mut real(&site, &start)).succeeded();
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
    Ran::of(&mut real(
        &site,
        &format!("gate approve {}", gates(&site)[0]),
    ))
    .succeeded();

    let ran = running.end();
    assert_eq!(
        (&ran.ok()["state"], &ran.ok()["turns"]),
        (&json!("terminal_no_followup"), &json!(4))
    );
    assert_eq!(
        (site.read("../runs"), site.read("../told")),
        ("ran\n".into(), "gate\nfinished\n".into())
    );
    site.assert_sound();
}

#[test]
fn a_host_that_only_talks_is_stopped_after_three_turns_and_the_owner_is_told_once() {
    let site = Site::with_goal(&format!(
        "{WRITABLE} --notify-command 'echo $LOOPX_EVENT >> ../told'"
    ));
    site.add("Work");
    let flags = format!("--max-ticks 12 {}", host(&site, "shell", "echo All done"));
    for turns in [3, 0] {
        let ran = beat(&site, &flags);
        assert_eq!(
            (&ran.ok()["turns"], &ran.ok()["state"]),
            (&json!(turns), &json!("operator_gate"))
        );
    }
    assert_eq!(
        (calls(&site).len(), site.read("../told")),
        (3, "stall\n".into())
    );
}

#[test]
fn a_hundred_ticks_at_a_gate_cost_nothing_and_give_the_reason_once() {
    let site = Site::with_goal(WRITABLE);
    site.add("Work");
    site.agent("ann", "gate ask 'Which blue?' --blocks-all")
        .ok();
    let tip = site.tip();
    let ran = beat(
        &site,
        &format!("--max-ticks 100 {}", host(&site, "shell", WORKS)),
    );
    assert_eq!(
        (&ran.ok()["ticks"], site.tip(), calls(&site).len()),
        (&json!(100), tip, 0)
    );
    assert_eq!(
        (
            ran.stderr.matches("Which blue?").count(),
            ran.stderr.lines().count()
        ),
        (1, 3),
        "{ran:#?}"
    );
}

#[test]
fn three_worktrees_share_thirty_todos_and_do_none_twice() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept true"));
    site.write(
        "../plan.md",
        (0..30)
            .map(|n| format!("- [ ] Part {n}\n"))
            .collect::<String>(),
    );
    let ids = site.owner("todo add --from ../plan.md").ok()["todo_ids"].take();
    let host = host(&site, "shell", WORKS);
    let trees = ["one", "two", "three"].map(|name| {
        site.git(&format!("worktree add -q ../{name}"));
        site.at(name)
    });
    let line = format!("--json heartbeat --until-idle {host}");
    let results = Ran::race(trees.iter().map(|tree| tree.command("owner", &line)));
    assert_eq!(
        results
            .iter()
            .map(|ran| ran.ok()["turns"].as_u64().unwrap())
            .sum::<u64>(),
        30,
        "{results:#?}"
    );
    let mut wanted: Vec<_> = ids
        .as_array()
        .unwrap()
        .iter()
        .map(|id| format!("g {}", string(id)))
        .collect();
    let mut called = calls(&site);
    wanted.sort();
    called.sort();
    assert_eq!(called, wanted);
    assert_eq!(site.should_run("ann")["state"], "terminal_no_followup");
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
    Ran::of(&mut real(
        &site,
        &format!("start-goal -g g --goal-text Work {WRITABLE}"),
    ))
    .succeeded();
    let id = string(&Ran::of(&mut real(&site, "--json todo add Work")).ok()["todo_id"]);
    let running = Running::start(&site, &host(&site, "shell", "sleep 60"));
    until(|| calls(&site).len() == 1);
    let status = Ran::of(&mut real(&site, "--json status")).ok();
    assert_eq!(running.terminate(&site).ok()["turns"], 1);
    assert_eq!(status["heartbeat"]["running"], true);
    let todo = site.todo(&id);
    assert_eq!(
        (&todo["claimed_by"], todo["strikes"].as_u64().unwrap_or(0)),
        (&json!(null), 0)
    );
    assert_eq!(todo["turns"].as_array().unwrap().len(), 1);
}

#[test]
fn goals_are_served_by_their_compute_share() {
    let site = Site::with_goal(WRITABLE);
    site.owner(&format!(
        "start-goal -g small --goal-text Other {WRITABLE} --quota-compute 0.25"
    ))
    .ok();
    site.write(
        "../plan.md",
        (0..10)
            .map(|n| format!("- [ ] Part {n}\n"))
            .collect::<String>(),
    );
    for goal in ["g", "small"] {
        site.owner(&format!("todo add -g {goal} --from ../plan.md"))
            .ok();
    }
    assert_eq!(
        beat(
            &site,
            &format!("--max-turns 10 {}", host(&site, "shell", WORKS))
        )
        .ok()["turns"],
        10
    );
    assert_eq!(
        calls(&site)
            .iter()
            .filter(|call| call.starts_with("small "))
            .count(),
        2
    );
}

#[test]
fn a_spent_budget_is_waited_out() {
    let site = Site::with_goal(&format!(
        "{WRITABLE} --quota-turns 1 --quota-window-hours 1 --accept true"
    ));
    site.add("One");
    site.add("Two");
    let host = host(&site, "shell", WORKS);
    assert_eq!(
        beat(&site, &format!("--until-idle {host}")).ok()["state"],
        "throttled"
    );
    assert_eq!(calls(&site).len(), 1);
    assert_eq!(
        beat(&site, &format!("--max-ticks 12 {host}")).ok()["state"],
        "terminal_no_followup"
    );
}

#[test]
fn a_failed_audit_is_followed_by_a_plan_and_a_repair() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept 'sh tests/check.sh'"));
    site.add("Work");
    let script = r#"case $(wc -l < ../calls | tr -d ' ') in
1) echo light > src/app.css;;
2) echo '- [ ] Make it dark';;
*) echo dark > src/app.css;;
esac"#;
    let ran = beat(
        &site,
        &format!("--max-ticks 20 {}", host(&site, "shell", script)),
    );
    assert_eq!(
        (&ran.ok()["state"], &ran.ok()["turns"]),
        (&json!("terminal_no_followup"), &json!(3))
    );
    assert_eq!(
        ran.stderr.matches("the audit failed").count(),
        1,
        "{ran:#?}"
    );
}

#[test]
fn an_audit_that_says_not_yet_is_tried_again_at_no_cost() {
    let site = Site::with_goal(&format!("{WRITABLE} --accept 'echo >> ../audits; exit 75'"));
    site.add("Work");
    let host = host(&site, "shell", WORKS);
    beat(&site, &format!("--max-turns 1 {host}")).ok();
    let tip = site.tip();
    let ran = beat(&site, &format!("--max-ticks 10 {host}"));
    assert_eq!(
        (&ran.ok()["turns"], site.tip(), ran.stderr.lines().count()),
        (&json!(0), tip, 3),
        "{ran:#?}"
    );
    assert_eq!(site.read("../audits").lines().count(), 10);
}

#[test]
fn a_host_that_needs_a_person_is_given_up_after_five_tries() {
    for (script, turns) in [(None, 0), (Some("echo Not logged in >&2; exit 1"), 5)] {
        let site = Site::with_goal(WRITABLE);
        site.add("Work");
        let host = script.map_or("--host codex".to_owned(), |script| {
            host(&site, "generic-cli", script)
        });
        let ran = beat(&site, &format!("--max-ticks 40 {host}"));
        assert_eq!(ran.refused("host_failure")["turns"], turns);
        assert_eq!(
            (pauses(&ran), gates(&site).len()),
            (vec!["1m", "2m", "4m", "8m"], 0)
        );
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
    assert_eq!(
        (ran.code, &ran.json()["ok"], calls(&site).len()),
        (Some(1), &json!(false), 1),
        "{ran:#?}"
    );
    site.owner("repair").ok();
    beat(&site, &format!("--max-turns 1 {host}")).ok();
    assert_eq!(
        (&site.todo(&id)["status"], calls(&site).len()),
        (&json!("done"), 1)
    );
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
    assert_eq!(
        (
            site.read("../told").matches(question).count(),
            site.dir.join("../hit").exists()
        ),
        (2, false)
    );
}

#[test]
fn an_interval_of_nothing_is_refused() {
    beat(&Site::with_goal(""), "--interval-seconds 0 --host codex").refused("usage");
}

#[test]
fn the_prompt_for_a_timer_names_its_goal_and_agent_and_writes_nothing() {
    let site = Site::with_goal("");
    let tip = site.tip();
    let body = string(&site.agent("ann", "heartbeat-prompt --agent-id ann").ok()["task_body"]);
    assert!(
        body.starts_with("Do at most one turn of the loopx goal g: Add dark mode\n"),
        "{body}"
    );
    assert!(
        body.contains("`loopx quota should-run -g g --agent-id ann`"),
        "{body}"
    );
    assert_eq!(site.tip(), tip);
}
