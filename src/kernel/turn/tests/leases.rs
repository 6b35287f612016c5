//! How long a lease lasts, what it costs, who may act on it, and what renews it.

use crate::kernel::testing::{globs, in_worktree, owner};
use crate::kernel::turn::lease::{self, Lease};
use crate::kernel::turn::tests::{Row, Scene, ann, bob, on_another_machine, with_code};
use crate::kernel::{Refusal, turn};
use crate::model::ErrorCode::{
    AlreadyClaimed, Ambiguous, InvalidInput, LeaseLost, NotAssigned, NotClaimed, ScopeConflict,
};
use crate::model::{ErrorCode, Id, LocationHash, Quota, Span, TodoId, TurnId, Verdict};

impl Scene {
    fn lease(&self) -> Lease<'_> {
        Lease::of(self.world.goal(), self.todo(), self.world.now).unwrap()
    }

    fn renew(&mut self, ttl: Option<Span>) -> Result<(), Refusal> {
        self.world.run(&self.caller, |tx| {
            turn::renew(tx, self.todo, self.report.turn, ttl)
        })
    }

    fn transfer_to_bob(&mut self) -> Result<(), Refusal> {
        self.world.run(&self.caller, |tx| {
            turn::transfer(tx, self.todo, None, &bob().agent, None)
        })
    }

    /// A gate blocks the todo for this long, and is then approved.
    fn wait_at_a_gate(&mut self, minutes: u64) {
        let gate = self.ask();
        self.wait_minutes(minutes);
        self.world.answer(gate, Verdict::Approved);
    }

    /// Ann's lease expires, and Bob claims another todo that declares the same scope as hers.
    fn lose_the_scope_to_bob(&mut self) {
        self.change_todo(|todo| todo.spec.write_scope = globs(&["src/**"]));
        self.wait_minutes(46);
        let other = self.world.add_with("Style the footer", |new| {
            new.write_scope = globs(&["src/**"]);
        });
        self.world.claim(&bob(), other).unwrap();
    }

    /// Ann claims a second todo.
    fn claim_another(&mut self) -> TodoId {
        let other = self.world.add("Style the footer");
        self.world.claim(&ann(), other).unwrap();
        other
    }
}

/// A lease, in minutes since the claim.
#[derive(Debug, PartialEq)]
struct Minutes {
    expires: u64,
    used: u64,
}

fn assert_minutes(rows: &[Row<Minutes>]) {
    for (situation, arrange, expected) in rows {
        let scene = Scene::arranged(*arrange);
        let lease = scene.lease();
        let actual = Minutes {
            expires: lease.expires_at.since(lease.claim.opened_at).as_seconds() / 60,
            used: lease.used.as_seconds() / 60,
        };
        assert_eq!(actual, *expected, "{situation}");
    }
}

const fn expires_and_used(expires: u64, used: u64) -> Minutes {
    Minutes { expires, used }
}

#[test]
fn a_leases_clock_stops_at_a_gate_and_at_its_expiry() {
    assert_minutes(&[
        ("just claimed", |_| {}, expires_and_used(45, 0)),
        ("at work", |s| s.wait_minutes(10), expires_and_used(45, 10)),
        ("expired", |s| s.wait_minutes(600), expires_and_used(45, 45)),
        (
            "ten minutes of work, then two hours at a gate that is still open",
            |s| {
                s.wait_minutes(10);
                s.world.ask(&bob(), s.todo);
                s.wait_minutes(120);
            },
            expires_and_used(165, 10),
        ),
        (
            "two hours at a gate, then ten minutes of work",
            |s| {
                s.wait_at_a_gate(120);
                s.wait_minutes(10);
            },
            expires_and_used(165, 10),
        ),
        (
            "an hour at each of two gates, which overlap by half an hour",
            |s| {
                let first = s.world.ask(&bob(), s.todo);
                s.wait_minutes(30);
                let second = s.world.ask_question(&bob(), s.todo, "And this?");
                s.wait_minutes(30);
                s.world.answer(first, Verdict::Approved);
                s.wait_minutes(30);
                s.world.answer(second, Verdict::Approved);
            },
            expires_and_used(135, 0),
        ),
        (
            "a gate on another todo",
            |s| {
                let other = s.world.add("Style the footer");
                s.world.ask(&bob(), other);
                s.wait_minutes(30);
            },
            expires_and_used(45, 30),
        ),
        (
            "a gate that another agent raised after the expiry",
            |s| {
                s.wait_minutes(50);
                s.world.ask(&bob(), s.todo);
                s.wait_minutes(60);
            },
            expires_and_used(45, 45),
        ),
    ]);
}

