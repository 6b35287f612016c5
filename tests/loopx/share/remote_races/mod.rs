//! Machines that race through one remote, and a remote that is away or whose answers get lost.

mod fetching;
mod heartbeats;
mod lost_answers;
mod offline;
mod winners;

use std::process::{Child, Command};

use crate::support::{Site, string};

const ASK: &str =
    "gate ask 'May I ship?' --command 'echo ran >> ../runs' --readback 'test -s ../runs'";
/// Flags for a host that completes its todo.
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

/// The tip of the state on the remote.
fn published(site: &Site) -> String {
    site.git("-C ../remote.git rev-parse refs/loopx/state")
}

fn published_commits(site: &Site) -> usize {
    site.git("-C ../remote.git rev-list --count refs/loopx/state")
        .parse()
        .unwrap()
}

/// Makes the remote unreachable, until [`come_back`].
fn go_away(site: &Site) {
    site.sh("mv ../remote.git ../away.git");
}

fn come_back(site: &Site) {
    site.sh("mv ../away.git ../remote.git");
}

/// Installs a shim for git, which [`shimmed`] commands use. Each push does its work, then the
/// script `then` runs, and then the connection breaks with no answer.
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

/// Prepares a loopx command that uses the shim of [`lose_answers`], if one is installed.
fn shimmed(site: &Site, who: &str, line: &str) -> Command {
    let mut command = site.command(who, &format!("--json {line}"));
    let path = site.sh("echo \"$PATH\"");
    let shim = site.root.path().join("shim");
    command.env("PATH", format!("{}:{path}", shim.display()));
    command
}

/// A process that a failing test does not leave behind.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A gate whose command the owner approved. The command adds a line to `../runs`.
fn approved(site: &Site) -> String {
    let gate = string(&site.agent("ann", ASK).ok()["gate_id"]);
    site.owner(&format!("gate approve {gate}")).ok();
    gate
}
