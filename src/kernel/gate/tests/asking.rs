//! What can be asked, what a gate blocks, and when it is withdrawn.

use super::{
    Shape, ask, is_gated, plain, status, try_ask, with_command, with_options, with_scope, world,
};
use crate::kernel::GateStatus;
use crate::kernel::gate::{self, Question};
use crate::kernel::testing::{World, agent, clean_code, error_code, globs, owner, parsed};
use crate::kernel::todo;
use crate::kernel::turn::{Release, WorktreeEvidence};
use crate::model::{CommandLine, ErrorCode, GateKind, PermitKind, Text, TodoId, Verdict};

fn drop_todo(world: &mut World, id: TodoId) {
    let release = Release {
        reason: None,
        tried: vec![],
        worktree: WorktreeEvidence::Unreachable,
    };
    let result = world.run(&owner(), |tx| {
        todo::supersede(tx, id, None, &[], &[], &release)
    });
    result.unwrap();
}

#[test]
fn a_gate_carries_one_thing() {
    let invalid = Some(ErrorCode::InvalidInput);
    let lone_readback: Shape = |question| question.readback = Some(parsed("true"));
    let granted_scope: Shape = |question| question.write_scope = globs(&["src/ui/**"]);
    let cases: [(&str, &[Shape], Option<ErrorCode>); 10] = [
        ("only words", &[], None),
        ("options", &[with_options], None),
        ("a command", &[with_command], None),
        (
            "a command and a readback",
            &[with_command, lone_readback],
            None,
        ),
        ("a scope", &[with_scope], None),
        (
            "options and a command",
            &[with_options, with_command],
            invalid,
        ),
        ("options and a scope", &[with_options, with_scope], invalid),
        (
            "a command and a scope",
            &[with_command, with_scope],
            invalid,
        ),
        ("a readback alone", &[lone_readback], invalid),
        ("a scope that the goal has", &[granted_scope], invalid),
    ];
    for (case, shapes, expected) in cases {
        let result = try_ask(&mut world(), &[], |question| {
            for shape in shapes {
                shape(question);
            }
        });
        assert_eq!(error_code(&result), expected, "{case}");
    }
}

#[test]
fn the_same_question_opens_no_second_gate_until_it_is_answered() {
    let mut world = world();
    let first = ask(&mut world, &[], plain);
    let again = try_ask(&mut world, &[], plain).unwrap();
    assert_eq!(again.gate_id, first);
    assert!(!again.created);
    assert!(try_ask(&mut world, &[], with_options).unwrap().created);

    world.answer(first, Verdict::Approved);
    assert!(try_ask(&mut world, &[], plain).unwrap().created);
}

#[test]
fn a_goal_has_at_most_a_hundred_open_gates() {
    let mut world = world();
    for number in 0..100 {
        ask(&mut world, &[], |question| {
            question.text = parsed(&format!("Question {number}"))
        });
    }
    let result = try_ask(&mut world, &[], plain);
    assert_eq!(error_code(&result), Some(ErrorCode::LimitExceeded));
}

#[test]
fn a_closed_todo_cannot_be_blocked() {
    let mut world = world();
    let closed = world.add("Closed");
    drop_todo(&mut world, closed);
    let result = try_ask(&mut world, &[closed], plain);
    assert_eq!(error_code(&result), Some(ErrorCode::TodoClosed));
}

#[test]
fn a_gate_blocks_the_todos_that_it_names_or_else_all() {
    let blocks_all: Shape = |question| question.blocks_all = true;
    let cases: [(&str, Shape, bool); 5] = [
        ("a question", plain, false),
        ("options", with_options, false),
        ("a command", with_command, false),
        ("a scope", with_scope, false),
        ("all work", blocks_all, true),
    ];
    for (case, shape, blocks_others) in cases {
        let mut world = world();
        let named = world.add("Named");
        let other = world.add("Other");
        ask(&mut world, &[named], shape);
        assert!(is_gated(&world, named), "{case}");
        assert_eq!(is_gated(&world, other), blocks_others, "{case}");
    }
}

#[test]
fn a_todo_that_needs_a_wider_scope_is_added_behind_a_gate() {
    let mut world = world();
    let inside = world.add_with("Inside", |new| new.write_scope = globs(&["src/ui/**"]));
    let outside = world.add_with("Outside", |new| {
        new.write_scope = globs(&["src/ui/**", "docs/**"])
    });
    assert!(!is_gated(&world, inside));
    assert!(is_gated(&world, outside));
    let write_scope = globs(&["docs/**"]);
    assert_eq!(
        world.goal().gates[0].kind,
        GateKind::Scope {
            write_scope,
            after_the_fact: false
        }
    );
}

#[test]
fn closing_its_todos_withdraws_only_a_scope_or_a_stall() {
    let write_scope = globs(&["docs/**"]);
    let command = GateKind::Command {
        command: parsed("make deploy"),
        readback: None,
        code: clean_code().at,
        place: None,
    };
    let cases = [
        (
            GateKind::Scope {
                write_scope,
                after_the_fact: false,
            },
            GateStatus::Withdrawn,
        ),
        (GateKind::Stall, GateStatus::Withdrawn),
        (
            GateKind::Question {
                options: vec![],
                missing_work: vec![],
                protected: false,
                access: None,
                broken_check: None,
            },
            GateStatus::Open,
        ),
        (command, GateStatus::Open),
    ];
    for (kind, expected) in cases {
        let mut world = world();
        let first = world.add("First");
        let second = world.add("Second");
        let raised = world.run(&owner(), |tx| {
            Ok(gate::raise(tx, "Go on?", kind.clone(), vec![first, second]))
        });
        let id = raised.unwrap();
        drop_todo(&mut world, first);
        assert_eq!(status(&world, id), GateStatus::Open, "{kind:?}");
        drop_todo(&mut world, second);
        assert_eq!(status(&world, id), expected, "{kind:?}");
    }
}

#[test]
fn a_scope_that_another_gate_grants_is_withdrawn() {
    let mut world = world();
    let narrow = ask(&mut world, &[], |question| {
        question.write_scope = globs(&["docs/api/**"])
    });
    let wide = ask(&mut world, &[], with_scope);
    world.answer(wide, Verdict::Approved);
    assert_eq!(status(&world, narrow), GateStatus::Withdrawn);
}

#[test]
fn a_skipped_command_is_offered_once_and_withdrawn_once_it_is_authorised() {
    let mut world = world();
    let work = world.add("Work");
    let command: CommandLine = parsed("make test");
    for _ in 0..2 {
        let offered = world.run(&agent("ann"), |tx| {
            gate::ask_to_authorise(tx, vec![command.clone()]);
            Ok(())
        });
        offered.unwrap();
    }
    assert_eq!(world.goal().gates.len(), 1);
    assert!(!is_gated(&world, work));
    let id = world.goal().gates[0].id;
    assert_eq!(status(&world, id), GateStatus::Open);

    let permitted = world.run(&owner(), |tx| {
        let digests = vec![command.digest()];
        tx.permit(PermitKind::Commands { digests });
        Ok(())
    });
    permitted.unwrap();
    assert_eq!(status(&world, id), GateStatus::Withdrawn);
}

#[test]
fn asking_as_a_part_of_a_transition_keeps_its_commit_message() {
    let mut world = world();
    let question = Question::from(parsed::<Text>("May I?"));
    let result = world.run(&agent("ann"), |tx| {
        tx.describe("the larger transition");
        gate::insert(tx, &question, Default::default())
    });
    assert!(result.unwrap().created);
    assert_eq!(world.last_edits.message.summary, "the larger transition");
}
