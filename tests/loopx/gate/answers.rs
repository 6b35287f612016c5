//! Questions for the owner, and what the answers do.

use serde_json::Value;

use crate::support::*;

/// The agent `ann` asks. Returns the gate's id.
pub fn ask(site: &Site, line: &str) -> String {
    string(&site.agent("ann", &format!("gate ask {line}")).ok()["gate_id"])
}

pub fn shown(site: &Site, gate: &str) -> Value {
    site.owner(&format!("gate show {gate}")).ok()["gate"].take()
}

/// A todo, and a question that blocks it.
fn gated(goal_flags: &str) -> (Site, String, String) {
    let site = Site::with_goal(&format!("--write-scope 'src/**' {goal_flags}"));
    let todo = site.add("'Choose colours'");
    let gate = ask(
        &site,
        &format!("'Which palette?' --option Slate --option Ink --blocks {todo}"),
    );
    (site, todo, gate)
}

#[test]
fn a_gate_shows_the_question_the_stake_the_evidence_and_how_to_answer() {
    let site = Site::with_goal("--write-scope 'src/**'");
    let todo = site.add("'Publish the styles'");
    site.agent("ann", "todo claim").ok();
    site.write("src/app.css", "dark\n");
    site.agent(
        "ann",
        "todo update --evidence src/app.css --tried 'A CSS filter'",
    )
    .ok();
    site.commit("Dark");
    let gates = [
        ask(&site, &format!("'May I push?' --blocks {todo} --command 'git push' --readback 'git ls-remote origin'")),
        ask(&site, "'Which palette?' --option Slate --option Ink --blocks-all"),
        ask(&site, "'May I write docs?' --write-scope 'docs/**'"),
        string(
            &site
                .agent("ann", "start-goal --goal-text Tidy --write-scope 'lib/**' --accept true --quota-compute 40%")
                .ok()["gate_id"],
        ),
    ];
    let mut screens = gates
        .each_ref()
        .map(|gate| site.text("owner", &format!("gate show {gate}")))
        .to_vec();
    screens.push(site.text(
        "owner",
        &format!("gate answer {} --option ink --reason Calmer", gates[1]),
    ));
    screens.push(site.text("owner", "gate list"));
    let mut text = screens
        .join("\n----\n")
        .replace(&site.git("rev-parse --short=8 HEAD"), "COMMIT");
    for id in gates.iter().chain([&todo]) {
        text = text.replace(&id[..13], &format!("{}xxxxxxxx", &id[..5]));
    }
    insta::assert_snapshot!(text);
}

#[test]
fn an_answer_is_an_option_by_name_or_number_or_free_words_and_reaches_the_packet() {
    for (reply, told) in [
        ("--option ink", "Ink"),
        ("--option 1", "Slate"),
        ("--text 'Use sepia'", "Use sepia"),
    ] {
        let (site, _, gate) = gated("");
        assert_eq!(
            site.owner(&format!("gate answer {gate} {reply}")).ok()["gate"]["status"],
            "answered"
        );
        assert!(site.text("ann", "todo claim").contains(told), "{reply}");
        site.owner(&format!("gate reject {gate}"))
            .refused("already_answered");
    }
}

#[test]
fn an_answer_that_does_not_fit_its_gate_changes_nothing() {
    let (site, _, gate) = gated("");
    let command = ask(&site, "Run? --command true");
    let tip = site.tip();
    for reply in [
        "answer",
        "approve",
        "answer --option 3",
        "answer --option 0",
        "approve --option 1 --commit HEAD",
    ] {
        site.owner(&format!("gate {reply} {gate}"))
            .refused("invalid_input");
    }
    site.owner(&format!("gate answer {command} --text Maybe"))
        .refused("invalid_input");
    assert_eq!(ask(&site, "Run? --command true"), command);
    assert_eq!(site.tip(), tip);
}

