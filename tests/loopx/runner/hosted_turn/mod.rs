//! One hosted turn with scripted hosts: its results, its proposals, and what is left after a kill.

mod budget;
mod code;
mod commits;
mod interruptions;
mod proposals;
mod results;
mod watching;

use std::fs;
use std::process::{Child, Command};

use serde_json::Value;

use crate::support::{Ran, Site, string, until};

/// A host's script that makes the goal's check pass.
pub const WORK: &str = "echo dark >> src/app.css";
/// The check adds a line to `checks` in the home each time that it runs.
const CHECKED: &str =
    "--write-scope 'src/**' --validation-command 'echo >> \"$HOME/checks\"; sh tests/check.sh'";

/// A writable goal with a check and these further flags, and its one todo.
pub fn ready(flags: &str) -> (Site, String) {
    let site = Site::with_goal(&format!("{CHECKED} {flags}"));
    let id = site.add("'Add the colours'");
    (site, id)
}

/// `turn run-once` with a host that counts its calls, keeps its input, and runs this script.
pub fn hosted(site: &Site, flags: &str, script: &str) -> Command {
    let file = site.home.join("host.sh");
    fs::write(
        &file,
        format!("echo >> \"$HOME/calls\"; cat > \"$HOME/input\"\n{script}\n"),
    )
    .unwrap();
    site.loopx(&format!(
        "--json turn run-once {flags} -- sh {}",
        file.display()
    ))
}

/// Runs one turn with a `shell` host, whose result is its exit code and its text.
pub fn shell(site: &Site, script: &str) -> Ran {
    Ran::of(&mut hosted(site, "--host shell", script))
}

/// Starts a turn, and waits until its host has run the script. The host then waits for `go` in the home.
pub fn under_way(site: &Site, flags: &str, script: &str) -> Child {
    let waits = "touch \"$HOME/waiting\"; until test -e \"$HOME/go\"; do sleep 0.02; done";
    let runner = hosted(site, flags, &format!("{script}\n{waits}"))
        .spawn()
        .unwrap();
    until(|| site.home.join("waiting").exists());
    runner
}

pub fn ended(runner: Child) -> Ran {
    runner.wait_with_output().unwrap().into()
}

/// A script that prints this JSON.
pub fn says(result: &Value) -> String {
    format!("cat <<'END'\n{result}\nEND")
}

/// Runs one turn with a `generic-cli` host, which runs the script `work` and gives this result.
fn generic(site: &Site, work: &str, result: Value) -> Ran {
    Ran::of(&mut hosted(
        site,
        "--host generic-cli",
        &format!("{work}\n{}", says(&result)),
    ))
}

/// A file that a host or a check wrote in the home, or nothing if there is none.
pub fn kept(site: &Site, name: &str) -> String {
    fs::read_to_string(site.home.join(name)).unwrap_or_default()
}

fn lines_in(site: &Site, name: &str) -> usize {
    kept(site, name).lines().count()
}

/// How often the check has run, beside the runner's try before its first turn.
fn checks_run(site: &Site) -> usize {
    lines_in(site, "checks") - 1
}

pub fn quota(site: &Site) -> Value {
    site.owner("quota status").ok()["quota"].take()
}

pub fn strikes(site: &Site, id: &str) -> u64 {
    site.todo(id)["strikes"].as_u64().unwrap_or(0)
}

/// The packet that the next turn would get.
fn packet(site: &Site) -> String {
    let plan = Ran::of(&mut site.loopx("--json turn plan")).ok();
    string(&plan["packet"])
}
