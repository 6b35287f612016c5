//! Machines that race through one remote, and a remote that is away or whose answers get lost.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const ASK: &str =
    "gate ask 'May I ship?' --command 'echo ran >> ../runs' --readback 'test -s ../runs'";
const WORKS: &str = "--host shell -- sh -c 'echo $LOOPX_TODO_ID >> src/app.css; echo Wrote it'";

/// Clones of `remote.git`, each with its own home and trusted key. The first is the owner's.
fn fleet<const N: usize>(flags: &str) -> [Site; N] {
    let first = Site::with_goal(&format!("--write-scope 'src/**' {flags}"));
    first.sh("git clone -q --bare . ../remote.git; git remote add origin \"${PWD%/*}/remote.git\"; : > ../runs");
    first.owner("share").ok();
    std::array::from_fn(|n| {
        if n == 0 {
            return first.clone();
        }
        let (site, key) = newcomer(&first, n);
        first.owner(&format!("trust add '{key}'")).ok();
        site
    })
}

/// A connected clone, and its key, which is not yet trusted.
fn newcomer(first: &Site, n: usize) -> (Site, String) {
    let site = first
        .at(&format!("clone-{n}"))
        .with_home(&format!("home-{n}"));
    site.git("clone -q ../remote.git .");
    let key = string(&site.agent("ann", "connect").ok()["public_key"]);
    (site, key)
}

fn published(site: &Site) -> String {
    site.git("-C ../remote.git rev-parse refs/loopx/state")
}

fn published_commits(site: &Site) -> usize {
    site.git("-C ../remote.git rev-list --count refs/loopx/state")
        .parse()
        .unwrap()
}

fn go_away(site: &Site) {
    site.sh("mv ../remote.git ../away.git");
}

fn come_back(site: &Site) {
    site.sh("mv ../away.git ../remote.git");
}

/// Each push does its work, then this script runs, and then the connection breaks with no answer.
fn lose_answers(site: &Site, then: &str) {
    let git = site.sh("command -v git");
    site.write(
        "../shim/git",
        format!(
            "#!/bin/sh\ncase \" $* \" in *' push '*) {git} \"$@\" >/dev/null 2>&1; {then}\n\
             echo 'Writing objects: 100%' >&2; echo 'fatal: the remote end hung up unexpectedly' >&2; exit 128;; esac\n\
             exec {git} \"$@\"\n"
        ),
    );
    site.sh("mv ../shim/git ../shim/text; cp ../shim/text ../shim/git; chmod +x ../shim/git");
}

/// Runs through the shim, if there is one.
fn shimmed(site: &Site, who: &str, line: &str) -> Command {
    let mut command = site.command(who, &format!("--json {line}"));
    let path = command
        .get_envs()
        .find(|(name, _)| *name == "PATH")
        .unwrap()
        .1
        .unwrap()
        .to_owned();
    command.env(
        "PATH",
        format!(
            "{}:{}",
            site.root.path().join("shim").display(),
            path.display()
        ),
    );
    command
}

fn race(machines: &[Site], line: &str) -> Vec<Ran> {
    Ran::race(
        machines
            .iter()
            .enumerate()
            .map(|(n, site)| shimmed(site, &format!("agent-{n}"), line)),
    )
}

#[track_caller]
fn sole_winner(results: &[Ran], others: &str) -> Value {
    let (won, lost): (Vec<_>, Vec<_>) = results.iter().partition(|ran| ran.code == Some(0));
    assert_eq!(won.len(), 1, "{results:#?}");
    lost.iter().for_each(|ran| drop(ran.refused(others)));
    won[0].ok()
}

fn race_for_todos(machines: &[Site], rounds: usize) {
    for round in 0..rounds {
        let id = machines[0].add(&format!("'Step {round}' --read-only"));
        let before = published_commits(&machines[0]);
        let won = sole_winner(
            &race(machines, &format!("todo claim {id}")),
            "already_claimed",
        );
        assert_eq!(
            (&won["synced"], &won["provisional"]),
            (&json!(true), &Value::Null)
        );
        assert_eq!(published_commits(&machines[0]), before + 1);
        for site in machines {
            assert_eq!(site.tip(), won["commit"]);
        }
        machines[0]
            .owner(&format!("todo supersede {id} --reason Raced"))
            .ok();
    }
    machines[0].assert_sound();
}