#[test]
fn work_that_a_gate_does_not_block_goes_on() {
    let (site, _, gate) = gated("");
    let stopped = site.should_run("ann");
    assert_eq!(
        (&stopped["should_run"], &stopped["state"]),
        (&false.into(), &"operator_gate".into())
    );
    assert_eq!(
        site.agent("ann", "todo claim").refused("gated")["gate_id"],
        gate
    );
    let side = site.add("'Side work'");
    let bypass = site.should_run("ann");
    assert_eq!(
        (&bypass["safe_bypass_allowed"], &bypass["state"]),
        (&true.into(), &"operator_gate".into())
    );
    assert_eq!(site.agent("ann", "todo claim").ok()["todo_id"], side);
}

#[test]
fn a_holder_that_waits_at_a_gate_keeps_its_place_and_is_not_charged() {
    let site = Site::with_goal("--write-scope 'src/**'");
    let todo = site.add("Restyle");
    let turn = site.agent("ann", "todo claim").ok()["turn_id"].take();
    site.wait_minutes(4);
    let gate = ask(&site, &format!("Sure? --blocks {todo}"));
    site.wait_minutes(600);
    site.owner(&format!("gate approve {gate}")).ok();
    site.agent("bob", &format!("todo claim {todo}"))
        .refused("already_claimed");
    site.wait_minutes(2);
    site.write("src/app.css", "dark\n");
    let settled = site.agent("ann", "todo complete --summary Done").ok();
    assert_eq!((&settled["turn_id"], &settled["slots"]), (&turn, &7.into()));
}

#[test]
fn a_rejection_reaches_the_next_packet_and_only_the_owner_reopens() {
    let (site, todo, gate) = gated("");
    site.add("'Side work'");
    site.owner(&format!(
        "gate reject {gate} --reason 'Keep the brand colours'"
    ))
    .ok();
    assert!(
        site.text("bob", "todo claim")
            .contains("Keep the brand colours")
    );
    let reopen = format!("todo update {todo} --status open");
    site.agent("ann", &reopen).refused("gated");
    site.owner(&reopen).ok();
    assert!(
        site.text("ann", &format!("todo claim {todo}"))
            .contains("Keep the brand colours")
    );
}

#[test]
fn a_relayed_answer_needs_the_owners_leave_and_is_labelled_everywhere() {
    let (site, _, gate) = gated("");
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
    for (relayed, own, status) in [
        ("reject", "answer --option 1", "open"),
        ("answer --option 1", "reject", "blocked"),
    ] {
        let (site, todo, gate) = gated("--allow-relay");
        site.agent("ann", &format!("gate {relayed} {gate} --relayed"))
            .ok();
        assert_eq!(
            site.owner(&format!("gate {own} {gate}")).ok()["gate"]["relayed"],
            false
        );
        assert_eq!(site.todo(&todo)["status"], status);
    }
}

#[test]
fn a_command_cannot_hide_a_part_of_itself_from_the_owner() {
    let site = Site::with_goal("");
    for hiding in ["\r", "\u{1b}[2K", "\u{8}", "\u{202e}", "\u{2066}"] {
        let asked = site
            .agent(
                "ann",
                &format!("gate ask Run? --command 'touch x # {hiding}echo hello'"),
            )
            .json();
        match asked["gate_id"].as_str() {
            Some(gate) => assert!(
                !site
                    .text("owner", &format!("gate show {gate}"))
                    .contains(hiding),
                "{hiding:?}"
            ),
            None => assert_eq!(asked["error_code"], "usage"),
        }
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
        // The owner's answer is moved to where an agent may write, in a history in which it was never given.
        let path = site.git("ls-tree -r --name-only refs/loopx/state goals/g/answers");
        let answer = site.git(&format!("show refs/loopx/state:{path}"));
        site.sh("git update-ref refs/loopx/state refs/loopx/state~; rm -r .git/loopx");
        site.forge(
            Some(&site.key("agent")),
            &[(
                &path.replace("answers/gates", "records/relay"),
                Some(&answer),
            )],
        );
        let gate = shown(&site, &gate);
        assert_eq!(
            (&gate["status"], &gate["relayed"]),
            (&status.into(), &relayed.into())
        );
    }
}
