//! The runner's own time, and what an idle heartbeat holds.

use std::process::Stdio;
use std::time::Duration;

use crate::rig::*;

/// A field of `/proc/PID/FILE`. Only Linux has these.
fn process_fact(pid: u32, file: &str, pick: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    pick(&std::fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?)
}

fn megabytes(pid: u32) -> Option<f64> {
    let resident = |status: &str| {
        status
            .split("VmRSS:")
            .nth(1)?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    };
    process_fact(pid, "status", resident).map(|kilobytes| kilobytes / 1024.0)
}

fn cpu_milliseconds(pid: u32) -> Option<f64> {
    process_fact(pid, "schedstat", |stat| {
        Some(stat.split(' ').next()?.parse::<f64>().ok()? / 1e6)
    })
}

pub fn hosted() {
    let rig = Rig::new(100, 100);
    let host = "sh -c 'echo more >> src/0/0.txt'";
    let [turn, alone] = medians(40, |_| {
        [
            rig.time(&format!("loopx turn run-once --host shell -- {host}")),
            rig.time(host),
        ]
    });
    row(
        "loopx's own time in `turn run-once`",
        &format!("{:.1} ms", turn - alone),
        "",
    );

    rig.run("loopx gate ask Proceed? --blocks-all");
    let start = |flags: &str| {
        rig.command(&format!("loopx heartbeat --host shell {flags} -- true"))
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut idle = start("");
    std::thread::sleep(Duration::from_secs(1));
    let before = cpu_milliseconds(idle.id());
    std::thread::sleep(Duration::from_secs(10));
    if let (Some(before), Some(after), Some(memory)) =
        (before, cpu_milliseconds(idle.id()), megabytes(idle.id()))
    {
        row(
            "A heartbeat asleep at a gate",
            &format!("{memory:.1} MB, {:.3}% of a core", (after - before) / 100.0),
            "",
        );
    }
    idle.kill().and_then(|()| idle.wait()).unwrap();

    let mut ticking = start("--interval-seconds 0 --max-ticks 1000");
    let mut samples = vec![];
    while ticking.try_wait().unwrap().is_none() {
        samples.extend(megabytes(ticking.id()));
        std::thread::sleep(Duration::from_millis(20));
    }
    if let (Some(early), Some(late)) = (
        samples.get(samples.len() / 10),
        samples.get(samples.len() * 19 / 20),
    ) {
        row(
            "Its memory early and late in 1,000 ticks",
            &format!("{early:.1} MB, {late:.1} MB"),
            "",
        );
    }
}