/// A process that a failing test does not leave behind.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn one_of_eight_machines_gets_a_todo_even_when_the_answers_to_pushes_are_lost() {
    let machines = fleet::<8>("");
    race_for_todos(&machines, 5);
    lose_answers(&machines[0], "");
    race_for_todos(&machines, 5);
}

#[test]
fn one_of_eight_machines_gets_a_todo_over_a_git_daemon() {
    let machines = fleet::<8>("");
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .unwrap()
        .local_addr()
        .unwrap();
    // Not through `git`, which would leave the daemon as its child.
    let mut daemon = machines[0].program(format!("{}/git-daemon", machines[0].git("--exec-path")));
    daemon.args([
        "--listen=127.0.0.1",
        "--reuseaddr",
        "--export-all",
        "--enable=receive-pack",
    ]);
    daemon.args([
        format!("--port={}", address.port()),
        format!("--base-path={}", machines[0].root.path().display()),
    ]);
    let mut daemon = Running(
        daemon
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    until(|| {
        assert_eq!(
            daemon.0.try_wait().unwrap(),
            None,
            "the daemon did not start"
        );
        TcpStream::connect(address).is_ok()
    });
    for site in &machines {
        site.git(&format!("remote set-url origin git://{address}/remote.git"));
    }
    race_for_todos(&machines, 2);

    let id = machines[0].add("Late");
    drop(daemon);
    machines[0]
        .agent("ann", &format!("todo claim {id}"))
        .refused("remote_unavailable");
}

#[test]
fn one_machine_gets_the_last_turn_of_a_budget() {
    let machines = fleet::<4>("--quota-turns 2");
    (0..5).for_each(|n| drop(machines[0].add(&format!("'Step {n}'"))));
    machines[0].agent("early", "todo claim").ok();
    machines[0]
        .agent("early", "todo release --reason Later")
        .ok();
    sole_winner(&race(&machines, "todo claim"), "throttled");
}

#[test]
fn adds_from_several_machines_all_land_once() {
    let machines = fleet::<4>("");
    for round in 0..2 {
        let before = published_commits(&machines[0]);
        let adds = (0..8).map(|n| {
            shimmed(
                &machines[n % 4],
                "ann",
                &format!("todo add 'Step {round}.{n}'"),
            )
        });
        for ran in Ran::race(adds) {
            assert_eq!(ran.ok()["synced"], true, "{ran:#?}");
        }
        assert_eq!(published_commits(&machines[0]), before + 8);
        lose_answers(&machines[0], "");
    }
    machines[0].owner("sync").ok();
    let mut texts = each(
        &machines[0].owner("todo list --limit 0").ok()["todos"],
        "text",
    );
    texts.sort();
    assert_eq!(
        texts,
        (0..16)
            .map(|n| format!("Step {}.{}", n / 8, n % 8))
            .collect::<Vec<_>>()
    );
    machines[0].assert_sound();
}

#[test]
fn a_write_that_landed_unseen_is_not_doubled_by_a_retry_under_its_key() {
    let [site] = fleet("");
    lose_answers(&site, "mv ../remote.git ../away.git");
    for is_killed in [false, true] {
        for line in ["todo add 'Work' --require-sync", "todo claim"] {
            let line = format!("{line} --idempotency-key {is_killed}")
                .replace("Work", &format!("Work {is_killed}"));
            let (who, tip, before) = (
                format!("agent-{is_killed}"),
                site.tip(),
                published_commits(&site),
            );
            if is_killed {
                assert_eq!(
                    Ran::of(
                        site.command(&who, &line)
                            .env("LOOPX_TEST_KILL_AT", "after-push")
                    )
                    .code,
                    None
                );
            } else {
                Ran::of(&mut shimmed(&site, &who, &line)).refused("outcome_unknown");
                come_back(&site);
            }
            assert_eq!(
                (site.tip(), published_commits(&site)),
                (tip, before + 1),
                "{line}"
            );

            let again = site.agent(&who, &line).ok();
            assert_eq!(
                (&again["replayed"], &again["commit"]),
                (&json!(true), &json!(published(&site))),
                "{line}"
            );
            assert_eq!(
                (site.tip(), published_commits(&site)),
                (published(&site), before + 1),
                "{line}"
            );
        }
    }
    site.assert_sound();
}

#[test]
fn an_add_whose_outcome_is_unknown_stays_local_and_is_there_once_after_a_sync() {
    let [site] = fleet("");
    lose_answers(&site, "mv ../remote.git ../away.git");
    assert_eq!(
        Ran::of(&mut shimmed(&site, "ann", "todo add Work")).ok()["synced"],
        false
    );
    come_back(&site);
    let synced = site.owner("sync").ok();
    assert_eq!(
        (&synced["pushed"], &synced["merged"], site.tip()),
        (&json!(0), &json!(false), published(&site))
    );
    assert_eq!(
        each(&site.owner("todo list").ok()["todos"], "text"),
        ["Work"]
    );
}

fn approved(site: &Site) -> String {
    let gate = string(&site.agent("ann", ASK).ok()["gate_id"]);
    site.owner(&format!("gate approve {gate}")).ok();
    gate
}

#[test]
fn a_command_whose_intent_landed_unseen_is_run_by_nobody() {
    for is_killed in [false, true] {
        let [site, other] = fleet("");
        let exec = format!("gate exec {}", approved(&site));
        if is_killed {
            assert_eq!(
                Ran::of(
                    site.command("ann", &exec)
                        .env("LOOPX_TEST_KILL_AT", "after-push")
                )
                .code,
                None
            );
        } else {
            lose_answers(&site, "mv ../remote.git ../away.git");
            Ran::of(&mut shimmed(&site, "ann", &exec)).refused("outcome_unknown");
            come_back(&site);
        }
        other.agent("bob", &exec).refused("busy");
        site.agent("ann", &exec).refused("effect_failed");
        assert_eq!(
            (site.read("../runs"), site.tip()),
            (String::new(), published(&site))
        );
    }
}

#[test]
fn a_host_is_not_run_on_a_claim_whose_outcome_is_unknown() {
    let [site] = fleet("");
    site.add("Work");
    lose_answers(&site, "mv ../remote.git ../away.git");
    Ran::of(&mut shimmed(
        &site,
        "ann",
        &format!("turn run-once {WORKS}"),
    ))
    .refused("outcome_unknown");
    assert_eq!(site.read("src/app.css"), "body {}\n");
    come_back(&site);
    assert_eq!(
        site.agent("ann", &format!("turn run-once {WORKS}")).ok()["result_kind"],
        "validated_completion"
    );
    assert_eq!(site.read("src/app.css").lines().count(), 2);
}

#[test]
fn a_hosted_turn_that_ends_with_the_remote_away_says_that_it_stayed_local() {
    let [site] = fleet("");
    let id = site.add("Work");
    let host = WORKS.replace("echo Wrote", "mv ../remote.git ../away.git; echo Wrote");
    let turn = site.agent("ann", &format!("turn run-once {host}")).ok();
    assert!(
        string(&turn["warning"]).contains("only on this machine"),
        "{turn}"
    );
    assert_eq!(site.todo(&id)["status"], "done");
}

#[test]
fn machines_that_race_for_an_approved_command_run_it_once() {
    let machines = fleet::<4>("");
    let results = race(&machines, &format!("gate exec {}", approved(&machines[0])));
    let mut codes: Vec<_> = results
        .iter()
        .map(|ran| ran.json()["error_code"].take())
        .collect();
    codes.retain(|code| code != "busy" && code != "already_executed");
    assert_eq!(
        (codes, machines[0].read("../runs")),
        (vec![Value::Null], "ran\n".into())
    );
}

#[test]
fn with_the_remote_away_only_what_is_safe_is_written_and_it_says_so() {
    let [site] = fleet("");
    site.add("Work");
    let (exec, tip) = (format!("gate exec {}", approved(&site)), site.tip());
    go_away(&site);
    let offline_exec = format!("{exec} --offline");
    for line in [
        "todo claim",
        "todo claim --require-sync",
        "todo add More --require-sync",
        &exec,
        &offline_exec,
    ] {
        site.agent("ann", line).refused("remote_unavailable");
        assert_eq!(
            (&site.tip(), site.read("../runs")),
            (&tip, String::new()),
            "{line}"
        );
    }
    let added = site.agent("ann", "todo add More").ok();
    assert_eq!(
        (&added["synced"], added["sync_error"].is_string()),
        (&json!(false), true)
    );
    assert!(
        site.text("ann", "todo add Other")
            .contains("Only on this machine")
    );
    let claimed = site.agent("ann", "todo claim --offline").ok();
    assert_eq!(
        (&claimed["provisional"], &claimed["synced"]),
        (&json!(true), &json!(false))
    );
    assert!(
        site.text("bob", "todo claim --offline")
            .contains("This claim is provisional")
    );

    come_back(&site);
    assert_eq!(published(&site), tip);
    assert_eq!(site.agent("ann", "todo add Last").ok()["synced"], true);
    assert_eq!(published(&site), site.tip());
    site.assert_sound();
}

#[test]
fn a_retry_does_not_pass_off_a_local_write_as_published() {
    let [site] = fleet("");
    go_away(&site);
    let (add, claim) = (
        "todo add Work --idempotency-key k",
        "todo claim --idempotency-key k",
    );
    for _ in 0..2 {
        assert_eq!(site.agent("ann", add).ok()["synced"], false);
        assert_eq!(
            site.agent("ann", &format!("{claim} --offline")).ok()["provisional"],
            true
        );
    }
    site.agent("ann", &format!("{add} --require-sync"))
        .refused("remote_unavailable");
    site.agent("ann", claim).refused("remote_unavailable");

    come_back(&site);
    let (tip, again) = (site.tip(), site.agent("ann", claim).ok());
    assert_eq!(
        (&again["replayed"], &again["synced"], published(&site)),
        (&json!(true), &json!(true), tip)
    );
}

#[test]
fn what_another_machine_wrote_is_usable_at_once() {
    let [first] = fleet("");
    let (other, key) = newcomer(&first, 1);
    other
        .agent("bob", "todo add Early")
        .refused("untrusted_key");
    first.owner(&format!("trust add '{key}'")).ok();
    let gate = string(&other.agent("bob", ASK).ok()["gate_id"]);
    first.owner(&format!("gate approve {gate}")).ok();
    other.agent("bob", &format!("gate exec {gate}")).ok();
    assert_eq!(first.read("../runs"), "ran\n");

    let id = first.add("Work");
    other.agent("bob", &format!("todo claim {id}")).ok();
    assert_eq!(
        first.owner(&format!("todo claim {id} --take-over")).ok()["claimed_by"],
        "owner"
    );
    other.agent("bob", "task-lease renew").refused("lease_lost");
    first.owner("todo release --reason Later").ok();
    assert_eq!(other.agent("bob", "todo claim").ok()["todo_id"], id);
}

#[test]
fn a_completion_is_judged_by_the_checks_that_another_machine_just_set() {
    let [first, other] = fleet("");
    first.add("Work");
    other.agent("bob", "todo claim").ok();
    other.write("src/app.css", "dark\n");
    first
        .owner("configure-goal --validation-command 'echo ran >> ../runs'")
        .ok();
    other.agent("bob", "todo complete --summary Done").ok();
    assert_eq!(first.read("../runs"), "ran\n");
}

#[test]
fn should_run_fetches_at_most_once_a_minute_whether_or_not_the_remote_answers() {
    let [first, other] = fleet("");
    let id = first.add("Work");
    other.git("config remote.origin.uploadpack 'echo >> ../fetches; git upload-pack'");
    other.write("../fetches", "");
    let fetches_after_asking = || {
        (0..3).for_each(|_| drop(other.should_run("bob")));
        other.read("../fetches").len()
    };
    assert_eq!(fetches_after_asking(), 0);
    other.wait_minutes(1);
    assert_eq!(fetches_after_asking(), 1);
    go_away(&first);
    other.wait_minutes(1);
    assert_eq!(fetches_after_asking(), 2);
    assert_eq!(other.should_run("bob")["selected_todo"]["todo_id"], id);
}

/// On the real clock, with its events in `NAME.log` beside the clones.
fn heartbeat(site: &Site, name: &str, flags: &str) -> Running {
    let log = std::fs::File::create(site.root.path().join(format!("{name}.log"))).unwrap();
    let mut command = site.command(name, &format!("--json heartbeat {flags} {WORKS}"));
    Running(
        command
            .env_remove("LOOPX_TEST_NOW")
            .env("LOOPX_FETCH_INTERVAL", "1")
            .stderr(log)
            .spawn()
            .unwrap(),
    )
}

/// So that what was set up on the test's clock is not in the future of a real one.
fn real(site: &Site, who: &str, line: &str) -> Value {
    Ran::of(
        site.command(who, &format!("--json {line}"))
            .env_remove("LOOPX_TEST_NOW"),
    )
    .ok()
}

#[test]
fn an_approval_releases_heartbeats_elsewhere_and_its_command_runs_once() {
    for beating in [1..2, 0..2] {
        let machines = fleet::<2>("");
        let first = &machines[0];
        let id = string(&real(first, "owner", "todo add Work")["todo_id"]);
        let gate = string(&real(first, "ann", &format!("{ASK} --blocks-all"))["gate_id"]);
        let start = |n| {
            real(&machines[n], "ann", "sync");
            let running = heartbeat(&machines[n], &format!("beat-{n}"), "--max-turns 1");
            until(|| {
                first
                    .read(&format!("../beat-{n}.log"))
                    .contains("loopx gate")
            });
            running
        };
        let running: Vec<Running> = beating.map(start).collect();
        assert_eq!(first.read("../runs"), "");

        real(first, "owner", &format!("gate approve {gate}"));
        until(|| {
            real(first, "owner", "sync");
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
    assert_eq!(
        (&ran.ok()["ticks"], &ran.ok()["turns"]),
        (&json!(6), &json!(0))
    );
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
    real(&site, "ann", "gate ask 'Which blue?' --blocks-all");
    go_away(&site);
    let local = real(&site, "owner", "todo add Work");
    let mut running = heartbeat(&site, "beat", "");
    until(|| site.read("../beat.log").contains("origin"));
    come_back(&site);
    until(|| published(&site) == local["commit"]);
    assert_eq!(running.0.try_wait().unwrap(), None);
}

#[test]
fn a_fetch_that_loses_its_tracking_ref_to_another_is_made_again() {
    let site = Site::with_goal("");
    site.sh("git init -q --bare ../hub.git; git remote add origin ../hub.git");
    site.owner("share").ok();
    site.git("clone -q ../hub.git ../other");
    let other = site.at("other");
    other.owner("connect").ok();
    let id = site.add("Theirs");
    let (git_dir, flag) = (other.dir.join(".git"), site.home.join("raced"));
    let race = format!(
        "git --git-dir={} update-ref -d refs/loopx/remotes/origin/state",
        git_dir.display()
    );
    site.write(
        "../home/race.sh",
        format!(
            "test -e {0} || {race}\ntouch {0}\nexec \"$@\"\n",
            flag.display()
        ),
    );
    site.sh("git config --global uploadpack.packObjectsHook \"sh $HOME/race.sh\"");
    other.owner("sync").ok();
    assert!(flag.exists());
    assert_eq!(other.todo(&id)["text"], "Theirs");
}
