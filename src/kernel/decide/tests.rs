//! The decision in each situation that a goal can be in, as the agent ann sees it.

use crate::kernel::decide::{Action, RunState, decide};
use crate::kernel::goal::audit::{self, AuditFindings};
use crate::kernel::goal::tests::add_closed_turn;
use crate::kernel::testing::{World, agent, clean_code, error_code, owner, parsed};
use crate::model::{ErrorCode, Goal, NextStep, Noun, Run, RunOutcome, Span, Todo, TodoId};

fn goal_mut(world: &mut World) -> &mut Goal {
    &mut world.state.goals[0].goal
}

fn add_todo(world: &mut World) -> TodoId {
    world.add("Style the header")
}

fn add_todo_that(world: &mut World, set_state: impl FnOnce(&mut Todo)) {
    let id = add_todo(world);
    set_state(world.state.goals[0].todos.edit(id).unwrap());
}

fn add_gated_todo(world: &mut World) {
    let id = world.add("Choose the colours");
    world.ask(&agent("bob"), id);
}

fn add_todo_held_by(world: &mut World, name: &str) -> TodoId {
    let id = add_todo(world);
    world.claim(&agent(name), id).unwrap();
    id
}

fn do_all_work(world: &mut World) {
    let id = add_todo_held_by(world, "bob");
    world.complete(&agent("bob"), id, &["src/a"]).unwrap();
}

/// Does all the work, and holds an audit whose one check has this outcome.
fn hold_audit(world: &mut World, outcome: RunOutcome) {
    goal_mut(world).accept = vec![parsed("make accept")];
    do_all_work(world);
    let findings = AuditFindings {
        original_tests: None,
        test_changes: vec![],
        basis: audit::basis(world.goal()).unwrap(),
        code: clean_code(),
        checks: vec![Run::not_run(parsed("make accept"), outcome)],
        out_of_scope: vec![],
        missing: None,
    };
    let audited = world.run(&owner(), |tx| audit::record(tx, &findings, false));
    audited.unwrap();
}

/// Lowers the limit to one turn, and spends one now.
fn spend_the_budget(world: &mut World) {
    goal_mut(world).quota.turns = Some(1);
    add_closed_turn(&mut world.state.goals[0], world.now);
}

struct Case {
    name: &'static str,
    set_up: fn(&mut World),
    state: RunState,
    action: Action,
    /// Why a claim of the next todo is refused, if it is.
    claim_fails_with: Option<ErrorCode>,
}

fn check(cases: &[Case]) {
    let ann = agent("ann");
    for case in cases {
        let mut world = World::new();
        (case.set_up)(&mut world);
        let decision = decide(&world.board(&ann));
        assert_eq!(decision.state, case.state, "{}", case.name);
        assert_eq!(decision.action, case.action, "{}", case.name);
        let claimed = world.claim(&ann, None);
        assert_eq!(error_code(&claimed), case.claim_fails_with, "{}", case.name);
    }
}

#[test]
fn a_turn_that_may_run_is_of_the_kind_that_its_todo_calls_for() {
    let eligible = |name, action, set_up| Case {
        name,
        set_up,
        state: RunState::Eligible,
        action,
        claim_fails_with: None,
    };
    check(&[
        eligible("no todo yet", Action::Plan, |_| {}),
        eligible("a ready todo", Action::Run, |world| {
            add_todo(world);
        }),
        eligible("its check failed", Action::Repair, |world| {
            add_todo_that(world, |todo| {
                todo.state.last_check = Some(RunOutcome::Failed)
            });
        }),
        eligible("its check timed out", Action::Repair, |world| {
            add_todo_that(world, |todo| {
                todo.state.last_check = Some(RunOutcome::TimedOut)
            });
        }),
        eligible("one strike", Action::Run, |world| {
            add_todo_that(world, |todo| todo.state.strikes = 1);
        }),
        eligible("two strikes and a failed check", Action::Replan, |world| {
            add_todo_that(world, |todo| {
                todo.state.strikes = 2;
                todo.state.last_check = Some(RunOutcome::Failed);
            });
        }),
        eligible("the audit failed", Action::Plan, |world| {
            hold_audit(world, RunOutcome::Failed);
        }),
    ]);
}

