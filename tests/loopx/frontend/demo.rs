//! `loopx demo`, which plays a night of three workers on one goal's branch.

use crate::support::{Ran, Site};

#[test]
fn the_demo_ends_on_one_green_branch_even_from_an_agents_shell() {
    let outside = Site::empty();
    let mut demo = outside.loopx("demo --dir \"../the owner's demo\"");
    demo.envs([
        ("CLAUDECODE", "1"),
        ("LOOPX_AGENT_ID", "someone"),
        ("LOOPX_SIGNING_KEY", "nonsense"),
        ("LOOPX_WORKTREES", "/nowhere"),
        ("GIT_DIR", "/nowhere"),
    ]);
    let played = Ran::of(&mut demo).succeeded();
    let refusals: Vec<&str> = played
        .lines()
        .filter_map(|line| line.trim().strip_prefix("error[")?.split(']').next())
        .collect();
    assert_eq!(refusals, ["owner_required", "already_executed"]);
    assert!(played.contains("<<<<<<< "), "{played}");
    assert_eq!(
        outside.sh("ls -A ~"),
        ".gitconfig",
        "it brings its own home"
    );

    let site = outside.at("the owner's demo/site");
    site.assert_sound();
    // Which worker takes a turn, and which of three claims first, is up to the machine.
    let steps = site.git(
        "log --reverse --format=%s --invert-grep -E '--grep=^Loopx-Op: (claim|renew)' loopx/state",
    );
    insta::with_settings!({ filters => vec![(r"_[0-9a-f]{8}", "")] }, {
        insta::assert_snapshot!("steps", steps);
    });
    assert_eq!(site.should_run("anyone")["state"], "terminal_no_followup");
    site.agent("reviewer", "review-packet --check").ok();

    assert_eq!(
        site.git("log --reverse --format=%s main..dark-mode"),
        "Move the colours into variables\nAdd the dark colours\nDim the images\nColour the links"
    );
    let styles = site.git("show dark-mode:src/app.css");
    assert!(
        styles.contains("--bg: #111") && styles.contains("opacity") && !styles.contains("<<<"),
        "{styles}"
    );
    site.sh("git clone -q . ../verify; cd ../verify
         for commit in $(git rev-list main..origin/dark-mode); do
             git checkout -q $commit; git diff --quiet main -- check.sh; sh check.sh
         done");
    assert_eq!(
        site.git("ls-remote origin dark-mode"),
        format!("{}\trefs/heads/dark-mode", site.git("rev-parse dark-mode"))
    );

    assert_eq!(
        site.git("status --short --branch"),
        "## main\n M src/app.css"
    );
    assert!(site.read("src/app.css").contains("#333"));
    assert_eq!(site.git("worktree list").lines().count(), 1);
}
