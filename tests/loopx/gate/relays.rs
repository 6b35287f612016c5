//! Answers that an agent passes on from the owner, with `--relayed`.

use super::answers::{Gated, gated};
use crate::support::{Site, ask, shown};

#[test]
fn a_relayed_answer_needs_the_owners_permission_and_is_labelled_everywhere() {
    let Gated { site, gate, .. } = gated("");
    let relay = format!("gate answer {gate} --option Ink --relayed");
    site.agent("ann", &relay).refused("owner_required");
    site.owner("configure-goal --allow-relay").ok();
    assert_eq!(site.agent("ann", &relay).ok()["gate"]["relayed"], true);
    for line in [
        &format!("gate show {gate}"),
        "gate list",
        "history",
        "todo claim",
    ] {
        assert!(site.text("ann", line).contains("(relayed)"), "{line}");
    }
    site.assert_sound();
}

#[test]
fn the_owner_overrules_a_relayed_answer_either_way() {
    for (relayed, overruling, status) in [
        ("reject", "answer --option 1", "open"),
        ("answer --option 1", "reject", "blocked"),
    ] {
        let Gated { site, todo, gate } = gated("--allow-relay");
        site.agent("ann", &format!("gate {relayed} {gate} --relayed"))
            .ok();
        assert_eq!(
            site.owner(&format!("gate {overruling} {gate}")).ok()["gate"]["relayed"],
            false
        );
        assert_eq!(site.todo(&todo)["status"], status);
    }
}

#[test]
fn a_relay_written_by_hand_is_labelled_and_grants_no_scope() {
    for (stake, status, relayed) in [
        ("", "approved", true),
        ("--write-scope 'docs/**'", "open", false),
    ] {
        let site = Site::with_goal("--allow-relay");
        let gate = ask(&site, &format!("Docs? {stake}"));
        site.owner(&format!("gate approve {gate}")).ok();
        // The owner's answer is moved to where an agent may write, in a history in which it was
        // never given.
        let path = site.git("ls-tree -r --name-only refs/loopx/state goals/g/answers");
        let answer = site.git(&format!("show refs/loopx/state:{path}"));
        site.sh("git update-ref refs/loopx/state refs/loopx/state~; rm -r .git/loopx");
        site.forge_as_agent(&path.replace("answers/gates", "records/relay"), &answer);
        let gate = shown(&site, &gate);
        assert_eq!(gate["status"], status);
        assert_eq!(gate["relayed"], relayed);
    }
}

#[test]
fn an_answer_is_given_once_and_relayed_only_when_it_says_so() {
    let site = Site::with_goal("--allow-relay");
    let question = ask(&site, "Q");
    site.agent("ann", &format!("gate approve {question}"))
        .refused("owner_required");
    site.agent("ann", &format!("gate approve {question} --relayed"))
        .ok();
    site.agent("ann", &format!("gate reject {question} --relayed"))
        .refused("already_answered");

    let command = ask(&site, "Run --command true");
    site.owner(&format!("gate approve {command}")).ok();
    site.owner(&format!("gate approve {command}"))
        .refused("already_answered");
}