#[test]
fn a_gate_stops_only_the_work_that_it_blocks() {
    check(&[
        Case {
            name: "it blocks the only todo",
            set_up: add_gated_todo,
            state: RunState::OperatorGate,
            action: Action::Ask,
            claim_fails_with: Some(ErrorCode::Gated),
        },
        Case {
            name: "another todo is ready",
            set_up: |world| {
                add_gated_todo(world);
                add_todo(world);
            },
            state: RunState::OperatorGate,
            action: Action::Run,
            claim_fails_with: None,
        },
    ]);
}

#[test]
fn a_pause_comes_before_everything_else() {
    let paused = |name, set_up| Case {
        name,
        set_up,
        state: RunState::Paused,
        action: Action::Stop,
        claim_fails_with: Some(ErrorCode::Paused),
    };
    check(&[
        paused("with work ready", |world| {
            add_todo(world);
            goal_mut(world).paused = true;
        }),
        paused("with the budget spent", |world| {
            spend_the_budget(world);
            goal_mut(world).paused = true;
        }),
        paused("when it is finished", |world| {
            hold_audit(world, RunOutcome::Passed);
            goal_mut(world).paused = true;
        }),
        paused("by a share of nothing", |world| {
            goal_mut(world).quota.compute = Some(parsed("0"));
        }),
    ]);
}

#[test]
fn a_spent_budget_is_the_reason_only_when_a_turn_could_run() {
    check(&[
        Case {
            name: "work is ready",
            set_up: |world| {
                add_todo(world);
                spend_the_budget(world);
            },
            state: RunState::Throttled,
            action: Action::Wait,
            claim_fails_with: Some(ErrorCode::Throttled),
        },
        Case {
            name: "it needs a plan",
            set_up: spend_the_budget,
            state: RunState::Throttled,
            action: Action::Wait,
            claim_fails_with: Some(ErrorCode::Throttled),
        },
        Case {
            name: "the audit is due, and needs no budget",
            set_up: |world| {
                do_all_work(world);
                spend_the_budget(world);
            },
            state: RunState::Eligible,
            action: Action::Audit,
            claim_fails_with: Some(ErrorCode::NothingToClaim),
        },
        Case {
            name: "it waits for the owner",
            set_up: |world| {
                add_gated_todo(world);
                spend_the_budget(world);
            },
            state: RunState::OperatorGate,
            action: Action::Ask,
            claim_fails_with: Some(ErrorCode::Gated),
        },
        Case {
            name: "it is finished",
            set_up: |world| {
                hold_audit(world, RunOutcome::Passed);
                spend_the_budget(world);
            },
            state: RunState::Terminal,
            action: Action::Stop,
            claim_fails_with: Some(ErrorCode::GoalFinished),
        },
    ]);
}

#[test]
fn a_wait_names_its_cause_and_the_time_at_which_that_ends() {
    let mut world = World::new();
    let held = add_todo_held_by(&mut world, "bob");
    world.add_with("Style the footer", |new| {
        new.after = vec![held.to_string()];
        new.priority = parsed("P0");
    });
    let ann = agent("ann");
    let decision = decide(&world.board(&ann));
    assert_eq!(decision.state, RunState::Waiting);
    assert!(decision.reason.ends_with("is held by bob"), "{decision:?}");
    assert_eq!(decision.wake_at, Some(world.now + Span::minutes(45)));
    assert_eq!(decision.next.step, NextStep::List(Noun::Todo));
}

#[test]
fn a_throttled_goal_names_the_todo_that_waits_and_when_it_may_start() {
    let mut world = World::new();
    let id = add_todo(&mut world);
    spend_the_budget(&mut world);
    let ann = agent("ann");
    let decision = decide(&world.board(&ann));
    assert_eq!(decision.todo.unwrap().id, id);
    assert_eq!(decision.wake_at, Some(world.now + Span::hours(24)));
    assert_eq!(decision.next.step, NextStep::QuotaStatus);
}

#[test]
fn a_caller_with_an_open_turn_is_sent_back_to_it_even_when_throttled() {
    for (turns, expected) in [(100, RunState::Eligible), (1, RunState::Throttled)] {
        let mut world = World::with_goal(|goal| goal.quota.turns = Some(turns));
        let held = add_todo_held_by(&mut world, "ann");
        world.add_with("Fix the outage", |new| new.priority = parsed("P0"));
        let ann = agent("ann");
        let decision = decide(&world.board(&ann));
        assert_eq!(decision.state, expected);
        assert_eq!(decision.todo.unwrap().id, held, "{expected}");
        assert_eq!(decision.next.step, NextStep::Complete(held), "{expected}");
    }
}
