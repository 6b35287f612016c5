//! loopx's own time in a landed turn, and what idle workers cost.

use std::fs::{self, File};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use crate::branch::{assert_landed, heartbeat_line, rig_with_branch};
use crate::measure::{Series, cpu_milliseconds, row, verdict};
use crate::rig::Rig;

const FILES: usize = 5_000;
const ROUNDS: usize = 20;
const TARGET_MILLISECONDS: f64 = 300.0;
const PATIENCE: Duration = Duration::from_secs(60);

/// A heartbeat for one turn, whose agent has started and waits to be let go.
struct HeldTurn {
    heartbeat: Child,
    /// The agent reads this pipe until it is closed.
    pipe: File,
    time_to_start: Duration,
}

impl HeldTurn {
    fn start(rig: &Rig, workers: usize) -> Self {
        let pipe = rig.root.path().join("pipe");
        let _ = fs::remove_file(&pipe);
        rig.run("mkfifo ../pipe");
        let flags = format!("--workers {workers} --until-idle --max-turns 1");
        let mut command = rig.command(&heartbeat_line(&flags, "read line < $HOME/pipe"));

        let started = Instant::now();
        let heartbeat = command.stdout(Stdio::null()).spawn().unwrap();
        // Opening a pipe waits for its reader.
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(File::create(pipe).unwrap()));
        let pipe = receiver.recv_timeout(PATIENCE).expect("no agent started");
        Self {
            heartbeat,
            pipe,
            time_to_start: started.elapsed(),
        }
    }

    /// Returns the heartbeat's whole life in milliseconds, less the time for which it was held.
    fn finish(mut self) -> f64 {
        let released = Instant::now();
        drop(self.pipe);
        assert!(self.heartbeat.wait().unwrap().success());
        (self.time_to_start + released.elapsed()).as_secs_f64() * 1000.0
    }
}

fn own_time() {
    let turns = 3 * (ROUNDS + 2);
    let rig = rig_with_branch(FILES, turns, "true");
    // A checkout has one heartbeat at a time.
    rig.run("git worktree add -q --detach ../other");
    let other = Rig {
        dir: rig.root.path().join("other"),
        ..rig.clone()
    };
    let time_alone = || HeldTurn::start(&rig, 1).finish();
    let time_overtaken = || {
        let turn = HeldTurn::start(&rig, 1);
        other.run(&heartbeat_line("--agent-id other --max-turns 1", "true"));
        turn.finish()
    };

    // git distrusts files that are as new as its index, until it writes that in a later second.
    for _ in 0..2 {
        time_alone();
        time_overtaken();
        sleep(Duration::from_secs(1));
    }
    let mut alone = Series::default();
    let mut overtaken = Series::default();
    for _ in 0..ROUNDS {
        alone.push(time_alone());
        overtaken.push(time_overtaken());
    }
    assert_landed(&rig, turns);

    for (what, series) in [
        ("loopx's own time in a landed turn, 5,000 files", alone),
        ("The same, if another todo has landed meanwhile", overtaken),
    ] {
        let time = series.median();
        let verdict = verdict("300 ms", time < TARGET_MILLISECONDS);
        row(what, &format!("{time:.0} ms"), &verdict);
    }
}

/// A heartbeat's child processes, and its share of a core, while one agent is at work.
fn cost_of_waiting(workers: usize) -> Option<String> {
    let rig = rig_with_branch(100, 1, "true");
    let turn = HeldTurn::start(&rig, workers);
    sleep(Duration::from_secs(1));
    let before = cpu_milliseconds(&turn.heartbeat);
    sleep(Duration::from_secs(5));
    let after = cpu_milliseconds(&turn.heartbeat);
    let id = turn.heartbeat.id();
    let children = rig.command(&format!("pgrep -P {id}")).output();
    turn.finish();

    let children = String::from_utf8(children.ok()?.stdout).ok()?;
    let children = children.lines().count();
    // One percent of those five seconds is 50 ms.
    let percent = (after? - before?) / 50.0;
    Some(format!("{percent:.3}% of a core, {children} child"))
}

pub fn landing() {
    own_time();
    if let Some(of_many) = cost_of_waiting(16)
        && let Some(of_one) = cost_of_waiting(1)
    {
        let what = "A heartbeat with one worker busy and 15 idle";
        row(what, &of_many, &format!("with none idle: {of_one}"));
    }
}
