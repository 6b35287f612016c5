//! A goal with the branch `work`, and a stand-in agent for it.
//!
//! The agent runs its todo's text as a line of shell. It resolves a conflict by keeping both sides,
//! and runs `$ROOT/repair` if its work was red on the branch. `meet NAME N` waits until N agents
//! have come to that name, which makes turns overlap whatever the machine's speed.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{Ran, Site, string};

const AGENT: &str = r#"
packet=$(cat)
printf '%s\n' "$packet" > "$ROOT/packets/$LOOPX_TURN_ID"
todo=$(printf '%s\n' "$packet" | sed -n 's/^Todo: //p' | head -n 1)
echo "$LOOPX_AGENT_ID $todo" >> "$ROOT/calls"

meet() {
    mkdir -p "$ROOT/met/$1"
    touch "$ROOT/met/$1/$LOOPX_TODO_ID"
    await "[ \$(ls $ROOT/met/$1 | wc -l) -ge $2 ]"
}
await() {
    for _ in $(seq 3000); do eval "$1" && return; sleep 0.02; done
    exit 1
}

case $packet in
*"Resolve the conflicts in"*)
    [ -e "$ROOT/resolve" ] && exec sh -e "$ROOT/resolve"
    for file in $(grep -rl '^<<<<<<< ' src); do
        sed -i '/^<<<<<<< /d; /^=======$/d; /^>>>>>>> /d' "$file"
    done ;;
*"fails the checks when"* | *"has made the merge"*) sh -e "$ROOT/repair" || exit 1 ;;
*) set -e; eval "$todo" ;;
esac
echo Did it
"#;

/// It passes if each name in a `src/*.uses` is in `src/names`, and no file says `broken`.
const CHECK: &str = r#"
echo "$PWD" >> "$ROOT/checks"
for name in $(cat src/*.uses 2>/dev/null); do
    grep -qx "$name" src/names || { echo "unknown name: $name"; exit 1; }
done
! grep -rq broken src
"#;

pub const GOAL: &str = "--branch work --write-scope 'src/**' \
    --validation-command 'sh tests/check.sh' --accept 'sh tests/check.sh'";

/// A repository on `main`, with no goal yet.
pub fn project() -> Site {
    let mut site = Site::new();
    let root = site.root.path().display().to_string();
    site.vars.push(("ROOT", root));
    site.write("tests/check.sh", CHECK);
    site.write("src/names", "old\n");
    site.write("src/list", "first\n");
    site.write(".gitignore", "/deps\n.env\n");
    site.commit("Add the check");
    site.write("../agent", AGENT);
    site.write("../calls", "");
    site.write("../checks", "");
    site.sh("mkdir ../packets");
    site
}

/// The project with the goal `g`, started with these further flags.
pub fn with_goal(flags: &str) -> Site {
    let site = project();
    start_goal(&site, flags);
    site
}

pub fn start_goal(site: &Site, flags: &str) -> Value {
    site.owner(&format!("start-goal -g g --goal-text Work {GOAL} {flags}"))
        .ok()
}

/// Adds a todo whose text is this line of shell.
pub fn add(site: &Site, line: &str, flags: &str) -> String {
    site.add(&format!("{} {flags}", shlex::try_quote(line).unwrap()))
}

pub fn host(site: &Site) -> String {
    format!("--host shell -- sh {}/agent", site.root.path().display())
}

/// Prepares a heartbeat with the stand-in agent.
pub fn heartbeat_command(site: &Site, flags: &str) -> Command {
    site.loopx(&format!("--json heartbeat {flags} {}", host(site)))
}

/// Runs a heartbeat until it is idle.
pub fn night(site: &Site, workers: u32) -> Ran {
    Ran::of(&mut heartbeat_command(
        site,
        &format!("--until-idle --workers {workers}"),
    ))
}

pub fn run_once_command(site: &Site) -> Command {
    site.loopx(&format!("--json turn run-once {}", host(site)))
}

pub fn run_once(site: &Site) -> Ran {
    Ran::of(&mut run_once_command(site))
}

/// One line for each time that the agent was started: its name, and its todo.
pub fn calls(site: &Site) -> Vec<String> {
    site.read("../calls").lines().map(str::to_owned).collect()
}

/// All the packets that the agent was given.
pub fn packets(site: &Site) -> String {
    site.sh("cat ../packets/*")
}

/// A file as the branch has it.
pub fn on_branch(site: &Site, path: &str) -> String {
    site.git(&format!("show work:{path}"))
}

/// How many commits the branch adds to `main`, without those that were merged in.
pub fn landed(site: &Site) -> usize {
    site.git("rev-list --count --first-parent main..work")
        .parse()
        .unwrap()
}

pub fn status_of(site: &Site, todo: &str) -> String {
    string(&site.todo(todo)["status"])
}

/// The folders of the pooled worktrees.
pub fn worktrees(site: &Site) -> Vec<PathBuf> {
    let listing = site.git("worktree list --porcelain");
    let folders = listing
        .lines()
        .filter_map(|line| line.strip_prefix("worktree "));
    folders
        .filter(|it| it.contains("loopx/worktrees"))
        .map(PathBuf::from)
        .collect()
}

/// Runs the check on every commit that a revision adds to `main`.
#[track_caller]
pub fn assert_each_commit_is_green(site: &Site, revision: &str) {
    site.sh(&format!(
        "rm -rf ../verify; git clone -q --shared . ../verify
         for commit in $(git rev-list --first-parent main..{revision}); do
             (cd ../verify; git checkout -q $commit; sh tests/check.sh)
         done"
    ));
}

#[track_caller]
pub fn assert_finished(ran: &Ran) {
    assert_eq!(ran.ok()["state"], "terminal_no_followup", "{ran:#?}");
}

/// Commits to the branch as its owner would, without having it checked out afterwards.
pub fn commit_on_branch(site: &Site, script: &str) {
    site.sh(&format!(
        "git switch -q work; {script}; git add -A; git commit -q -m 'By the owner'; git switch -q main"
    ));
}

/// Runs the command that a refusal or `status` suggests, as the owner.
pub fn follow(site: &Site, hint: &Value) -> String {
    site.sh(&format!("export LOOPX_AS_OWNER=1; {}", string(hint)))
}
