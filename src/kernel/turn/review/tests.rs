//! The rules of a review by example.

use crate::kernel::decide::{Action, decide};
use crate::kernel::testing::{World, agent, error_code, owner, parsed};
use crate::kernel::todo::supersede;
use crate::kernel::turn::review::{self, Judgement, Reviewed, ReviewerRole};
use crate::kernel::turn::{self, Release};
use crate::kernel::{Caller, GateStatus, Refusal};
use crate::model::{ErrorCode, GateId, Id, Opinion, Status, Text, TodoId, TurnId, Usage, Verdict};

/// Ann has completed the one todo of a goal with a review.
fn submitted() -> (World, TodoId) {
    let mut world = World::with_goal(|goal| goal.review = true);
    let todo = world.add("Style the header");
    complete(&mut world, todo);
    (world, todo)
}

fn complete(world: &mut World, todo: TodoId) {
    world.claim(&agent("ann"), todo).unwrap();
    world.complete(&agent("ann"), todo, &["app.css"]).unwrap();
}

fn judge(
    world: &mut World,
    caller: &Caller,
    todo: TodoId,
    verdict: Opinion,
) -> Result<Reviewed, Refusal> {
    let reason: Text = parsed("The contrast is too low");
    let judgement = Judgement {
        verdict,
        reason: Some(&reason),
        turn: None,
        usage: Usage::default(),
        turn_diff: None,
        altered: &[],
    };
    world.run(caller, |tx| review::give(tx, todo, &judgement))
}

/// Bob has asked for changes three times.
fn at_the_owners_gate() -> (World, TodoId, GateId) {
    let (mut world, todo) = submitted();
    loop {
        let reviewed = judge(&mut world, &agent("bob"), todo, Opinion::RequestChanges).unwrap();
        if let Some(gate) = reviewed.closed.gate_id {
            assert_eq!(world.todo(todo).state.review.rounds, 3);
            return (world, todo, gate);
        }
        complete(&mut world, todo);
    }
}

#[test]
fn a_completion_is_done_only_once_it_is_approved() {
    let (mut world, todo) = submitted();
    assert_eq!(world.todo(todo).state.status, Status::Open);
    assert_eq!(decide(&world.board(&agent("ann"))).action, Action::Wait);
    assert_eq!(
        world.claim(&agent("bob"), todo).unwrap().decision,
        Action::Review
    );
    let completed = world.complete(&agent("bob"), todo, &[]);
    assert_eq!(error_code(&completed), Some(ErrorCode::NotReady));
    judge(&mut world, &agent("bob"), todo, Opinion::Approve).unwrap();
    assert_eq!(world.todo(todo).state.status, Status::Done);
    assert_eq!(world.todo(todo).state.worked_by, [parsed("ann")]);
}

#[test]
fn a_review_goes_before_urgent_work() {
    let (mut world, todo) = submitted();
    world.add_with("Urgent", |new| new.priority = parsed("P0"));
    let bob = agent("bob");
    assert_eq!(decide(&world.board(&bob)).todo.map(|it| it.id), Some(todo));
}

#[test]
fn no_author_can_review_under_any_name_that_loopx_can_see_through() {
    let mut from_her_conversation = agent("bob");
    from_her_conversation.reviewer.conversation = Some(parsed("ann"));
    let mut from_a_hosted_turn = agent("bob");
    from_a_hosted_turn.reviewer.inside_turn = Some(TurnId::from_bits(7));
    let mut runner = agent("bob");
    runner.reviewer.role = ReviewerRole::Brings(parsed("ann"));
    for caller in [
        agent("ann"),
        from_her_conversation,
        from_a_hosted_turn,
        runner,
    ] {
        let (mut world, todo) = submitted();
        let refused = Some(ErrorCode::NotAssigned);
        assert_eq!(error_code(&world.claim(&caller, todo)), refused);
        assert_eq!(
            error_code(&judge(&mut world, &caller, todo, Opinion::Approve)),
            refused
        );
    }
}

