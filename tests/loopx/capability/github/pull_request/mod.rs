//! The goal flag `--pull-request`, with a scripted host.

mod feedback;
mod publishing;
mod starting;

use serde_json::Value;

use super::issue_fix::reply;
use super::mock::Hub;
use crate::runner::heartbeat::beat;
use crate::support::{Site, string};

const START: &str = "start-goal -g dark --goal-text \"Add dark mode. It's overdue\" \
                     --write-scope '**' --branch dark --pull-request";
const ACCEPT: &str = "--accept 'grep -q dark src/app.css'";
/// A host that plans one todo, approves what it reviews, and adds a line for most other todos.
const HOST: &str = r#"
cat > "$ROOT/packet"
echo turn >> "$ROOT/calls"
if grep -q 'Review of todo' "$ROOT/packet"; then echo Fine; echo 'VERDICT: approve'; exit; fi
case $(grep '^Todo:' "$ROOT/packet") in
*"Plan the work"*) echo "- [ ] Darken it, try $(wc -c < "$ROOT/packet")";;
*Weaken*) echo true > tests/check.sh; echo Did it;;
*) rm -f broken; echo dark >> src/app.css; echo Did it;;
esac
"#;

/// An hour later, the heartbeat runs until it is idle, which must take this many turns. Returns what
/// it reported.
#[track_caller]
fn run(site: &Site, turns: usize) -> String {
    let root = site.root.path().display();
    site.wait_minutes(60);
    site.write("../calls", "");
    site.write("../host.sh", format!("ROOT={root}\n{HOST}"));
    let flags = format!("--until-idle --max-turns 6 --host shell -- sh {root}/host.sh");
    let ran = beat(site, &flags);
    ran.ok();
    assert_eq!(
        site.read("../calls").lines().count(),
        turns,
        "{}",
        ran.stderr
    );
    ran.stderr
}

/// A goal with these further flags and one todo, on which the heartbeat has worked.
fn worked(flags: &str) -> Hub {
    let hub = Hub::new().with_address();
    hub.site.owner(&format!("{START} {flags}")).ok();
    hub.site.add("'Darken it'");
    run(&hub.site, 1);
    hub
}

/// Pull request 100 is open.
fn published(flags: &str) -> Hub {
    let hub = worked(&format!("{ACCEPT} {flags}"));
    approve(&hub, "open a pull request");
    hub
}

/// Approves the one open gate, after which the branch must be on the remote.
#[track_caller]
fn approve(hub: &Hub, words: &str) {
    reply(&hub.site, words, "approve");
    run(&hub.site, 0);
    assert_eq!(pushed(hub), tip(hub));
}

fn tip(hub: &Hub) -> String {
    hub.site.git("rev-parse dark")
}

/// The commit of the branch on the remote, or nothing if it has not been pushed.
fn pushed(hub: &Hub) -> String {
    let listing = hub.site.git("ls-remote origin refs/heads/dark");
    listing.chars().take(40).collect()
}

fn description(hub: &Hub) -> String {
    string(&hub.world().paths["/pulls/100"]["body"])
}

/// What `status` says of the pull request.
fn standing(site: &Site) -> Value {
    site.owner("status").ok()["goals"][0]["branch"]["pull_request"].take()
}
