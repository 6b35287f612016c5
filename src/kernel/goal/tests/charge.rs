//! What one turn is charged, and how that can be raised.

use crate::kernel::goal::charge::{self, DatedCharge, MAX_SLOTS, TurnCharge};
use crate::kernel::goal::spend::spend;
use crate::kernel::goal::tests::{add_closed_turn, receipt};
use crate::kernel::testing::{World, agent, error_code, owner};
use crate::model::ReceiptKind::{Closed, Opened, Raised};
use crate::model::{Cost, ErrorCode, Receipt, ReceiptKind, Span, Time, Usage};

fn charge_of(slots: u64, tokens: u64, cost: f64) -> TurnCharge {
    let cost = Cost::checked(cost).unwrap_or_default();
    let usage = Usage {
        tokens,
        cost,
        ..Usage::default()
    };
    TurnCharge { slots, usage }
}

fn charging(kind: ReceiptKind, charge: TurnCharge) -> Receipt {
    Receipt {
        slots: charge.slots,
        usage: charge.usage,
        ..receipt(1, kind, Time::default())
    }
}

/// The charge of the only turn in the goal.
#[track_caller]
fn only_charge(world: &World) -> DatedCharge {
    let charges: Vec<DatedCharge> = charge::ledger(world.goal(), &[], world.now).collect();
    assert_eq!(charges.len(), 1, "{charges:?}");
    charges[0]
}

#[test]
fn the_largest_charge_of_a_turn_counts_in_any_order() {
    let cases = [
        ("no receipt", vec![], charge_of(0, 0, 0.0)),
        (
            "the opening receipt charges nothing",
            vec![
                charging(Opened, charge_of(9, 9, 9.0)),
                charging(Closed, charge_of(2, 0, 0.0)),
            ],
            charge_of(2, 0, 0.0),
        ),
        (
            "a raise replaces the charge",
            vec![
                charging(Closed, charge_of(2, 100, 0.5)),
                charging(Raised, charge_of(5, 100, 0.5)),
            ],
            charge_of(5, 100, 0.5),
        ),
        (
            "two machines closed it, and each measure has its own largest",
            vec![
                charging(Closed, charge_of(7, 100, 0.25)),
                charging(Closed, charge_of(3, 900, 0.5)),
            ],
            charge_of(7, 900, 0.5),
        ),
    ];
    for (case, receipts, expected) in cases {
        assert_eq!(TurnCharge::of(&receipts), expected, "{case}");
        assert_eq!(TurnCharge::of(receipts.iter().rev()), expected, "{case}");
    }
}

#[test]
fn a_turn_is_charged_for_its_time_in_whole_slots() {
    // Minutes in a slot, minutes of work, slots charged.
    let cases = [(1, 0, 1), (1, 10, 10), (15, 15, 1), (15, 16, 2), (60, 5, 1)];
    for (slot_minutes, worked, expected) in cases {
        let mut world = World::with_goal(|goal| goal.quota.slot_minutes = Some(slot_minutes));
        let todo = world.add("Style the header");
        world.claim(&agent("ann"), todo).unwrap();
        world.wait(Span::minutes(worked));
        world.complete(&agent("ann"), todo, &["src/a"]).unwrap();
        let slots = only_charge(&world).slots;
        assert_eq!(slots, expected, "{worked} min in slots of {slot_minutes}");
    }
}

#[test]
fn an_open_turn_holds_one_slot_and_costs_its_whole_lease_once_that_runs_out() {
    let mut world = World::new();
    let todo = world.add("Style the header");
    world.claim(&agent("ann"), todo).unwrap();
    let expires_at = world.now + Span::minutes(45);

    world.wait(Span::minutes(30));
    let live = only_charge(&world);
    assert_eq!(live.slots, 1);
    assert_eq!(live.at, world.now);

    world.wait(Span::hours(3));
    let expired = only_charge(&world);
    assert_eq!(expired.slots, 45);
    assert_eq!(expired.at, expires_at);
}

#[test]
fn a_receipt_cannot_charge_a_budget_more_than_the_most_slots() {
    let mut world = World::new();
    add_closed_turn(&mut world.state.goals[0], world.now).slots = u64::MAX;
    assert_eq!(only_charge(&world).slots, MAX_SLOTS);
}

/// A world in which ann has just settled a turn of ten slots.
fn with_settled_turn() -> World {
    let mut world = World::new();
    let todo = world.add("Style the header");
    world.claim(&agent("ann"), todo).unwrap();
    world.wait(Span::minutes(10));
    world.complete(&agent("ann"), todo, &["src/a"]).unwrap();
    world
}

#[test]
fn spending_only_raises_a_charge_and_keeps_its_place_in_the_window() {
    // Slots asked for, slots charged afterwards.
    let cases = [(None, 10), (Some(3), 10), (Some(10), 10), (Some(25), 25)];
    for (asked, expected) in cases {
        let mut world = with_settled_turn();
        let settled_at = world.now;
        world.wait(Span::hours(2));
        let spent = world.run(&agent("ann"), |tx| spend(tx, None, None, asked));
        let spent = spent.unwrap();
        assert_eq!(spent.slots, expected, "{asked:?}");
        assert_eq!(spent.appended, expected > 10, "{asked:?}");
        let charge = only_charge(&world);
        assert_eq!(charge.slots, expected, "{asked:?}");
        assert_eq!(charge.at, settled_at, "{asked:?}");
    }
}

#[test]
fn only_its_agent_or_the_owner_may_raise_a_turns_charge() {
    let world = with_settled_turn();
    let turn = Some(world.goal().receipts[0].turn.into());
    let no_turn = Some(ErrorCode::NoSettledTurn);
    let cases = [
        (agent("ann"), turn, None),
        (owner(), turn, None),
        (agent("bob"), turn, no_turn),
        (owner(), None, no_turn),
    ];
    for (caller, named, expected) in cases {
        let result = world
            .clone()
            .run(&caller, |tx| spend(tx, None, named, Some(20)));
        assert_eq!(error_code(&result), expected, "{} {named:?}", caller.agent);
    }
}
