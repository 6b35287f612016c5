//! `loopx demo`, which plays three days of work on one goal.

use crate::support::{Ran, Site};

#[test]
fn the_demo_plays_three_days_from_an_agents_shell() {
    let outside = Site::empty();
    let mut demo = outside.loopx("demo --dir ../played");
    demo.envs([
        ("CLAUDECODE", "1"),
        ("LOOPX_AGENT_ID", "someone"),
        ("LOOPX_SIGNING_KEY", "nonsense"),
        ("GIT_DIR", "/nowhere"),
    ]);
    let played = Ran::of(&mut demo).succeeded();
    let refusals: Vec<&str> = played
        .lines()
        .filter_map(|line| line.trim().strip_prefix("error[")?.split(']').next())
        .collect();
    assert_eq!(
        refusals,
        [
            "evidence_required",
            "throttled",
            "out_of_scope",
            "owner_required",
            "already_executed"
        ]
    );
    assert!(
        !outside.home.join(".config").exists(),
        "the demo brings its own keys"
    );

    let site = outside.at("played/site");
    site.assert_sound();
    let log = site.git("log --reverse --date=format:'%a %H:%M' --format='%ad %an %s' loopx/state");
    let filters = vec![(r"_[0-9a-f]{8}", "")];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!(log);
    });

    let answer = site.should_run("anyone");
    assert_eq!(answer["state"], "terminal_no_followup");
    assert_eq!(answer["should_run"], false);
    let pushed = site.git("ls-remote origin");
    assert_eq!(
        pushed,
        format!("{}\trefs/heads/dark-mode", site.git("rev-parse HEAD~")),
        "only what was approved left"
    );
}