#[test]
fn the_holders_writes_renew_its_lease() {
    fn write_about_another_todo(scene: &mut Scene) {
        scene.world.run(&scene.caller, turn::renew_live).unwrap();
    }
    fn write_about_the_todo(scene: &mut Scene) {
        let todo = scene.todo;
        let caller = &scene.caller;
        let written = scene
            .world
            .run(caller, |tx| turn::renew_if_holder(tx, todo));
        written.unwrap();
    }
    assert_minutes(&[
        (
            "a renewal keeps the length",
            |s| {
                s.wait_minutes(10);
                s.renew(None).unwrap();
            },
            expires_and_used(55, 10),
        ),
        (
            "a renewal sets another length",
            |s| {
                s.wait_minutes(10);
                s.renew(Some(Span::minutes(5))).unwrap();
            },
            expires_and_used(15, 10),
        ),
        (
            "a write about another todo, while the lease is live",
            |s| {
                s.wait_minutes(10);
                write_about_another_todo(s);
            },
            expires_and_used(55, 10),
        ),
        (
            "a write about another todo, after the expiry",
            |s| {
                s.wait_minutes(100);
                write_about_another_todo(s);
            },
            expires_and_used(45, 45),
        ),
        (
            "a write about the todo, after the expiry: the gap is not charged",
            |s| {
                s.wait_minutes(100);
                write_about_the_todo(s);
            },
            expires_and_used(145, 45),
        ),
        (
            "a write about the todo, after another turn has taken its scope",
            |s| {
                s.lose_the_scope_to_bob();
                write_about_the_todo(s);
            },
            expires_and_used(45, 45),
        ),
        (
            "another agent's write about the todo",
            |s| {
                s.wait_minutes(10);
                s.caller = bob();
                write_about_the_todo(s);
            },
            expires_and_used(45, 10),
        ),
        (
            "a transfer, which keeps the time used",
            |s| {
                s.wait_minutes(10);
                s.transfer_to_bob().unwrap();
            },
            expires_and_used(55, 10),
        ),
    ]);
}

#[test]
fn a_lease_keeps_others_out_until_it_expires_or_its_holder_is_gone() {
    fn reboot(scene: &mut Scene) {
        scene.change_claim(|claim| claim.place.boot = Some(LocationHash::of(b"first")));
        scene.caller.place.boot = Some(LocationHash::of(b"second"));
    }
    let rows: [Row<bool>; 8] = [
        ("in its last minute", |s| s.wait_minutes(44), true),
        ("at its expiry", |s| s.wait_minutes(45), false),
        (
            "at its expiry, from a machine whose clock may be ahead",
            |s| {
                s.wait_minutes(45);
                s.caller = on_another_machine(bob());
            },
            true,
        ),
        (
            "five minutes later, from that machine",
            |s| {
                s.wait_minutes(50);
                s.caller = on_another_machine(bob());
            },
            false,
        ),
        ("after a reboot", reboot, false),
        (
            "after a reboot, when the holder has renewed it since",
            |s| {
                reboot(s);
                s.renew(None).unwrap();
            },
            true,
        ),
        (
            "from another machine, whose boot says nothing of the holder's",
            |s| {
                reboot(s);
                s.caller = on_another_machine(s.caller.clone());
            },
            true,
        ),
        (
            "when its runner has died",
            |s| s.change_claim(|claim| claim.orphaned = true),
            false,
        ),
    ];
    for (situation, arrange, keeps_out) in rows {
        let scene = Scene::arranged(arrange);
        let actual = scene.lease().keeps_out(&scene.caller);
        assert_eq!(actual, keeps_out, "{situation}");
    }
}

