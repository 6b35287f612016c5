//! Which terms of an agent's proposal hold, before and after the owner has spoken.

use crate::kernel::goal::quota::PROVISIONAL_TURNS;
use crate::kernel::goal::terms::{granted, restrained};
use crate::kernel::testing::{globs, parsed};
use crate::model::{Goal, Quota, Span, Terms, Time};

fn blank() -> Goal {
    Goal::new(
        parsed("g"),
        parsed("Restyle"),
        parsed("ann"),
        Time::default(),
    )
}

fn proposal() -> Terms {
    Terms {
        objective: Some(parsed("Restyle")),
        non_goals: Some(vec![parsed("No new fonts")]),
        write_scope: Some(globs(&["src/**"])),
        protect: Some(globs(&["tests/**"])),
        protect_existing: Some(globs(&["spec/**"])),
        validation_command: Some(vec![parsed("make test")]),
        accept: Some(vec![parsed("true")]),
        criteria: Some(vec![parsed("It looks right")]),
        review: Some(true),
        test_files: Some(globs(&["checks/**"])),
        check_timeout: Some(Span::hours(2)),
        allow_commands: Some(vec![parsed("sh")]),
        guard_commands: Some(vec![parsed("make deploy")]),
        notify_command: Some(vec![parsed("notify-send")]),
        allow_relay: Some(true),
        commit_turns: Some(true),
        no_snapshots: Some(true),
        access: Some(parsed("full")),
        branch: Some(parsed("restyle")),
        base: Some(parsed("main")),
        worktree_setup: Some(vec![parsed("make deps")]),
        push_branch: Some(vec![parsed("origin")]),
        pull_request: Some(true),
        quota: Quota {
            turns: Some(500),
            ..Quota::default()
        },
        workflow: None,
    }
}

#[test]
fn only_the_terms_that_restrain_an_agent_hold_before_the_grant() {
    let mut expected = blank();
    expected.provisional = true;
    expected.non_goals = vec![parsed("No new fonts")];
    expected.protect = globs(&["tests/**"]);
    expected.protect_existing = globs(&["spec/**"]);
    expected.validation_command = Some(parsed("make test"));
    expected.criteria = vec![parsed("It looks right")];
    expected.guard_commands = vec![parsed("make deploy")];
    expected.quota.turns = Some(PROVISIONAL_TURNS);
    assert_eq!(restrained(&proposal(), &blank()), expected);
}

#[test]
fn granting_a_proposal_gives_all_that_it_asked_for() {
    let provisional = restrained(&proposal(), &blank());
    let goal = granted(&proposal(), &provisional, |_, _| None).unwrap();
    assert_eq!(goal, proposal().applied_to(&blank()));
}

#[test]
fn other_terms_from_the_owner_do_not_adopt_the_agents_check() {
    let provisional = restrained(&proposal(), &blank());
    let owners = Terms {
        write_scope: Some(globs(&["docs/**"])),
        ..Terms::default()
    };
    let goal = granted(&owners, &provisional, |_, _| None).unwrap();
    assert!(!goal.provisional);
    assert_eq!(goal.validation_command, None);
    assert_eq!(goal.quota, Quota::default());
    assert_eq!(goal.protect, globs(&["tests/**"]));
}
