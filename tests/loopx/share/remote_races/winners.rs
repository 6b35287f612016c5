//! Of machines that race for one todo, one turn of a budget or one command, exactly one wins.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Stdio;

use serde_json::Value;

use super::{Running, approved, fleet, lose_answers, published_commits, shimmed};
use crate::support::{Ran, Site, sole_winner, texts, until};

/// Runs the line on every machine at once, each as a different agent.
fn race(machines: &[Site], line: &str) -> Vec<Ran> {
    Ran::race(
        machines
            .iter()
            .enumerate()
            .map(|(n, site)| shimmed(site, &format!("agent-{n}"), line)),
    )
}

/// In each round all machines claim one new todo. One must win, and all must learn of it.
fn race_for_todos(machines: &[Site], rounds: usize) {
    for round in 0..rounds {
        let id = machines[0].add(&format!("'Step {round}' --read-only"));
        let before = published_commits(&machines[0]);
        let won = sole_winner(
            &race(machines, &format!("todo claim {id}")),
            "already_claimed",
        );
        assert_eq!(won["synced"], true);
        assert_eq!(won["provisional"], Value::Null);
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
    daemon.stdout(Stdio::null()).stderr(Stdio::null());
    let mut daemon = Running(daemon.spawn().unwrap());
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
    for n in 0..5 {
        machines[0].add(&format!("'Step {n}'"));
    }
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
    let expected: Vec<String> = (0..16)
        .map(|n| format!("Step {}.{}", n / 8, n % 8))
        .collect();
    assert_eq!(texts(&machines[0]), expected);
    machines[0].assert_sound();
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
    assert_eq!(codes, [Value::Null]);
    assert_eq!(machines[0].read("../runs"), "ran\n");
}