#[test]
fn a_review_cannot_be_passed_to_its_author() {
    let (mut world, todo) = submitted();
    world.claim(&agent("bob"), todo).unwrap();
    let passed = world.run(&agent("bob"), |tx| {
        turn::transfer(tx, todo, None, &parsed("ann"), None)
    });
    assert_eq!(error_code(&passed), Some(ErrorCode::NotAssigned));
}

#[test]
fn an_author_escapes_no_review_by_dropping_or_replacing_the_todo() {
    let (mut world, todo) = submitted();
    let replace = |world: &mut World, by: &[&str]| {
        let new: Vec<_> = by.iter().map(|text| parsed::<Text>(text).into()).collect();
        world.run(&agent("ann"), |tx| {
            supersede(tx, todo, None, &[], &new, &Release::default())
        })
    };
    let needs_owner = Some(ErrorCode::OwnerRequired);
    assert_eq!(error_code(&replace(&mut world, &["Again"])), needs_owner);
    judge(&mut world, &agent("bob"), todo, Opinion::RequestChanges).unwrap();
    assert_eq!(error_code(&replace(&mut world, &[])), needs_owner);

    let new = replace(&mut world, &["Again"]).unwrap().replaced_by[0];
    world.claim(&agent("cat"), new).unwrap();
    world.complete(&agent("cat"), new, &["app.css"]).unwrap();
    let by_ann = judge(&mut world, &agent("ann"), new, Opinion::Approve);
    assert_eq!(error_code(&by_ann), Some(ErrorCode::NotAssigned));
    assert_eq!(world.todo(new).state.review.rounds, 1);
}

#[test]
fn a_reviewer_keeps_other_agents_out_and_not_the_owner() {
    let (mut world, todo) = submitted();
    world.claim(&agent("bob"), todo).unwrap();
    let by_cat = judge(&mut world, &agent("cat"), todo, Opinion::Approve);
    assert_eq!(error_code(&by_cat), Some(ErrorCode::AlreadyClaimed));
    judge(&mut world, &owner(), todo, Opinion::Approve).unwrap();
    assert_eq!(world.todo(todo).state.claim, None);
    assert_eq!(world.todo(todo).state.status, Status::Done);
}

#[test]
fn after_three_rounds_only_the_owner_decides() {
    let (mut world, todo, gate) = at_the_owners_gate();
    let by_cat = judge(&mut world, &agent("cat"), todo, Opinion::Approve);
    assert_eq!(error_code(&by_cat), Some(ErrorCode::Gated));
    world.answer(gate, Verdict::Approved);
    assert_eq!(world.todo(todo).state.status, Status::Done);

    let (mut world, todo, gate) = at_the_owners_gate();
    world.answer(gate, Verdict::Rejected);
    assert_eq!(world.todo(todo).state.review.rounds, 0);
    assert_eq!(
        world.claim(&agent("ann"), todo).unwrap().decision,
        Action::Run
    );

    let (mut world, todo, gate) = at_the_owners_gate();
    judge(&mut world, &owner(), todo, Opinion::Approve).unwrap();
    let goal = world.goal();
    assert_eq!(goal.status(goal.gate(gate).unwrap()), GateStatus::Withdrawn);
}

#[test]
fn reviews_use_up_none_of_a_todos_own_turns() {
    let mut world = World::with_goal(|goal| goal.review = true);
    let todo = world.add_with("Style", |new| new.max_turns = Some(2));
    complete(&mut world, todo);
    world.claim(&agent("bob"), todo).unwrap();
    judge(&mut world, &agent("bob"), todo, Opinion::RequestChanges).unwrap();
    complete(&mut world, todo);
    world.claim(&agent("bob"), todo).unwrap();
    assert_eq!(world.goal().open_gates().count(), 0);
}

#[test]
fn reviews_that_give_no_verdict_end_at_the_owner() {
    let (mut world, todo) = submitted();
    for _ in 0..3 {
        world.claim(&agent("bob"), todo).unwrap();
        world
            .run(&agent("bob"), |tx| {
                turn::release(tx, todo, None, &Release::default())
            })
            .unwrap();
    }
    let gate = world.goal().open_gates().next().unwrap().id;
    world.answer(gate, Verdict::Approved);
    assert_eq!(world.todo(todo).state.status, Status::Done);
}