#[test]
fn only_the_holder_and_the_owner_may_renew() {
    let rows: [Row<Result<(), ErrorCode>>; 11] = [
        ("the holder", |_| {}, Ok(())),
        ("the holder, late", |s| s.wait_minutes(600), Ok(())),
        ("the owner", |s| s.caller = owner(), Ok(())),
        ("another agent", |s| s.caller = bob(), Err(AlreadyClaimed)),
        (
            "the holder's name in another worktree",
            |s| s.caller = in_worktree(ann(), "other"),
            Err(AlreadyClaimed),
        ),
        (
            "the holder's name in another worktree, with the turn's id",
            |s| {
                s.caller = in_worktree(ann(), "other");
                s.report.turn = Some(s.turn.into());
            },
            Ok(()),
        ),
        (
            "the holder, with the id of another turn",
            |s| s.report.turn = Some(TurnId::from_bits(7).into()),
            Err(LeaseLost),
        ),
        (
            "the holder, replaced by the same name in another worktree",
            |s| s.replace_ann(&in_worktree(ann(), "other")),
            Err(LeaseLost),
        ),
        (
            "the holder, after a transfer",
            |s| s.transfer_to_bob().unwrap(),
            Err(LeaseLost),
        ),
        (
            "the new holder after a transfer, in any worktree",
            |s| {
                s.transfer_to_bob().unwrap();
                s.caller = in_worktree(bob(), "other");
            },
            Ok(()),
        ),
        (
            "the holder, late, after another turn has taken its scope",
            Scene::lose_the_scope_to_bob,
            Err(ScopeConflict),
        ),
    ];
    for (situation, arrange, expected) in rows {
        let outcome = with_code(Scene::arranged(arrange).renew(None));
        assert_eq!(outcome, expected, "{situation}");
    }
}

#[test]
fn acting_on_an_agents_turn_is_signed_by_the_owner() {
    let mut scene = Scene::new();
    scene.renew(None).unwrap();
    assert!(!scene.world.last_edits.by_owner);
    scene.caller = owner();
    scene.renew(None).unwrap();
    assert!(scene.world.last_edits.by_owner);
}

#[test]
fn a_turn_cannot_be_passed_to_an_agent_that_its_todo_is_not_for() {
    let mut scene = Scene::new();
    scene.change_todo(|todo| todo.spec.meant_for = Some(ann().agent));
    assert_eq!(with_code(scene.transfer_to_bob()), Err(NotAssigned));
}

#[test]
fn a_command_that_names_no_todo_means_the_callers_turn() {
    // `Ok(true)` is the scene's todo, and `Ok(false)` another.
    let rows: [Row<Result<bool, ErrorCode>>; 10] = [
        ("the holder", |_| {}, Ok(true)),
        ("another agent", |s| s.caller = bob(), Err(NotClaimed)),
        ("the owner, here", |s| s.caller = owner(), Ok(true)),
        (
            "the owner, in another worktree",
            |s| s.caller = in_worktree(owner(), "other"),
            Err(NotClaimed),
        ),
        (
            "the holder of two",
            |s| {
                s.claim_another();
            },
            Err(Ambiguous),
        ),
        (
            "the holder of two, with a turn's id",
            |s| {
                s.claim_another();
                s.report.turn = Some(s.turn.into());
            },
            Ok(true),
        ),
        (
            "the holder of two, the first at a gate",
            |s| {
                s.claim_another();
                s.ask();
            },
            Ok(false),
        ),
        (
            "the holder of two, the first expired",
            |s| {
                s.wait_minutes(46);
                s.claim_another();
            },
            Ok(false),
        ),
        (
            "a holder that was replaced, so that it can be told so",
            |s| s.replace_ann(&bob()),
            Ok(true),
        ),
        (
            "a holder that has settled",
            |s| assert!(s.settle().is_ok()),
            Err(NotClaimed),
        ),
    ];
    for (situation, arrange, expected) in rows {
        let scene = Scene::arranged(arrange);
        let world = &scene.world;
        let turn = scene.report.turn;
        let implied = turn::implied_todo(&world.state, None, &scene.caller, world.now, turn);
        let outcome = with_code(implied).map(|(_, todo)| todo == scene.todo);
        assert_eq!(outcome, expected, "{situation}");
    }
}

#[test]
fn a_lease_lasts_from_a_second_to_a_day() {
    let rows = [
        (0, Some(InvalidInput)),
        (1, None),
        (86_400, None),
        (86_401, Some(InvalidInput)),
    ];
    for (seconds, expected) in rows {
        let renewed = Scene::new().renew(Some(Span::seconds(seconds)));
        assert_eq!(with_code(renewed).err(), expected, "{seconds} s");
    }
}

#[test]
fn time_is_charged_in_whole_slots_and_at_least_one() {
    let quota = Quota {
        slot_minutes: Some(5),
        ..Quota::default()
    };
    for (seconds, slots) in [(0, 1), (300, 1), (301, 2), (3600, 12)] {
        let charged = lease::slots(&quota, Span::seconds(seconds));
        assert_eq!(charged, slots, "{seconds} s");
    }
}
