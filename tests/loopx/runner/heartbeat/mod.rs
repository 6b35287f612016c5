//! The heartbeat with scripted hosts. Under the test clock its sleep takes no time, so
//! `--max-ticks` bounds a run.

mod failures;
mod goals_check;
mod outages;
mod real_clock;
mod scheduling;
mod week;

use crate::support::{Ran, Site, each};

const WRITABLE: &str = "--write-scope 'src/**'";
/// A host's script that does enough to complete its todo.
const WORKS: &str = "echo $LOOPX_TODO_ID > src/$LOOPX_TODO_ID; echo Wrote it";

/// A host that notes each call in `../calls`, and its input in `../packet`. Returns the flags that
/// name it.
pub fn host(site: &Site, kind: &str, script: &str) -> String {
    site.write("../calls", "");
    site.write(
        "../host.sh",
        format!("echo $LOOPX_GOAL_ID $LOOPX_TODO_ID >> ../calls\ncat > ../packet\n{script}\n"),
    );
    format!("--host {kind} -- sh ../host.sh")
}

/// The goal and the todo of each call to [`host`].
pub fn calls(site: &Site) -> Vec<String> {
    site.read("../calls").lines().map(str::to_owned).collect()
}

/// Runs the heartbeat as the owner. Its events are on stderr.
pub fn beat(site: &Site, flags: &str) -> Ran {
    site.owner(&format!("heartbeat {flags}"))
}

/// Makes the heartbeat note the event of each notice in `../told`.
const TELL: &str = "--notify-command 'echo $LOOPX_EVENT >> ../told'";

fn told(site: &Site) -> Vec<String> {
    let text = std::fs::read_to_string(site.dir.join("../told")).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

/// How long the heartbeat said that it would wait, each time that the host failed.
fn pauses(ran: &Ran) -> Vec<&str> {
    let lines = ran.stderr.lines();
    lines
        .filter_map(|line| Some(line.split_once("trying the host again in ")?.1))
        .collect()
}

fn gates(site: &Site) -> Vec<String> {
    each(&site.owner("gate list").ok()["gates"], "gate_id")
}
