//! A property test of the whole kernel: random calls by agents, a runner and the owner, on a
//! moving clock, never break an invariant, and the same calls always end in the same state.
//!
//! `strategies` draws the calls, `calls` applies them, and `invariants` says what must hold after each.
//! `World` also checks each write as `verify` would, by `share::legal`.

mod calls;
mod invariants;
mod strategies;
mod work;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use proptest::{prop_assert_eq, proptest};

use self::calls::Call;
use crate::kernel::State;
use crate::kernel::testing::{World, globs, parsed};
use crate::model::{Addition, Span};

/// The goal's quota, which is small enough to be used up often.
const TURNS_AN_HOUR: u64 = 4;
const PROTECTED: &str = "src/check.sh";
const ACCEPT: &str = "make accept";

/// Makes the calls in order, and checks the invariants after each one that wrote something.
fn play(calls: &[Call], seed: u64) -> State {
    let mut world = World::with_goal(|goal| {
        goal.quota.window_hours = Some(1);
        goal.quota.turns = Some(TURNS_AN_HOUR);
        goal.write_scope = globs(&["src/**"]);
        goal.protect = globs(&[PROTECTED]);
        goal.accept = vec![parsed(ACCEPT)];
    });
    world.seed = seed;
    let mut handoffs = vec![];
    for call in calls {
        world.wait(Span::minutes(call.minutes_later) + Span::seconds(1));
        let before = world.clone();
        let mut is_on_record = false;
        let result = world.run(&call.caller(), |tx| {
            let result = call.apply(tx, &before, &handoffs);
            is_on_record = tx.edits.on_record;
            result
        });
        if result.is_ok() || is_on_record {
            invariants::assert_all(&before, call, &world);
            for (_, record) in &world.last_edits.additions {
                if let Addition::Handoff(handoff) = record {
                    handoffs.push(*handoff.clone());
                }
            }
        }
    }
    world.state
}

fn config() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_calls_break_an_invariant_and_a_replay_ends_the_same(calls in strategies::many(), seed: u64) {
        let first = format!("{:?}", play(&calls, seed));
        let second = format!("{:?}", play(&calls, seed));
        prop_assert_eq!(first, second);
    }
}

/// An invariant says nothing of a state that the calls never reach.
#[test]
fn the_calls_reach_every_part_of_the_rules() {
    let mut runner = TestRunner::new(config());
    let mut states = String::new();
    for seed in 0..200 {
        let calls = strategies::many().new_tree(&mut runner).unwrap().current();
        states += &format!("{:?}", play(&calls, seed));
    }
    for sign in [
        "hosted: true",
        "handed_over: true",
        "proposal: Some",
        "stage: Succeeded",
        "passed: true",
        "after_the_fact: true",
        "undoes: true",
        "unseen: [Claim",
        "no_change: Some",
        "closed: Some",
    ] {
        assert!(states.contains(sign), "no state has `{sign}`");
    }
}
