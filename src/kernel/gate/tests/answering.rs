//! Who may answer a gate, and what the answer changes.

use super::{
    Shape, ask, is_gated, plain, relayed, status, try_answer, with_command, with_options,
    with_scope, world,
};
use crate::kernel::GateStatus;
use crate::kernel::gate::Question;
use crate::kernel::gate::{self, GateReply};
use crate::kernel::testing::{World, agent, error_code, globs, owner, parsed, reply};
use crate::kernel::todo::{self, TodoChange};
use crate::model::Verdict::{Answered, Approved, Rejected};
use crate::model::{Answer, ErrorCode, GateId, GateKind, Span, Status};

fn counting_answer(world: &World, id: GateId) -> &Answer {
    world.goal().answer(world.goal().gate(id).unwrap()).unwrap()
}

#[test]
fn an_agent_answers_only_by_relaying_a_question_or_a_command() {
    let needs_owner = Some(ErrorCode::OwnerRequired);
    let cases: [(&str, Shape, GateReply, Option<ErrorCode>); 4] = [
        ("in its own name", plain, reply(Approved), needs_owner),
        ("a relayed question", plain, relayed(Approved), None),
        ("a relayed command", with_command, relayed(Approved), None),
        (
            "a relayed scope",
            with_scope,
            relayed(Approved),
            needs_owner,
        ),
    ];
    for (case, shape, reply, expected) in cases {
        let mut world = world();
        let id = ask(&mut world, &[], shape);
        let result = try_answer(&mut world, &agent("ann"), id, &reply);
        assert_eq!(error_code(&result), expected, "{case}");
    }
}

#[test]
fn a_relayed_answer_counts_only_while_the_goal_allows_relaying() {
    let mut world = world();
    let id = ask(&mut world, &[], plain);
    try_answer(&mut world, &agent("ann"), id, &relayed(Approved)).unwrap();
    assert_eq!(status(&world, id), GateStatus::Approved);

    world.state.goals[0].goal.allow_relay = false;
    assert_eq!(status(&world, id), GateStatus::Open);
    let result = try_answer(&mut world, &agent("ann"), id, &relayed(Approved));
    assert_eq!(error_code(&result), Some(ErrorCode::OwnerRequired));
}

#[test]
fn an_answer_is_relayed_if_it_says_so_and_the_gate_can_be_relayed() {
    let cases: [(&str, Shape, GateReply, bool); 3] = [
        ("in person", plain, reply(Approved), false),
        ("a relayed question", plain, relayed(Approved), true),
        ("a relayed scope", with_scope, relayed(Approved), false),
    ];
    for (case, shape, reply, is_relayed) in cases {
        let mut world = world();
        let id = ask(&mut world, &[], shape);
        let result = world.run(&owner(), |tx| {
            tx.require_owner("do something else first")?;
            gate::answer(tx, id, &reply)
        });
        result.unwrap();
        assert_eq!(counting_answer(&world, id).relayed, is_relayed, "{case}");
    }
}

#[test]
fn an_answer_is_final_unless_it_was_relayed_or_approved_a_command_yet_to_start() {
    let stands = Some(ErrorCode::AlreadyAnswered);
    let cases: [(Shape, GateReply, GateReply, Option<ErrorCode>); 8] = [
        (plain, reply(Approved), reply(Rejected), stands),
        (plain, reply(Rejected), reply(Approved), stands),
        (plain, relayed(Approved), relayed(Rejected), stands),
        (plain, relayed(Approved), reply(Rejected), None),
        (plain, relayed(Rejected), reply(Approved), None),
        (with_command, reply(Approved), reply(Rejected), None),
        (with_command, reply(Approved), reply(Approved), stands),
        (with_command, reply(Approved), relayed(Rejected), stands),
    ];
    for (shape, first, second, expected) in cases {
        let case = format!("{first:?}, then {second:?}");
        let mut world = world();
        let id = ask(&mut world, &[], shape);
        try_answer(&mut world, &owner(), id, &first).unwrap();
        let result = try_answer(&mut world, &owner(), id, &second);
        assert_eq!(error_code(&result), expected, "{case}");
        let winner = if result.is_ok() { second } else { first };
        assert_eq!(
            counting_answer(&world, id).verdict,
            winner.verdict,
            "{case}"
        );
    }
}

#[test]
fn an_option_is_chosen_by_its_text_or_its_number() {
    let cases = [
        ("Blue", Some("Blue")),
        ("bLUE", Some("Blue")),
        ("1", Some("Red")),
        ("2", Some("Blue")),
        ("0", None),
        ("3", None),
        ("Green", None),
    ];
    for (given, expected) in cases {
        let mut world = world();
        let id = ask(&mut world, &[], with_options);
        let mut choice = reply(Answered);
        choice.option = Some(parsed(given));
        let result = try_answer(&mut world, &owner(), id, &choice);
        if expected.is_some() {
            assert_eq!(
                counting_answer(&world, id).option.as_deref(),
                expected,
                "{given}"
            );
        } else {
            assert_eq!(
                error_code(&result),
                Some(ErrorCode::InvalidInput),
                "{given}"
            );
        }
    }
}

#[test]
fn a_bare_verdict_must_settle_the_question() {
    let invalid = Some(ErrorCode::InvalidInput);
    let cases: [(&str, Shape, _, _); 5] = [
        ("yes to a question", plain, Approved, None),
        ("an answer with no words", plain, Answered, invalid),
        ("yes to a choice", with_options, Approved, invalid),
        ("no to a choice", with_options, Rejected, None),
        (
            "neither yes nor no to a command",
            with_command,
            Answered,
            invalid,
        ),
    ];
    for (case, shape, verdict, expected) in cases {
        let mut world = world();
        let id = ask(&mut world, &[], shape);
        let result = try_answer(&mut world, &owner(), id, &reply(verdict));
        assert_eq!(error_code(&result), expected, "{case}");
    }
}

