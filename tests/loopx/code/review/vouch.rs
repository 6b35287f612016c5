//! `vouch`: the owner accounts for commits that no turn made.

use serde_json::json;

use super::{branched, check, commit_outside_a_turn, follow, on_main, strict, turn};
use crate::support::{assert_mentions, string};

#[test]
fn the_hint_vouches_for_the_owners_commit_and_that_outlasts_a_rebase_and_a_squash() {
    let site = branched("--validation-command true");
    turn(&site, "sed -i s/^1$/one/ src/list");
    let typo = commit_outside_a_turn(&site, "sed -i s/^5$/five/ src/list; echo x >> README.md");
    turn(&site, "sed -i s/^2$/two/ src/list");
    let refused = check(&site).refused("uncovered_changes");
    assert_mentions(
        &refused["hint"],
        &format!("loopx vouch {} --reason", &typo[..8]),
    );
    site.agent("a", "vouch HEAD~ --reason Mine")
        .refused("owner_required");

    follow(&site, &strict(&site).refused("uncovered_changes")["hint"]);
    assert_eq!(strict(&site).ok()["doubts"], json!([]));
    assert_eq!(
        site.owner("vouch HEAD~2..HEAD~ --reason Again").ok()["changed"],
        false
    );

    on_main(&site, "sed -i s/^12$/twelve/ src/list");
    site.sh("git rebase -q main; git reset -q --soft main; git commit -q -m Squashed");
    let found = check(&site).ok();
    assert_eq!(found["vouches"][0]["commits"], json!([typo]));
    assert_mentions(
        &found["packet"],
        "(`README.md`, `src/list`): Why it is in order",
    );

    commit_outside_a_turn(&site, "echo y >> README.md");
    check(&site).refused("uncovered_changes");
    site.assert_sound();
}

#[test]
fn the_owner_can_vouch_for_taking_work_back() {
    let site = branched("--validation-command true");
    turn(&site, "echo a > src/a; echo b > src/b");
    commit_outside_a_turn(&site, "rm src/b");
    turn(&site, "echo c > src/c");
    check(&site).refused("uncovered_changes");
    site.owner("vouch HEAD~ --reason 'Not needed'").ok();
    assert_eq!(strict(&site).ok()["doubts"], json!([]));
}

#[test]
fn a_line_that_the_owner_left_for_a_turn_to_commit_is_laid_at_that_commit() {
    let site = branched("");
    site.sh("sed -i s/^5$/five/ src/list");
    turn(&site, "sed -i s/^1$/one/ src/list");
    let mixed = site.git("rev-parse HEAD");
    turn(&site, "sed -i s/^2$/two/ src/list");
    let refused = check(&site).refused("uncovered_changes");
    assert_eq!(refused["uncovered"][0]["commits"], json!([mixed]));
}

#[test]
fn what_names_no_commit_is_refused() {
    let site = branched("");
    let tip = site.tip();
    for (revision, code) in [
        ("nope", "not_found"),
        ("main..nope", "not_found"),
        ("HEAD..HEAD~", "invalid_input"),
    ] {
        let refusal = site
            .owner(&format!("vouch {revision} --reason Mine"))
            .refused(code);
        site.sh(&string(&refusal["hint"]));
    }
    site.owner("vouch HEAD").refused("usage");
    assert_eq!(site.tip(), tip);
}
