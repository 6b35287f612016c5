//! How much faster several workers land todos than one does. Agents and checks sleep.
//!
//! Each run has the same number of todos for each worker, and none of them conflict. It is timed
//! from the start of its first agent to its last landing.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

use crate::branch::{assert_landed, heartbeat_line, rig_with_branch};
use crate::measure::{row, verdict};

const FILES: usize = 100;
const TODOS_FOR_EACH_WORKER: usize = 4;

/// How long the agent and the check sleep, in seconds.
#[derive(Clone, Copy)]
struct Sleeps {
    agent: f64,
    check: f64,
}

/// What one heartbeat did.
struct Run {
    todos: usize,
    seconds: f64,
    checks: usize,
}

impl Run {
    fn of(workers: usize, Sleeps { agent, check }: Sleeps) -> Self {
        let todos = workers * TODOS_FOR_EACH_WORKER;
        let check = format!("echo >> $HOME/checks; sleep {check}");
        let rig = rig_with_branch(FILES, todos, &check);
        let flags = format!("--workers {workers} --until-idle --max-turns {todos}");
        let mut command = rig.command(&heartbeat_line(&flags, &format!("sleep {agent}")));
        let mut heartbeat = command.stdout(Stdio::piped()).spawn().unwrap();

        let mut first_start = None;
        let mut last_landing = None;
        for line in BufReader::new(heartbeat.stdout.take().unwrap()).lines() {
            let line = line.unwrap();
            if line.contains(" start todo_") {
                first_start.get_or_insert_with(Instant::now);
            } else if line.contains(" landed todo_") {
                last_landing = Some(Instant::now());
            }
        }
        assert!(heartbeat.wait().unwrap().success());
        assert_landed(&rig, todos);

        let checks = fs::read_to_string(rig.root.path().join("checks")).unwrap();
        Self {
            todos,
            seconds: (last_landing.unwrap() - first_start.unwrap()).as_secs_f64(),
            checks: checks.lines().count(),
        }
    }

    fn todos_a_second(&self) -> f64 {
        self.todos as f64 / self.seconds
    }

    fn describe(&self) -> String {
        let Self {
            todos,
            seconds,
            checks,
        } = self;
        format!("{todos} todos in {seconds:.1} s, {checks} checks")
    }
}

/// `teams` are numbers of workers, each with the speed-up that is its target.
fn compare_with_one_worker(sleeps: Sleeps, teams: &[(usize, Option<f64>)]) {
    let one = Run::of(1, sleeps);
    let Sleeps { agent, check } = sleeps;
    let what = format!("1 worker, an agent of {agent} s and a check of {check} s");
    row(&what, &one.describe(), "");
    for &(workers, target) in teams {
        let run = Run::of(workers, sleeps);
        let speed_up = run.todos_a_second() / one.todos_a_second();
        let mut against = format!("{speed_up:.2}× one worker");
        if let Some(target) = target {
            against += &format!(", {}", verdict(&format!("{target}×"), speed_up >= target));
        }
        row(&format!("{workers} workers"), &run.describe(), &against);
    }
}

/// With a check a twentieth as long as the agent's work.
pub fn workers() {
    let sleeps = Sleeps {
        agent: 5.0,
        check: 0.25,
    };
    let teams = [(4, Some(3.5)), (8, None), (16, Some(10.0)), (32, None)];
    compare_with_one_worker(sleeps, &teams);
}

/// With a check half as long.
pub fn slow_check() {
    let sleeps = Sleeps {
        agent: 2.0,
        check: 1.0,
    };
    compare_with_one_worker(sleeps, &[(2, None), (4, None), (8, None)]);
}