#[test]
fn approving_a_scope_widens_the_goal_and_the_blocked_todos_that_need_it() {
    let mut world = world();
    let follows_goal = world.add("Follows the goal");
    let narrow = world.add_with("Narrow", |new| new.write_scope = globs(&["src/ui/**"]));
    let read_only = world.add_with("Read-only", |new| new.read_only = true);
    let id = ask(&mut world, &[follows_goal, narrow, read_only], with_scope);
    world.answer(id, Approved);

    let cases = [
        (follows_goal, globs(&["src/**", "docs/**"])),
        (narrow, globs(&["src/ui/**", "docs/**"])),
        (read_only, globs(&["docs/**"])),
    ];
    for (id, expected) in cases {
        let todo = world.todo(id);
        assert_eq!(world.goal().scope_of(todo), expected, "{}", todo.spec.text);
        assert!(!is_gated(&world, id), "{}", todo.spec.text);
    }
}

#[test]
fn approving_a_stall_clears_the_strikes() {
    let mut world = world();
    let stuck = world.add("Stuck");
    let raised = world.run(&agent("ann"), |tx| {
        tx.edit(stuck)?.state.strikes = 3;
        Ok(gate::raise(tx, "Go on?", GateKind::Stall, vec![stuck]))
    });
    world.answer(raised.unwrap(), Approved);
    assert_eq!(world.todo(stuck).state.strikes, 0);
    assert!(!is_gated(&world, stuck));
}

#[test]
fn a_rejection_holds_its_todo_until_the_owner_reopens_it() {
    let mut world = world();
    let work = world.add("Work");
    let id = ask(&mut world, &[work], plain);
    world.answer(id, Rejected);
    assert_eq!(world.todo(work).state.status, Status::Blocked);

    let reopen = TodoChange {
        status: Some(Status::Open),
        ..TodoChange::default()
    };
    let by_agent = world.run(&agent("ann"), |tx| {
        todo::update(tx, work, None, &reopen, None)
    });
    assert_eq!(error_code(&by_agent), Some(ErrorCode::Gated));

    let by_owner = world.run(&owner(), |tx| todo::update(tx, work, None, &reopen, None));
    by_owner.unwrap();
    assert!(!is_gated(&world, work));
}

#[test]
fn a_rejection_of_all_work_spares_todos_that_are_added_later() {
    let mut world = world();
    let earlier = world.add("Earlier");
    let id = ask(&mut world, &[], |question| question.blocks_all = true);
    world.answer(id, Rejected);
    world.wait(Span::minutes(1));
    let later = world.add("Later");
    assert!(is_gated(&world, earlier));
    assert!(!is_gated(&world, later));
}

#[test]
fn overruling_a_relayed_rejection_frees_the_todos_that_no_other_rejection_holds() {
    let mut world = world();
    let freed = world.add("Freed");
    let still_held = world.add("Still held");
    let other = ask(&mut world, &[still_held], plain);
    let id = ask(&mut world, &[freed, still_held], plain);
    world.answer(other, Rejected);
    try_answer(&mut world, &agent("ann"), id, &relayed(Rejected)).unwrap();
    assert_eq!(world.todo(freed).state.status, Status::Blocked);

    world.answer(id, Approved);
    assert_eq!(world.todo(freed).state.status, Status::Open);
    assert_eq!(world.todo(still_held).state.status, Status::Blocked);
}

#[test]
fn approving_a_second_asking_lifts_the_rejection_of_the_first() {
    fn another_command(question: &mut Question) {
        question.text = parsed("And this?");
        question.command = Some(parsed("make docs"));
    }
    fn a_corrected_command(question: &mut Question) {
        question.command = Some(parsed("make deploy-staging"));
    }
    let cases: [(&str, Shape, Shape, bool); 6] = [
        ("the command", with_command, with_command, true),
        ("a corrected one", with_command, a_corrected_command, true),
        ("the scope", with_scope, with_scope, true),
        ("the question", plain, plain, true),
        ("another command", with_command, another_command, false),
        ("another kind", with_command, plain, false),
    ];
    for (case, first, second, is_lifted) in cases {
        let mut world = world();
        let todo = world.add("Ship");
        let first = ask(&mut world, &[todo], first);
        world.answer(first, Rejected);
        let second = ask(&mut world, &[todo], second);
        world.answer(second, Approved);
        assert_eq!(!is_gated(&world, todo), is_lifted, "{case}");
        let is_open = world.todo(todo).state.status == Status::Open;
        assert_eq!(is_open, is_lifted, "{case}");
    }
}

#[test]
fn a_relayed_approval_lifts_no_rejection() {
    let mut world = world();
    let todo = world.add("Ship");
    let first = ask(&mut world, &[todo], with_command);
    world.answer(first, Rejected);
    let second = ask(&mut world, &[todo], with_command);
    try_answer(&mut world, &agent("ann"), second, &relayed(Approved)).unwrap();
    assert!(is_gated(&world, todo));
}

#[test]
fn an_approval_for_one_todo_lifts_no_rejection_for_another() {
    let shapes: [Shape; 2] = [with_command, with_scope];
    for shape in shapes {
        let mut world = world();
        let refused = world.add("Ship the draft");
        let allowed = world.add("Ship the release");
        let first = ask(&mut world, &[refused], shape);
        world.answer(first, Rejected);
        let second = ask(&mut world, &[allowed], shape);
        world.answer(second, Approved);
        assert!(is_gated(&world, refused));
    }
}
