//! The time that loopx adds to a hosted turn, and the memory and processor time of an idle
//! heartbeat. The last two are read from `/proc`, so their rows appear only on Linux.

use std::fs;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::measure::{Series, cpu_milliseconds, row};
use crate::rig::Rig;

fn resident_megabytes(process: &Child) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let (_, rest) = status.split_once("VmRSS:")?;
    let kilobytes: f64 = rest.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes / 1024.0)
}

fn start_heartbeat(rig: &Rig, flags: &str) -> Child {
    let line = format!("loopx heartbeat --host shell {flags} -- true");
    rig.command(&line).stdout(Stdio::null()).spawn().unwrap()
}

fn time_added_to_a_turn(rig: &Rig) {
    let host = "sh -c 'echo more >> src/0/0.txt'";
    let mut whole_turn = Series::default();
    let mut host_alone = Series::default();
    for _ in 0..40 {
        whole_turn.push(rig.time(&format!("loopx turn run-once --host shell -- {host}")));
        host_alone.push(rig.time(host));
    }
    let added = whole_turn.median() - host_alone.median();
    row(
        "loopx's own time in `turn run-once`",
        &format!("{added:.1} ms"),
        "",
    );
}

fn sleeping_heartbeat(rig: &Rig) {
    let mut heartbeat = start_heartbeat(rig, "");
    sleep(Duration::from_secs(1));
    let before = cpu_milliseconds(&heartbeat);
    sleep(Duration::from_secs(10));
    if let Some(before) = before
        && let Some(after) = cpu_milliseconds(&heartbeat)
        && let Some(memory) = resident_megabytes(&heartbeat)
    {
        // One percent of those ten seconds is 100 ms.
        let percent = (after - before) / 100.0;
        row(
            "A heartbeat asleep at a gate",
            &format!("{memory:.1} MB, {percent:.3}% of a core"),
            "",
        );
    }
    heartbeat.kill().unwrap();
    heartbeat.wait().unwrap();
}

/// Shows whether a heartbeat's memory grows from tick to tick.
fn ticking_heartbeat(rig: &Rig) {
    let mut heartbeat = start_heartbeat(rig, "--interval-seconds 0 --max-ticks 1000");
    let mut samples = vec![];
    while heartbeat.try_wait().unwrap().is_none() {
        samples.extend(resident_megabytes(&heartbeat));
        sleep(Duration::from_millis(20));
    }
    if samples.is_empty() {
        return;
    }
    let early = samples[samples.len() / 10];
    let late = samples[samples.len() * 19 / 20];
    row(
        "Its memory early and late in 1,000 ticks",
        &format!("{early:.1} MB, {late:.1} MB"),
        "",
    );
}

pub fn hosted() {
    let rig = Rig::new(100, 100);
    time_added_to_a_turn(&rig);
    // With this gate open, a heartbeat has nothing to do.
    rig.run("loopx gate ask Proceed? --blocks-all");
    sleeping_heartbeat(&rig);
    ticking_heartbeat(&rig);
}
