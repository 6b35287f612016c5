//! Who may claim a todo that somebody holds, and what becomes of the turn that is replaced.

use crate::kernel::testing::{in_worktree, owner};
use crate::kernel::turn::claim::ClaimOptions;
use crate::kernel::turn::tests::{Row, Scene, ann, bob, with_code};
use crate::kernel::turn::{self, STALL_AFTER};
use crate::model::ErrorCode::{AlreadyClaimed, Gated, NotAssigned, OwnerRequired, Paused};
use crate::model::{ErrorCode, GateKind, ResultKind, Span, Status};

/// Bob, unless the row says otherwise, claims Ann's todo.
fn assert_claims(options: ClaimOptions, rows: &[Row<Result<(), ErrorCode>>]) {
    for (situation, arrange, expected) in rows {
        let mut scene = Scene::new();
        scene.caller = bob();
        arrange(&mut scene);
        let claimed = with_code(scene.world.claim_with(&scene.caller, &options));
        let expected = expected.map(|()| scene.todo);
        assert_eq!(claimed.map(|it| it.todo_id), expected, "{situation}");
    }
}

#[test]
fn a_held_todo_is_free_once_its_lease_has_expired() {
    let rows: &[Row<Result<(), ErrorCode>>] = &[
        ("a live lease", |_| {}, Err(AlreadyClaimed)),
        ("an expired lease", |s| s.wait_minutes(45), Ok(())),
        (
            "an expired lease in a paused goal",
            |s| {
                s.wait_minutes(45);
                s.terms_mut().paused = true;
            },
            Err(Paused),
        ),
        (
            "a lease that has waited at a gate for a day",
            |s| {
                s.ask();
                s.wait_minutes(24 * 60);
            },
            Err(Gated),
        ),
    ];
    assert_claims(ClaimOptions::default(), rows);
}

#[test]
fn a_live_turn_is_taken_over_from_its_worktree_or_by_the_owner() {
    let take_over = ClaimOptions {
        todo: Some(Scene::new().todo),
        ttl: None,
        take_over: true,
    };
    let rows: &[Row<Result<(), ErrorCode>>] = &[
        ("an agent in its worktree", |_| {}, Ok(())),
        (
            "an agent in another worktree",
            |s| s.caller = in_worktree(bob(), "other"),
            Err(OwnerRequired),
        ),
        (
            "the owner in another worktree",
            |s| s.caller = in_worktree(owner(), "other"),
            Ok(()),
        ),
        (
            "the agent that it was passed to, in another worktree",
            |s| {
                let todo = s.todo;
                let passed = s.world.run(&ann(), |tx| {
                    turn::transfer(tx, todo, None, &bob().agent, None)
                });
                passed.unwrap();
                s.caller = in_worktree(bob(), "other");
            },
            Ok(()),
        ),
        (
            "an agent that the todo is not for",
            |s| s.change_todo(|todo| todo.spec.meant_for = Some(ann().agent)),
            Err(NotAssigned),
        ),
    ];
    assert_claims(take_over, rows);
}

#[test]
fn an_expired_turn_is_charged_its_whole_lease_as_of_its_expiry() {
    let mut scene = Scene::new();
    let expiry = scene.world.now + Span::minutes(45);
    scene.wait_minutes(600);
    scene.world.claim(&bob(), scene.todo).unwrap();
    let mut receipts = scene.world.goal().receipts.iter();
    let closing = receipts.rfind(|it| it.turn == scene.turn).unwrap();
    assert_eq!(closing.result, Some(ResultKind::LeaseLost));
    assert_eq!(closing.slots, 45);
    assert_eq!(closing.charged_at(), expiry);
    assert_eq!(scene.todo().state.strikes, 1);
}

#[test]
fn a_claim_that_stalls_its_todo_is_refused_and_leaves_the_gate() {
    let mut scene = Scene::new();
    scene.change_todo(|todo| todo.state.strikes = STALL_AFTER - 1);
    scene.wait_minutes(45);
    let claimed = scene.world.claim(&bob(), scene.todo);
    assert_eq!(with_code(claimed).err(), Some(Gated));
    let gate = scene.world.goal().open_gates().next().unwrap();
    assert_eq!(gate.kind, GateKind::Stall);
    assert_eq!(scene.todo().state.claim, None);
}

#[test]
fn a_claim_completes_a_planning_turn_that_has_added_work() {
    let mut scene = Scene::arranged(Scene::start_planning);
    let planned = scene.world.add("Choose the colours");
    let claimed = scene.world.claim(&ann(), None).unwrap();
    assert_eq!(claimed.todo_id, planned);
    assert_eq!(scene.todo().state.status, Status::Done);
}
